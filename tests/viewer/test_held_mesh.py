from types import SimpleNamespace

import numpy as np

from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.viewer.state.held_mesh import HeldMesh

CENTRE = np.array([5.0, -20.0, 300.0])
LENS = Lens(np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]]), np.array([-0.1, 0.02]), (640, 480))
AHEAD = HeldMesh.ahead(SimpleNamespace(centre=CENTRE, radius=50.0), LENS, 480)


def pixel(mesh, *offset):
    return LENS.project(mesh.rotation @ (CENTRE + offset) + mesh.translation)


def test_the_mesh_follows_the_mouse():
    middle = AHEAD.centre_px
    np.testing.assert_allclose(AHEAD.moved(np.array([90.0, -40])).centre_px - middle, [90, -40], atol=0.01)
    np.testing.assert_allclose(AHEAD.moved(np.array([900.0, 0])).centre_px, [640, 240], atol=0.01)
    front = pixel(AHEAD.turned(np.array([10.0, -5])), 0, 0, 50) - middle
    np.testing.assert_allclose(front, [10, -5], rtol=0.35)
    top = pixel(AHEAD.rolled(middle - [0, 100], middle + np.array([100, 0])), 0, 50, 0) - middle
    assert top[0] > 100 and abs(top[1]) < 0.01
    assert np.isclose(AHEAD.nearer(1.5).radius_px, 1.5 * AHEAD.radius_px)
    assert AHEAD.nearer(1e6).centre[2] > 50
