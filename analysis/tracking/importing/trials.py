"""Trials, from a recording's events or from a table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.study.fixations import FIRST_TRIAL
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.settings import Source
from gazecast.analysis.tracking.readers.events import events_of, first_column
from gazecast.analysis.tracking.recording.model import Event, Recording
from gazecast.analysis.tracking.recording.table_times import recording_times

_STARTS = (
    "start_s",
    "onset_s",
    "time_s",
    "start",
    "onset",
    "start_ms",
    "timestamp",
    "timestamp_ns",
    "start_ns",
)
_ENDS = ("end_s", "stop_s", "offset_s", "end", "stop", "end_ms", "end_ns")
_APART = r"[\s._:/,;-]+"
_EDGE = r"(start|begin|onset|on|show|end|stop|offset|off|hide)"
_LONGEST_ID = 200
_ENDING = ("end", "stop", "offset", "off", "hide")


@dataclass(frozen=True)
class Trial:
    object: str
    view: str
    condition: str
    start_s: float
    end_s: float
    trial: str = FIRST_TRIAL


def table_events(
    path: Path, source: Source, recording: Recording, clock: str, *, shared: bool
) -> tuple[Event, ...]:
    """The rows of a trial table that belong to this recording. `shared` says that its observer has others."""
    table = read_table(path)
    start = first_column(table, *_STARTS)
    if start is None or first_column(table, "object", "label", "name", "event") is None:
        raise FileError(
            path, f"it needs the columns 'object' and 'start_s'; it has {listed(table.cells.columns, 20)}"
        )
    own = np.ones(len(table), bool)
    if "observer" in table:
        own &= np.char.lower(table.texts("observer")) == source.observer.lower()
    if "recording" in table:
        names = [f"/{name}".replace("\\", "/").rstrip("/") for name in table.texts("recording").tolist()]
        own &= np.array(
            [f"/{source.name}".endswith(name) or f"/{source.path.stem}" == name for name in names], bool
        )
    elif shared and own.any() and "timestamp" not in start and clock != "tracker":
        raise FileError(path, f"'{source.observer}' has several recordings, so it needs a column 'recording'")
    table = replace(table, cells=table.cells.filter(own), lines=table.lines[own])
    if not len(table):
        return ()
    time_s = recording_times(table, start, recording, clock)
    table.refuse(np.isnan(time_s), f"{start} has no value")
    duration_s = None
    if end := first_column(table, *_ENDS):
        duration_s = _seconds(table, end) - _seconds(table, start)
        table.refuse(duration_s <= 0, f"{end} is not after {start}")
    events = events_of(table, time_s, duration_s)
    table.refuse(np.array([event.duration_s < 0 for event in events]), "the duration is negative")
    # Without a label column, the object column names calibration looks too.
    events = tuple(replace(event, label=event.label or event.fields.get("object", "")) for event in events)
    if shared:
        return tuple(event for event in events if -1 < event.time_s < recording.duration_s)
    return events


def observers_in(path: Path) -> set[str]:
    """The observers that a trial table names, in lower case. Reading its trials reports any damage."""
    try:
        return set(np.char.lower(read_table(path).texts("observer")).tolist())
    except FileError:
        return set()


def trials_of(
    events: Sequence[Event], objects: Sequence[str], trial_s: float
) -> tuple[list[Trial], list[str]]:
    """The trials that the events describe, and the names of objects that they give but no mesh has.

    An event starts a trial if it has an `object` field, or a label such as 'owl', 'owl front' or 'owl.start'.
    The trial lasts for the event's duration, until an event such as 'owl.end' or 'end', or for `trial_s`,
    and never into the next trial.
    """
    by_key = {_folded(name): name for name in sorted(objects, key=len, reverse=True)}
    trials: list[Trial] = []
    unknown, is_open = [], False
    for event in sorted((event for event in events if event.is_timed), key=lambda event: event.time_s):
        name, view, ends = _read_label(event.label, by_key)
        if stated := "" if is_look(event) else event.fields.get("object", ""):
            name = stated if stated in objects else by_key.get(_folded(stated), "")
            unknown += [stated] * (not name)
        starts = bool(name or stated) and not ends
        if trials and ends and is_open and name in ("", trials[-1].object):
            trials[-1], is_open = replace(trials[-1], end_s=event.time_s), False
        elif trials and (starts or is_look(event)):
            trials[-1], is_open = replace(trials[-1], end_s=min(trials[-1].end_s, event.time_s)), False
        if starts and name:
            view, condition = event.fields.get("view") or view, event.fields.get("condition", "")
            view, condition = (" ".join(text.split())[:_LONGEST_ID] for text in (view, condition))
            trials.append(
                Trial(name, view, condition, event.time_s, event.time_s + (event.duration_s or trial_s))
            )
            is_open = not event.duration_s
    return [trial for trial in trials if trial.end_s > trial.start_s], list(dict.fromkeys(unknown))


def numbered(trials: Sequence[Trial], seen: Counter[tuple[str, ...]]) -> list[Trial]:
    """Each showing with its number among those of the same object, view and condition."""
    result = []
    for trial in trials:
        seen[key := (trial.object, trial.view, trial.condition)] += 1
        result.append(replace(trial, trial=str(seen[key])))
    return result


def _seconds(table: Table, column: str) -> Floats:
    return table.numbers(column, allow_missing=True) * {"_ms": 1e-3, "_ns": 1e-9}.get(column[-3:], 1.0)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower()


def _read_label(label: str, by_key: dict[str, str]) -> tuple[str, str, bool]:
    """The object and view that a label names, and whether it marks an end."""
    text, ends = unicodedata.normalize("NFC", label).strip(), False
    if text.lower() in by_key:
        return by_key[text.lower()], "", False
    text = re.sub(rf"(?i)^(trial|stimulus){_APART}", "", text)
    if edge := re.search(rf"(?i)(?:^|{_APART}){_EDGE}$", text) or re.match(rf"(?i){_EDGE}{_APART}", text):
        text, ends = text[: edge.start()] + text[edge.end() :], edge[1].lower() in _ENDING
    for key, name in by_key.items():
        if named := re.fullmatch(rf"(?i){re.escape(key)}(?:{_APART}(.*))?", text):
            return name, named[1] or "", ends
    return "", "", ends and text.lower() in ("", "trial")
