"""Fixation detectors. Both work on directions and real timestamps, and set no upper limit on duration."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, length, unit
from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.tracking.eye.saccades import COARSE_INTERVAL_S, between_saccades, glide, running_sums
from gazecast.analysis.tracking.recording.model import Samples, angles_of

PAPER_MIN_DURATION_S = 0.1
ADAPTIVE_MIN_DURATION_S = 0.05
COARSE_RADIUS_DEG = 1.5
_LONGEST_GLIDE_DEG = 20.0
"""Gaze that sweeps further has no one direction."""

# Times that differ by less are equal: a difference of two rounded times is seldom exact.
_TIE_S = 1e-7


class FixationParameters(Parameters):
    """How samples become fixations."""

    section = "fixations"

    detector: Literal["adaptive", "paper"] = parameter(
        "adaptive",
        "Detector",
        "'adaptive' finds saccades by speed, with thresholds from the recording's rate and noise. "
        "'paper' keeps samples that stay within a radius of their mean (Wang et al. 2016).",
    )
    radius_deg: float = parameter(
        0.5,
        "Radius ρ",
        "For the paper's detector: how far samples may lie from their mean.",
        unit="°",
        gt=0,
        le=20,
    )
    min_duration_s: float | None = parameter(
        None,
        "Shortest fixation τ",
        f"Unless given, {PAPER_MIN_DURATION_S} s for the paper's detector "
        f"and {ADAPTIVE_MIN_DURATION_S} s for the adaptive one.",
        unit="s",
        gt=0,
        le=5,
    )
    max_gap_s: float = parameter(
        0.075, "Longest gap", "No fixation spans a longer loss of samples.", unit="s", ge=0, le=5
    )

    @property
    def shortest_s(self) -> float:
        return self.min_duration_s or (
            PAPER_MIN_DURATION_S if self.detector == "paper" else ADAPTIVE_MIN_DURATION_S
        )


@dataclass(frozen=True, eq=False)
class Detection:
    """Each fixation's first and last sample, and the mean of its samples."""

    samples: Samples
    first: Ints
    last: Ints
    steady: Bools
    """The samples that count towards a mean: valid, and no spike."""

    def __len__(self) -> int:
        return len(self.first)

    @property
    def onset_s(self) -> Floats:
        return np.asarray(self.samples.time_s[self.first])

    @property
    def duration_s(self) -> Floats:
        return np.asarray(self.samples.time_s[self.last] - self.onset_s)

    @property
    def directions(self) -> Floats:
        return unit(self.means(self.samples.values))

    def means(self, per_sample: Floats) -> Floats:
        """The mean of these rows over each fixation's steady samples."""
        valid = self.steady[:, None]
        sums = running_sums(np.hstack([np.where(valid, per_sample, 0), valid]))
        totals = sums[self.last + 1] - sums[self.first]
        return np.asarray(totals[:, :-1] / totals[:, -1:])

    def summary(self) -> str:
        typical = f", median {1000 * np.median(self.duration_s):.0f} ms" if len(self) else ""
        return counted(len(self), "fixation") + typical

    def remarks(self) -> list[str]:
        if self.samples.interval_s <= COARSE_INTERVAL_S:
            return []
        return [
            f"{1 / self.samples.interval_s:.0f} Hz is too low a rate to see saccades, so fixations are told by "
            "where the gaze stays, and their number and durations are rough"
        ]

    def members(self) -> Bools:
        """Which samples lie in a fixation."""
        return within(self.samples.time_s, self.onset_s, self.duration_s) & self.samples.valid

    def precision_deg(self) -> float | None:
        """The root mean square of the steps from sample to sample within fixations."""
        paired = self.members()
        paired[self.last] = False
        rows = np.flatnonzero(paired[:-1] & self.samples.valid[1:])
        steps = angle_deg(self.samples.values[rows], self.samples.values[rows + 1])
        return float(np.sqrt(np.mean(steps**2))) if len(steps) else None

    @property
    def table(self) -> pl.DataFrame:
        """Angles are positive to the right and upward. `dir_*` is in the head frame."""
        directions = self.directions
        columns = [self.onset_s, self.duration_s, *angles_of(directions).T, *directions.T]
        names = ["onset_s", "duration_s", "x_deg", "y_deg", "dir_x", "dir_y", "dir_z"]
        return pl.DataFrame({name: column.round(9) for name, column in zip(names, columns, strict=True)})


