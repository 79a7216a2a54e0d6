"""The stage that is built from what the camera saw, against known geometry."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import length
from gazecast.analysis.geometry.poses import FACING_STAGE, as_matrices, inverted, is_known
from gazecast.analysis.tracking.pose.room import Sighting, with_markers, without_markers

TIME_S = np.arange(180) / 30
Y, Z = np.eye(3)[1:]


def pose(degrees=(0, 0, 0), at=(0, 0, 0)):
    degrees, at = np.array(np.broadcast_arrays(degrees, at), float)
    return as_matrices(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), at)


def walk(degrees=120):
    """A head that goes round the origin at 700 mm, and looks 30° down at it."""
    around = pose(np.outer(np.linspace(0, degrees, len(TIME_S)), Y))
    return around @ pose((-30, 0, 0)) @ as_matrices(FACING_STAGE, 700 * Z)


def seen(head, on_stage, *, placed=None, hidden=slice(0), up=Y):
    to_camera = inverted(head) @ on_stage
    to_camera[hidden] = np.nan
    stated = np.tile(np.eye(4) if placed is None else placed, (len(TIME_S), 1, 1))
    error_deg = np.where(is_known(to_camera), 0.05, np.nan)
    return Sighting(to_camera, error_deg, stated, placed is not None, np.zeros(3), 60.0, up)


def off_mm(room, name, head, on_stage, placed=None):
    """How far a point of the object is from where it should be before the camera, in each frame."""
    found = inverted(room.head) @ room.objects.get(name, placed)
    return length(((found - inverted(head) @ on_stage) @ [40, 30, 20, 1])[:, :3])


def test_a_statue_is_stood_upright_and_the_observer_walks():
    head, statue = walk(), pose((-90, 0, 0))  # Its file has z up, which nothing says.
    room = without_markers(TIME_S, {"statue": seen(head, statue, hidden=slice(50, 80))})
    np.testing.assert_allclose(room.objects["statue"][:3, :3] @ Z, Y, atol=1e-9)
    np.testing.assert_allclose(room.head[:50, 1, 3], 350, atol=1e-6)
    assert not room.moves and np.flatnonzero(~is_known(room.head)).tolist() == list(range(50, 80))


def test_a_print_that_is_tumbled_moves_before_a_still_head():
    head, tumbling = walk(0), pose(np.outer(TIME_S, [20, 35, 28]))
    room = without_markers(TIME_S, {"print": seen(head, tumbling)})
    assert room.moves and np.ptp(room.head, axis=0).max() == 0
    assert off_mm(room, "print", head, tumbling).max() < 1e-6


def test_objects_of_a_scene_stand_in_for_each_other_while_out_of_view():
    head, places = (
        walk(),
        {"a": pose(), "b": pose((0, 40, 0), (400, 0, 0)), "c": pose((0, 0, 0), (800, 90, 0))},
    )
    hidden = {"a": slice(60, None), "b": np.r_[:50, 130:180], "c": slice(120)}
    room = without_markers(TIME_S, {name: seen(head, places[name], hidden=hidden[name]) for name in places})
    for name, place in places.items():
        assert off_mm(room, name, head, place, np.eye(4)).max() < 1e-6


def test_the_outline_corrects_poor_markers_and_a_wrong_placement_without_a_jump():
    head, true, stated = walk(40), pose((0, 5, 0), (8, 0, 0)), pose()
    drifting = pose(at=np.outer(np.sin(2 * TIME_S), [5, 0, 3])) @ head
    room = with_markers(TIME_S, drifting, {"a": seen(head, true, placed=stated, hidden=slice(60, 120))})
    errors_mm = off_mm(room, "a", head, true, stated)
    assert not room.objects and np.delete(errors_mm, slice(60, 120)).max() < 0.3
    assert errors_mm.max() < 9 and np.abs(np.diff(errors_mm)).max() < 0.7
    assert 0.05 < room.error_deg < 0.3


def test_markers_that_are_better_than_the_outline_stay_as_they_are():
    head = walk(40)
    trembling = pose(at=np.random.default_rng(0).normal(0, 0.2, 3))
    room = with_markers(TIME_S, head, {"a": seen(head, trembling, placed=pose())})
    np.testing.assert_allclose(room.head, head, atol=1e-9)


def test_a_missing_placement_is_found():
    head, true = walk(40), pose((-90, 170, 0), (120, 30, -50))
    np.testing.assert_allclose(
        with_markers(TIME_S, head, {"a": seen(head, true)}).objects["a"], true, atol=1e-6
    )


@pytest.mark.parametrize("from_s", [1.0, 5.2])
def test_markers_do_not_stand_in_for_an_object_that_was_picked_up(from_s):
    head, lifted = walk(40), pose(at=np.outer((TIME_S - from_s).clip(0, 0.3), 500 * Y))
    room = with_markers(TIME_S, head, {"a": seen(head, lifted, placed=pose(), hidden=slice(170, None))})
    errors_mm = off_mm(room, "a", head, lifted, pose())
    assert errors_mm[:170].max() < 0.5 and np.isnan(errors_mm[170:]).all()
