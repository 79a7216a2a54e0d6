import numpy as np
import pytest
from even_gaze import around
from shapes import joined, look, make_study, plane, sphere

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import angle_deg, groups
from gazecast.analysis.core.errors import Cancelled
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.gaze.spreading import densities_by
from gazecast.analysis.geometry import visibility
from gazecast.analysis.geometry.solid_angle import solid_angles
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.analysis.study.selection import Selection

SHEET = plane(np.linspace(-70, 70, 101))
BALL = sphere(50, 5)
SHAPES = {
    "two solids": joined(BALL, (np.add(sphere(15, 4)[0], (20, 0, 75)), sphere(15, 4)[1])),
    "an open bowl": (BALL[0], BALL[1][BALL[0][BALL[1]][:, :, 2].max(axis=1) < 25]),
    "a part inside out": joined(BALL, (np.add(sphere(30, 4)[0], (0, 82, 0)), sphere(30, 4)[1][:, ::-1])),
    "two sheets": joined(SHEET, plane(np.linspace(-30, 30, 41), z=25)),
}


@pytest.fixture(autouse=True)
def small_meshes_take_the_cones(monkeypatch):
    monkeypatch.setattr(visibility, "_FEW_RAYS", 0)


def walk(turns_deg, object="thing"):
    targets = np.random.default_rng(0).normal((0, 10, 0), 25, (len(turns_deg), 3))
    return [
        look(target, f"p{at % 4}", object, onset_s=at, eye=eye)
        for at, (target, eye) in enumerate(zip(targets, around(turns_deg), strict=True))
    ]


def slow_heat(study, sigma_deg=0.8):
    """Each vertex's seconds, and whether it was seen, with a ray from every eye to every vertex."""
    mesh, gaze = study.surface("thing").mesh, mapped_gaze(study, "thing")
    assert not gaze.is_shared.any()
    heat, seen = np.zeros(len(mesh)), np.zeros(len(mesh), bool)
    for row, (eye, direction) in enumerate(zip(gaze.fixations.eye, gaze.fixations.direction, strict=True)):
        visible = Viewpoint(eye, gaze.viewpoint[row].surroundings).sees(mesh, mesh.vertices)
        seen |= visible
        if gaze.points.landed[row]:
            gaussian = np.exp(-0.5 * (angle_deg(mesh.vertices - eye, direction) / sigma_deg) ** 2)
            spot = gaussian * solid_angles(mesh, eye, visible)
            heat += 0.3 * spot / spot.sum()
    return heat, seen


def assert_as_slow(study, sigma_deg=0.8):
    expected, seen = slow_heat(study, sigma_deg)
    heat = heat_map(study, "thing", HeatMapParameters(sigma_deg=sigma_deg))
    amounts = heat.field.as_kind("amount")
    assert amounts.sum() == pytest.approx(expected.sum(), rel=1e-5)
    assert np.abs(amounts - expected).sum() < 0.01 * expected.sum()
    assert amounts[~seen].sum() < 1e-4 * expected.sum()
    assert np.mean(heat.seen != seen) < 0.02


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("sigma_deg", [0.8, 15])
def test_a_walk_gives_the_heat_of_a_ray_to_every_vertex(tmp_path, name, sigma_deg):
    assert_as_slow(make_study(tmp_path, SHAPES[name], walk(np.linspace(-40, 200, 24))), sigma_deg)


def test_a_neighbour_in_the_scene_hides(tmp_path):
    shapes = {"thing": BALL, "card": plane(np.array([0.0, 200.0]), np.array([-90.0, 90.0]), z=70)}
    settings = "[[scenes]]\nname = 'both'\nobjects = ['thing', 'card']\n"
    study = make_study(tmp_path, shapes, walk(np.linspace(-15, 15, 24), "both"), settings)
    assert_as_slow(study)
    assert not heat_map(study, "thing").field.values[study.surface("thing").mesh.vertices[:, 0] > 30].any()


def test_no_heat_passes_a_thin_wall(tmp_path):
    shape = joined(SHEET, plane(np.linspace(-60, 60, 91), z=-0.1))
    study = make_study(tmp_path, shape, walk(np.linspace(-60, 60, 30)))
    heat, behind = heat_map(study, "thing"), study.surface("thing").mesh.vertices[:, 2] < 0
    assert not heat.field.values[behind].any() and not heat.seen[behind].any()
    assert heat.seen[~behind].all()


@pytest.mark.parametrize("sigma_deg", [0.05, 0.8])
def test_selections_and_groups_add_up(tmp_path, sigma_deg):
    study = make_study(tmp_path, sphere(50, 4), walk(np.linspace(0, 350, 120)))
    parameters = HeatMapParameters(sigma_deg=sigma_deg)
    parts = [
        heat_map(study, "thing", parameters, Selection(observer=f"p{at}")).field.values for at in range(4)
    ]
    cache.forget()
    whole, gaze = heat_map(study, "thing", parameters).field, mapped_gaze(study, "thing")
    np.testing.assert_allclose(sum(parts), whole.values, atol=1e-12)
    assert whole.as_kind("amount").sum() == pytest.approx(0.3 * gaze.points.landed.sum(), rel=1e-5)
    each = densities_by(
        whole.surface.mesh, gaze, 0.3 * gaze.points.landed, sigma_deg, groups(np.arange(len(gaze)) % 4)
    )
    np.testing.assert_allclose(list(each), parts, atol=1e-9)


def test_a_long_walk_can_be_cancelled_early(tmp_path):
    study, fractions = make_study(tmp_path, BALL, walk(np.linspace(0, 359, 1000))), []

    def cancel(fraction, message):
        fractions.append(fraction)
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        heat_map(study, "thing", progress=cancel)
    assert fractions[-1] < 0.1
