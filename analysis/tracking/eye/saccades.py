"""The adaptive detector: fixations are what lies between saccades, whose thresholds follow from the noise."""

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, length

COARSE_INTERVAL_S = 1 / 40
"""Samples that are further apart miss most of a saccade."""

# Speeds are in degrees a second.
_SHORTEST_WINDOW_S, _LONGEST_WINDOW_S = 0.008, 0.035
_TOLERABLE_NOISE = 12.0
_PEAK_FACTOR, _PEAK_FLOOR = 5.0, 25.0
_PEAK_FLOOR_DEG = 1.0
"""A step of this size is a saccade, however far apart the samples are."""
_EDGE_FACTOR, _EDGE_FLOOR = 3.0, 12.0
_TURNING_S = 0.007
_STEP_WINDOW_S, _STEP_FACTOR, _STEP_FLOOR_DEG = 0.06, 3.8, 1.2
_SAME_PLACE_DEG = 0.3
_GLIDE_STEP_S, _GLIDE_WINDOW_S = 0.02, 0.3
_SLOWEST_GLIDE, _FASTEST_GLIDE = 4.0, 100.0
_CLEAR_GLIDE, _SHORTEST_GLIDE_S = 8.0, 0.1
"""A glide is this fast for this long, which the eye's own drift is not."""
_GLIDE_SACCADE = 40.0
_LID_S = 0.2
_COARSEST_GLIDE_S = 1 / 24
"""With fewer samples, a run of small saccades looks like a glide."""


def running_sums(rows: Floats) -> Floats:
    """Sums of all earlier rows, so that the sum over any span is one subtraction."""
    sums = np.zeros((len(rows) + 1, *rows.shape[1:]))
    np.cumsum(rows, axis=0, out=sums[1:])
    return sums


