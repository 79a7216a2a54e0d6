"""Agreement, a model's score and each region's share of gaze over the course of the trial."""

import functools
import itertools
import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, divide, is_constant, length, sum_by
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.names import column_key
from gazecast.analysis.saliency.models import MODEL_WORDS, check_model, model_titles, saliency_field
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet
from gazecast.analysis.stats.answers import answer_table, chosen_rows, in_words, interval_in, sample_of
from gazecast.analysis.stats.cases import Case, cases_of, each_case
from gazecast.analysis.stats.chance_gaze import ViewedGaze
from gazecast.analysis.stats.crossed import Estimate, averaged, observer_mean, over_both, sampled
from gazecast.analysis.stats.places import NOT_IN_DIALOGS, PlaceParameters, places_in
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.region_comparison import side_choices
from gazecast.analysis.stats.shares import Sample
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection, column_of
from gazecast.analysis.study.study import Study

_STEPS_S = (0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600)
_USUAL_BINS, _MOST_BINS, _MOST_SIDES = 12, 200, 7
_CHANCE_DRAWS = 8
_POINT = "side time_s start_s end_s value low high chance observers"


class TimeCourseParameters(PlaceParameters):
    """The settings of `time_course`."""

    section: ClassVar[str] = "time-course"

    model: str = parameter(
        "lee", "model", "A built-in model, or a folder under saliency/.", words=MODEL_WORDS
    )
    by: str = parameter(
        "", "split by", "Give a curve for each value of this column: condition, trial or any factor."
    )
    step_s: float | None = parameter(
        None,
        "step",
        "Length of each stretch of time; by default, about a twelfth of a trial.",
        unit="s",
        ge=0.02,
    )
    delta_deg: float = parameter(
        1.0,
        "agree within",
        "Two observers agree while their gaze is closer than this.",
        unit="°",
        gt=0,
        le=30,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeCourse(Result):
    """`table` has a row for each stretch of time and `measure`: 'agreement' and 'auc' over the whole study, and 'share'
    for each region and each object of a scene."""

    parameters: TimeCourseParameters
    by_object: pl.DataFrame
    """Agreement and AUC for each object, with intervals over observers."""
    changes: pl.DataFrame
    """Agreement and AUC beyond chance: in the `early` and the `late` half of the trial, and late less early."""


class _Course(NamedTuple):
    """A measure on one object in one view. The last two entries are the halves of the trial."""

    object_name: str
    rows: Ints
    values: list[Estimate]
    beyond_chance: list[Estimate]


@dataclass
class _Rows:
    rows: list[Row] = field(default_factory=list)
    members: list[Ints] = field(default_factory=list)

    def add(self, row: Row, members: Ints) -> None:
        self.rows.append(row)
        self.members.append(members)


def time_course(
    study: Study, parameters: TimeCourseParameters | None = None, progress: Progress = silent
) -> TimeCourse:
    """Follow three measures through the trial, each with a 95% band in `low` and `high`, and its `chance` level.

    'agreement' is the chance that two observers' gaze in a stretch of time lies within δ. 'auc' is the chance that the
    model rates the place looked at above another in view. 'share' is a region's part of the dwell on its object.
    Chance is gaze spread evenly over the object's picture.

    >>> time_course(study, TimeCourseParameters(model="learned", step_s=0.5, by="group")).table
    """
    used = study.resolve(TimeCourseParameters, parameters)
    if len(study.fixations) == 0:
        raise NotComputable("Pooled gaze has no times.")
    check_model(study, used.model)
    chosen = chosen_rows(study, used.selection, used.objects_of(study))
    if len(chosen) == 0:
        raise NotComputable(
            f"No fixation is in the selection ({joined(used.selection.caption(), used.describe('object'))})."
        )
    spans_s, notes = _spans(study.fixations[chosen], used), list[str]()
    points, of_objects, changes = _Rows(), _Rows(), _Rows()
    sides = _sides(study.fixations[chosen], used)
    for side, share in steps(list(sides), progress):
        own, courses = sides[side], dict[str, list[_Course]](agreement=[], auc=[])
        cases = cases_of(study, own.objects_of(study), own.selection, own, portion(share, 0, 0.1))
        follow = functools.partial(_courses, own, spans_s)
        for of_case, note in each_case(cases, follow, portion(share, 0.1, 0.8), "Following the trial"):
            notes.append(note)
            for measure, course in of_case.items():
                courses[measure].append(course)
        for measure, found in courses.items():
            _summarise(found, {"measure": measure, "side": side}, spans_s, points, of_objects, changes)
        _add_shares(study, own, side, spans_s[:-2], points, portion(share, 0.8, 1))
    if not points.rows:
        raise NotComputable("No fixation of the selection lands on an object.")
    changed = answer_table(
        study,
        "measure side early late difference low high p p_adjusted objects sampled",
        changes.rows,
        changes.members,
    )
    step_s, title = spans_s[0, 1] - spans_s[0, 0], model_titles(study)[used.model]
    return TimeCourse(
        parameters=used,
        table=answer_table(
            study, f"measure object region scene {_POINT} objects", points.rows, points.members
        ),
        finding=_finding(changed, title, spans_s[-1, 0]),
        caption=joined(
            f"steps of {step_s:g} s",
            used.describe("model", "delta_deg", "seed"),
            used.words,
            *dict.fromkeys(notes),
        ),
        methods=f"In steps of {step_s:g} s, with each observer weighted equally, we took the chance that two "
        f"observers' gaze lay within {used.delta_deg:g}°, the AUC of the model ({title}) against the surface in view, "
        "and each region's share of dwell. Bands are pointwise 95% intervals, over observers and objects for the first "
        "two and over observers for shares. Change was tested between the halves of the trial.",
        by_object=answer_table(study, f"measure object {_POINT}", of_objects.rows, of_objects.members),
        changes=changed,
    )


def agreement(matches: "scipy.sparse.sparray", sample: Sample, dwell_s: Floats) -> Floats:
    """For each observer and column of `dwell_s`: the chance that their gaze matches another's, or NaN."""
    totals = sum_by(sample.observer, dwell_s, sample.count)
    weights, others = divide(dwell_s, totals[sample.observer]), (totals > 0).sum(axis=0) - 1
    shared = sum_by(sample.observer, weights * (matches @ weights), sample.count)
    return np.where(totals > 0, divide(shared, others, np.nan), np.nan)


def matching(points: Floats, eyes: Floats, observer: Ints, delta_deg: float) -> "scipy.sparse.sparray":
    """1 for each pair of different observers' points that are within δ, at their mean distance from the eyes."""
    reach = math.tan(math.radians(delta_deg)) * length(points - eyes)
    one, other = scipy.spatial.cKDTree(points).query_pairs(reach.max(), output_type="ndarray").T
    near = (observer[one] != observer[other]) & (
        length(points[one] - points[other]) < (reach[one] + reach[other]) / 2
    )
    upper = scipy.sparse.csr_array((np.ones(near.sum()), (one[near], other[near])), shape=(len(points),) * 2)
    return upper + upper.T


def _spans(fixations: Fixations, used: TimeCourseParameters) -> Floats:
    """Rows of a start and an end: the steps, and then the two halves."""
    ends_s = fixations.onset_s + fixations.duration_s
    typical_s = float(np.median([ends_s[rows].max() for rows in fixations.trials()]))
    whole_s = min(used.end_s or typical_s, ends_s.max()) - used.start_s
    step_s = used.step_s or next(
        (step for step in _STEPS_S if whole_s / step < _USUAL_BINS + 0.5), _STEPS_S[-1]
    )
    if (count := max(1, round(whole_s / step_s))) > _MOST_BINS:
        raise GazecastError(
            f"Steps of {step_s:g} s cut the trial into {count:,} pieces; the most is {_MOST_BINS}."
        )
    edges = (used.start_s + step_s * np.arange(count + 1)).round(9).clip(0, used.end_s)
    middle = (edges[0] + edges[-1]) / 2
    return np.array([*itertools.pairwise(edges), (edges[0], middle), (middle, edges[-1])])


def _sides(fixations: Fixations, used: TimeCourseParameters) -> dict[str | None, TimeCourseParameters]:
    if not used.by:
        return {None: used}
    by = column_key(used.by)
    values = [value for value in distinct(column_of(fixations, by)) if value]
    if not 0 < len(values) <= _MOST_SIDES:
        raise GazecastError(
            f"'{by}' has {len(values)} values, and can be split into 1 to {_MOST_SIDES}; choose some with `where`."
        )
    choices = [{by: (value,)} for value in values]
    return {
        Selection().choosing(one).caption(): used.changed(**dict(used.selection.choosing(one)))
        for one in choices
    }


def _dwell_s(fixations: Fixations, spans_s: Floats) -> Floats:
    """Of each fixation in each span."""
    starts, ends = fixations.onset_s[:, None], (fixations.onset_s + fixations.duration_s)[:, None]
    return np.asarray((np.minimum(ends, spans_s[:, 1]) - np.maximum(starts, spans_s[:, 0])).clip(0))


def _courses(
    used: TimeCourseParameters, spans_s: Floats, case: Case, progress: Progress
) -> tuple[dict[str, _Course], str]:
    """By measure, and why the AUC is missing if it is."""
    if case.gaze is None or not case.gaze.points.landed.any():
        return {}, ""
    gaze = case.gaze[case.gaze.points.landed]
    sample, dwell_s = sample_of(case.study, gaze.rows), _dwell_s(gaze.fixations, spans_s)
    anywhere = ViewedGaze(case.mesh, gaze).anywhere(used.generator(case.label), 4 * _CHANCE_DRAWS)
    anywhere = np.where(anywhere < 0, gaze.points.vertex[:, None], anywhere)
    real, *by_chance = (
        agreement(matching(points, gaze.fixations.eye, sample.observer, used.delta_deg), sample, dwell_s)
        for points in (gaze.points.point, *case.mesh.vertices[anywhere.T[:_CHANCE_DRAWS]])
    )
    agreements = (
        [observer_mean(one, of_pairs=True) for one in table.T]
        for table in (real, real - np.mean(by_chance, axis=0))
    )
    found = {"agreement": _Course(case.object_name, gaze.rows, *agreements)}
    try:
        model = saliency_field(case.study, case.object_name, used.model, case.selection, progress).values
        if is_constant(model[np.isfinite(model)]):
            raise NotComputable("A constant map has no AUC.")
    except NotComputable as reason:
        return found, str(reason).rstrip(".")
    leads = np.sign(model[gaze.points.vertex, None] - model[anywhere])
    known = np.isfinite(leads).sum(axis=1)
    beyond = divide(np.nansum(leads, axis=1) / 2, known)
    aucs = (
        [sample.mean(level + beyond, sample.equally(one * (known > 0))) for one in dwell_s.T]
        for level in (0.5, 0)
    )
    return found | {"auc": _Course(case.object_name, gaze.rows, *aucs)}, ""


def _by_object(named: list[tuple[str, Estimate]]) -> dict[str, Estimate]:
    """The mean of each object's views that have a value."""
    views: dict[str, list[Estimate]] = {}
    for name, estimate in named:
        if math.isfinite(estimate.value):
            views.setdefault(name, []).append(estimate)
    return {name: averaged(parts) for name, parts in views.items()}


def _point(span_s: Floats, objects: list[Estimate], chance: float) -> Row:
    value, low, high = np.clip(over_both(objects)[:3], 0, 1).tolist()
    times = {"time_s": round(span_s.mean(), 9), "start_s": span_s[0], "end_s": span_s[1]}
    counts = {"observers": int(averaged(objects).present.sum()), "objects": len(objects)}
    return {**times, "value": value, "low": low, "high": high, "chance": chance, **counts}


def _summarise(
    courses: list[_Course], ids: Row, spans_s: Floats, points: _Rows, of_objects: _Rows, changes: _Rows
) -> None:
    if not courses:
        return
    rows = np.concatenate([course.rows for course in courses])
    rows_of = {
        course.object_name: np.concatenate(
            [one.rows for one in courses if one.object_name == course.object_name]
        )
        for course in courses
    }
    for at, span_s in enumerate(spans_s[:-2]):
        values = _by_object([(course.object_name, course.values[at]) for course in courses])
        beyond = _by_object([(course.object_name, course.beyond_chance[at]) for course in courses])
        chances = {name: values[name].value - beyond[name].value for name in values}
        for name, estimate in values.items():
            of_objects.add(
                {**ids, "object": name, **_point(span_s, [estimate], chances[name])}, rows_of[name]
            )
        if values:
            points.add(
                {**ids, **_point(span_s, list(values.values()), float(np.mean(list(chances.values()))))}, rows
            )
    whole = [course for course in courses if all(math.isfinite(half.value) for half in course.values[-2:])]
    early, late = (
        _by_object([(course.object_name, course.beyond_chance[at]) for course in whole]) for at in (-2, -1)
    )
    if differences := [late[name] - early[name] for name in early]:
        halves = {"early": averaged(list(early.values())).value, "late": averaged(list(late.values())).value}
        counts = {"objects": len(differences), "sampled": sampled(differences)}
        changes.add({**ids, **halves, **over_both(differences).columns("difference"), **counts}, rows)


def _add_shares(
    study: Study,
    used: TimeCourseParameters,
    side: str | None,
    spans_s: Floats,
    points: _Rows,
    progress: Progress,
) -> None:
    for places in places_in(study, used, progress):
        sample, dwell_s = places.sample, _dwell_s(places.fixations, spans_s) * places.recorded.landed[:, None]
        for ids, inside, exposure in zip(places.ids, places.recorded.inside, places.exposure, strict=True):
            for span_s, weights in zip(spans_s, map(sample.equally, dwell_s.T), strict=True):
                if weights.any():
                    share = np.full(len(inside), np.average(inside, weights=weights))
                    point = _point(
                        span_s, [sample.mean(inside, weights, share)], sample.mean(exposure, weights).value
                    )
                    points.add({"measure": "share", **ids, "side": side, **point}, places.rows)


def _finding(changes: pl.DataFrame, model: str, middle_s: float) -> str:
    subjects = {"agreement": ("agreement beyond chance", "+z.3f"), "auc": (f"the AUC of {model}", "+z.2f")}
    tested, clauses = changes.drop_nulls("p"), []
    if tested.is_empty():
        return "There are too few observers to say whether anything changes during the trial."
    for (measure,), rows in tested.group_by("measure", maintain_order=True):
        row, (subject, form) = rows.sort("p").row(0, named=True), subjects[str(measure)]
        trend = "rises" if row["difference"] > 0 else "falls"
        trend = trend if row["p_adjusted"] < ALPHA else "is not shown to change"
        side = f" for {row['side']}" if row["side"] else ""
        if row["side"] and row["p_adjusted"] >= ALPHA:
            side = f", not even{side}"
        clauses.append(f"{subject} {trend}{side}: {in_words(interval_in(row, 'difference'), form)}")
    return f"After the first {middle_s:g} s, {'; '.join(clauses)}. A change needs an adjusted p < {ALPHA}."


ANALYSIS = Analysis(
    TimeCourseParameters,
    time_course,
    "How do agreement, a model's score and each region's share of gaze change during the trial?",
    plots=(Plot("Course", "time-course"), Plot("Regions", "share-course")),
    sheets=(
        Sheet("Changes", "changes", "Give the changes between the halves of the trial instead."),
        Sheet("Objects", "by_object", "Give agreement and AUC for each object instead."),
    ),
    brief=lambda result: [result.table.filter(pl.col("measure") != "share").drop("time_s"), result.changes],
    hidden=NOT_IN_DIALOGS,
    choices=lambda study: {"model": model_titles(study), **side_choices(study, "nothing: one curve for all")},
    in_report=lambda study: len(study.fixations) > 0,
)
