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
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.gaze.heatmap import count_density, pooled_gaze
from gazecast.analysis.saliency.features import FEATURES, sight_of
from gazecast.analysis.saliency.identity import SIGNATURE_SIZE, matching, shape_groups, signature_of
from gazecast.analysis.saliency.learned import learned_map
from gazecast.analysis.saliency.models import RESERVED_NAMES, SHIPPED_PATH, imported_models
from gazecast.analysis.saliency.training import Example, train
from gazecast.analysis.saliency.weights import Weights, read_weights, write_weights
from gazecast.analysis.stats.analysis import Analysis, Result
from gazecast.analysis.stats.cases import case_table
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.scorer import Scorer, Scorers, ScoringParameters, scorers_of
from gazecast.analysis.study.study import Study


class FitParameters(ScoringParameters):
    """The settings of `fit_model`."""

    section: ClassVar[str] = "fit"

    name: str | None = parameter(None, "name", "The model's name; by default 'fitted', or the next free one.")
    replace: bool = parameter(False, "replace a model of that name", "Replace an earlier model of this name.")
    from_scratch: bool = parameter(
        False, "ignore the shipped weights", "Start from zero, and not from the shipped weights."
    )
    credit: str = parameter("", "credit", "Whose data these are. It is kept in the model's file.")
    save_as: Path | None = parameter(
        None, "save as", "Save the model as this .npz file, and not in the study's models/."
    )

    @field_validator("name")
    @classmethod
    def _is_a_file_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
            raise ValueError("use up to 60 letters and digits, with spaces, dots or hyphens between them")
        return name


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult(Result):
    """`table` has, per object and view, the correlation with gaze of the new model and of the shipped one."""

    parameters: FitParameters
    name: str
    path: Path


def free_name(study: Study) -> str:
    taken = {name.casefold() for name in (*study.files.fitted_models, *study.files.saliency)}
    names = itertools.chain(["fitted"], (f"fitted-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


@single_threaded_blas()
def fit_model(
    study: Study,
    parameters: FitParameters | None = None,
    progress: Progress = silent,
) -> FitResult:
    """Fit the learned model to the chosen objects' gaze, and save it in the study's `models/` or as `save_as`.

    Each row of the table is scored by a fit that left its object out. Open the study again to use the model.

    >>> name = fit_model(study, FitParameters(name="ours")).name
    >>> saliency_map(open_study(study.path), "cat", name)
    """
    parameters = study.resolve(FitParameters, parameters)
    scorers = scorers_of(study, parameters, portion(progress, 0, 0.03))
    name = parameters.name or free_name(study)
    path = _destination(study, name, parameters.save_as, parameters.replace)
    examples: dict[str, list[Example]] = {}
    found = scorers.each(_example, portion(progress, 0.03, 0.5), "Measuring {}")
    signature_by_object = {}
    for case, (example, signature) in zip(scorers.cases, found, strict=True):
        if example:
            examples.setdefault(case.object_name, []).append(example)
            signature_by_object[case.object_name] = signature
    if not examples:
        raise NotComputable("No gaze lands on the chosen objects, so there is nothing to fit.")
    signatures = np.array(list(signature_by_object.values()))
    shape_of, by_object = shape_groups(signatures), list(examples.values())
    shapes = [[example for row in rows for example in by_object[row]] for rows in groups(shape_of)]
    start = _start(signatures, parameters.from_scratch)
    trained = train(shapes, start.overall, portion(progress, 0.5, 0.8))
    caption = " · ".join(
        [
            f"{counted(len(examples), 'object')} of {study.name}{' (simulated)' if study.settings.simulated else ''}",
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
    table = _scores(scorers, weights, portion(progress, 0.8, 1))
    write_weights(path, weights)
    usage = "" if parameters.save_as else f" as the model '{name}'"
    return FitResult(
        parameters=parameters,
        table=table,
        finding=_finding(name, table, len(shapes)),
        caption=f"Saved {path}{usage} · {caption}",
        name=name,
        path=path,
    )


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


def _example(scorer: Scorer, progress: Progress) -> tuple[Example | None, Floats]:
    """And the signature of its object."""
    case, signature = scorer.case, signature_of(scorer.case.mesh)
    if case.gaze is None:
        density = pooled_gaze(scorer.study, case.object_name).as_kind("density")
    elif case.gaze.points.landed.any():
        density = count_density(case.mesh, case.gaze, scorer.parameters.sigma_deg)
    else:
        return None, signature
    return Example.of(sight_of(case.viewing, progress), case.mesh, density), signature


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


def _scores(scorers: Scorers, fitted: Weights, progress: Progress) -> pl.DataFrame:
    models = {"cc": fitted} | ({"shipped_cc": read_weights(SHIPPED_PATH)} if SHIPPED_PATH.exists() else {})

    def correlations(scorer: Scorer, _: Progress) -> Row:
        row: dict[str, object] = {}
        try:
            for column, weights in models.items():
                values = learned_map(scorer.case.viewing, weights)
                row[column] = scorer.correlation(values, np.isfinite(values))
        except NotComputable as reason:
            row["note"] = str(reason)
        return row

    rows = scorers.each(correlations, progress, "Scoring the left-out predictions")
    return case_table(scorers.cases, rows, cc=pl.Float64, shipped_cc=pl.Float64)


def _finding(name: str, table: pl.DataFrame, shape_count: int) -> str:
    if shape_count == 1:
        return f"'{name}' is saved but untested: the study has one shape, and leaving it out leaves nothing to fit."
    cc, shipped = (
        table.select("object", "cc", "shipped_cc").group_by("object").mean().drop("object").mean().row(0)
    )
    versus = "" if shipped is None else f", against {shipped:z.2f} for the shipped weights"
    return f"With each object left out in turn, '{name}' correlates with gaze at {cc or 0:z.2f}{versus}."


ANALYSIS = Analysis(
    FitParameters,
    fit_model,
    "Fits the learned model to this study's gaze, and saves it in the study's models folder. "
    "Each object is then predicted by a fit that left it out.",
    hidden=("credit", "seed", "pooled_sigma_percent", "save_as"),
    in_report=lambda study: False,
)
