"""Two groups or conditions on the same places, compared so that neither their views nor their trackers decide."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.errors import NotComputable, listed
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.stats import shares
from gazecast.analysis.stats.answers import sample_of
from gazecast.analysis.stats.comparison import FEWEST_PER_GROUP, ComparisonParameters, columns_to_compare
from gazecast.analysis.stats.crossed import Estimate, Interval
from gazecast.analysis.stats.places import NEVER_IN_VIEW, Landing, PlaceParameters, Places
from gazecast.analysis.stats.sharpness import pair_distances, plausible_blurs_deg
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

_LEAST_OVERLAP = 0.1  # With less of their gaze from like views, a few fixations would speak for the sides.


class SideParameters(PlaceParameters):
    by: str = parameter(
        "", "compare by", "The column that the sides differ in: condition, trial or any factor."
    )
    a: Several[str] = parameter((), "side A", "A value of that column on one side; may be repeated.")
    b: Several[str] = parameter((), "side B", "The same for the other side; by default, all the rest.")
    most_blur_deg: float = parameter(
        2.0,
        "blur up to",
        "A difference must hold when either side is blurred by as much noise as the other's tracker may have had "
        "more, judged from the gaze. This bounds that standard deviation.",
        unit="°",
        ge=0,
        le=10,
    )

    @property
    def titles(self) -> list[str]:
        return self._comparison.side_titles

    def with_sides(self, study: Study) -> Self:
        """With both sides spelled out. Without `by`, the study's first factor of two values is taken."""
        spelled = self.changed(by=self.by or two_valued_column(study, self.selection))._comparison.with_sides(
            study
        )
        return self.changed(by=spelled.by, a=spelled.a, b=spelled.b)

    @property
    def on_either_side(self) -> Self:
        return self.changed(**dict(self.selection.choosing({self.by: (*self.a, *self.b)})))

    @property
    def _comparison(self) -> ComparisonParameters:
        return ComparisonParameters(**self.model_dump(include={"by", "a", "b", "view", "condition", "where"}))


def two_valued_columns(study: Study, selection: Selection | None = None) -> list[str]:
    """The factors, and `condition`, that part the chosen trials in two. Those that part the observers come first."""
    taken = (selection or Selection()).whole_trials.resolved(study.fixations).takes(study.fixations)
    columns = study.fixations[taken].columns
    found = [
        name
        for name in columns_to_compare(study)
        if name not in ("observer", "view", "trial", "scene")
        and len(set(np.unique(columns[name])) - {""}) == 2
    ]
    return sorted(found, key=lambda name: len(set(zip(columns["observer"], columns[name], strict=True))))


def two_valued_column(study: Study, selection: Selection) -> str:
    if not (found := two_valued_columns(study, selection)):
        raise NotComputable(
            "No factor parts the chosen trials in two. Choose a column to compare by, and its sides; "
            f"the study has {listed(columns_to_compare(study))}."
        )
    return found[0]


def blurs_deg(study: Study, used: SideParameters) -> tuple[float, float]:
    """For each side, how much noisier the other may be. A tracker's noise is judged on all objects."""
    if used.most_blur_deg == 0:
        return 0.0, 0.0
    sides = []
    for values in (used.a, used.b):
        selection, histograms = used.selection.whole_trials.choosing({used.by: values}), []
        for name in study.objects:
            if len(study.rows_of(name)):
                gaze = selected_gaze(study, name, selection, used)
                gaze = gaze[~gaze.elsewhere]
                histograms.append(pair_distances(gaze, sample_of(study, gaze.rows), used.generator(name)))
        sides.append(np.sum(histograms, axis=0))
    return plausible_blurs_deg(sides[0], sides[1], used.most_blur_deg)


def blur_caption(used: SideParameters, blurs: tuple[float, float]) -> str:
    return f"blurred by up to {blurs[0]:.1f}° and {blurs[1]:.1f}° · seed {used.seed}"


def blur_methods(blurs: tuple[float, float]) -> str:
    if not any(blurs):
        return "Holm's adjustment was applied."
    return (
        f"Each test was repeated with noise of {blurs[0]:.1f}° on the first side and of {blurs[1]:.1f}° on the second, "
        "the most that the sharpness of their gaze left plausible, and the largest p was taken, with Holm's adjustment."
    )


class Differences(NamedTuple):
    """Side A less side B."""

    recorded: Estimate
    blurred: list[Estimate]
    """With more noise on one side, and on the other."""

    @property
    def interval(self) -> Interval:
        return self.recorded.interval.widened([one.interval for one in self.blurred])


@dataclass(frozen=True, eq=False)
class Sides:
    places: Places
    parameters: SideParameters
    blurs_deg: tuple[float, float]

    @cached_property
    def in_a(self) -> Bools:
        return np.isin(self.places.fixations.columns[self.parameters.by], self.parameters.a)

    @property
    def both(self) -> tuple[Bools, Bools]:
        return self.in_a, ~self.in_a

    def observers(self, counted: Bools) -> dict[str, object]:
        a, b = (len(np.unique(self.places.sample.observer[side & counted])) for side in self.both)
        if min(a, b) < FEWEST_PER_GROUP:
            raise NotComputable(f"Each side needs {FEWEST_PER_GROUP} observers; there are {a} and {b}.")
        return {"observers_a": a, "observers_b": b}

    def check_in_view(self, place: int) -> None:
        if not (self.places.exposure[place].any() or self.places.recorded.inside[place].any()):
            raise NotComputable(NEVER_IN_VIEW)

    def differences(self, estimate: Callable[[Landing], Estimate]) -> Differences:
        recorded, *blurred = (estimate(landing) for landing in self._landings)
        return Differences(recorded, blurred)

    def share_difference(
        self, place: int, inside: Floats, weights: Floats, step: Ints | None = None
    ) -> Estimate:
        """Among fixations from like views, at the same `step` of their trials."""
        places = self.places
        # Views that are compared on purpose are corrected for their exposure only.
        likeness = np.ones_like(places.likeness) if self.parameters.by == "view" else places.likeness
        if shares.balanced(weights, self.in_a, places.view, likeness).sum() < _LEAST_OVERLAP:
            raise NotComputable(
                "The sides saw it from different directions, so their gaze cannot be compared."
            )
        balanced = shares.balanced(weights, self.in_a, places.view, likeness, step)
        return shares.share_difference(places.sample, inside, balanced, places.exposure[place], self.in_a)

    @cached_property
    def _landings(self) -> list[Landing]:
        landings = [self.places.recorded]
        for side, blur_deg in zip(self.both, self.blurs_deg, strict=True):
            if blur_deg:
                pairs = zip(self.places.blurred(blur_deg), self.places.recorded, strict=True)
                landings.append(Landing(*(np.where(side, blurred, recorded) for blurred, recorded in pairs)))
        return landings
