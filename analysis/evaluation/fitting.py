"""Fitting the learned model to a study's gaze, and saving it as a named model."""

import dataclasses
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl
from pydantic import field_validator

from gazecast.analysis.core.arrays import Floats, groups
from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, counted
from gazecast.analysis.core.output import suffix_among
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.gaze.heatmap import pooled_dwell
from gazecast.analysis.gaze.spreading import ray_density
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.saliency.features import FEATURES, sight_of
from gazecast.analysis.saliency.identity import SIGNATURE_SIZE, matching, shape_groups, signature_of
from gazecast.analysis.saliency.learned import learned_map
from gazecast.analysis.saliency.models import RESERVED_NAMES, SHIPPED_PATH, imported_models
from gazecast.analysis.saliency.training import Example, train
from gazecast.analysis.saliency.weights import Weights, read_weights, write_weights
from gazecast.analysis.stats.pvalues import table_of
from gazecast.analysis.stats.scores import Judge, ScoringParameters, judges_of
from gazecast.analysis.study.study import Study


class FitParameters(ScoringParameters):
    section: ClassVar[str] = "fit"

    name: str | None = parameter(None, "name", "The model's name; by default 'fitted', or the next free one.")
    replace: bool = parameter(False, "replace a model of that name", "Replace an earlier model of this name.")
    from_scratch: bool = parameter(
        False, "ignore the shipped weights", "Start from zero, and not from the shipped weights."
    )
    credit: str = parameter("", "credit", "Whose data these are. It is kept in the model's file.")

    @field_validator("name")
    @classmethod
    def _is_a_file_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
            raise ValueError("use up to 60 letters and digits, with spaces, dots or hyphens between them")
        return name


@dataclass(frozen=True, eq=False)
class FitResult:
    parameters: FitParameters
    name: str
    path: Path
    table: pl.DataFrame
    """Per object and view, the correlation with gaze of the new model and of the shipped one."""
    verdict: str
    caption: str


