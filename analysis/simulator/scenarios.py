"""Simulated studies beyond one still object: a turntable, a walk, a shelf and two groups.

In each, novices favour a sculpture's spots for looking, and experts those for grasping.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.simulator.observers import DISTANCE_MM, Stimulus, fixation_times, with_error
from gazecast.analysis.study.fixation_file import write_fixations
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.motion import Track, motion_table
from gazecast.analysis.study.settings import PlacementRule, Scene

GROUPS = ("novice", "expert")
TURN_S = 10.0
_WALK_S, _WALK_DEG, _STATUE_SCALE, _WALK_RADIUS_MM = 12.0, 340.0, 4.0, 2400.0
_STILL_S = 5.0
_SHARE_ON_SPOTS = 0.75
_STAYS_ON_OBJECT = 0.6  # The chance that the next fixation does not choose among a scene's objects anew.
_CANDIDATES = 60


class Exhibit(NamedTuple):
    stimulus: Stimulus
    placement_at: Callable[[float], Placement]


@dataclass
class Simulated:
    fixations: list[Fixations] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    def write_tables(self, folder: Path, observers: int, rng: np.random.Generator) -> None:
        write_fixations(folder / "fixations.csv", Fixations.joined(self.fixations))
        people = {
            "observer": [_name(observer) for observer in range(observers)],
            "group": [GROUPS[observer % 2] for observer in range(observers)],
            "age": rng.integers(19, 60, observers),
        }
        write_table(folder / "participants.csv", pl.DataFrame(people))
        if self.tracks:
            write_table(folder / "motion.csv", motion_table(self.tracks))


def turntable(stimuli: dict[str, Stimulus], observers: int, rng: np.random.Generator) -> Simulated:
    """Each object turns once before a seated observer, from an angle of its own."""
    made, time_s = Simulated(), np.linspace(0, TURN_S, 21)
    for (name, stimulus), observer in itertools.product(stimuli.items(), range(observers)):
        start_deg = rng.uniform(0, 360)

        def placement_at(at_s: float, start_deg: float = start_deg) -> Placement:
            return Placement(rotation_deg=(0, start_deg + 360 * at_s / TURN_S, 0))

        key = TrialKey(_name(observer), name)
        made.fixations.append(
            _trial(key, observer, [Exhibit(stimulus, placement_at)], _seated(rng), TURN_S, rng)
        )
        turns = np.radians([placement_at(at_s).rotation_deg for at_s in time_s])
        made.tracks.append(Track(name, {"observer": key.observer}, time_s, 0 * turns, turns))
    return made


def walk(stimuli: dict[str, Stimulus], observers: int, rng: np.random.Generator) -> Simulated:
    """Each observer walks nearly once round each statue, from the front, to the left or to the right."""
    placement = PlacementRule(scale=_STATUE_SCALE)
    made = Simulated(settings={"placements": [placement]})
    for (name, stimulus), observer in itertools.product(stimuli.items(), range(observers)):
        way = (
            rng.choice([-1, 1]) * np.radians(_WALK_DEG) / _WALK_S,
            rng.normal(_WALK_RADIUS_MM, 150),
            rng.normal(250, 70),
        )

        def eye_at(at_s: float, way: tuple[float, float, float] = way) -> Floats:
            speed_rad_s, radius_mm, height_mm = way
            return np.array(
                [radius_mm * np.sin(speed_rad_s * at_s), height_mm, radius_mm * np.cos(speed_rad_s * at_s)]
            )

        key = TrialKey(_name(observer), name)
        made.fixations.append(_trial(key, observer, [_still(stimulus, placement)], eye_at, _WALK_S, rng))
    return made


def shelf(stimuli: dict[str, Stimulus], observers: int, rng: np.random.Generator) -> Simulated:
    """The objects stand in a row, every second one further back and partly hidden. Each observer sees them twice."""
    rules = [
        PlacementRule(
            scene="shelf",
            object=name,
            translation=(
                85.0 * (at - (len(stimuli) - 1) / 2),
                round(-70 - float(stimulus.mesh.bounds[0, 1]), 2),
                -70.0 if at % 2 else 50.0,
            ),
        )
        for at, (name, stimulus) in enumerate(stimuli.items())
    ]
    made = Simulated(settings={"scenes": [Scene(name="shelf", objects=tuple(stimuli))], "placements": rules})
    exhibits = [_still(stimulus, rule) for stimulus, rule in zip(stimuli.values(), rules, strict=True)]
    for observer, trial in itertools.product(range(observers), "12"):
        key = TrialKey(_name(observer), "shelf", trial=trial)
        made.fixations.append(_trial(key, observer, exhibits, _seated(rng), 1.5 * _STILL_S, rng))
    return made


def groups(stimuli: dict[str, Stimulus], observers: int, rng: np.random.Generator) -> Simulated:
    """Each observer sees each object twice from the front, in two kinds of light that change nothing."""
    made = Simulated()
    for (name, stimulus), observer, showing in itertools.product(stimuli.items(), range(observers), range(2)):
        key, light = (
            TrialKey(_name(observer), name, trial=str(showing + 1)),
            ("bright", "dim")[(observer // 2 + showing) % 2],
        )
        made.fixations.append(
            _trial(key, observer, [_still(stimulus, Placement())], _seated(rng), _STILL_S, rng, light=light)
        )
    return made


SIMULATIONS = {
    "turntable": (turntable, ("bust", "cat", "teapot")),
    "walk": (walk, ("bust", "elephant")),
    "shelf": (shelf, ("cat", "vase", "owl")),
    "groups": (groups, ("bust", "duck", "rabbit", "teapot")),
}
"""Each scenario, with the sculptures that it shows by default."""


def _name(observer: int) -> str:
    return f"p{observer + 1:02}"


def _still(stimulus: Stimulus, placement: Placement) -> Exhibit:
    return Exhibit(stimulus, lambda _: placement)


def _seated(rng: np.random.Generator) -> Callable[[float], Floats]:
    eye = rng.normal((0, 0, DISTANCE_MM), 4)
    return lambda _: eye


def _trial(
    key: TrialKey,
    observer: int,
    exhibits: list[Exhibit],
    eye_at: Callable[[float], Floats],
    trial_s: float,
    rng: np.random.Generator,
    **factors: str,
) -> Fixations:
    onset_s, duration_s = fixation_times(trial_s, rng)
    eyes, targets, chosen = [], [], int(rng.integers(len(exhibits)))
    for middle_s in (onset_s + duration_s / 2).tolist():
        if rng.random() > _STAYS_ON_OBJECT:
            chosen = int(rng.integers(len(exhibits)))
        placed = [(exhibit.stimulus, exhibit.placement_at(middle_s)) for exhibit in exhibits]
        eyes.append(eye_at(middle_s))
        targets.append(_target(placed, chosen, eyes[-1], observer % 2, rng))
    directions = with_error(unit(np.subtract(targets, eyes)), rng)
    return Fixations.of_trial(key, onset_s, duration_s, np.round(eyes, 2), directions.round(7), **factors)


def _target(
    placed: list[tuple[Stimulus, Placement]], chosen: int, eye: Floats, group: int, rng: np.random.Generator
) -> Floats:
    """In the world: a spot of the chosen object that is in sight, or else any place in its picture."""
    (mesh, spots, pulls), placement = placed[chosen]

    def in_sight(points: Floats) -> Floats:
        in_world = placement.to_world(points)
        past_each = [
            ray_caster(other.mesh).visible(its.to_mesh(in_world), its.to_mesh(eye)) for other, its in placed
        ]
        return np.asarray(np.all(past_each, axis=0))

    if rng.random() < _SHARE_ON_SPOTS and (pull := pulls[:, group] * in_sight(spots)).any():
        return placement.to_world(rng.choice(spots, p=pull / pull.sum()))
    drawn = rng.integers(len(mesh), size=_CANDIDATES)
    points, to_eye = mesh.vertices[drawn], unit(placement.to_mesh(eye) - mesh.vertices[drawn])
    pictured = (
        mesh.vertex_areas[drawn] * (mesh.normals[drawn] * to_eye).sum(axis=1).clip(0) * in_sight(points)
        + 1e-12
    )
    return placement.to_world(rng.choice(points, p=pictured / pictured.sum()))
