"""Choosing fixations by their trial's columns and by time."""

from collections.abc import Mapping
from typing import Annotated, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, model_validator

from gazecast.analysis.core.arrays import Bools, Floats, Texts
from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.core.parameters import Parameters, Several, parameter
from gazecast.analysis.files.names import column_key
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.ids import distinct, spelled_as

_OWN_FIELDS = ("observer", "view", "condition")
TRIAL_KEY = "trial_key"
"""A column to select by that names single trials, for a choice that the others cannot express."""


def _as_clauses(given: object) -> object:
    if isinstance(given, Mapping):
        several = {
            name: np.atleast_1d(list(value) if isinstance(value, set) else value)
            for name, value in given.items()
        }
        if empty := [name for name, values in several.items() if len(values) == 0]:
            raise ValueError(f"no value is given for {listed(empty)}, which would select nothing")
        given = [f"{name}={value}" for name, values in several.items() for value in values.tolist()]
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list | tuple):
        return given
    clauses = []
    for clause in given:
        name, equals, value = str(clause).partition("=")
        if not (equals and column_key(name)) or name.endswith(("!", "<", ">")):
            raise ValueError(f"'{clause}' is not of the form COLUMN=VALUE, such as group=expert")
        clauses.append(f"{column_key(name)}={value.strip()}")
    return clauses


Where: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_clauses)]
"""Clauses such as 'group=expert', or a mapping from columns to one value or several."""

WHERE_HELP = (
    "Only trials with COLUMN=VALUE, for any factor or participant column; may be repeated. "
    "Values of one column add up, and different columns must all hold."
)


class Selection(Parameters):
    """Which fixations count. The defaults take all, over the whole trial.

    >>> Selection(view="front", where={"group": "expert", "trial": [1, 2]}, end_s=1.5)
    """

    observer: Several[str] = parameter((), "observers", "Only this observer; may be repeated.")
    view: Several[str] = parameter((), "views", "Only this view; may be repeated.")
    condition: Several[str] = parameter((), "conditions", "Only this condition; may be repeated.")
    where: Where = parameter((), "trials with", WHERE_HELP)
    start_s: float = parameter(
        0.0, "from", "Start of the time window, after the object appears.", unit="s", ge=0
    )
    end_s: float | None = parameter(
        None, "until", "End of the time window; by default, of the trial.", unit="s", gt=0
    )

    @model_validator(mode="after")
    def _window_is_not_empty(self) -> Self:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("the time window must end after it starts")
        return self

    @property
    def chosen(self) -> dict[str, tuple[str, ...]]:
        """The values that are taken, for each column in which a choice is made."""
        chosen = {column: values for column in _OWN_FIELDS if (values := getattr(self, column))}
        for clause in self.where:
            column, _, value = clause.partition("=")
            chosen[column] = (*chosen.get(column, ()), value)
        return chosen

    @property
    def whole_trials(self) -> "Selection":
        return self.changed(start_s=0, end_s=None)

    def choosing(self, choices: Mapping[str, tuple[str, ...]]) -> "Selection":
        """With these columns' choices replaced. An empty one takes all again."""
        chosen = self.chosen | dict(choices)
        own = {column: chosen.pop(column, ()) for column in _OWN_FIELDS}
        return self.changed(**own, where={column: values for column, values in chosen.items() if values})

    def narrowed(self, own: "Selection") -> "Selection":
        """This selection with whatever `own` chooses taking its place. A time window goes as a whole."""
        window = {"start_s": own.start_s, "end_s": own.end_s} if own.start_s or own.end_s else {}
        return self.choosing(own.chosen).changed(**window)

    def caption(self) -> str:
        """What is chosen, in a few words. Empty if everything is."""
        parts = []
        for column, values in self.chosen.items():
            if column == TRIAL_KEY:
                parts.append(f"{len(values)} chosen trials")
            elif len(values) > 3:
                parts.append(
                    f"{len(values)} {column}s"
                    if column in _OWN_FIELDS
                    else f"{column} {values[0]} … {values[-1]}"
                )
            else:
                named = ", ".join(value or "(blank)" for value in values)
                parts.append(named if column in _OWN_FIELDS else f"{column} {named}")
        if self.start_s or self.end_s:
            parts.append(f"{self.start_s:g}–{self.end_s:g} s" if self.end_s else f"from {self.start_s:g} s")
        return " · ".join(parts)

    def resolved(self, fixations: Fixations) -> "Selection":
        """With each value as the study spells it. One that it does not have is refused, being probably a slip.

        An object stands for every scene that it is in, too.
        """
        choices = {}
        for column, values in self.chosen.items():
            known = distinct(column_of(fixations, column))
            if column == "object":
                meant = {value: fixations.showing(value) for value in values}
            else:
                found = {value: spelled_as(value, known, loose=True) for value in values}
                meant = {value: [] if spelled is None else [spelled] for value, spelled in found.items()}
            if unknown := [value for value, names in meant.items() if not names]:
                raise GazecastError(f"The study has no {column} {listed(unknown)}; it has {listed(known)}.")
            choices[column] = tuple(dict.fromkeys(name for names in meant.values() for name in names))
        return self.choosing(choices)

    def takes(self, fixations: Fixations) -> Bools:
        """The fixations with the chosen values, spelled exactly so, that overlap the time window."""
        onset_s = fixations.onset_s
        taken = (onset_s >= self.start_s) | (onset_s + fixations.duration_s > self.start_s)
        taken &= onset_s < (self.end_s or np.inf)
        for column, values in self.chosen.items():
            taken &= np.isin(column_of(fixations, column), values)
        return np.asarray(taken)

    def dwell_s(self, fixations: Fixations) -> Floats:
        """The part of each fixation's duration that lies in the time window."""
        ends = np.clip(
            [fixations.onset_s, fixations.onset_s + fixations.duration_s], self.start_s, self.end_s
        )
        return np.asarray(ends[1] - ends[0])


def trial_key_text(key: TrialKey) -> str:
    """Without the object, so that the choice holds on the next one too."""
    return "/".join((key.observer, key.view, key.condition, key.trial))


def column_of(fixations: Fixations, name: str) -> Texts:
    if name == TRIAL_KEY:
        return np.asarray(
            fixations.observer + "/" + fixations.view + "/" + fixations.condition + "/" + fixations.trial
        )
    if (cells := fixations.columns.get(name, fixations.factors.get(name.removesuffix("_factor")))) is None:
        raise GazecastError(
            f"The study has no column '{name}' to select by; it has {listed(fixations.columns, 30)}."
        )
    return cells
