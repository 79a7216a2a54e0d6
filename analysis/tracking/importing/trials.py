"""Trials, from a recording's events or from a table's rows."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gazecast.analysis.core.errors import NotComputable, listed
from gazecast.analysis.study.fixation_file import REQUIRED_COLUMNS
from gazecast.analysis.study.fixations import TRIAL_IDS, TrialKey
from gazecast.analysis.study.ids import distinct, folded, spelled_as
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.labels import Reading, Vocabulary
from gazecast.analysis.tracking.recording.model import Event

SAME_TIME_S = 0.1
"""Objects that appear within this time of each other are shown together."""
_LONGEST_ID = 200
_NO_FACTORS = {*REQUIRED_COLUMNS, *TRIAL_IDS, "scene", "target_x", "target_y", "target_z"}


@dataclass(frozen=True)
class Trial:
    """One showing, in recording time."""

    object: str
    """A mesh or a scene."""
    view: str
    condition: str
    start_s: float
    end_s: float
    trial: str = ""
    """Empty until it is numbered, unless the events give it."""
    factors: Mapping[str, str] = field(default_factory=dict)
    members: tuple[str, ...] = ()
    """A scene's objects."""

    @property
    def objects(self) -> tuple[str, ...]:
        return self.members or (self.object,)

    def key(self, observer: str) -> TrialKey:
        return TrialKey(observer, self.object, self.view, self.condition, self.trial)


@dataclass
class Schedule:
    """The trials that events describe, and what in the events had no effect."""

    trials: list[Trial] = field(default_factory=list)
    unknown_objects: list[str] = field(default_factory=list)
    idle_labels: list[str] = field(default_factory=list)
    """Of events that neither start nor end a trial."""
    uneven_fields: list[str] = field(default_factory=list)
    """They differ between objects that were shown together."""
    uses_default_length: bool = False


@dataclass
class _Showing:
    start_s: float
    starts: list[tuple[Event, Reading]]
    end_s: float | None = None
    """None while neither a duration nor an event has ended it."""
    cut_s: float = float("inf")


def schedule_of(events: Sequence[Event], vocabulary: Vocabulary, trial_s: float) -> Schedule:
    """An event starts a trial if it has an `object` field, or a label such as 'owl', 'owl front' or 'owl.start'.

    The trial lasts for the event's duration, until an event such as 'owl.end' or 'end', or for `trial_s`, and never
    into the next trial or calibration. Objects that start together are a scene.
    """
    schedule = Schedule()
    for showing in _showings(events, vocabulary, schedule):
        end_s = showing.start_s + trial_s if showing.end_s is None else showing.end_s
        # A mere label such as 'owl_loaded' beside 'owl' is no second object.
        certain = [(event, own) for event, own in showing.starts if own.shown or "object" in event.fields]
        showing.starts = certain or showing.starts
        # Without one of its objects, a scene would put that one's fixations on the others.
        if (
            all(reading.shown for _, reading in showing.starts)
            and min(end_s, showing.cut_s) > showing.start_s
        ):
            schedule.trials.append(_trial(showing, min(end_s, showing.cut_s), vocabulary, schedule))
            schedule.uses_default_length |= showing.end_s is None
    return schedule


class Numbering:
    """Tells a study's showings apart, and spells each view and condition in one way."""

    def __init__(self) -> None:
        self._taken: set[TrialKey] = set()
        self._spellings: dict[tuple[str, str], str] = {}

    def reserve(self, keys: Sequence[TrialKey]) -> None:
        self._taken.update(keys)

    def numbered(self, trial: Trial, observer: str) -> Trial:
        """Showings of one object, view and condition count from 1. A given name that recurs is '3 (2)'."""
        trial = replace(
            trial,
            view=self._spelled("view", trial.view),
            condition=self._spelled("condition", trial.condition),
            factors={name: self._spelled(name, value) for name, value in trial.factors.items()},
        )
        names = map(str, itertools.count(1))
        if trial.trial:
            names = map(
                str, itertools.chain([trial.trial], (f"{trial.trial} ({n})" for n in itertools.count(2)))
            )
        key = trial.key(observer)
        name = next(name for name in names if key._replace(trial=name) not in self._taken)
        self._taken.add(key._replace(trial=name))
        return replace(trial, trial=name)

    def _spelled(self, column: str, value: str) -> str:
        return self._spellings.setdefault((column, folded(value)), value)


