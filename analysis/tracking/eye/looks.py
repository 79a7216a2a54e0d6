"""Looks at calibration targets: when they happened, and where eye and target were meanwhile."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gazecast.analysis.core.arrays import Floats, angle_deg, length
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.tracking.pose.markers import RIG_TARGETS
from gazecast.analysis.tracking.recording.model import Event, Samples

SETTLING_S = 0.3
"""The eye is given this long to reach a target, or a third of a shorter look."""
LONGEST_LOOK_S = 2.0
"""Of an event that states no duration."""
_PAUSE_S = 20.0
_LABEL = re.compile(
    r"(?:(calibrat(?:e|ion))|validat(?:e|ion)|verif(?:y|ication))[\W_]*(\d{1,3})?", re.IGNORECASE
)


@dataclass(frozen=True)
class Look:
    """A span in which the observer looked at a numbered target of the rig, or at a `place` on the stage."""

    start_s: float
    end_s: float
    target: int
    place: tuple[float, ...] | None = None


@dataclass
class Block:
    """A calibration pass and the validation pass that follows it. Either may be empty."""

    calibration: list[Look] = field(default_factory=list)
    validation: list[Look] = field(default_factory=list)

    @property
    def looks(self) -> list[Look]:
        return self.calibration + self.validation


def is_look(event: Event) -> bool:
    return _LABEL.fullmatch(event.label.strip()) is not None


def blocks_of(events: Sequence[Event], trial_starts_s: Sequence[float]) -> list[Block]:
    """The blocks that events such as 'calibration 3' and 'validation' describe. Bare ones count up from 1."""
    marks = sorted(
        (event for event in events if event.is_timed and is_look(event)), key=lambda event: event.time_s
    )
    stops = np.sort([*(event.time_s for event in marks), *trial_starts_s, np.inf])
    blocks: list[Block] = []
    previous_s = -np.inf
    for event in marks:
        hit = _LABEL.fullmatch(event.label.strip())
        assert hit is not None
        calibrates, number = bool(hit[1]), _number(event, "target") or float(hit[2] or 0)
        interrupted = any(previous_s < start_s <= event.time_s for start_s in trial_starts_s)
        if (
            interrupted
            or event.time_s - previous_s > _PAUSE_S
            or (calibrates and _is_over(blocks[-1], number))
        ):
            blocks.append(Block())
        own = blocks[-1].calibration if calibrates else blocks[-1].validation
        next_s = stops[np.searchsorted(stops, event.time_s, "right")]
        span_s = event.duration_s or min(LONGEST_LOOK_S, next_s - event.time_s)
        place = (
            tuple(_number(event, f"target_{axis}") for axis in "xyz") if "target_x" in event.fields else None
        )
        target = int(number) or (own[-1].target + 1 if own else 1)
        own.append(Look(event.time_s + min(SETTLING_S, span_s / 3), event.time_s + span_s, target, place))
        previous_s = event.time_s
    # A lone 'calibration' only notes that the tracker's own routine ran.
    return [block for block in blocks if len(block.looks) >= 4]


def screen_looks(targets: Samples) -> list[Look]:
    """The spans in which a tracker's own target stood still."""
    time_s, places = targets.time_s[targets.valid], targets.values[targets.valid]
    moved = (np.diff(time_s) > 0.5) | (angle_deg(places[1:], places[:-1]) > 2)
    runs = [run for run in np.split(time_s, np.flatnonzero(moved) + 1) if len(run) >= 3]
    # A target that glides is cut into pieces of a second.
    pieces = [
        piece
        for run in runs
        for piece in np.array_split(run, max(1, int(run[-1] - run[0])) if run[-1] - run[0] > 5 else 1)
    ]
    return [Look(piece[0], piece[-1], number) for number, piece in enumerate(pieces, 1) if len(piece)]


def steady_pair(look: Look, eye: Samples, target: Samples) -> tuple[Floats, Floats] | None:
    """The mean of the eye's values and of the target's place, over the same samples.

    Samples far from the median are left out: the eye was late, or strayed.
    """
    part, known = eye.between(look.start_s, look.end_s), target.valid
    if part.valid.sum() < 3 or not known.any():
        return None
    time_s, values = part.time_s[part.valid], part.values[part.valid]
    seen_s = target.time_s[known]
    after = np.searchsorted(seen_s, time_s).clip(0, len(seen_s) - 1)
    seen = np.minimum(np.abs(seen_s[after] - time_s), np.abs(seen_s[(after - 1).clip(0)] - time_s)) < 0.15
    away = length(values - np.median(values, axis=0))
    kept = seen & (away <= 3 * np.median(away))
    if kept.sum() < 3:
        return None
    places = [np.interp(time_s[kept], seen_s, axis).mean() for axis in target.values[known].T]
    return values[kept].mean(axis=0), np.array(places)


def _is_over(block: Block, number: float) -> bool:
    """Whether a further calibration target starts a new pass."""
    done = [look.target for look in block.calibration]
    if block.validation or not done:
        return bool(block.validation)
    if number:
        return number == done[0] and len(set(done)) >= 4
    return len(done) == RIG_TARGETS and block.calibration[-1].place is None


def _number(event: Event, name: str) -> float:
    try:
        if np.isfinite(number := float(event.fields.get(name) or 0)):
            return number
    except ValueError:
        pass
    raise GazecastError(
        f"the event '{event.label}' has {name} = '{event.fields[name]}', which is not a number"
    )
