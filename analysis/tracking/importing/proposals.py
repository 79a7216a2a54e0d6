"""Trials that need no dragging: a whole recording, its events, or the stretches in which objects are in view."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from gazecast.analysis.core.progress import Progress, steps
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.object_tracks import object_track, spans_in_view
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.recording.model import Recording

SHORTEST_TRIAL_S = 0.2

Ending: TypeAlias = Literal["event", "assigned", "length"]
"""What ends an event's trial if it has no duration: the next event, the next that has an object, or a length."""


def trial_of(study: Study, name: str, start_s: float, end_s: float) -> Trial:
    """Of a mesh or a scene."""
    return Trial(name, "", "", start_s, end_s, members=study.scenes.get(name, ()))


def event_labels(recordings: Sequence[Recording]) -> Counter[str]:
    """How often each label occurs, in the order of their first appearance."""
    return Counter(
        event.label
        for recording in recordings
        for event in recording.events
        if event.is_timed and not is_look(event)
    )


def trials_at_events(take: Take, objects: Mapping[str, str], ending: Ending, length_s: float) -> list[Trial]:
    """A trial at each event whose label has an object. None runs into the next, or past the recording."""
    events = sorted((own for own in take.recording.events if own.is_timed), key=lambda own: own.time_s)
    trials = []
    for at, event in enumerate(events):
        if not (name := objects.get(event.label)):
            continue
        start_s = max(event.time_s, 0.0)
        later = (own for own in events[at + 1 :] if own.time_s >= start_s + SHORTEST_TRIAL_S)
        is_ended_by_any = ending == "event" and not event.duration_s
        stops = (own.time_s for own in later if is_ended_by_any or objects.get(own.label) or is_look(own))
        end_s = min(next(stops, float("inf")), take.recording.duration_s)
        if event.duration_s or ending == "length":
            end_s = min(end_s, event.time_s + (event.duration_s or length_s))
        stated = {column: event.fields.get(column, "") for column in ("view", "condition")}
        trial = trial_of(take.study, name, start_s, end_s)
        trials.append(replace(trial, view=stated["view"], condition=stated["condition"]))
    return fitted_among(trials, [])


def trials_in_view(take: Take, progress: Progress) -> list[Trial]:
    """Where two objects are in view at once, the time goes to the longer showing."""
    trials = [
        trial_of(take.study, name, max(start_s, 0.0), min(end_s, take.recording.duration_s))
        for name, share in steps(take.study.objects, progress)
        for start_s, end_s in spans_in_view(object_track(take, name, None, share))
    ]
    return fitted_among(sorted(trials, key=lambda trial: trial.start_s - trial.end_s), [])


def fitted_among(proposed: Sequence[Trial], present: Sequence[Trial]) -> list[Trial]:
    """Each proposal cut to its longest part that no other trial takes up. One that is mostly taken is dropped."""
    fitted: list[Trial] = []
    for trial in proposed:
        taken = sorted((other.start_s, other.end_s) for other in (*present, *fitted))
        starts = [max(trial.start_s, end_s) for _, end_s in [(0.0, trial.start_s), *taken]]
        ends = [min(trial.end_s, start_s) for start_s, _ in [*taken, (trial.end_s, 0.0)]]
        start_s, end_s = max(zip(starts, ends, strict=True), key=lambda span: span[1] - span[0])
        if end_s - start_s >= max(SHORTEST_TRIAL_S, (trial.end_s - trial.start_s) / 2):
            fitted.append(replace(trial, start_s=start_s, end_s=end_s))
    return sorted(fitted, key=lambda trial: trial.start_s)


def room_around(time_s: float, others: Sequence[Trial], duration_s: float) -> tuple[float, float]:
    """How far a trial at this time can reach before it meets another, or an end of the recording."""
    return (
        max((other.end_s for other in others if other.start_s < time_s), default=0.0),
        min((other.start_s for other in others if other.start_s >= time_s), default=duration_s),
    )
