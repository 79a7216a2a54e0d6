"""How well a heat map would repeat with other observers, and how many a study needs."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints, divide, groups
from gazecast.analysis.core.errors import NotComputable, counted, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.heatmap import HeatMapParameters, fixation_weights
from gazecast.analysis.gaze.preference import chance_density
from gazecast.analysis.gaze.spreading import densities_by
from gazecast.analysis.geometry.reduction import cell_size_for, reduce
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.answers import answer_table, sample_of
from gazecast.analysis.stats.cases import Case, CaseParameters, cases_of, each_case, label_of
from gazecast.analysis.stats.crossed import Estimate, Interval, averaged, over_both, sampled
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.sampling import viewing_during
from gazecast.analysis.study.hits import CONE
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

FEWEST_OBSERVERS = 4
_SPLITS = 200
_PATCHES = 8000
_LONGEST_CURVE = 200  # Observers.
_NEEDS = "reliability low high needed needed_low needed_high"


class ReliabilityParameters(CaseParameters, HeatMapParameters):
    """The settings of `reliability`."""

    section: ClassVar[str] = "reliability"

    of: Literal["preference", "heat"] = parameter(
        "preference",
        "reliability of",
        "preference: the heat map less what gaze spread evenly over the picture would give. "
        "heat: the map as it is, which repeats well even if people look anywhere.",
        words={"preference": "gaze beyond chance", "heat": "the heat map"},
    )
    target: float = parameter(0.8, "target", "The reliability that a study should reach.", gt=0, lt=1)
    end_s: float | None = parameter(None, "until", "Use only the gaze before this time.", unit="s", gt=0)

    @property
    def selection(self) -> Selection:
        return super().selection.changed(end_s=self.end_s)


@dataclass(frozen=True, eq=False, kw_only=True)
class Reliability(Result):
    """`table` has a row for each object and view."""

    parameters: ReliabilityParameters
    curve: pl.DataFrame
    """For each number of `observers`: the mean corrected `split_half` agreement where the study has so many, and the
    `reliability` that follows from one observer's, with its 95% band."""
    summary: pl.DataFrame
    """One row for the whole study."""


@dataclass(frozen=True, eq=False)
class _Agreement:
    case: Case
    rows: Ints
    single: Estimate
    """The reliability of one observer's map."""
    split_halves: dict[int, float]
    """By the number of observers in both halves together."""

    @property
    def observers(self) -> int:
        return int(self.single.present.sum())


@single_threaded_blas()
def reliability(
    study: Study, parameters: ReliabilityParameters | None = None, progress: Progress = silent
) -> Reliability:
    """Estimate how well each heat map would correlate with that of as many new observers.

    By default, what gaze spread evenly over the picture would give is first taken off each observer's map.
    `split_half` is the correlation between random halves of the observers, corrected by Spearman and Brown's formula.
    `reliability` is the same from all pairs of observers, with its 95% interval in `low` and `high`. `needed` is the
    number of observers, for each object and view, at which it reaches the target.

    >>> reliability(study, ReliabilityParameters(target=0.9)).summary
    """
    used = study.resolve(ReliabilityParameters, parameters)
    cases = cases_of(study, used.objects_of(study), used.selection, used, portion(progress, 0, 0.2))

    def measure(case: Case, _: Progress) -> tuple[Row, _Agreement | None]:
        row: dict[str, object] = {"object": case.object_name, "view": case.view, "scene": case.scene or None}
        try:
            one = _agreement(case, used)
        except NotComputable as reason:
            return row | {"note": str(reason)}, None
        row |= {"observers": one.observers, "split_half": one.split_halves[max(one.split_halves)]}
        return row | _needs(one.single.interval, one.observers, used.target), one

    measured = each_case(cases, measure, portion(progress, 0.2, 1), "Splitting observers")
    rows, found = [row for row, _ in measured], [one for _, one in measured if one]
    members = [np.zeros(0, int) if case.gaze is None else case.gaze.rows for case in cases]
    table = answer_table(study, f"object view scene observers split_half {_NEEDS} note", rows, members)
    if obstacle := obstacle_in(table, "reliability"):
        raise NotComputable(obstacle)
    curve, summary = _whole_study(study, found, used.target)
    shown = "of", "condition", "where", "end_s", "sigma_deg", "weight", "rule", "cone_deg", "seed"
    beyond = ", less those of gaze spread evenly over the picture," if used.of == "preference" else ""
    return Reliability(
        parameters=used,
        table=table,
        finding=_finding(summary.row(0, named=True), used) + _hardest(table),
        caption=joined(f"intervals over {summary['sampled'][0]}", used.describe(*shown)),
        methods=f"Reliability was the correlation over the visible surface between the heat maps "
        f"(σ = {used.sigma_deg:g}°){beyond} of {_SPLITS} random pairs of halves of the observers, with the "
        "Spearman–Brown correction. The number of observers needed followed by the same formula from the intraclass "
        "correlation of single observers' maps, whose interval came from leaving out one observer at a time.",
        curve=curve,
        summary=summary,
    )


