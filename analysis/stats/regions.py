"""Gaze in the painted regions of interest."""

from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import divide
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.gaze.viewing import Viewing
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

    The columns are `count`, `dwell_s`, `first_fixation_s`, `revisits` and `visible_area_share`, with the trial's ids
    and factors. An observer who never looked has a dwell of zero and no time of a first fixation.

    >>> measure_regions(study, selection=Selection(end_s=2)).table.group_by("region", "condition").mean()
    """
    used = study.resolve(RegionParameters, parameters)
    if selection is not None:
        used = used.changed(**dict(selection))
    found = [
        _measure(study, name, regions, used)
        for name, _ in steps(study.objects, progress, "Measuring {}")
        if len(study.rows_of(name)) and (regions := load_regions(study, name))
    ]
    if not found:
        raise NotComputable(
            "There is nothing to measure until a region is painted on an object with fixations."
        )
    table, transitions = (by_trial(study.fixations, pl.concat(parts)) for parts in zip(*found, strict=True))
    if table.is_empty():
        raise NotComputable(
            f"No trial of an object with regions is in the selection ({used.selection.caption()})."
        )
    summary = means_over_trials(table, "object", "region")
    top = summary.sort("dwell_s", descending=True).row(0, named=True)
    return VisitResult(
        parameters=used,
        table=table,
        transitions=transitions,
        summary=summary,
        finding=f"Of {counted(len(summary), 'region')}, '{top['region']}' on {top['object']} holds gaze longest: "
        f"{top['dwell_s']:.2f} s a trial.",
        caption=used.words,
    )


def _measure(study: Study, name: str, regions: Regions, used: RegionParameters) -> Visits:
    selection = used.selection.resolved(study.fixations)
    gaze, mesh = selected_gaze(study, name, selection.whole_trials, used), study.surface(name).mesh
    masks = np.array(list(regions.values()))
    measures, moves = visits(
        gaze.fixations, list(regions), masks[:, gaze.points.vertex] & gaze.points.landed, selection
    )
    shares = []
    for trial in gaze.fixations.trials():
        surroundings = np.array([viewpoint.surroundings for viewpoint in gaze.viewpoint[trial]])
        viewing = Viewing.of(mesh, gaze.up[trial[0]], gaze.fixations.eye[trial], surroundings)
        seen_areas = mesh.vertex_areas * viewing.visible()
        shares += divide(masks @ seen_areas, seen_areas.sum()).tolist()
    measures = measures.rename({"place": "region"}).with_columns(
        visible_area_share=pl.Series(shares, dtype=pl.Float64)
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
    plots=(
        Plot(
            "Dwell",
            "dots",
            options={"by": "object,region", "value": "dwell_s", "label": "Dwell in a trial (s)"},
        ),
    ),
    sheets=SHEETS,
    brief=lambda result: [result.summary],
    in_report=lambda study: any(regions_path(study, name).exists() for name in study.objects),
)
