"""Gaze that is uniform over the picture, as rows of fixations.csv."""

import numpy as np
from shapes import look

from gazecast.analysis.core.arrays import frame_towards, unit
from gazecast.analysis.geometry.raycast import ray_caster


def around(turns_deg, distance=700.0):
    turns = np.radians(turns_deg)
    return distance * np.column_stack([np.sin(turns), 0.05 + 0 * turns, np.cos(turns)])


def even_rows(mesh, eye, observer, step=3.0, duration_s=0.1, *, only_hits=True):
    """A lattice of rays, which has no sampling noise."""
    across = np.arange(-0.6 * mesh.diagonal, 0.6 * mesh.diagonal, step)
    lattice = np.array(np.meshgrid(across, across)).reshape(2, -1).T @ [[0.96, 0.28], [-0.28, 0.96]]
    targets = mesh.centre + lattice @ frame_towards(mesh.centre - eye, np.array([0.0, 1, 0]))[:2]
    if only_hits:
        targets = targets[ray_caster(mesh).meets(eye, unit(targets - eye))]
    return [
        look(target, observer, view=observer, onset_s=at * duration_s, duration_s=duration_s, eye=eye)
        for at, target in enumerate(targets)
    ]
