"""`motion.csv`: objects that turn or are carried during a trial."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, groups, length, typical_interval_s, unit
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.study.factors import unused_parts
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.ids import distinct, spelled_as
from gazecast.analysis.study.trial_headers import OBSERVERS

if TYPE_CHECKING:
    import polars as pl

    from gazecast.analysis.files.tables import Table

IMPORTED_MOTION = "motion.imported"
"""The table in which an import keeps the poses that it found."""
NARROWING = ("observer", "view", "condition", "trial", "scene")
TRANSLATION_COLUMNS = ("translation_x", "translation_y", "translation_z")
ROTATION_COLUMNS = ("rotation_x", "rotation_y", "rotation_z")
_FASTEST_RAD_S = 8.0  # Over a turn a second, for most of a trial: nobody could look at that.
_ZIGZAG = 2.0  # Sorting the rows of two trials into one makes the object's way at least this much longer.
_LONGEST_GAP_S = 0.5  # Of blank rows. A shorter one is bridged.
_LONGEST_HOLD_S = 0.5  # Before the first row and after the last.


@dataclass(frozen=True, eq=False)
class Track:
    """One object's poses at increasing times from a trial's start. A row of NaN is a loss of the pose."""

    object: str
    narrowed: dict[str, str]
    """The trials that it holds for, by some of `NARROWING`."""
    time_s: Floats
    translation: Floats
    rotation_vector: Floats
    path: Path = Path("motion.csv")

    def at(self, time_s: Floats) -> tuple[Floats, Floats, Bools]:
        """Rotations (n, 3, 3), translations, and whether each is known. A track of one row holds throughout."""
        from scipy.spatial.transform import Rotation, Slerp

        rows = np.flatnonzero(np.isfinite(self.translation[:, 0]))
        if len(rows) == 0:
            return (
                np.tile(np.eye(3), (len(time_s), 1, 1)),
                np.zeros((len(time_s), 3)),
                np.zeros(len(time_s), bool),
            )
        times, vectors = self.time_s[rows], self.rotation_vector[rows]

        def interpolated(values: Floats) -> Floats:
            return np.column_stack([np.interp(time_s, times, column) for column in values.T])

        if len(rows) == 1 or _counts_whole_turns(vectors):
            turns = Rotation.from_rotvec(interpolated(vectors))
        else:
            turns = Slerp(times, Rotation.from_rotvec(vectors))(time_s.clip(times[0], times[-1]))
        return turns.as_matrix(), interpolated(self.translation[rows]), self._is_known(rows, time_s)

    def _is_known(self, rows: Ints, time_s: Floats) -> Bools:
        if len(self.time_s) == 1:
            return np.ones(len(time_s), bool)
        times = self.time_s[rows]
        following = np.searchsorted(times, time_s)
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(rows) - 1)
        nearest_s = np.minimum(np.abs(time_s - times[before]), np.abs(time_s - times[after]))
        is_unbroken = rows[after] - rows[before] == 1
        is_bridged = (before < after) & (times[after] - times[before] <= _LONGEST_GAP_S)
        is_held = nearest_s <= min(typical_interval_s(self.time_s), _LONGEST_HOLD_S)
        return np.asarray(is_unbroken | is_bridged | is_held)


@dataclass(frozen=True, eq=False)
class Motion:
    tracks: Sequence[Track] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def objects(self) -> set[str]:
        return {track.object for track in self.tracks}

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.tracks)

    def spelled_like(self, objects: Sequence[str], fixations: Fixations) -> "Motion":
        """With ids as the study spells them. An object that it lacks is an error, and another id a note."""
        if not self.tracks:
            return self
        known = {column: distinct(fixations.columns.get(column, [])) for column in NARROWING}
        tracks, unknown = [], defaultdict(set)
        for track in self.tracks:
            if (name := spelled_as(track.object, objects)) is None:
                raise FileError(
                    track.path, f"it moves '{track.object}', but meshes/ has only {listed(objects, 30)}"
                )
            narrowed = {}
            for column, value in track.narrowed.items():
                narrowed[column] = spelled_as(value, known[column], loose=True) or value
                if len(fixations) and narrowed[column] not in known[column]:
                    unknown[track.path.name, column].add(value)
            tracks.append(replace(track, object=name, narrowed=narrowed))
        notes = [
            f"{file} names the {column} {listed(sorted(values))}; the fixations have {listed(known[column])}."
            for (file, column), values in unknown.items()
        ]
        return Motion(tracks, (*self.notes, *notes))

    def track_for(self, object_name: str, key: TrialKey) -> Track | None:
        """The track that holds for this trial: the user's before an import's, then the most narrowly named."""
        named, fitting = key._asdict() | {"scene": key.object}, []
        for columns, tracks in self._index.items():
            if track := tracks.get((object_name, *(named[column] for column in columns))):
                fitting.append(track)
        return max(
            fitting, key=lambda track: (track.path.stem != IMPORTED_MOTION, len(track.narrowed)), default=None
        )

    @cached_property
    def _index(self) -> dict[tuple[str, ...], dict[tuple[str, ...], Track]]:
        index: dict[tuple[str, ...], dict[tuple[str, ...], Track]] = {}
        for track in self.tracks:
            index.setdefault(tuple(track.narrowed), {})[track.object, *track.narrowed.values()] = track
        return index


def read_motion(paths: Sequence[Path]) -> Motion:
    """The tracks of these files. Of two that name the same trials, the later file's holds."""
    tracks, notes = [], []
    for path in paths:
        key = ("motion", path.name, cache.digest(read_bytes(path)))
        arrays = cache.stored(key, partial(_parse, path))
        notes += arrays["notes"].tolist()
        for (name, *ids), start, end in zip(
            arrays["ids"].tolist(), arrays["ends"], arrays["ends"][1:], strict=False
        ):
            narrowed = {column: value for column, value in zip(NARROWING, ids, strict=True) if value}
            rows = arrays["rows"][start:end]
            tracks.append(Track(name, narrowed, rows[:, 0], rows[:, 1:4], rows[:, 4:], path))
    return Motion(tracks, tuple(notes))


