"""The one model of a recording that every reader fills."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, divide, typical_interval_s, unit
from gazecast.analysis.core.errors import counted
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.tracking.recording.clock import BACKWARD_JUMP_S, Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows of values at strictly increasing times. A lost sample keeps its time and holds NaN.

    Gaze has unit directions as `values`, and pupil data has positions in the eye camera's picture.
    """

    time_s: Floats
    values: Floats
    origins: Floats | None = None
    """Where each ray starts. Without them, rays start at the scene camera."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many of the file's samples were lost or left out, by cause."""

    def __len__(self) -> int:
        return len(self.time_s)

    @cached_property
    def valid(self) -> Bools:
        return np.asarray(np.isfinite(self.values[:, 0]))

    @cached_property
    def interval_s(self) -> float:
        return typical_interval_s(self.time_s)

    def between(self, start_s: float, end_s: float) -> "Samples":
        rows = slice(*np.searchsorted(self.time_s, [start_s, end_s]))
        return Samples(
            self.time_s[rows], self.values[rows], None if self.origins is None else self.origins[rows]
        )

    def loss(self, start_s: float, end_s: float) -> float:
        """The share of this span without valid samples, whether they are marked as lost or missing."""
        part = self.between(start_s, end_s)
        if not part.valid.any() or end_s <= start_s:
            return 1.0
        steps = np.diff(part.time_s, prepend=start_s, append=end_s)
        missing_s = (steps - self.interval_s)[steps > 2.5 * self.interval_s].sum()
        return float(1 - part.valid.mean() * (1 - missing_s / (end_s - start_s)))


@dataclass(frozen=True, eq=False)
class PupilSize:
    """The pupil's diameter at strictly increasing times, and NaN where it was lost."""

    time_s: Floats
    diameter: Floats
    unit: Literal["mm", "px", ""] = ""

    @classmethod
    def of_eyes(cls, clock: Clock, ticks: Array, eyes: Floats, unit: Literal["mm", "px", ""]) -> "PupilSize":
        """The mean of the eyes, shape (samples, eyes) in file order. Only positive sizes count."""
        seen = eyes > 0
        mean = divide(np.where(seen, eyes, 0).sum(axis=1), seen.sum(axis=1), np.nan)
        samples = tidy(clock, ticks, mean[:, None])
        return cls(samples.time_s, samples.values[:, 0], unit)

    def at(self, time_s: Floats) -> Floats:
        """The nearest sample's diameter at each time, and NaN where none lies within one interval."""
        nearest = np.searchsorted((self.time_s[1:] + self.time_s[:-1]) / 2, time_s)
        near = np.abs(self.time_s[nearest] - time_s) <= typical_interval_s(self.time_s) + 1e-9
        return np.where(near, self.diameter[nearest], np.nan)


@dataclass(frozen=True)
class Event:
    """An annotation, or a row of a trial table. `fields` has lower-case keys."""

    time_s: float
    label: str
    duration_s: float = 0.0
    fields: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_timed(self) -> bool:
        return bool(np.isfinite(self.time_s) and 0 <= self.duration_s < np.inf)


@dataclass(frozen=True, eq=False)
class ScreenCalibration:
    """The tracker's own calibration: where its target appeared, and the pupils meanwhile.

    `targets` are directions in the head frame, or points if `has_depth`.
    """

    targets: Samples
    pupils: Mapping[str, Samples]
    has_depth: bool = False


