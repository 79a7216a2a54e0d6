"""Gaze on the objects of a scene, and the moves between them."""

from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.gaze.visits import Visits, visits
from gazecast.analysis.stats.analysis import Analysis, Plot
from gazecast.analysis.stats.visit_results import (
    SHEETS,
    VisitParameters,
    VisitResult,
    by_trial,
    means_over_trials,
)
from gazecast.analysis.study.study import Study


class DwellParameters(VisitParameters):
    """Which trials of the scenes count, and how their rays are landed."""

    section: ClassVar[str] = "dwell"


def object_dwell(
    study: Study, parameters: DwellParameters | None = None, progress: Progress = silent
) -> VisitResult:
    """Measure gaze on the objects of every scene: one row for each trial and object.

    The columns are `count`, `dwell_s`, `first_fixation_s` and `revisits`, with the trial's ids and factors. In
    `transitions`, a fixation that lands on no object counts as '(elsewhere)'.

    >>> object_dwell(study, DwellParameters(where="group=expert")).transitions
    """
    used = study.resolve(DwellParameters, parameters)
    found = [_measure(study, scene, used) for scene, _ in steps(list(study.scenes), progress, "Measuring {}")]
    if not any(len(part.measures) for part in found):
        cause = (
            "No trial of a scene is in the selection."
            if found
            else "The study has no [[scenes]] in study.toml."
        )
        raise NotComputable(cause)
    table, transitions = (by_trial(study.fixations, pl.concat(parts)) for parts in zip(*found, strict=True))
    summary = means_over_trials(table, "scene", "object")
    top = summary.sort("dwell_s", descending=True).row(0, named=True)
    return VisitResult(
        parameters=used,
        table=table,
        transitions=transitions.drop("object"),
        summary=summary,
        finding=f"'{top['object']}' in {top['scene']} holds gaze longest: {top['dwell_s']:.2f} s a trial.",
        caption=used.words,
        methods="In a scene, each fixation was assigned to the object that its ray met first.",
    )


def _measure(study: Study, scene: str, used: DwellParameters) -> Visits:
    selection, objects = used.selection.resolved(study.fixations), study.scenes[scene]
    in_trials = (
        (study.fixations.object == scene) & study.included & selection.whole_trials.takes(study.fixations)
    )
    rows = np.flatnonzero(in_trials)
    gazes = (mapped_gaze(study, name, used) for name in objects)
    inside = np.array([gaze.points.landed[in_trials[gaze.rows]] for gaze in gazes])
    measures, moves = visits(study.fixations[rows], objects, inside, selection)
    return Visits(
        *(
            table.with_columns(row=rows[table["row"].to_numpy()])
            for table in (measures.rename({"place": "object"}), moves)
        )
    )


ANALYSIS = Analysis(
    DwellParameters,
    object_dwell,
    "How long does each object of a scene hold gaze, and where does gaze go next?",
    plots=(
        Plot(
            "Dwell",
            "dots",
            options={"by": "scene,object", "value": "dwell_s", "label": "Dwell in a trial (s)"},
        ),
        Plot(
            "Moves",
            "grid",
            "transitions",
            {"down": "from", "across": "to", "value": "count", "label": "Moves"},
        ),
    ),
    sheets=SHEETS,
    brief=lambda result: [result.summary],
    in_report=lambda study: bool(study.scenes),
)
