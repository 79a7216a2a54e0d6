import numpy as np
import pytest
import trimesh
from shapes import EYE, mesh_of, plane, sphere

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.gaze.viewing import MOST_VIEWPOINTS, Viewing
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.geometry.visibility import Surroundings

UP = np.array([0.0, 1.0, 0.0])


def circle(turns_rad, distance=700):
    return distance * np.column_stack([np.sin(turns_rad), 0 * turns_rad, np.cos(turns_rad)])


def shares(viewing):
    return viewing.exposure() * viewing.mesh.vertex_areas


def test_the_faces_of_a_box_are_exposed_as_they_fill_the_picture():
    box = trimesh.creation.box([100, 100, 100])
    mesh = refine(mesh_of((np.array(box.vertices), np.array(box.faces)))).fine
    exposed = shares(Viewing.of(mesh, UP, circle(np.radians([15.0]), 1e5)))
    x, _, z = mesh.vertices.T
    assert exposed.sum() == pytest.approx(1)
    side = np.sin(np.radians(15)) / (np.sin(np.radians(15)) + np.cos(np.radians(15)))
    assert exposed[(x == 50) & (z < 50)].sum() == pytest.approx(side, abs=0.003)
    assert not exposed[(x < 50) & (z < 50) & (abs(mesh.vertices[:, 1]) < 50)].any()


@pytest.mark.parametrize("side", [1, -1])
def test_a_sheet_is_exposed_from_either_side_except_behind_a_neighbour(side):
    mesh = mesh_of(plane(np.linspace(-50, 50, 41)))
    screen = mesh_of(plane(np.array([1.0, 200.0]), np.array([-200.0, 200.0]), z=20 * side))
    around = np.array([Surroundings((screen,), np.eye(4)[None])])
    exposure = Viewing.of(mesh, UP, side * EYE[None], around).exposure()
    assert not exposure[mesh.vertices[:, 0] > 1].any()
    assert exposure[mesh.vertices[:, 0] < 1] == pytest.approx(1 / 5125, rel=0.015)


def test_a_few_viewpoints_stand_for_a_walk_and_can_be_weighted():
    mesh, turns = mesh_of(sphere(50, 4)), np.random.default_rng(0).uniform(0, 2 * np.pi, 500)
    viewing, dwell = Viewing.of(mesh, UP, circle(turns, 1e4)), 1.0 + 2 * (turns < np.pi)
    assert len(viewing.viewpoints) <= MOST_VIEWPOINTS
    cosines = np.maximum(unit(mesh.vertices) @ unit(circle(turns)).T, 0)
    expected = cosines @ dwell / dwell.sum() / (np.pi * 50**2)
    np.testing.assert_allclose(viewing.weighted_by(dwell).exposure(), expected, atol=0.04 * expected.max())
