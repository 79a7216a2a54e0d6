"""Choosing fixations by observer, view, condition and time."""

from typing import Self

import numpy as np
from pydantic import model_validator

from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.study.fixations import Fixations, distinct


class Selection(Parameters):
    """Which fixations count. The defaults take all, over the whole trial."""

    observer: tuple[str, ...] = parameter((), "observers", "Only this observer; may be repeated.")
    view: tuple[str, ...] = parameter((), "views", "Only this view; may be repeated.")
    condition: tuple[str, ...] = parameter((), "conditions", "Only this condition; may be repeated.")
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

    def narrowed(self, own: "Selection") -> "Selection":
        """This selection with whatever `own` chooses taking its place. A time window goes as a whole."""
        window = {"start_s": own.start_s, "end_s": own.end_s} if own.start_s or own.end_s else {}
        return self.changed(**own._ids(), **window)

    def caption(self) -> str:
        """What is chosen, in a few words. Empty if everything is."""
        parts = [
            ", ".join(ids) if len(ids) <= 3 else f"{len(ids)} {column}s"
            for column, ids in self._ids().items()
        ]
        if self.start_s or self.end_s:
            parts.append(f"{self.start_s:g}–{self.end_s:g} s" if self.end_s else f"from {self.start_s:g} s")
        return " · ".join(parts)

    def check(self, fixations: Fixations) -> None:
        """Refuse an id that the study does not have, since it is probably a slip."""
        for column, chosen in self._ids().items():
            known = distinct(getattr(fixations, column))
            if unknown := [name for name in chosen if name not in known]:
                raise GazecastError(f"The study has no {column} {listed(unknown)}; it has {listed(known)}.")

    def takes(self, fixations: Fixations) -> Bools:
        """The fixations of the chosen ids that overlap the time window."""
        onset_s = fixations.onset_s
        taken = (onset_s >= self.start_s) | (onset_s + fixations.duration_s > self.start_s)
        taken &= onset_s < (self.end_s or np.inf)
        for column, chosen in self._ids().items():
            taken &= np.isin(getattr(fixations, column), chosen)
        return np.asarray(taken)

    def dwell_s(self, fixations: Fixations) -> Floats:
        """The part of each fixation's duration that lies in the time window."""
        ends = np.clip(
            [fixations.onset_s, fixations.onset_s + fixations.duration_s], self.start_s, self.end_s
        )
        return np.asarray(ends[1] - ends[0])

    def _ids(self) -> dict[str, tuple[str, ...]]:
        return {column: ids for column in ("observer", "view", "condition") if (ids := getattr(self, column))}
