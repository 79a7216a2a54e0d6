"""Two groups or conditions on the same places, compared so that neither their views nor their trackers decide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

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
from gazecast.analysis.stats.sharpness import pair_distances, plausible_blurs_deg, viewing_distance
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

_LEAST_OVERLAP = 0.1  # With less of their gaze from like views, a few fixations would speak for the sides.
_LIKE_RATIO = (
    1.25  # Objects are judged together if the ratios of the sides' distances are within this factor.
)

Blurs: TypeAlias = dict[str, Floats]
"""For each object, the noise in degrees that side A, and side B, may need to be as blurred as the other."""


class SideParameters(PlaceParameters):
    by: str = parameter(
        "", "compare by", "The column that the sides differ in: condition, trial or any factor."
    )
    a: Several[str] = parameter((), "side A", "A value of that column on one side; may be repeated.")
    b: Several[str] = parameter((), "side B", "The same for the other side; by default, all the rest.")
    most_blur_deg: float = parameter(
        2.0,
        "blur up to",
        "A difference must hold when either side is blurred by as much error on the object as the other may have "
        "had more, judged from the gaze. This bounds its standard deviation, as seen by the other side.",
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

    def selections(self) -> list[Selection]:
        return [self.selection.choosing({self.by: side}) for side in (self.a, self.b)]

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


def blurs_deg(study: Study, used: SideParameters) -> Blurs:
    """Sharpness is judged on all objects together, unless the sides' distances from them differ in other ways."""
    names, distances, histograms = [], [], []
    for name in study.objects:
        if not (used.most_blur_deg and len(study.rows_of(name))):
            continue
        sides = [selected_gaze(study, name, side.whole_trials, used) for side in used.selections()]
        if all(gaze.points.landed.any() for gaze in sides):
            own, rng = np.array([viewing_distance(gaze) for gaze in sides]), used.generator(name)
            between, sides = float(np.sqrt(own.prod())), [gaze[~gaze.elsewhere] for gaze in sides]
            names.append(name)
            distances.append(own / between)
            histograms.append(
                [pair_distances(gaze, sample_of(study, gaze.rows), between, rng) for gaze in sides]
            )
    ratios = np.log([a / b for a, b in distances])
    blurs, found = {}, dict[bytes, Floats]()
    for name, own, ratio in zip(names, distances, ratios, strict=True):
        alike = np.abs(ratios - ratio) < np.log(_LIKE_RATIO)
        if alike.tobytes() not in found:
            a, b = np.array(histograms)[alike].sum(axis=0)
            found[alike.tobytes()] = plausible_blurs_deg(a, b, used.most_blur_deg * own[::-1])
        blurs[name] = found[alike.tobytes()] / own
    return blurs


def _largest(blurs: Iterable[Floats]) -> Floats:
    return np.asarray(np.max([np.zeros(2), *blurs], axis=0))


def blur_caption(used: SideParameters, blurs: Blurs) -> str:
    a, b = _largest(blurs.values())
    return f"blurred by up to {a:.1f}° and {b:.1f}° · seed {used.seed}"


def blur_methods(blurs: Blurs) -> str:
    a, b = _largest(blurs.values())
    if not (a or b):
        return "Holm's adjustment was applied."
    return (
        f"Each test was repeated with noise of up to {a:.1f}° on the first side and {b:.1f}° on the second, the most "
        "that the sharpness of their gaze on the objects left plausible, and the largest p was taken, with Holm's "
        "adjustment."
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
    blurs_deg: Blurs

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
        recorded = estimate(self.places.recorded)
        return Differences(recorded, [recorded if one is None else estimate(one) for one in self._blurred])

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
        samples = [of_side[place] for of_side in self._samples]
        return shares.share_difference(samples, inside, balanced, places.exposure[place], self.in_a)

    @cached_property
    def _samples(self) -> list[list[shares.Sample]]:
        return [self.places.samples(side) for side in self.both]

    @cached_property
    def _blurred(self) -> list[Landing | None]:
        """With more noise on A, and on B; None for a side that needs none."""
        objects = {str(ids["object"]) for ids in self.places.ids}
        blurs_deg = _largest(blurs for name, blurs in self.blurs_deg.items() if name in objects)
        return [
            self.places.blurred(blur_deg, side) if blur_deg else None
            for side, blur_deg in zip(self.both, blurs_deg, strict=True)
        ]
