"""Editing one object's regions, with undo. Every finished edit is saved at once, so none can be lost."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.study.regions import Regions, load_regions, regions_path, save_regions
from gazecast.analysis.study.study import Study

_UNDO_STEPS = 100


class RegionEditor:
    def __init__(self, study: Study, object_name: str) -> None:
        self.study, self.object_name = study, object_name
        self.mesh = study.surface(object_name).mesh
        self.regions: Regions = {}
        self._read()

    @property
    def path(self) -> Path:
        return regions_path(self.study, self.object_name)

    @property
    def in_stroke(self) -> bool:
        return self.regions is not self._history[self._at]

    @property
    def can_undo(self) -> bool:
        return self._at > 0

    @property
    def can_redo(self) -> bool:
        return self._at < len(self._history) - 1

    def add(self) -> str:
        self._catch_up()
        name = next(
            name for n in range(1, len(self.regions) + 2) if (name := f"Region {n}") not in self.regions
        )
        self._commit(self.regions | {name: np.zeros(len(self.mesh), bool)})
        return name

    def rename(self, old: str, new: str) -> None:
        self._catch_up()
        if not (new := new.strip()) or (new != old and new in self.regions):
            raise GazecastError("A region needs a name of its own.")
        self._commit({new if name == old else name: mask for name, mask in self.regions.items()})

    def remove(self, old: str) -> None:
        self._catch_up()
        self._commit({name: mask for name, mask in self.regions.items() if name != old})

    def paint(self, name: str, vertices: Ints, *, erase: bool = False) -> None:
        """Part of a stroke, which `finish_stroke` makes one step of undo."""
        if not self.in_stroke:
            self._catch_up()
            self.regions = self.regions | {
                name: self.regions.get(name, np.zeros(len(self.mesh), bool)).copy()
            }
        self.regions[name][vertices] = not erase

    def finish_stroke(self) -> None:
        if self.in_stroke:
            self._commit(self.regions)

    def undo(self) -> None:
        self._catch_up()
        self._go_to(self._at - self.can_undo)

    def redo(self) -> None:
        self._catch_up()
        self._go_to(self._at + self.can_redo)

    def _read(self) -> None:
        self._state, self.regions = file_state(self.path), load_regions(self.study, self.object_name)
        self._history, self._at = [self.regions], 0

    def _catch_up(self) -> None:
        """Another window may have painted meanwhile. Its work must not be overwritten."""
        if file_state(self.path) != self._state:
            self._read()

    def _commit(self, regions: Regions) -> None:
        self._history = [*self._history[: self._at + 1], regions][-_UNDO_STEPS:]
        self._go_to(len(self._history) - 1)

    def _go_to(self, at: int) -> None:
        self._at, self.regions = at, self._history[at]
        self._state = file_state(save_regions(self.study, self.object_name, self.regions))