@dataclass(frozen=True, eq=False)
class Recording:
    """What a tracker saved. Gaze is in the head frame. `notes` says what is odd or missing."""

    path: Path
    tracker: str
    clock: Clock
    gaze: Samples | None = None
    lens: Lens | None = None
    video: SceneVideo | None = None
    poses: PoseTrack | None = None
    events: tuple[Event, ...] = ()
    vendor_fixations: Floats | None = None
    """Rows of onset and duration in seconds, as the tracker's own software found them."""
    notes: tuple[str, ...] = ()
    gaze_is_rough: bool = False
    """Whether the gaze comes from the pupil without a calibration, and so points nowhere in particular."""
    simulated: bool = False
    # Pupil streams are the largest files and often not needed, so they are read on demand.
    read_pupils: Callable[[], dict[str, Samples]] = dict
    read_screen_calibrations: Callable[[], list[ScreenCalibration]] = list
    read_pupil_sizes: Callable[[], PupilSize | None] = lambda: None
    object_poses: dict[str, PoseTrack] = field(default_factory=dict)
    """From each named mesh to the stage, in mm. The name "" means the object of the trial that is running."""
    observer: str = ""
    """The person, where the file names them."""
    unused: tuple[str, ...] = ()
    """The files and columns that were not used, such as "imu.csv" and "column 'depth_m'"."""
    start_unix_s: float | None = None
    """The wall-clock time of the recording's zero."""
    start_text: str = ""
    """The same in words, where the file gives no time zone or an ambiguous date."""

    @cached_property
    def pupil_size(self) -> PupilSize | None:
        sizes = self.read_pupil_sizes()
        return sizes if sizes and np.isfinite(sizes.diameter).any() else None

    @cached_property
    def pupils(self) -> dict[str, Samples]:
        """Pupil positions of each eye that has valid ones."""
        return {eye: samples for eye, samples in self.read_pupils().items() if samples.valid.any()}

    @cached_property
    def screen_calibrations(self) -> list[ScreenCalibration]:
        return self.read_screen_calibrations()

    @property
    def duration_s(self) -> float:
        return self.clock.duration_s

    def remarks(self) -> list[str]:
        """All that a user should know: what was dropped and why, and what is missing."""
        jumps = [f"the clock jumps by {jump:+,.1f} s; time runs on across it" for jump in self.clock.jumps_s]
        dropped = self.gaze.dropped if self.gaze else {}
        lost = [f"{counted(count, 'gaze sample')} dropped: {cause}" for cause, count in dropped.items()]
        simulated = ["simulated data"] if self.simulated else []
        return [*simulated, *lost, *jumps, *self.notes]


def tidy(
    clock: Clock,
    ticks: Array,
    values: Floats,
    lost: Mapping[str, Bools] | None = None,
    origins: Floats | None = None,
    *,
    bounded: bool = True,
) -> Samples:
    """A stream in file order as `Samples`. `lost` marks rows by cause; the first cause that applies counts.

    If `bounded`, times far outside the clock's own stream are strays.
    """
    times = clock.seconds(ticks)
    margin_s = BACKWARD_JUMP_S if bounded else np.inf
    timed = np.isfinite(times) & (times >= -margin_s) & (times <= clock.duration_s + margin_s)
    dropped = {"no valid time": int((~timed).sum())}
    bad = ~timed
    unusable = ~np.isfinite(values if origins is None else np.hstack([values, origins])).all(axis=1)
    for cause, rows in [*(lost or {}).items(), ("no position", unusable)]:
        dropped[cause] = int((rows & ~bad).sum())
        bad = bad | rows
    order = np.flatnonzero(timed)
    if (np.diff(times[order]) <= 0).any():
        order = order[np.lexsort((bad[order], times[order]))]
        repeated = np.diff(times[order], prepend=-np.inf) == 0
        dropped["the time is repeated"] = int((repeated & ~bad[order]).sum())
        order = order[~repeated]
    return Samples(
        times[order],
        np.where(bad[order, None], np.nan, values[order]),
        None if origins is None else origins[order],
        {cause: count for cause, count in dropped.items() if count},
    )


def as_gaze(samples: Samples) -> Samples:
    """The samples with their values scaled to unit directions."""
    return replace(samples, values=unit(samples.values))


def directions_of(angles_deg: Floats) -> Floats:
    """Head-frame directions from azimuth (positive to the right) and elevation (positive upward)."""
    azimuth, elevation = np.radians(angles_deg).T
    level = np.cos(elevation)
    return np.column_stack([level * np.sin(azimuth), -np.sin(elevation), level * np.cos(azimuth)])


def angles_of(directions: Floats) -> Floats:
    """Azimuth and elevation in degrees: the inverse of `directions_of`."""
    x, y, z = directions.T
    return np.column_stack([np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(-y, np.hypot(x, z)))])