def _showings(events: Sequence[Event], vocabulary: Vocabulary, schedule: Schedule) -> list[_Showing]:
    showings: list[_Showing] = []
    for event in sorted((event for event in events if event.is_timed), key=lambda event: event.time_s):
        last = showings[-1] if showings else None
        if is_look(event):
            if last:
                last.cut_s = min(last.cut_s, event.time_s)
            continue
        reading, stated = _read(event, vocabulary), event.fields.get("object", "")
        is_unknown = not (reading.shown or reading.ends) and bool(
            stated or vocabulary.resembles_a_name(event.label)
        )
        if is_unknown:
            schedule.unknown_objects.append(stated or event.label)
        if reading.ends:
            is_open = last is not None and last.end_s is None and last.cut_s >= event.time_s
            if last and is_open and reading.shown in ("", *(own.shown for _, own in last.starts)):
                last.end_s = event.time_s
        elif not (reading.shown or is_unknown):
            schedule.idle_labels.append(event.label)
        elif last and _is_joined_by(last, event):
            last.starts.append((event, reading))
            if event.duration_s:
                last.end_s = max(last.end_s or -float("inf"), event.time_s + event.duration_s)
        else:
            if last:
                last.cut_s = min(last.cut_s, event.time_s)
            end_s = event.time_s + event.duration_s if event.duration_s else None
            showings.append(_Showing(event.time_s, [(event, reading)], end_s))
    return showings


def _is_joined_by(showing: _Showing, event: Event) -> bool:
    has_ended = showing.end_s is not None and showing.end_s <= event.time_s + 1e-3
    return event.time_s - showing.start_s <= SAME_TIME_S and not has_ended


def _read(event: Event, vocabulary: Vocabulary) -> Reading:
    labelled = vocabulary.read(event.label)
    if not (text := event.fields.get("object", "")):
        return labelled
    stated = vocabulary.read(text, any_view=False)
    view = labelled.view if text != event.label else ""
    return Reading(stated.shown, stated.view or view, stated.ends or labelled.ends)


def _trial(showing: _Showing, end_s: float, vocabulary: Vocabulary, schedule: Schedule) -> Trial:
    shown = distinct([reading.shown for _, reading in showing.starts])
    values: dict[str, dict[str, str]] = {}
    for event, reading in showing.starts:
        for name, value in ({"view": reading.view} | dict(event.fields)).items():
            if value and name != "object":
                values.setdefault(name, {}).setdefault(folded(value), " ".join(value.split())[:_LONGEST_ID])
    uneven = [name for name, own in values.items() if len(own) > 1]
    if clashing := [name for name in uneven if name in ("view", "condition") or len(shown) == 1]:
        remedy = "Give different people's rows an 'observer'"
        if len(shown) > 1:
            remedy += ". A scene has one view and condition, and [[placements]] with `scene` arrange it"
        raise NotComputable(
            f"at {showing.start_s:g} s it shows {listed(shown)} with the {clashing[0]} "
            f"{listed(values[clashing[0]].values())} at once. {remedy}"
        )
    schedule.uneven_fields += uneven
    fields = {name: next(iter(own.values())) for name, own in values.items() if name not in uneven}
    name, members = _scene(shown, fields.get("scene", ""), vocabulary)
    factors = {column: value for column, value in fields.items() if column not in _NO_FACTORS}
    if folded(fields.get("scene", name)) != folded(name):
        factors["scene_name"] = fields["scene"]
    view, condition, trial = (fields.get(column, "") for column in ("view", "condition", "trial"))
    trial = re.sub(r"^(\d+)\.0+$", r"\1", trial)  # As pandas writes a column of numbers with a blank in it.
    return Trial(name, view, condition, showing.start_s, end_s, trial, factors, members)


def _scene(shown: list[str], stated: str, vocabulary: Vocabulary) -> tuple[str, tuple[str, ...]]:
    """What the trial names as its object, and the members if that is a scene, which may be a new one."""
    scenes = vocabulary.scenes
    members = distinct([member for name in shown for member in scenes.get(name, (name,))])
    if scene := spelled_as(stated, scenes):
        if strangers := set(members) - set(scenes[scene]):
            raise NotComputable(
                f"it shows {listed(sorted(strangers))} in the scene '{scene}', which lacks it"
            )
        return scene, scenes[scene]
    if len(shown) == 1:
        return shown[0], scenes.get(shown[0], ())
    matching = [name for name, objects in scenes.items() if set(objects) == set(members)]
    if len(matching) > 1:
        raise NotComputable(
            f"the scenes {listed(matching)} have the same objects; name one in a column 'scene'"
        )
    if matching:
        return matching[0], scenes[matching[0]]
    name = "+".join(members)[:_LONGEST_ID]
    while spelled_as(name, vocabulary.names):
        name += "+"
    return name, tuple(members)
