"""Simulated observers, set up like those of Wang et al. (2016)."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, dot, frame_towards, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.fixations import Fixations, TrialKey

DISTANCE_MM = 700.0
MEAN_ERROR_DEG = 0.8
TRIAL_S = 5.0
VIEWS = {
    "left": Placement(rotation_deg=(0, 35, 0)),
    "front": Placement(),
    "right": Placement(rotation_deg=(0, -35, 0)),
}
CONDITIONS = ("look", "grasp")

_FIRST_LOOK_S = 1.5  # Until then the strongest spots prevail, whatever the task.
_SHARES_ON_SPOTS = 0.95, 0.75  # During the first look, and after it.
_SHARE_OF_ERROR_PER_TRIAL = 0.3  # Of the error's variance: a calibration is off for a whole trial.


class Stimulus(NamedTuple):
    mesh: Mesh
    spots: Floats
    """Points on the surface that attract gaze."""
    pulls: Floats
    """For each spot, its pull in each of `CONDITIONS`."""


def simulate_fixations(stimuli: dict[str, Stimulus], observers: int, rng: np.random.Generator) -> Fixations:
    """Every observer sees every object once, in one view, and belongs to one condition."""
    eyes = rng.normal((0, 0, DISTANCE_MM), 4, (observers, 3))
    trials = []
    for shift, (name, stimulus) in enumerate(stimuli.items()):
        for observer, eye in enumerate(eyes):
            view, condition = list(VIEWS)[(observer + shift) % len(VIEWS)], observer % len(CONDITIONS)
            onset_s, duration_s = fixation_times(TRIAL_S, rng)
            targets = _targets(stimulus, VIEWS[view].to_mesh(eye), condition, onset_s, rng)
            direction = with_error(unit(VIEWS[view].to_world(targets) - eye), rng)
            key = TrialKey(f"p{observer + 1:02}", name, view, CONDITIONS[condition])
            eyes_mm = np.tile(eye.round(2), (len(onset_s), 1))
            trials.append(Fixations.of_trial(key, onset_s, duration_s, eyes_mm, direction.round(7)))
    return Fixations.joined(trials)


def fixation_times(trial_s: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Onsets and durations, with 40 ms between fixations."""
    duration_s = 0.1 + rng.gamma(4, 0.06, round(8 * trial_s))
    onset_s = rng.uniform(0.05, 0.2) + np.cumsum(duration_s + 0.04) - duration_s - 0.04
    in_trial = onset_s + duration_s < trial_s
    return onset_s[in_trial].round(3), duration_s[in_trial].round(3)


def _targets(
    stimulus: Stimulus, eye: Floats, condition: int, onset_s: Floats, rng: np.random.Generator
) -> Floats:
    mesh, caster, count = stimulus.mesh, ray_caster(stimulus.mesh), len(onset_s)
    # Wandering gaze is uniform over the silhouette: surface points weighted by their projected area.
    drawn = rng.choice(len(mesh), 40 * count, p=mesh.vertex_areas / mesh.vertex_areas.sum())
    points = mesh.vertices[drawn]
    facing = dot(mesh.normals[drawn], unit(eye - points)).clip(0) * caster.visible(points, eye)
    targets = rng.choice(points, count, p=facing / facing.sum())
    pulls = stimulus.pulls * caster.visible(stimulus.spots, eye)[:, None]
    phases = (onset_s < _FIRST_LOOK_S, pulls[:, 0] ** 3), (onset_s >= _FIRST_LOOK_S, pulls[:, condition])
    for (during, pull), share in zip(phases, _SHARES_ON_SPOTS, strict=True):
        if pull.any():
            on_spot = during & (rng.random(count) < share)
            targets[on_spot] = rng.choice(stimulus.spots, on_spot.sum(), p=pull / pull.sum())
    return targets


def with_error(directions: Floats, rng: np.random.Generator) -> Floats:
    spread = np.radians(MEAN_ERROR_DEG) / np.sqrt(np.pi / 2)  # Per axis, for this mean of a Rayleigh length.
    error = np.sqrt(_SHARE_OF_ERROR_PER_TRIAL) * rng.normal(0, spread, 2)
    error = error + np.sqrt(1 - _SHARE_OF_ERROR_PER_TRIAL) * rng.normal(0, spread, (len(directions), 2))
    sideways = frame_towards(directions, np.array([0.0, 1.0, 0.0]))[:, :2]
    return unit(directions + np.einsum("nk,nki->ni", error, sideways))
