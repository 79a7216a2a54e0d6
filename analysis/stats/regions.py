"""Gaze in the painted regions of interest."""

from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import divide
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.heatmap import pooled_gaze
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.gaze.visits import Visits, visits
from gazecast.analysis.stats.analysis import Analysis, Plot
from gazecast.analysis.stats.visit_results import (
    SHEETS,
    VisitParameters,
    VisitResult,
    by_trial,
    means_over_trials,
)
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.regions import Regions, load_regions, regions_path
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study


class RegionParameters(VisitParameters):
    section: ClassVar[str] = "regions"


def measure_regions(
    study: Study,
    parameters: MappingParameters | None = None,
    selection: Selection | None = None,
    progress: Progress = silent,
) -> VisitResult:
    """Measure gaze in every object's regions: one row for each trial and region.

    The columns are `count`, `dwell_s`, `first_fixation_s`, `revisits`, `visible_area_share`, `dwell_share` (of the
    dwell on the object) and `exposure_share` (of its picture meanwhile), all within the time window, with the trial's
    ids and factors. An observer who never looked has a dwell of zero and no time of a first fixation. An object
    with pooled gaze only has one row for each region, with `dwell_share`, the `area_share` of the surface on
    which gaze is known, and `density_ratio`, the first over the second.

    >>> measure_regions(study, selection=Selection(end_s=2)).table.group_by("region", "condition").mean()
    """
    used = study.resolve(RegionParameters, parameters)
    if selection is not None:
        used = used.changed(**dict(selection))
    found, pooled = [], []
    for name, _ in steps(study.objects, progress, "Measuring {}"):
        if not (regions := load_regions(study, name)):
            continue
        if len(study.rows_of(name)):
            found.append(_measure(study, name, regions, used))
        elif name in study.files.gaze_maps:
            pooled.append(_pooled_shares(study, name, regions))
    if not found and not pooled:
        raise NotComputable("There is nothing to measure until there is a region on an object with gaze.")
    tables, summaries, transitions = (
        [],
        [],
        pl.DataFrame(schema={"from": pl.String, "to": pl.String, "count": pl.Int64}),
    )
    if any(len(part.measures) for part in found):
        table, transitions = (
            by_trial(study.fixations, pl.concat(parts)) for parts in zip(*found, strict=True)
        )
        tables, summaries = [table], [means_over_trials(table, "object", "region")]
    if used.selection.caption():  # Pooled gaze has no trials or times to choose from.
        pooled = []
    if not tables and not pooled:
        raise NotComputable(
            f"No trial of an object with regions is in the selection ({used.selection.caption()})."
        )
    summary = pl.concat([*summaries, *pooled], how="diagonal")
    return VisitResult(
        parameters=used,
        table=pl.concat([*tables, *pooled], how="diagonal"),
        transitions=transitions,
        summary=summary,
        finding=_finding(summary),
        caption=used.words if tables else "pooled gaze, unsmoothed",
        methods="A fixation counted for each region that held the vertex nearest to its hit."
        if tables
        else "A region's share of pooled dwell was taken before smoothing, over the surface on which gaze is known.",
    )


def _finding(summary: pl.DataFrame) -> str:
    top = summary.sort(
        "dwell_s" if "dwell_s" in summary else "dwell_share", descending=True, nulls_last=True
    ).row(0, named=True)
    opening = f"Of {counted(len(summary), 'region')}, '{top['region']}' on {top['object']} holds"
    if "dwell_s" in top:
        return f"{opening} gaze longest: {top['dwell_s']:.2f} s a trial."
    return (
        f"{opening} most gaze: {top['dwell_share']:.0%} of the dwell on {top['area_share']:.0%} of the area."
    )


def _pooled_shares(study: Study, name: str, regions: Regions) -> pl.DataFrame:
    dwell, masks = pooled_gaze(study, name).as_kind("amount"), np.array(list(regions.values()))
    amounts = {
        "dwell_share": np.nan_to_num(dwell),
        "area_share": study.surface(name).mesh.vertex_areas * np.isfinite(dwell),
    }
    shares = {title: divide(masks @ values, values.sum()) for title, values in amounts.items()}
    ratios = pl.Series(divide(shares["dwell_share"], shares["area_share"], np.nan)).fill_nan(None)
    return pl.DataFrame({"object": name, "region": list(regions), **shares, "density_ratio": ratios})


def _measure(study: Study, name: str, regions: Regions, used: RegionParameters) -> Visits:
    selection = used.selection.resolved(study.fixations)
    gaze, mesh = selected_gaze(study, name, selection.whole_trials, used), study.surface(name).mesh
    masks = np.array(list(regions.values()))
    inside = masks[:, gaze.points.vertex] & gaze.points.landed
    measures, moves = visits(gaze.fixations, list(regions), inside, selection)
    viewing, dwell_s = (
        viewing_of(study, name, selection),
        selection.dwell_s(gaze.fixations) * gaze.points.landed,
    )
    exposures = np.array([masks @ viewing.picture(viewpoint) for viewpoint in viewing.viewpoints])
    shares: dict[str, list[float]] = {"visible_area_share": [], "dwell_share": [], "exposure_share": []}
    in_window = selection.takes(gaze.fixations)
    for trial in gaze.fixations.trials():
        during = viewing.weighted_by(np.bincount(trial, in_window[trial], len(gaze)))
        seen_areas = mesh.vertex_areas * during.visible()
        weights = divide(dwell_s[trial], dwell_s[trial].sum(), np.nan)
        shares["visible_area_share"] += divide(masks @ seen_areas, seen_areas.sum(), np.nan).tolist()
        shares["dwell_share"] += (inside[:, trial] @ weights).tolist()
        shares["exposure_share"] += (weights @ exposures[viewing.stands_for[trial]]).tolist()
    measures = measures.rename({"place": "region"}).with_columns(
        pl.Series(title, values, pl.Float64).fill_nan(None) for title, values in shares.items()
    )
    return Visits(
        *(
            table.with_columns(object=pl.lit(name), row=gaze.rows[table["row"].to_numpy()])
            for table in (measures, moves)
        )
    )


ANALYSIS = Analysis(
    RegionParameters,
    lambda study, parameters, progress: measure_regions(study, parameters, progress=progress),
    "How long does each painted region hold gaze, and how soon?",
    plots=(Plot("Dwell", "region-dwell"),),
    sheets=SHEETS,
    brief=lambda result: [result.summary],
    in_report=lambda study: any(regions_path(study, name).exists() for name in study.objects),
)
