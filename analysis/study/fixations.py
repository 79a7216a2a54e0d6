"""Fixations as eye rays, each with the trial that it belongs to."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, Texts
from gazecast.analysis.study.ids import distinct, ranks, spelled_as, typed_column

if TYPE_CHECKING:
    import polars as pl

EYE_COLUMNS = ("eye_x", "eye_y", "eye_z")
DIRECTION_COLUMNS = ("dir_x", "dir_y", "dir_z")
COVERED_COLUMN = "gaze_on_cover"
FIRST_TRIAL = "1"


class TrialKey(NamedTuple):
    """What tells one showing from all others. An absent view or condition is the empty text."""

    observer: str
    object: str
    """An object that was shown alone, or a scene."""
    view: str = ""
    condition: str = ""
    trial: str = FIRST_TRIAL


TRIAL_IDS = TrialKey._fields
_PER_FIXATION = ("onset_s", "duration_s", "eye", "direction", "covered")


@dataclass(frozen=True, eq=False)
class Fixations:
    """Equally long columns, one row per fixation. The first five are those of `TrialKey`."""

    observer: Texts
    object: Texts
    view: Texts
    condition: Texts
    trial: Texts
    onset_s: Floats
    duration_s: Floats
    eye: Floats
    direction: Floats
    """Unit vectors."""
    factors: dict[str, Texts] = field(default_factory=dict)
    """Further columns, each constant within a trial."""
    covered: Bools = field(default_factory=lambda: np.zeros(0, bool))
    """Where the gaze lay on something in front of the objects, such as a hand. Nowhere, unless it is given."""
    scenes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The objects of each scene that `object` may name."""

    def __post_init__(self) -> None:
        if len(self.covered) != len(self) and not self.covered.any():
            object.__setattr__(self, "covered", np.zeros(len(self), bool))

    @staticmethod
    def of_trial(
        key: TrialKey, onset_s: Floats, duration_s: Floats, eye: Floats, direction: Floats, /, **factors: str
    ) -> "Fixations":
        count = len(onset_s)
        observer, shown, view, condition, trial = (np.full(count, name) for name in key)
        columns = {name: np.full(count, value) for name, value in factors.items()}
        return Fixations(
            observer, shown, view, condition, trial, onset_s, duration_s, eye, direction, columns
        )

    @staticmethod
    def none() -> "Fixations":
        return Fixations.of_trial(
            TrialKey("", ""), np.zeros(0), np.zeros(0), np.zeros((0, 3)), np.zeros((0, 3))
        )

    @staticmethod
    def joined(parts: Sequence["Fixations"]) -> "Fixations":
        """One after the other. A factor is empty in the parts that lack it."""
        parts = [Fixations.none(), *parts]
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in (*TRIAL_IDS, *_PER_FIXATION)
        }
        factors = {
            name: np.concatenate([part.factors.get(name, np.full(len(part), "")) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.factors)
        }
        return Fixations(**columns, factors=factors, scenes={})

    def __len__(self) -> int:
        return len(self.onset_s)

    def __getitem__(self, rows: Bools | Ints) -> "Fixations":
        columns = {name: getattr(self, name)[rows] for name in (*TRIAL_IDS, *_PER_FIXATION)}
        factors = {name: cells[rows] for name, cells in self.factors.items()}
        return Fixations(**columns, factors=factors, scenes=self.scenes)

    @cached_property
    def digest(self) -> str:
        return cache.digest([getattr(self, column.name) for column in dataclasses.fields(self)])

    @property
    def columns(self) -> dict[str, Texts]:
        """All that fixations can be selected by: the trial's ids, then the factors."""
        return {name: getattr(self, name) for name in TRIAL_IDS} | self.factors

    @property
    def middle_s(self) -> Floats:
        """The moment for which a fixation's ray stands, where the eye or the object moves."""
        return np.asarray(self.onset_s + self.duration_s / 2)

    def showing(self, name: str) -> list[str]:
        """The values of `object` in whose trials this object or scene was there to be seen."""
        shown = distinct(self.object)
        members = {member for objects in self.scenes.values() for member in objects}
        name = spelled_as(name, {*shown, *members}, loose=True) or name
        return [other for other in shown if name == other or name in self.scenes.get(other, ())]

    def key(self, row: int) -> TrialKey:
        return TrialKey(*(str(getattr(self, name)[row]) for name in TRIAL_IDS))

    def belong_to(self, key: TrialKey) -> Bools:
        return np.asarray(
            np.all([getattr(self, name) == value for name, value in key._asdict().items()], axis=0)
        )

    def trials(self) -> list[Ints]:
        """The rows of each trial, in order of onset. Trials come in the reading order of their ids."""
        if len(self) == 0:
            return []
        places = np.array([ranks(getattr(self, name)) for name in reversed(TRIAL_IDS)])
        order = np.lexsort(np.vstack([self.onset_s, places]))
        return np.split(order, np.flatnonzero(np.diff(places[:, order]).any(axis=0)) + 1)

    def to_table(self) -> "pl.DataFrame":
        """The columns of `fixations.csv`."""
        import polars as pl

        ids = {"observer": self.observer, "object": self.object, "view": self.view}
        if (self.condition != "").any():
            ids["condition"] = self.condition
        if (self.trial != FIRST_TRIAL).any():
            ids["trial"] = self.trial
        times = {"onset_s": self.onset_s, "duration_s": self.duration_s}
        rays = dict(zip((*EYE_COLUMNS, *DIRECTION_COLUMNS), (*self.eye.T, *self.direction.T), strict=True))
        if self.covered.any():
            rays[COVERED_COLUMN] = self.covered.astype(int)
        factors = [typed_column(name, cells) for name, cells in self.factors.items()]
        return pl.DataFrame(ids | times | rays).with_columns(factors)