def spearman_brown(single: Floats | float, count: Floats | float) -> Floats:
    """The reliability of the mean of `count` measures that each have this one. Below zero counts as zero."""
    single = np.clip(single, 0, 1)
    return np.asarray(count * single / (1 + (count - 1) * single))


def observers_needed(single: float, target: float) -> int | None:
    """None if no number is enough."""
    return (
        max(1, math.ceil(target * (1 - single) / (single * (1 - target)) - 1e-9)) if single > 1e-6 else None
    )


def intraclass(products: Floats) -> tuple[float, Floats]:
    """From the covariances of the observers' maps: what two share, over what one has; and its jackknife errors."""
    count, own = len(products), np.diag(products)
    shared = products.sum(axis=1) - own
    without = divide((shared.sum() - 2 * shared) / (count - 2), own.sum() - own)
    value = float(divide(shared.sum() / (count - 1), own.sum()))
    return value, (without.mean() - without) * math.sqrt((count - 1) / count)


def split_halves(products: Floats, rng: np.random.Generator) -> dict[int, float]:
    """For each even number of observers, the corrected mean correlation between the maps of two halves of so many."""
    order = rng.permuted(np.tile(np.arange(len(products)), (_SPLITS, 1)), axis=1)
    halves, found = np.zeros((2, _SPLITS, len(products))), {}
    for size in range(1, len(products) // 2 + 1):
        halves[0, np.arange(_SPLITS), order[:, size - 1]] = halves[1, np.arange(_SPLITS), order[:, -size]] = 1
        covariances = np.einsum("asn,bsn->abs", halves @ products, halves)
        correlation = divide(covariances[0, 1], np.sqrt(covariances[0, 0] * covariances[1, 1])).mean()
        found[2 * size] = float(spearman_brown(correlation, 2))
    return found


def _agreement(case: Case, used: ReliabilityParameters) -> _Agreement:
    if case.gaze is None:
        raise NotComputable("Pooled gaze has no single observers to split.")
    weights = fixation_weights(case.gaze, used, used.selection)
    gaze, weights = case.gaze[weights > 0], weights[weights > 0]
    sample, mesh = sample_of(case.study, gaze.rows), case.mesh
    people = groups(sample.observer)
    if len(people) < FEWEST_OBSERVERS:
        raise NotComputable(f"It needs {FEWEST_OBSERVERS} observers whose gaze lands, and has {len(people)}.")
    patches, seen_areas = (
        reduce(mesh, cell_size_for(mesh, _PATCHES)),
        mesh.vertex_areas * case.viewing.visible(),
    )
    weights, areas = sample.equally(weights), patches.gather(seen_areas)
    densities = densities_by(mesh, gaze, weights, used.sigma_deg, people)
    if used.of == "preference":
        viewing = viewing_during(mesh, case.in_view.up, gaze)
        cone_share = float(np.average(gaze.points.hit == CONE, weights=weights))
        own_views = (
            viewing.weighted_by(weights * (sample.observer == sample.observer[rows[0]])) for rows in people
        )
        densities = (
            density - chance_density(own, used, cone_share)
            for density, own in zip(densities, own_views, strict=True)
        )
    maps = divide(np.array([patches.gather(density * seen_areas) for density in densities]), areas)
    maps -= np.average(maps, axis=1, weights=areas)[:, None]
    products = (maps * areas) @ maps.T
    present, errors = np.isin(np.arange(sample.count), sample.observer), np.zeros(sample.count)
    value, errors[present] = intraclass(products)
    single = Estimate(value, errors, present, len(people) - 1)
    return _Agreement(case, gaze.rows, single, split_halves(products, used.generator(*case.names)))


def _at(single: Interval, observers: int) -> dict[str, object]:
    return dict(
        zip(
            ("reliability", "low", "high"),
            spearman_brown(np.array(single[:3]), observers).tolist(),
            strict=True,
        )
    )


def _needs(single: Interval, observers: int, target: float) -> dict[str, object]:
    bounds = {"needed": single.value, "needed_low": single.high, "needed_high": single.low}
    return _at(single, observers) | {name: observers_needed(bound, target) for name, bound in bounds.items()}


def _whole_study(study: Study, found: list[_Agreement], target: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    names = dict.fromkeys(one.case.object_name for one in found)
    objects = [averaged([one.single for one in found if one.case.object_name == name]) for name in names]
    single, typical = over_both(objects), int(np.median([one.observers for one in found]))
    longest = min(
        max(2 * typical, round(1.5 * (observers_needed(single.value, target) or 0))),
        max(_LONGEST_CURVE, typical),
    )
    points: list[Row] = []
    for count in range(1, longest + 1):
        # Only the better-attended objects would otherwise make the curve's end.
        halves = [one.split_halves[count] for one in found if count in one.split_halves and count <= typical]
        # They are averaged as single observers' values, as `single` is, so that dots and curve speak of one object.
        measured = (
            float(spearman_brown(spearman_brown(np.array(halves), 1 / count).mean(), count))
            if halves
            else None
        )
        points.append({"observers": count, "split_half": measured, **_at(single, count)})
    whole = {
        "objects": len(objects),
        "observers": typical,
        "sampled": sampled(objects),
        **_needs(single, typical, target),
    }
    rows = np.concatenate([one.rows for one in found])
    return (
        answer_table(study, "observers split_half reliability low high", points, [rows] * len(points)),
        answer_table(study, f"objects observers {_NEEDS} sampled", [whole], [rows]),
    )


def _hardest(table: pl.DataFrame) -> str:
    rated = table.drop_nulls("reliability").sort("needed", descending=True)
    if rated["object"].n_unique() < 2:
        return ""
    row = rated.row(0, named=True)
    if row["needed"] is None:
        return f" On {label_of(row)}, observers share nothing that could be measured."
    return f" The hardest, {label_of(row)}, needs {row['needed']}."


def _finding(whole: Row, used: ReliabilityParameters) -> str:
    target, what = used.target, "gaze beyond chance" if used.of == "preference" else "heat map"
    reached = (
        f"With {counted(int(str(whole['observers'])), 'observer')} a view, the average object's {what} has a "
        f"reliability of {whole['reliability']:.2f} (95% interval {whole['low']:.2f} to {whole['high']:.2f})."
    )
    if whole["needed"] is None:
        return f"{reached} These observers share too little to say how many would reach {target:g}."
    bounds = (
        f"{whole['needed_low']} to {whole['needed_high']}"
        if whole["needed_high"]
        else f"{whole['needed_low']} or more"
    )
    return f"{reached} To reach {target:g}, it needs {whole['needed']} ({bounds})."


ANALYSIS = Analysis(
    ReliabilityParameters,
    reliability,
    "How well would a heat map repeat with other observers, and how many does a study need?",
    plots=(
        Plot("Observers", "reliability", "curve"),
        Plot(
            "Objects",
            "intervals",
            options={
                "by": "scene,object,view",
                "value": "reliability",
                "low": "low",
                "high": "high",
                "label": "Reliability, with its 95% interval",
            },
        ),
    ),
    sheets=(
        Sheet("Study", "summary"),
        Sheet("Curve", "curve", "Give the reliability at each number of observers instead."),
    ),
    brief=lambda result: [result.table, result.summary],
    hidden=("pooled_sigma_percent", "equal_observers", "cone_deg", "rule"),
    in_report=lambda study: len(study.fixations) > 0,
)
