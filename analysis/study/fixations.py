"""Fixations as eye rays, and `fixations.csv`."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, Texts, length, unit
from gazecast.analysis.files.input import read_bytes

if TYPE_CHECKING:
    import polars as pl

EYE_COLUMNS = ("eye_x", "eye_y", "eye_z")
DIRECTION_COLUMNS = ("dir_x", "dir_y", "dir_z")
REQUIRED_COLUMNS = ("observer", "object", "onset_s", "duration_s", *EYE_COLUMNS, *DIRECTION_COLUMNS)


@dataclass(frozen=True, eq=False)
class Fixations:
    """Equally long columns, one row per fixation. An absent view or condition is the empty text."""

    observer: Texts
    object: Texts
    view: Texts
    condition: Texts
    onset_s: Floats
    duration_s: Floats
    eye: Floats
    direction: Floats
    """Unit vectors."""

    @staticmethod
    def none() -> "Fixations":
        text, number, vector = np.zeros(0, str), np.zeros(0), np.zeros((0, 3))
        return Fixations(text, text, text, text, number, number, vector, vector)

    def __len__(self) -> int:
        return len(self.onset_s)

    def __getitem__(self, rows: Bools | Ints) -> "Fixations":
        return Fixations(*(column[rows] for column in self._columns()))

    @cached_property
    def digest(self) -> str:
        return cache.digest(*self._columns())

    def trials(self) -> list[Ints]:
        """The rows of each showing of an object to an observer, in order of onset. Observers come in reading order."""
        ranks = []
        for ids in (self.condition, self.view, self.object, self.observer):
            rank = {name: at for at, name in enumerate(distinct(ids))}
            ranks.append([rank[name] for name in ids.tolist()])
        order = np.lexsort(np.vstack([self.onset_s, np.array(ranks)]))
        starts = np.flatnonzero(np.diff(np.array(ranks)[:, order]).any(axis=0)) + 1
        return np.split(order, starts) if len(order) else []

    def to_table(self) -> "pl.DataFrame":
        """The columns of `fixations.csv`."""
        import polars as pl

        ids = {"observer": self.observer, "object": self.object, "view": self.view}
        ids |= {"condition": self.condition} if (self.condition != "").any() else {}
        rays = dict(zip((*EYE_COLUMNS, *DIRECTION_COLUMNS), (*self.eye.T, *self.direction.T), strict=True))
        return pl.DataFrame(ids | {"onset_s": self.onset_s, "duration_s": self.duration_s} | rays)

    def _columns(self) -> list[Floats]:
        return [getattr(self, field.name) for field in dataclasses.fields(self)]


def read_fixations(path: Path) -> Fixations:
    """Cached, so that a second launch does not even load the table library."""
    return Fixations(
        **cache.stored(("fixations", cache.digest(read_bytes(path))), lambda: vars(_parse(path)))
    )


def _parse(path: Path) -> Fixations:
    from gazecast.analysis.files.tables import read_table

    table = read_table(path, REQUIRED_COLUMNS)
    direction, duration_s = table.numbers(*DIRECTION_COLUMNS), table.numbers("duration_s")
    table.refuse(length(direction) == 0, "the direction is (0, 0, 0)")
    table.refuse(duration_s < 0, "duration_s is {}, which is negative", "duration_s")
    return Fixations(
        observer=table.texts("observer"),
        object=table.texts("object"),
        view=table.texts("view", allow_empty=True),
        condition=table.texts("condition", allow_empty=True),
        onset_s=table.numbers("onset_s"),
        duration_s=duration_s,
        eye=table.numbers(*EYE_COLUMNS),
        direction=unit(direction),
    )


def write_fixations(path: Path, fixations: Fixations) -> None:
    from gazecast.analysis.files.tables import write_table

    write_table(path, fixations.to_table())


def distinct(ids: Texts | list[str]) -> list[str]:
    """The different ids as people sort them: 'p2' before 'p10', and without regard to case."""

    def reading_order(name: str) -> tuple[list[str], str]:
        return [
            part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())
        ], name

    return sorted(np.unique(np.asarray(ids, dtype=str)).tolist(), key=reading_order)
