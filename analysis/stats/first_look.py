"""How soon a region, or an object of a scene, is first looked at: a survival curve, since some never look."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Ints, groups
from gazecast.analysis.core.errors import NotComputable, counted, joined
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.answers import answer_table
from gazecast.analysis.stats.confounds import confounding
from gazecast.analysis.stats.crossed import Estimate
from gazecast.analysis.stats.places import (
    NOT_IN_DIALOGS,
    Landing,
    Places,
    has_places,
    nothing_to_measure,
    place_name,
    places_in,
    places_noun,
)
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.region_comparison import side_choices
from gazecast.analysis.stats.shares import not_yet_seen
from gazecast.analysis.stats.sides import Blurs, SideParameters, Sides, blur_caption, blur_methods, blurs_deg
from gazecast.analysis.stats.survival import Waits, kaplan_meier
from gazecast.analysis.study.study import Study

_COLUMNS = "object region scene side median_s low high looked trials observers note"
_TESTS = "object region scene difference low high p p_adjusted observers_a observers_b note"


class FirstLookParameters(SideParameters):
    """The settings of `first_look`. Without `by`, all trials make one curve."""

    section: ClassVar[str] = "first-look"


@dataclass(frozen=True, eq=False, kw_only=True)
class FirstLook(Result):
    """`table` has a row for each place and side."""

    parameters: FirstLookParameters
    curves: pl.DataFrame
    """The share of trials in which the place had been `looked` at by `time_s`, with its 95% band."""
    tests: pl.DataFrame
    """With sides, a row for each place. `difference` is in the chance that the next fixation is the first there, and
    `p` tests it. It counts fixations, since on the clock a side that only fixates faster finds everything sooner."""


def first_look(
    study: Study, parameters: FirstLookParameters | None = None, progress: Progress = silent
) -> FirstLook:
    """Estimate the time to the first fixation in each region, and on each object of a scene.

    A trial without a look counts until its last fixation ends. `median_s` is when half of the trials have had one, with
    its 95% interval in `low` and `high`; each is blank if that time lies beyond the trials' end.

    >>> first_look(study, FirstLookParameters(by="group")).tests
    """
    used = study.resolve(FirstLookParameters, parameters)
    if not has_places(study):
        raise nothing_to_measure(study, used)
    has_sides = bool(used.by or used.a or used.b)
    used = used.with_sides(study) if has_sides else used
    blurs = blurs_deg(study, used) if has_sides else {}
    medians: list[tuple[Row, Ints]] = []
    points: list[tuple[Row, Ints]] = []
    tests: list[tuple[Row, Ints]] = []
    for places in places_in(study, used.on_either_side if has_sides else used, progress):
        sides = Sides(places, used, blurs)
        end_s = min((places.fixations.onset_s + places.fixations.duration_s).max(), used.end_s or np.inf)
        parts: dict[str | None, Bools] = {None: np.ones(len(places.rows), bool)}
        if has_sides:
            parts = dict(zip(used.titles, sides.both, strict=True))
        for place, ids in enumerate(places.ids):
            waits, firsts = _waits(places, place)
            for title, side in parts.items():
                median, curve = _curve(waits.only(side[firsts]), used.start_s, end_s)
                trials = places.rows[firsts[side[firsts]]]
                medians.append(({**ids, "side": title, **median}, trials))
                points += [({**ids, "side": title, **point}, trials) for point in curve]
            if has_sides:
                tests.append(({**ids, **_test(sides, place)}, places.rows))
    if not medians:
        raise nothing_to_measure(study, used)
    table, curves, tested = (
        answer_table(study, columns, [row for row, _ in found], [own for _, own in found])
        for columns, found in (
            (_COLUMNS, medians),
            ("object region scene side time_s looked low high", points),
            (_TESTS, tests),
        )
    )
    title, noun = " − ".join(used.titles) if has_sides else "", places_noun([row for row, _ in medians])
    if has_sides:
        confounds = confounding(study, used.by, used.selections(), tested)
        finding = joined(_sides_finding(tested, used, noun), confounds, by="\n")
    else:
        finding = _finding(table, noun)
    return FirstLook(
        parameters=used,
        table=table,
        finding=finding,
        caption=joined(title, used.words, blur_caption(used, blurs) if has_sides else ""),
        methods=_methods(title, blurs),
        obstacle=obstacle_in(table, "looked"),
        curves=curves,
        tests=tested,
    )


def _waits(places: Places, place: int) -> tuple[Waits, Ints]:
    """Of the trials that reach the time window, and the first fixation of each."""
    fixations, window = places.fixations, places.parameters
    looks = places.in_window & (places.recorded.inside[place] > 0)
    firsts = np.array([rows[0] for rows in groups(places.trial)])
    look_s = np.minimum.reduceat(np.where(looks, fixations.onset_s, np.inf), firsts)
    end_s = np.maximum.reduceat(fixations.onset_s + fixations.duration_s, firsts)
    happened = np.isfinite(look_s)
    time_s = np.where(happened, look_s, end_s).clip(window.start_s, window.end_s)
    reached = happened | (end_s > window.start_s)
    return Waits(time_s, happened, places.sample.observer[firsts]).only(reached), firsts[reached]


def _curve(waits: Waits, start_s: float, end_s: float) -> tuple[Row, list[Row]]:
    if len(waits.time_s) == 0:
        return {"trials": 0, "note": "No trial showed it during the time window."}, []
    curve = kaplan_meier(waits, start_s)
    median = {
        "median_s": curve.halfway_s(curve.share),
        "low": curve.halfway_s(curve.high),
        "high": curve.halfway_s(curve.low),
        "looked": float(waits.happened.mean()),
        "trials": len(waits.time_s),
        "observers": len(np.unique(waits.observer)),
    }
    names = ("time_s", "looked", "low", "high")
    points: list[Row] = [dict(zip(names, point, strict=True)) for point in np.transpose(curve).tolist()]
    if waits.happened.all():  # Then the curve is known until the trials end.
        points.append({**points[-1], "time_s": end_s})
    return median, points


def _hazard_difference(sides: Sides, place: int, landing: Landing) -> Estimate:
    places = sides.places
    inside, counted_rows = landing.inside[place], places.in_window
    unseen, step = np.zeros(len(inside)), np.zeros(len(inside), int)
    unseen[counted_rows], step[counted_rows] = not_yet_seen(inside[counted_rows], places.trial[counted_rows])
    return sides.share_difference(place, inside, unseen, step)


def _test(sides: Sides, place: int) -> Row:
    try:
        sides.check_in_view(place)
        observers = sides.observers(sides.places.in_window)
        found = sides.differences(partial(_hazard_difference, sides, place))
    except NotComputable as reason:
        return {"note": str(reason)}
    return observers | found.interval.columns("difference")


def _finding(table: pl.DataFrame, noun: str) -> str:
    found, among = table.drop_nulls("median_s").sort("median_s"), counted(len(table), noun)
    if found.is_empty():
        return f"Of {among}, none is looked at in half of the trials."
    top = found.row(0, named=True)
    return (
        f"Of {among}, {place_name(top)} is found soonest: within {top['median_s']:.2f} s in half of the trials, "
        f"and at some time in {top['looked']:.0%}."
    )


def _sides_finding(tests: pl.DataFrame, used: FirstLookParameters, noun: str) -> str:
    tested = tests.drop_nulls("p").sort("p")
    if tested.is_empty():
        return f"The sides cannot be tested. {tests['note'][0] or ''}".strip()
    sure, among = int((tested["p_adjusted"] < ALPHA).sum()), counted(len(tested), noun)
    if not sure:
        return f"Neither side is shown to find any of {among} in fewer fixations (adjusted p < {ALPHA})."
    top = tested.row(0, named=True)
    return (
        f"The sides differ in how soon they find {sure} of {among} (adjusted p < {ALPHA}). The clearest is "
        f"{place_name(top)}, found in fewer fixations by {used.titles[top['difference'] < 0]}."
    )


def _methods(title: str, blurs: Blurs) -> str:
    text = (
        "Times to the first fixation were estimated after Kaplan and Meier, with trials censored at the end of their "
        "last fixation, and with 95% bands that count each observer once."
    )
    if not title:
        return text
    return (
        f"{text} The sides ({title}) were compared by a log-rank test on the number of fixations, with observers as "
        f"clusters, corrected for exposure and viewing direction. {blur_methods(blurs)}"
    )


ANALYSIS = Analysis(
    FirstLookParameters,
    first_look,
    "How soon is a region, or an object of a scene, first looked at? Trials without a look count too.",
    plots=(Plot("Curves", "first-looks", "curves"),),
    sheets=(
        Sheet("Tests", "tests", "Give the tests between the sides instead."),
        Sheet("Points", "curves", "Give the curves instead."),
    ),
    brief=lambda result: [table for table in (result.table, result.tests) if len(table)],
    hidden=NOT_IN_DIALOGS,
    choices=lambda study: side_choices(study, "nothing: one curve for all"),
    in_report=has_places,
)