def _runs(mask: Bools) -> tuple[Ints, Ints]:
    """Where each run of True starts, and where it has ended."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _covered(count: int, starts: Ints, ends: Ints) -> Bools:
    return (
        np.cumsum(np.bincount(starts, minlength=count + 1) - np.bincount(ends, minlength=count + 1))[:count]
        > 0
    )


class _Trace:
    """Means over windows of samples that never reach across a gap. Step k leads from sample k to k + 1."""

    def __init__(self, time_s: Floats, places_deg: Floats, gaps: Bools) -> None:
        self.sums = running_sums(np.column_stack([places_deg, time_s - time_s[0]]))
        cuts = np.concatenate([[0], np.flatnonzero(gaps) + 1, [len(time_s)]])
        self.earliest, self.latest = np.repeat(cuts[:-1], np.diff(cuts)), np.repeat(cuts[1:], np.diff(cuts))

    def mean(self, starts: Ints, ends: Ints) -> Floats:
        return np.asarray((self.sums.take(ends, 0) - self.sums.take(starts, 0)) / (ends - starts)[:, None])

    def shift(self, before: Ints, after: Ints, width: int) -> Floats:
        """From the mean up to sample `before` to the mean from sample `after` on: x, y, z and time."""
        later = self.mean(after, np.minimum(after + width, self.latest[after]))
        return later - self.mean(np.maximum(before + 1 - width, self.earliest[before]), before + 1)

    def speeds(self, steps: Ints, width: int, interval_s: float) -> Floats:
        shift = self.shift(steps, steps + 1, width)
        # Bursts of timestamps must not look fast, nor a saccade that is hidden in a short loss slow.
        return np.asarray(
            length(shift[:, :3]) / np.clip(shift[:, 3], 0.7 * width * interval_s, 2 * width * interval_s)
        )


def between_saccades(
    time_s: Floats, places_deg: Floats, gaps: Bools, interval_s: float, shortest_s: float
) -> tuple[Ints, Ints, Bools]:
    """The first and last samples of the fixations, and which samples are spikes within them.

    A saccade passes the peak speed, lasts while it is above the edge speed, and leads somewhere else.
    """
    steps = np.arange(len(gaps))
    if gaps.all():
        return steps[:0], steps[:0], np.zeros(len(time_s), bool)
    trace = _Trace(time_s, places_deg, gaps)
    probe = steps[~gaps][:: max(1, len(steps) // 50_000)]
    narrowest = width = max(1, round(_SHORTEST_WINDOW_S / interval_s))
    # Per axis, were the noise white.
    scatter_deg = np.median(trace.speeds(probe, width, interval_s)) * interval_s * width**1.5 / 1.665
    # The median speed is that of fixations, and so measures the noise.
    while (noise := float(np.median(trace.speeds(probe, width, interval_s)))) > _TOLERABLE_NOISE:
        if width * interval_s >= _LONGEST_WINDOW_S:
            break
        width += 1 + width // 8
    speeds = trace.speeds(steps, width, interval_s)
    peak_floor = min(_PEAK_FLOOR, _PEAK_FLOOR_DEG / interval_s)
    fast = (speeds > max(min(_EDGE_FLOOR, peak_floor), _EDGE_FACTOR * noise)) | gaps
    # The eye wobbles after a saccade, and is slow for an instant at each turn.
    starts, ends = _runs(~fast)
    brief = time_s[ends] - time_s[starts] < _TURNING_S
    starts, ends = _runs(fast | _covered(len(fast), starts[brief], ends[brief]))
    peaks, losses = running_sums(speeds > max(peak_floor, _PEAK_FACTOR * noise)), running_sums(gaps)
    moved_deg = length(trace.shift(starts, ends, max(2 * width, round(0.02 / interval_s)))[:, :3])
    blip = (moved_deg < max(_SAME_PLACE_DEG, 1.5 * scatter_deg)) & (
        time_s[ends] - time_s[starts] < 0.075 + 2 * (width - narrowest) * interval_s
    )
    real = (losses[ends] > losses[starts]) | ((peaks[ends] > peaks[starts]) & ~blip)
    spike = (peaks[ends] > peaks[starts]) & ~real
    spikes = _covered(len(time_s), starts[spike] + 1, ends[spike])
    moving = _covered(len(fast), starts[real], ends[real])
    places_deg = places_deg[np.maximum.accumulate(np.arange(len(spikes)) * ~spikes)]
    trace = _Trace(time_s, places_deg, gaps)
    moving[_hidden_steps(_Trace(time_s, places_deg, moving), moving, interval_s)] = True
    first, last = _runs(~moving)
    # A wide window smears each saccade into its neighbours. Give them back the samples that lie with them.
    centres = trace.mean(first, last + 1)[:, :3]
    for _ in range(width - narrowest if len(first) else 0):
        free = (last + 1 < trace.latest[last]) & (last + 1 < np.append(first[1:], len(time_s)))
        last = last + (free & (length(places_deg[last + free] - centres) < 3 * scatter_deg))
        free = (first > trace.earliest[first]) & (first - 1 > np.append(-1, last[:-1]))
        first = first - (free & (length(places_deg[first - free] - centres) < 3 * scatter_deg))
    lasting = time_s[last] - time_s[first] >= shortest_s
    return first[lasting], last[lasting], spikes


def glide(time_s: Floats, places_deg: Floats, gaps: Bools, interval_s: float) -> Floats:
    """The slow way that the eye goes to hold a point while the head turns. It is neither noise nor saccade.

    It is taken out only while it lasts. While the head is still, the estimate would only add noise.
    """
    from scipy.ndimage import median_filter

    if interval_s > _COARSEST_GLIDE_S or gaps.all():
        return np.zeros(3)
    width = max(1, round(_GLIDE_STEP_S / interval_s))
    stride = max(1, width // 2)
    steps = np.arange(0, len(gaps), stride)
    shift = _Trace(time_s, places_deg, gaps).shift(steps, steps + 1, width)
    size = 2 * max(3, round(_GLIDE_WINDOW_S / 2 / (interval_s * stride))) + 1

    def smoothed(rows: Floats) -> Floats:
        return np.column_stack([median_filter(axis, size, mode="mirror") for axis in rows.T])

    measured = shift[:, :3] / shift[:, 3:]
    rough = smoothed(measured)
    if (length(rough) > _CLEAR_GLIDE).sum() * stride * interval_s < _SHORTEST_GLIDE_S:
        return np.zeros(3)
    departure = length(measured - rough)
    noise = float(np.median(departure))
    # A saccade in the window would move the moment at which the median sees a turn begin.
    calm = np.flatnonzero(departure <= max(_GLIDE_SACCADE, _EDGE_FACTOR * noise))
    nearest = calm[np.searchsorted((calm[1:] + calm[:-1]) / 2, np.arange(len(steps)))]
    velocity = smoothed(measured[nearest])
    speed = length(velocity)
    starts, ends = _runs(speed > max(_SLOWEST_GLIDE, 0.5 * noise))
    # The lid drags the measured gaze along on both sides of a blink.
    losses_s = np.sort(np.append(time_s[:-1][gaps], time_s[1:][gaps]))
    earlier, later = np.searchsorted(losses_s, [time_s[steps] - _LID_S, time_s[steps] + _LID_S])
    # A median of few samples is easily carried off by a run of small saccades.
    clear_speed = max(_CLEAR_GLIDE, _EDGE_FACTOR * noise if interval_s > COARSE_INTERVAL_S else noise)
    clear = running_sums((speed > clear_speed) & (earlier == later))
    turning = (clear[ends] - clear[starts]) * stride * interval_s >= _SHORTEST_GLIDE_S
    velocity *= (_covered(len(steps), starts[turning], ends[turning]) & (speed < _FASTEST_GLIDE))[:, None]
    velocity = np.repeat(velocity, stride, axis=0)[: len(gaps)]
    return running_sums(velocity * np.where(gaps, 0, np.diff(time_s))[:, None])


def _hidden_steps(trace: _Trace, moving: Bools, interval_s: float) -> Ints:
    """Saccades too small to stand out of heavy noise by their speed still shift the mean over a longer window."""
    from scipy.ndimage import maximum_filter1d

    width, steps = max(4, round(_STEP_WINDOW_S / interval_s)), np.flatnonzero(~moving)
    steps = steps[(steps + 1 - width >= trace.earliest[steps]) & (steps + 1 + width <= trace.latest[steps])]
    if not len(steps):
        return steps
    shift_deg = np.zeros(len(moving))
    shift_deg[steps] = length(trace.shift(steps, steps + 1, width)[:, :3])
    # The lower quartile is 0.64 of the median of pure noise, and holds even where most windows have a saccade.
    limit_deg = max(_STEP_FLOOR_DEG, _STEP_FACTOR * np.quantile(shift_deg[steps], 0.25) / 0.64)
    return np.flatnonzero((shift_deg > limit_deg) & (shift_deg == maximum_filter1d(shift_deg, 2 * width + 1)))
