"""Editing one object's regions. Every finished edit is saved at once, so none can be lost."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.files.input import caseless
from gazecast.analysis.study.regions import Regions, load_regions, regions_path, save_regions
from gazecast.analysis.study.study import Study


class RegionEdit(NamedTuple):
    title: str
    object_name: str
    before: Regions
    after: Regions

    def reversed(self) -> "RegionEdit":
        return self._replace(before=self.after, after=self.before)

    def apply_to(self, study: Study) -> None:
        if not _are_same(load_regions(study, self.object_name), self.before):
            raise GazecastError(f"The regions of '{self.object_name}' have been changed elsewhere since.")
        save_regions(study, self.object_name, self.after)


class RegionEditor:
    """`edited` hears of each saved change, so that it can be undone."""

    def __init__(
        self, study: Study, object_name: str, edited: Callable[[RegionEdit], object] = lambda _: None
    ) -> None:
        self.study, self.object_name, self._edited = study, object_name, edited
        self.mesh = study.surface(object_name).mesh
        self._state, self._saved = file_state(self.path), load_regions(study, object_name)
        self.regions = self._saved
        """With the stroke that is under way."""

    @property
    def path(self) -> Path:
        return regions_path(self.study, self.object_name)

    @property
    def in_stroke(self) -> bool:
        return self.regions is not self._saved

    def catch_up(self) -> None:
        """An undo or another window may have changed the file. That work must not be overwritten."""
        if not self.in_stroke and (state := file_state(self.path)) != self._state:
            self.regions = self._saved = load_regions(self.study, self.object_name)
            self._state = state

    def add(self) -> str:
        self.catch_up()
        names = (f"Region {number}" for number in range(1, len(self.regions) + 2))
        name = next(name for name in names if not self._has(name))
        self._commit(f"Add {name}", self.regions | {name: np.zeros(len(self.mesh), bool)})
        return name

    def rename(self, old: str, new: str) -> None:
        self.catch_up()
        if not (new := new.strip()) or (caseless(new) != caseless(old) and self._has(new)):
            raise GazecastError("A region needs a name of its own.")
        self._commit(
            f"Rename {old}", {new if name == old else name: mask for name, mask in self.regions.items()}
        )

    def remove(self, old: str) -> None:
        self.catch_up()
        self._commit(f"Delete {old}", {name: mask for name, mask in self.regions.items() if name != old})

    def merge(self, regions: Regions) -> None:
        self.catch_up()
        self._commit("Import regions", self.regions | regions)

    def paint(self, name: str, vertices: Ints, *, erase: bool = False) -> None:
        """Part of a stroke, which `finish_stroke` saves. The first paint of an object makes its region."""
        self.catch_up()
        if not len(vertices) or (erase and name not in self.regions):
            return
        if self.regions.get(name) is self._saved.get(name):
            self.regions = self.regions | {
                name: self.regions.get(name, np.zeros(len(self.mesh), bool)).copy()
            }
        self.regions[name][vertices] = not erase

    def finish_stroke(self, title: str = "Paint") -> None:
        if self.in_stroke:
            self._commit(title, self.regions)

    def _has(self, name: str) -> bool:
        return caseless(name) in map(caseless, self.regions)

    def _commit(self, title: str, regions: Regions) -> None:
        before = self.regions = self._saved  # If saving fails, the change is not shown either.
        if not _are_same(before, regions):
            self._state = file_state(save_regions(self.study, self.object_name, regions))
            self.regions = self._saved = regions
            self._edited(RegionEdit(title, self.object_name, before, regions))


def _are_same(one: Regions, other: Regions) -> bool:
    return list(one) == list(other) and all(np.array_equal(one[name], other[name]) for name in one)
