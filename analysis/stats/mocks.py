"""Mock sequences: an observer's fixations on other objects, carried onto this one."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, frame_towards, sum_by
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import SAME_VIEW
from gazecast.analysis.geometry.silhouette import silhouette
from gazecast.analysis.geometry.visibility import Viewpoint, by_viewpoint, shared_viewpoints
from gazecast.analysis.stats.cases import Case, CaseParameters
from gazecast.analysis.study.hits import Hits, MappingParameters, map_rays
from gazecast.analysis.study.study import Study

Transfer: TypeAlias = Literal["aimed", "world", "scaled", "fitted"]
"""aimed: at the same angles from the object's centre. world: in the same direction in the room.
scaled: enlarged or shrunk with the silhouette. fitted: at the same place within the silhouette's shape."""

# Bounds the matrix of all sequences against all. A random subset of the other objects is as fair.
_MOST_SEQUENCES, _MOST_PER_OBSERVER, _FEWEST_PER_OBSERVER = 3000, 40, 4


class Mocks(NamedTuple):
    """The carried fixations that landed."""

    observer: Ints
    """Index into `MockSource.observers`."""
    source: Ints
    """Index into `MockSource.cases`."""
    eye: Floats
    point: Floats
    vertex: Ints
    landed_share: Floats


@dataclass(frozen=True, eq=False)
class MockSource:
    """Holds every case that has single fixations, and carries them onto each other."""

    study: Study
    cases: list[Case]
    parameters: CaseParameters

    @cached_property
    def observers(self) -> Floats:
        return np.unique(np.concatenate([_gaze(case).fixations.observer for case in self.cases]))

    def observer_index(self, gaze: ObjectGaze) -> Ints:
        return np.searchsorted(self.observers, gaze.fixations.observer)

    def onto(self, case: Case, transfer: Transfer) -> Mocks:
        key = ("mocks", self._digest, case.names, transfer)
        return Mocks(**cache.stored(key, lambda: self._land(case, transfer)._asdict()))

    def sequence(self, case: Case, source: Case, observer: str) -> ObjectGaze:
        """One observer's sequence from `source` on `case`, aimed as in the paper's test."""
        own = _gaze(source).fixations.observer == observer
        rows = np.flatnonzero(self._pool["source"] == self.cases.index(source))[own]
        eye, direction = self._rays(case, rows, "aimed")
        fixations = dataclasses.replace(_gaze(source).fixations[own], eye=eye, direction=direction)
        viewer = _gaze(case)[np.full(len(eye), np.argmax(_gaze(case).fixations.observer == observer))]
        hits = self._hits(case, np.full(len(eye), np.searchsorted(self.observers, observer)), eye, direction)
        return dataclasses.replace(viewer, rows=_gaze(source).rows[own], fixations=fixations, points=hits)

    @cached_property
    def _mapping(self) -> MappingParameters:
        return self.study.resolve(MappingParameters, self.parameters)

    @cached_property
    def _digest(self) -> str:
        contents = [(case.names, _gaze(case).rows) for case in self.cases]
        return cache.digest(contents, self._mapping, self.parameters.seed, self.study.fingerprint)

    @cached_property
    def _pool(self) -> cache.Arrays:
        """Every fixation in the terms in which it is carried."""
        parts = []
        for index, case in enumerate(self.cases):
            gaze = _gaze(case)
            rays = gaze.fixations
            aim = frame_towards(case.mesh.centre - rays.eye, gaze.up)
            parts.append(
                {
                    "source": np.full(len(gaze), index),
                    "observer": self.observer_index(gaze),
                    "aimed": np.einsum("nij,nj->ni", aim, rays.direction),
                    "world": self.study.fixations.direction[gaze.rows],
                    "landed": gaze.points.landed,
                }
            )
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @cached_property
    def _places(self) -> Floats:
        """Each fixation's coordinates and offsets in the silhouette that it was made on."""
        places = []
        for case in self.cases:
            gaze = _gaze(case)
            places.append(np.full((len(gaze), 4), np.nan))
            for viewpoint, rows in self._viewpoints(case):
                rows = rows[gaze.points.landed[rows]]
                shape, points = silhouette(case.mesh, viewpoint, self._up(case)), gaze.points.point[rows]
                places[-1][rows] = np.hstack([shape.coordinates(points), shape.offsets(points)])
        return np.concatenate(places)

    def _up(self, case: Case) -> Floats:
        return case.viewing.up

    def _viewpoints(self, case: Case) -> list[tuple[Viewpoint, Ints]]:
        gaze = _gaze(case)
        index = self.observer_index(gaze)
        surroundings = np.array(
            [viewpoint.surroundings for viewpoint in gaze.viewpoint[self._first_rows(case)[index]]]
        )
        return by_viewpoint(
            shared_viewpoints(case.mesh, self._own_eyes(case)[index], surroundings, SAME_VIEW)
        )

    def _first_rows(self, case: Case) -> Ints:
        """Each observer's first fixation on this case."""
        first = np.zeros(len(self.observers), int)
        present, rows = np.unique(self.observer_index(_gaze(case)), return_index=True)
        first[present] = rows
        return first

    def _hits(self, case: Case, observer: Ints, eyes: Floats, directions: Floats) -> Hits:
        """A ray that another object of the scene would stop is a miss."""
        hits = map_rays(case.mesh, eyes, directions, self._mapping)
        hidden = np.zeros(len(eyes), bool)
        if case.scene:
            for viewpoint, rows in by_viewpoint(_gaze(case).viewpoint[self._first_rows(case)[observer]]):
                rows = rows[hits.landed[rows]]
                hidden[rows] = viewpoint.surroundings.hide(hits.point[rows], eyes[rows])
        return hits.missing(hidden)

    def _own_eyes(self, case: Case) -> Floats:
        """Each observer's mean eye on this case."""
        index, count = self.observer_index(_gaze(case)), len(self.observers)
        return divide(
            sum_by(index, _gaze(case).fixations.eye, count), np.bincount(index, minlength=count)[:, None]
        )

    def _land(self, case: Case, transfer: Transfer) -> Mocks:
        pool, present = self._pool, np.unique(self.observer_index(_gaze(case)))
        elsewhere = np.array([other.object_name != case.object_name for other in self.cases])
        available = np.zeros((len(self.observers), len(self.cases)), bool)
        available[pool["observer"], pool["source"]] = True
        available &= elsewhere & np.isin(np.arange(len(self.observers)), present)[:, None]
        most = np.clip(_MOST_SEQUENCES // max(len(present), 1), _FEWEST_PER_OBSERVER, _MOST_PER_OBSERVER)
        available = _drawn_without_replacement(available, most, self.parameters.generator(*case.names))
        rows = np.flatnonzero(
            available[pool["observer"], pool["source"]] & (pool["landed"] | (transfer in ("aimed", "world")))
        )
        eye, direction = self._rays(case, rows, transfer)
        points = self._hits(case, pool["observer"][rows], eye, direction)
        landed = points.landed
        share = np.array(landed.mean() if len(rows) else 0.0)
        rows, points = rows[landed], points[landed]
        return Mocks(
            pool["observer"][rows], pool["source"][rows], eye[landed], points.point, points.vertex, share
        )

    def _rays(self, case: Case, rows: Ints, transfer: Transfer) -> tuple[Floats, Floats]:
        observer = self._pool["observer"][rows]
        eyes = self._own_eyes(case)[observer]
        if transfer == "world":
            poses = self.study.poses(case.object_name, _gaze(case).fixations)[
                self._first_rows(case)[observer]
            ]
            return eyes, poses.directions_to_object(self._pool["world"][rows])
        if transfer == "aimed":
            aim = frame_towards(case.mesh.centre - eyes, self._up(case))
            return eyes, np.einsum("nij,ni->nj", aim, self._pool["aimed"][rows])
        directions, present = np.zeros_like(eyes), self.observer_index(_gaze(case))
        for viewpoint, group in self._viewpoints(case):
            there = np.isin(observer, present[group])
            eyes[there] = viewpoint.eye
            shape, places = silhouette(case.mesh, viewpoint, self._up(case)), self._places[rows[there]]
            directions[there] = (
                shape.directions(places[:, :2]) if transfer == "fitted" else shape.towards(places[:, 2:])
            )
        return eyes, directions


def _drawn_without_replacement(available: Bools, most: int, rng: np.random.Generator) -> Bools:
    """In each row, at most this many of the available entries, chosen at random."""
    lots = np.where(available, rng.random(available.shape), np.inf)
    return np.asarray(available & (lots.argsort(axis=1).argsort(axis=1) < most))


def _gaze(case: Case) -> ObjectGaze:
    assert case.gaze is not None
    return case.gaze
