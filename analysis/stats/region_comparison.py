"""Whether two groups or conditions give a region, or an object of a scene, different amounts of gaze."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide
from gazecast.analysis.core.errors import NotComputable, counted, joined
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.stats.analysis import Analysis, Choices, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.answers import answer_table, in_words, interval_in, observers_of
from gazecast.analysis.stats.comparison import columns_to_compare
from gazecast.analysis.stats.confounds import confounding
from gazecast.analysis.stats.crossed import Estimate, observer_mean, over_both, sampled
from gazecast.analysis.stats.places import (
    NOT_IN_DIALOGS,
    Landing,
    has_places,
    nothing_to_measure,
    place_name,
    places_in,
    places_noun,
)
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.sides import (
    Differences,
    SideParameters,
    Sides,
    blur_caption,
    blur_methods,
    blurs_deg,
    two_valued_columns,
)
from gazecast.analysis.study.study import Study

_COLUMNS = (
    "object region scene a b difference low high p p_adjusted exposure_a exposure_b "
    "observers_a observers_b note"
)
MEASURE_TITLES = {
    "share": "share of dwell",
    "dwell_s": "dwell in a trial (s)",
    "count": "fixations in a trial",
}


class RegionComparisonParameters(SideParameters):
    """The settings of `compare_regions`."""

    section: ClassVar[str] = "compare-regions"

    measure: Literal["share", "dwell_s", "count"] = parameter(
        "share",
        "measure",
        "share: of the dwell on the object or scene, between like views. "
        "dwell_s and count: in a trial, which also grow with its length and with the time in view.",
        words=MEASURE_TITLES,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionComparison(Result):
    """`table` has a row for each region, and for each object of a scene."""

    parameters: RegionComparisonParameters
    by_observer: pl.DataFrame
    """Each observer's value on each side, with their repeats together."""
    over_objects: pl.DataFrame
    """For each name that regions on several objects share: the mean difference, with objects as a sample too."""


def compare_regions(
    study: Study, parameters: RegionComparisonParameters | None = None, progress: Progress = silent
) -> RegionComparison:
    """Compare two sides' gaze in each region, and on each object of a scene. They may differ in any factor.

    `a` and `b` are the means over each side's observers. Shares' `difference` is taken between like views and at equal
    exposure, so it is `a - b` only where both sides saw the same. Observers on both sides are paired. `p`, `low` and
    `high` allow for one side's tracker being noisier, or its eyes farther away.

    >>> compare_regions(study, RegionComparisonParameters(by="group", a="expert")).table
    """
    used = study.resolve(RegionComparisonParameters, parameters)
    if not has_places(study):
        raise nothing_to_measure(study, used)
    used = used.with_sides(study)
    blurs = blurs_deg(study, used)
    rows: list[Row] = []
    members: list[Ints] = []
    each: list[tuple[Row, Ints]] = []
    named: dict[str, list[tuple[Differences, Ints]]] = {}
    for places in places_in(study, used.on_either_side, progress):
        sides = Sides(places, used, blurs)
        for place, ids in enumerate(places.ids):
            each += _observers_rows(sides, place, used.measure)
            try:
                numbers, found = _test(sides, place, used.measure)
            except NotComputable as reason:
                numbers = {"note": str(reason)}
            else:
                if ids["region"]:
                    named.setdefault(str(ids["region"]), []).append((found, places.rows))
            rows.append({**ids, **numbers})
            members.append(places.rows)
    if not rows:
        raise nothing_to_measure(study, used)
    table, summary = answer_table(study, _COLUMNS, rows, members), _over_objects(study, named)
    title = " − ".join(used.titles)
    confounds = confounding(study, used.by, used.selections(), table)
    return RegionComparison(
        parameters=used,
        table=table,
        finding=joined(_finding(table, summary, used, places_noun(rows)), confounds, by="\n"),
        caption=f"{title} · {MEASURE_TITLES[used.measure]} · {used.words} · {blur_caption(used, blurs)}",
        methods=f"{_methods(used, title)} {blur_methods(blurs)}",
        obstacle=obstacle_in(table, "p"),
        by_observer=answer_table(
            study,
            "object region scene observer side value",
            [row for row, _ in each],
            [own for _, own in each],
        ),
        over_objects=summary,
    )


def _values(sides: Sides, place: int, measure: str, side: Bools, landing: Landing) -> Floats:
    """Each observer's on one side, or NaN."""
    places = sides.places
    amounts = side * (1.0 * places.in_window if measure == "count" else places.dwell_s)
    starts_trial = np.diff(places.trial, prepend=-1) > 0
    wholes = amounts * landing.landed if measure == "share" else 1.0 * (side & starts_trial)
    parts, totals = (
        np.bincount(places.sample.observer, one, places.sample.count)
        for one in (amounts * landing.inside[place], wholes)
    )
    return divide(parts, totals, np.nan)