def detect_fixations(gaze: Samples, parameters: FixationParameters | None = None) -> Detection:
    """Find the fixations in gaze samples: `time_s` of shape (n,) in seconds, and unit directions, (n, 3).

    The result's `table` has `onset_s`, `duration_s`, `x_deg` (right), `y_deg` (up) and the mean direction.

    >>> detect_fixations(gaze_of(read_recording("samples.csv")), FixationParameters(detector="paper")).table
    """
    parameters = parameters or FixationParameters()
    rows = np.flatnonzero(gaze.valid)
    if len(rows) < 2:
        return Detection(gaze, rows[:0], rows[:0], gaze.valid)
    time_s, directions = gaze.time_s[rows], gaze.values.take(rows, axis=0)
    # One sample's own interval is no loss, and timestamps jitter by up to half of one.
    gaps = np.diff(time_s) > gaze.interval_s + max(parameters.max_gap_s, gaze.interval_s / 2) + _TIE_S
    shortest_s = parameters.shortest_s - _TIE_S
    steady = gaze.valid.copy()
    if parameters.detector == "paper":
        chord = 2 * np.sin(np.radians(parameters.radius_deg) / 2)
        first, last = _within_radius(time_s, directions, gaps, chord, shortest_s, True)
    else:
        first, last, spikes = _adaptive(time_s, directions, gaps, gaze.interval_s, shortest_s)
        steady[rows[spikes]] = False
    return Detection(gaze, rows[first], rows[last], steady)


def _adaptive(
    time_s: Floats, directions: Floats, gaps: Bools, interval_s: float, shortest_s: float
) -> tuple[Ints, Ints, Bools]:
    """The first and last samples of the fixations, and which samples are spikes within them."""
    recorded_deg = np.degrees(directions)
    steadied_deg = recorded_deg - glide(time_s, recorded_deg, gaps, interval_s)
    first, last, spikes = between_saccades(time_s, steadied_deg, gaps, interval_s, shortest_s)
    if interval_s > COARSE_INTERVAL_S:
        # Small saccades cannot be told from noise here, so gaze must also stay in one place.
        steps = np.arange(len(gaps))
        outside = np.searchsorted(first, steps, "right") == np.searchsorted(last, steps, "right")
        places_deg = steadied_deg[np.maximum.accumulate(np.arange(len(spikes)) * ~spikes)]
        first, last = _within_radius(time_s, places_deg, outside, COARSE_RADIUS_DEG, shortest_s, False)
    compact = length(recorded_deg[last] - recorded_deg[first]) < _LONGEST_GLIDE_DEG
    spikes[first] = False  # Every fixation keeps a sample for its mean.
    return first[compact], last[compact], spikes


def within(time_s: Floats, onset_s: Floats, duration_s: Floats) -> Bools:
    """Which times lie in one of these spans."""
    begun = np.searchsorted(np.sort(onset_s), time_s + _TIE_S)
    return np.asarray(begun > np.searchsorted(np.sort(onset_s + duration_s), time_s - _TIE_S))


def cohen_kappa(a: Bools, b: Bools) -> float:
    """Agreement of two yes-or-no labellings beyond chance."""
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return float(((a == b).mean() - chance) / (1 - chance)) if chance < 1 else 1.0


@kernel
def _within_radius(
    time_s: Floats, rays: Floats, gaps: Bools, radius: float, shortest_s: float, on_sphere: bool
) -> tuple[Ints, Ints]:
    """From each start, take samples while all lie within the radius of their mean; keep what lasts long enough.

    Measuring every sample against each new mean would be quadratic. No sample is further from the mean than
    `reach` from an earlier mean plus the way that the mean has moved since, which nearly always settles it.
    """
    count = len(time_s)
    firsts, lasts = np.empty(count, np.int64), np.empty(count, np.int64)
    found = first = 0
    while first < count - 1:
        x, y, z = rays[first, 0], rays[first, 1], rays[first, 2]
        anchor_x, anchor_y, anchor_z, reach = x, y, z, 0.0
        last = first
        while last + 1 < count and not gaps[last]:
            new = last + 1
            x, y, z = x + rays[new, 0], y + rays[new, 1], z + rays[new, 2]
            scale = 1 / (np.sqrt(x * x + y * y + z * z) if on_sphere else new + 1 - first)
            mean_x, mean_y, mean_z = x * scale, y * scale, z * scale
            reach = max(reach, _distance(rays[new], anchor_x, anchor_y, anchor_z))
            moved = np.sqrt((mean_x - anchor_x) ** 2 + (mean_y - anchor_y) ** 2 + (mean_z - anchor_z) ** 2)
            if not reach + moved <= radius:
                anchor_x, anchor_y, anchor_z, reach = mean_x, mean_y, mean_z, 0.0
                for sample in range(new, first - 1, -1):
                    reach = max(reach, _distance(rays[sample], mean_x, mean_y, mean_z))
                    if reach > radius:
                        break
                if reach > radius or not np.isfinite(scale):
                    break
            last = new
        if last > first and time_s[last] - time_s[first] >= shortest_s:
            firsts[found], lasts[found] = first, last
            found += 1
            first = last
        first += 1
    return firsts[:found], lasts[:found]


@kernel
def _distance(ray: Floats, x: float, y: float, z: float) -> float:
    return float(np.sqrt((ray[0] - x) ** 2 + (ray[1] - y) ** 2 + (ray[2] - z) ** 2))
