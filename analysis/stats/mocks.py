"""Mock sequences: an observer's fixations on other objects, carried onto this one.

A mock fixation is read in a frame at its own eye. It is cast from the eye that the same observer had on this object at
the same stage of their sequence. So mocks see the sides that the real gaze saw, past the same neighbours.
"""

import dataclasses
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, frame_towards, groups
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.silhouette import Silhouette, silhouette
from gazecast.analysis.stats.cases import Case, CaseParameters
from gazecast.analysis.stats.sampling import hits_in_scene
from gazecast.analysis.study.hits import Hits, MappingParameters
from gazecast.analysis.study.study import Study

Transfer: TypeAlias = Literal["recorded", "aimed", "world", "scaled", "fitted"]
"""recorded: the ray as it was in the room, as in the paper. aimed: at the same angles from the object's centre.
world: in the same direction in the room. scaled: enlarged or shrunk with the silhouette. fitted: at the same place
within the silhouette's shape."""

# Bounds the matrix of all sequences against all. A random subset of the other objects is as fair.
_MOST_SEQUENCES, _MOST_PER_OBSERVER, _FEWEST_PER_OBSERVER = 3000, 16, 4


@dataclass(frozen=True, eq=False)
class Mocks:
    """The carried fixations that landed."""

    observer: Ints
    """Index into `MockSource.observers`."""
    source: Ints
    """Index into `MockSource.cases`."""
    eye: Floats
    points: Hits
    landed_share: float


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
        return cache.remembered(key, lambda: self._land(case, transfer), is_dear=True)

    def sequence(self, case: Case, source: Case, observer: str) -> ObjectGaze:
        """One observer's sequence from `source` on `case`, with its recorded rays as in the paper's test."""
        own = _gaze(source).fixations.observer == observer
        rows = np.flatnonzero(self._pool["source"] == self.cases.index(source))[own]
        hosts = self._hosts(case, rows)
        eye, direction = self._rays(case, rows, hosts, "recorded")
        return dataclasses.replace(
            case.landed[hosts],
            rows=_gaze(source).rows[own],
            fixations=dataclasses.replace(_gaze(source).fixations[own], eye=eye, direction=direction),
            points=hits_in_scene(case.mesh, eye, direction, case.landed.viewpoint[hosts], self._mapping),
        )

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
        return cache.remembered(("pool", self._digest), self._pooled, is_dear=True)

    def _pooled(self) -> cache.Arrays:
        parts = []
        for index, case in enumerate(self.cases):
            gaze = _gaze(case)
            rays, observer = gaze.fixations, self.observer_index(gaze)
            aim = frame_towards(gaze.to_centre, gaze.up)
            order, lengths = _in_sequence(gaze, observer), np.bincount(observer)
            stage = np.empty(len(gaze))
            stage[order] = np.arange(len(gaze)) - (lengths.cumsum() - lengths)[observer[order]] + 0.5
            parts.append(
                {
                    "row": gaze.rows,
                    "source": np.full(len(gaze), index),
                    "observer": observer,
                    "stage": stage / lengths[observer],
                    "aimed": np.einsum("nij,nj->ni", aim, rays.direction),
                    "landed": gaze.points.landed,
                }
            )
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @cached_property
    def _places(self) -> Floats:
        return np.concatenate([places_in_silhouettes(case) for case in self.cases])

    def _land(self, case: Case, transfer: Transfer) -> Mocks:
        pool = self._pool
        rows = cache.remembered(("carried", self._digest, case.names), lambda: self._carried(case))
        if transfer in ("scaled", "fitted"):  # A miss is in no silhouette.
            rows = rows[pool["landed"][rows]]
        hosts = self._hosts(case, rows)
        eye, direction = self._rays(case, rows, hosts, transfer)
        points = hits_in_scene(case.mesh, eye, direction, case.landed.viewpoint[hosts], self._mapping)
        landed = np.flatnonzero(points.landed)
        whose = pool["observer"][rows[landed]], pool["source"][rows[landed]]
        return Mocks(*whose, eye[landed], points[landed], len(landed) / max(len(rows), 1))

    def _carried(self, case: Case) -> Ints:
        """The rows of the pool that serve as mocks: this case's observers on other objects, for as long as here."""
        pool, present = self._pool, np.unique(self.observer_index(case.landed))
        available = np.zeros((len(self.observers), len(self.cases)), bool)
        available[pool["observer"], pool["source"]] = True
        available &= np.array([other.object_name != case.object_name for other in self.cases])
        available &= np.isin(np.arange(len(self.observers)), present)[:, None]
        most = np.clip(_MOST_SEQUENCES // max(len(present), 1), _FEWEST_PER_OBSERVER, _MOST_PER_OBSERVER)
        available = _drawn_without_replacement(available, most, self.parameters.generator(*case.names))
        # Gaze starts in the middle and then spreads, so the later part of a longer trial would agree less.
        own = _gaze(case).fixations
        in_time = self.study.fixations.onset_s[pool["row"]] <= (own.onset_s + own.duration_s).max(initial=0)
        return np.flatnonzero(available[pool["observer"], pool["source"]] & in_time)

    def _hosts(self, case: Case, rows: Ints) -> Ints:
        """For rows of the pool: which of `case.landed` is the same observer's, and as far into their sequence."""
        index = self.observer_index(case.landed)
        lengths, observer = np.bincount(index, minlength=len(self.observers)), self._pool["observer"][rows]
        along = (self._pool["stage"][rows] * lengths[observer]).astype(int)
        return np.asarray(_in_sequence(case.landed, index)[(lengths.cumsum() - lengths)[observer] + along])

    def _rays(self, case: Case, rows: Ints, hosts: Ints, transfer: Transfer) -> tuple[Floats, Floats]:
        eyes = case.landed.fixations.eye[hosts]
        if transfer in ("recorded", "world"):
            among_object = np.searchsorted(self.study.rows_of(case.object_name), case.landed.rows[hosts])
            poses, in_study = self.study.poses(case.object_name)[among_object], self._pool["row"][rows]
            if transfer == "recorded":
                eyes = poses.to_object(self.study.fixations.eye[in_study])
            return eyes, poses.directions_to_object(self.study.fixations.direction[in_study])
        if transfer == "aimed":
            aim = frame_towards(case.landed.to_centre, case.landed.up)[hosts]
            return eyes, np.einsum("nij,ni->nj", aim, self._pool["aimed"][rows])
        directions = np.zeros_like(eyes)
        for shape, there in _silhouettes(case, hosts):
            eyes[there], places = shape.eye, self._places[rows[there]]
            directions[there] = (
                shape.directions(places[:, :2]) if transfer == "fitted" else shape.towards(places[:, 2:])
            )
        return eyes, directions


def places_in_silhouettes(case: Case) -> Floats:
    """Each fixation's coordinates and offsets in the silhouette that it was made on."""
    gaze = _gaze(case)

    def compute() -> cache.Arrays:
        places, landed = np.full((len(gaze), 4), np.nan), np.flatnonzero(gaze.points.landed)
        for shape, rows in _silhouettes(case, np.arange(len(landed))):
            points = case.landed.points.point[rows]
            places[landed[rows]] = np.hstack([shape.coordinates(points), shape.offsets(points)])
        return {"places": places}

    key = ("places", case.study.fingerprint, case.object_name, gaze.rows, gaze.points.point)
    return cache.stored(key, compute)["places"]


def _silhouettes(case: Case, fixations: Ints) -> list[tuple[Silhouette, Ints]]:
    """The silhouettes that these rows of `case.landed` saw, each with the positions in `fixations` that saw it."""
    viewing, found = case.in_view, []
    for there in groups(viewing.stands_for[fixations]):
        number = viewing.stands_for[fixations[there[0]]]
        up = case.landed.up[np.argmax(viewing.stands_for == number)]
        found.append((silhouette(case.mesh, viewing.viewpoints[number], up), there))
    return found


def _in_sequence(gaze: ObjectGaze, observer: Ints) -> Ints:
    """The order by observer and then by time in the trial. Repeated trials interleave."""
    return np.lexsort((gaze.fixations.onset_s, observer))


def _drawn_without_replacement(available: Bools, most: int, rng: np.random.Generator) -> Bools:
    """In each row, at most this many of the available entries, chosen at random."""
    lots = np.where(available, rng.random(available.shape), np.inf)
    return np.asarray(available & (lots.argsort(axis=1).argsort(axis=1) < most))


def _gaze(case: Case) -> ObjectGaze:
    assert case.gaze is not None
    return case.gaze