def motion_table(tracks: Sequence[Track]) -> "pl.DataFrame":
    """The columns of `motion.csv`."""
    import polars as pl

    used = [name for name in NARROWING if any(name in track.narrowed for track in tracks)]
    counts = [len(track.time_s) for track in tracks]
    ids = {"object": np.repeat([track.object for track in tracks], counts)}
    ids |= {name: np.repeat([track.narrowed.get(name, "") for track in tracks], counts) for name in used}
    rows = np.vstack([np.column_stack([one.time_s, one.translation, one.rotation_vector]) for one in tracks])
    numbers = dict(zip(("time_s", *TRANSLATION_COLUMNS, *ROTATION_COLUMNS), rows.round(7).T, strict=True))
    return pl.DataFrame(ids | numbers).fill_nan(None)


def _counts_whole_turns(vectors: Floats) -> bool:
    """Whether the angle about one axis runs on past half a turn, so that 0 and 2π mean a turn and not a standstill."""
    longest = vectors[np.argmax(length(vectors))]
    if length(longest) <= np.pi + 1e-3 or length(np.cross(vectors, unit(longest))).max() > 1e-4:
        return False
    steps = np.diff(vectors @ longest)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _parse(path: Path) -> cache.Arrays:
    from gazecast.analysis.files.tables import read_table

    table = read_table(path, ["object", "time_s", *TRANSLATION_COLUMNS, *ROTATION_COLUMNS])
    if "rotation_w" in table:
        table.refuse(np.ones(len(table), bool), "it has a quaternion; give a rotation vector in radians")
    headers = [next((name for name in OBSERVERS if name in table), "observer"), *NARROWING[1:]]
    ids = np.column_stack([table.texts("object"), *(table.texts(name, allow_empty=True) for name in headers)])
    time_s = table.numbers("time_s")
    poses = table.numbers(*TRANSLATION_COLUMNS, *ROTATION_COLUMNS, allow_missing=True)
    blank = np.isnan(poses)
    table.refuse(blank.sum(axis=1) % 6 > 0, "a part of its pose is blank; blank all of it or none")
    names, labels = np.unique(ids, axis=0, return_inverse=True)
    tracks = [_in_order(table, rows, time_s, poses) for rows in groups(labels)]
    order = np.concatenate([np.zeros(0, int), *tracks])
    return {
        "ids": names,
        "ends": np.cumsum([0, *map(len, tracks)]),
        "rows": np.column_stack([time_s, poses])[order],
        "notes": np.array(unused_parts(table, table.unread(), "a motion has no such column"), str),
    }


def _in_order(table: "Table", rows: Ints, time_s: Floats, poses: Floats) -> Ints:
    """One track's rows by time, without those that say the same again."""
    as_written, rows = rows, rows[np.argsort(time_s[rows], kind="stable")]
    written_way, sorted_way = (
        np.nansum(length(np.diff(poses[order], axis=0))) for order in (as_written, rows)
    )
    if sorted_way > _ZIGZAG * written_way:
        others = f", not by {listed(table.unread())}" if table.unread() else ""
        cause = f"the time starts again; tell trials apart by observer, view, condition or trial{others}"
        table.rows(as_written).refuse(np.diff(time_s[as_written], prepend=-np.inf) <= 0, cause)
    again = np.diff(time_s[rows], prepend=-np.inf) == 0
    differs = np.abs(np.diff(poses[rows], axis=0, prepend=0)).max(axis=1) > 1e-9
    cause = (
        "the object has another pose at this time; tell trials apart by observer, view, condition or trial"
    )
    table.rows(rows).refuse(again & differs, cause)
    rows = rows[~again]
    speeds = length(np.diff(poses[rows, 3:], axis=0)) / np.diff(time_s[rows])
    speeds = speeds[speeds > 0]
    if len(speeds) and np.median(speeds) > _FASTEST_RAD_S and np.nanmax(np.abs(poses[rows, 3:])) > 2 * np.pi:
        cause = f"the object turns {np.median(speeds) / (2 * np.pi):.1f} times a second; rotations must be in radians"
        table.rows(rows[:1]).refuse(np.ones(1, bool), f"{cause}, not degrees")
    return np.asarray(rows)