def free_name(study: Study) -> str:
    taken = {name.casefold() for name in (*study.fitted_model_paths, *study.saliency_paths)}
    names = itertools.chain(["fitted"], (f"fitted-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


@single_threaded_blas()
def fit_model(
    study: Study,
    parameters: FitParameters | None = None,
    progress: Progress = silent,
    *,
    path: Path | None = None,
) -> FitResult:
    """Fit to the chosen objects, and save in the study's `models/` or at `path`. Open the study again to use it."""
    parameters = study.resolve(FitParameters, parameters)
    judges = judges_of(study, parameters, portion(progress, 0, 0.03))
    name = parameters.name or free_name(study)
    path = _destination(study, name, path, parameters.replace)
    examples: dict[str, list[Example]] = {}
    for judge, share in steps(judges, portion(progress, 0.03, 0.3)):
        if example := _example(judge, portion(share, 0, 1, f"Measuring {judge.case.label}")):
            examples.setdefault(judge.case.object_name, []).append(example)
    if not examples:
        raise NotComputable("No gaze lands on the chosen objects, so there is nothing to fit.")
    signatures = np.array([signature_of(study.mesh_file(object_name).mesh) for object_name in examples])
    shape_of, by_object = shape_groups(signatures), list(examples.values())
    shapes = [[example for row in rows for example in by_object[row]] for rows in groups(shape_of)]
    start = _start(signatures, parameters.from_scratch)
    trained = train(shapes, start.overall, portion(progress, 0.3, 0.9))
    caption = " · ".join(
        [
            f"{counted(len(examples), 'object')} of {study.name}{' (simulated)' * study.settings.simulated}",
            f"starting from {start.source}",
            f"{trained.setting.features} features · penalty {trained.setting.penalty:g}",
            parameters.gaze_caption(study),
        ]
    )
    weights = Weights(
        trained.overall,
        np.vstack([signatures, start.signatures]),
        np.vstack([trained.left_out[shape_of], start.left_out]),
        np.arange(len(signatures) + len(start.signatures)) >= len(signatures),
        f"{parameters.credit} {caption}".strip(),
    )
    table = _scores(judges, weights, portion(progress, 0.9, 1))
    write_weights(path, weights)
    return FitResult(parameters, name, path, table, _verdict(name, table, len(shapes)), caption)


def _destination(study: Study, name: str, path: Path | None, replace: bool) -> Path:
    """Where the model goes. What would stop it from being saved is found before the work is done."""
    if path is None:
        if name.casefold() in {other.casefold() for other in (*RESERVED_NAMES, *imported_models(study))}:
            raise GazecastError(f"There is a map called '{name}' already; choose another name.")
        path = entry_named(entry_named(study.path, "models"), f"{name}.npz")
    suffix_among(path, (".npz",))
    if path.exists() and not replace:
        raise FileError(path, "it exists; choose another name, or ask to replace it (--replace)")
    if not os.access(next(folder for folder in path.absolute().parents if folder.exists()), os.W_OK):
        raise FileError(path, "the folder is read-only; copy the study, or use --save-as")
    return path


def _example(judge: Judge, progress: Progress) -> Example | None:
    case, refinement = judge.case, refine(judge.case.mesh)
    if case.gaze is None:
        dwell = pooled_dwell(judge.study, case.object_name)
        density = refinement.interpolate(case.mesh.density(dwell))
    elif case.gaze.points.landed.any():
        landed = 1.0 * case.gaze.points.landed
        density = ray_density(refinement.fine, case.gaze, landed, judge.parameters.sigma_deg)[0]
    else:
        return None
    sight = sight_of(viewing_of(judge.study, case.object_name, (case.view,)), progress)
    return Example.of(sight, refinement.fine, density)


def _start(signatures: Floats, from_scratch: bool) -> Weights:
    """Shipped weights that saw none of these objects, or zeros if there are none such."""
    if not from_scratch:
        shipped = read_weights(SHIPPED_PATH)
        rows = {matching(shipped.signatures, signature) for signature in signatures} - {None}
        if not rows:
            return dataclasses.replace(shipped, source="the shipped weights")
        if len(rows) == 1:
            others = np.arange(len(shipped.signatures)) != (row := rows.pop())
            return Weights(
                shipped.left_out[row],
                shipped.signatures[others],
                shipped.left_out[others],
                shipped.inherited[others],
                "the shipped weights",
            )
    count = len(FEATURES)
    return Weights(
        np.zeros(count), np.zeros((0, SIGNATURE_SIZE)), np.zeros((0, count)), np.zeros(0, bool), "zero"
    )


def _scores(judges: list[Judge], fitted: Weights, progress: Progress) -> pl.DataFrame:
    models = {"cc": fitted} | ({"shipped_cc": read_weights(SHIPPED_PATH)} if SHIPPED_PATH.exists() else {})
    rows = []
    for judge, _ in steps(judges, progress, "Scoring the left-out predictions"):
        case = judge.case
        row: dict[str, object] = {"object": case.object_name, "view": case.view}
        try:
            for column, weights in models.items():
                values = learned_map(viewing_of(judge.study, case.object_name, (case.view,)), weights)
                row[column] = judge.scores(values, np.isfinite(values)).get("cc")
        except NotComputable as reason:
            row["note"] = str(reason)
        rows.append(row)
    return table_of(rows, cc=pl.Float64, shipped_cc=pl.Float64)


def _verdict(name: str, table: pl.DataFrame, shape_count: int) -> str:
    if shape_count == 1:
        return f"'{name}' is saved but untested: the study has one shape, and leaving it out leaves nothing to fit."
    cc, shipped = table.drop("view", "note").group_by("object").mean().drop("object").mean().row(0)
    versus = "" if shipped is None else f", against {shipped:z.2f} for the shipped weights"
    return f"With each object left out in turn, '{name}' correlates with gaze at {cc or 0:z.2f}{versus}."