def _equal_weights(sides: Sides, landing: Landing) -> Floats:
    """Dwell, with the same total for each observer on each of their sides."""
    a, b = (sides.places.sample.equally(sides.places.dwell_s * landing.landed * side) for side in sides.both)
    return np.asarray(a + b)


def _difference(sides: Sides, place: int, measure: str, landing: Landing) -> Estimate:
    if measure == "share":
        return sides.share_difference(place, landing.inside_if_landed[place], _equal_weights(sides, landing))
    a, b = (observer_mean(_values(sides, place, measure, side, landing)) for side in sides.both)
    return a - b


def _test(sides: Sides, place: int, measure: str) -> tuple[Row, Differences]:
    places = sides.places
    sides.check_in_view(place)
    weights = _equal_weights(sides, places.recorded)
    numbers = sides.observers((weights > 0) | (measure != "share"))
    for name, side in zip("ab", sides.both, strict=True):
        numbers[name] = observer_mean(_values(sides, place, measure, side, places.recorded)).value
        numbers[f"exposure_{name}"] = places.sample.mean(places.exposure[place], weights * side).value
    found = sides.differences(partial(_difference, sides, place, measure))
    numbers |= found.interval.columns("difference")
    if np.isnan(found.interval.p):
        numbers["note"] = (
            "The observers do not vary, or too few saw it alike, so there is nothing to test with."
        )
    return numbers, found


def _observers_rows(sides: Sides, place: int, measure: str) -> list[tuple[Row, Ints]]:
    places, found = sides.places, []
    names = observers_of(places.study)
    for title, side in zip(sides.parameters.titles, sides.both, strict=True):
        values = _values(sides, place, measure, side, places.recorded)
        for observer in np.flatnonzero(np.isfinite(values)):
            row: Row = {
                **places.ids[place],
                "observer": names[observer],
                "side": title,
                "value": values[observer],
            }
            found.append((row, places.rows[side & (places.sample.observer == observer)]))
    return found


def _over_objects(study: Study, named: dict[str, list[tuple[Differences, Ints]]]) -> pl.DataFrame:
    rows: list[Row] = []
    members = []
    for region, found in named.items():
        if len(found) > 1:
            variants = list(zip(*([one.recorded, *one.blurred] for one, _ in found), strict=True))
            recorded, *blurred = map(over_both, variants)
            ids = {"region": region, "objects": len(found), "sampled": sampled(variants[0])}
            rows.append(ids | recorded.widened(blurred).columns("difference"))
            members.append(np.concatenate([own for _, own in found]))
    return answer_table(study, "region objects difference low high p p_adjusted sampled", rows, members)


def _finding(table: pl.DataFrame, summary: pl.DataFrame, used: RegionComparisonParameters, noun: str) -> str:
    tested = table.drop_nulls("p").sort("p", -pl.col("difference").abs())
    if tested.is_empty():
        return ""
    sure, top = int((tested["p_adjusted"] < ALPHA).sum()), tested.row(0, named=True)
    form, among = "+z.2f", counted(len(tested), noun)
    opening = (
        f"The sides differ in {sure} of {among}" if sure else f"No difference is shown in any of {among}"
    )
    text = (
        f"{opening} (adjusted p < {ALPHA}). The clearest is {place_name(top)}: "
        f"{in_words(interval_in(top, 'difference'), form)} in {MEASURE_TITLES[used.measure]} "
        f"for {used.titles[0]}."
    )
    for row in summary.filter(pl.col("p_adjusted") < ALPHA).sort("p").head(1).iter_rows(named=True):
        difference = in_words(interval_in(row, "difference"), form)
        text += f" Over {row['objects']} objects, '{row['region']}' has {difference}."
    return text


def _methods(used: RegionComparisonParameters, title: str) -> str:
    adjusted = (
        " Shares were corrected for exposure and weighted towards the viewing directions that both sides had "
        "(Li et al. 2018)."
    )
    return (
        f"The {MEASURE_TITLES[used.measure]} of regions, or of a scene's objects, was compared ({title}) by t-tests on "
        "one value per observer and side: paired for observers on both sides, else Welch's."
        f"{adjusted if used.measure == 'share' else ''}"
    )


def side_choices(study: Study, none: str) -> Choices:
    return {"by": {"": none} | {name: name for name in columns_to_compare(study)}}


ANALYSIS = Analysis(
    RegionComparisonParameters,
    compare_regions,
    "Do two groups or conditions differ in a region, or in an object of a scene? Observers on both sides are paired.",
    plots=(Plot("Differences", "region-differences"), Plot("Observers", "region-observers", "by_observer")),
    sheets=(
        Sheet("Over objects", "over_objects", "Give the mean over objects for each region's name instead."),
        Sheet("Values", "by_observer", "Give each observer's value on each side instead."),
    ),
    brief=lambda result: [table for table in (result.table, result.over_objects) if len(table)],
    hidden=NOT_IN_DIALOGS,
    choices=lambda study: side_choices(study, "the first factor of two values"),
    in_report=lambda study: has_places(study) and bool(two_valued_columns(study)),
)
