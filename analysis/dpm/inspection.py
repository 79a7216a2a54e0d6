"""One image under one or two models, with everything that a closer look needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.dpm.dataset import Sample, density_for
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.detection import (
    Detections,
    picture_for,
    ranked_detections,
    scanners_of,
    score_terms,
)
from gazecast.analysis.dpm.evaluation import outcomes
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model import Model

OUTCOME_NAMES = np.array(["false", "true", "ignored"])
_MOST_DETECTIONS = 20


@dataclass(frozen=True, eq=False)
class Findings:
    """One model's detections, or the reason why it has none to give."""

    kind: str
    detections: Detections | None = None
    terms: pl.DataFrame | None = None
    outcomes: Ints | None = None
    """None where the image's boxes are unknown."""
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Inspection:
    image: Array
    findings: tuple[Findings, ...]
    fixations: ImageFixations
    density: Floats
    truth: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    """The class's boxes that are not difficult."""
    simulated: bool = False

    @classmethod
    def of(
        cls, image: Array, findings: Sequence[Findings], fixations: ImageFixations, model: Model
    ) -> "Inspection":
        """With the density as the model sees it."""
        return cls(image, tuple(findings), fixations, density_for(model.parameters, fixations, image)[0])

    def table(self, threshold: float) -> pl.DataFrame:
        """Each model's detections above the threshold, in the order of `findings`."""
        tables = []
        for own in self.findings:
            if own.detections is not None and own.terms is not None:
                names = None if own.outcomes is None else pl.Series(OUTCOME_NAMES[own.outcomes])
                table = own.detections.table.hstack(own.terms).select(
                    pl.lit(own.kind).alias("model"),
                    pl.int_range(1, pl.len() + 1).alias("rank"),
                    pl.lit(names, pl.String).alias("positive"),
                    "score",
                    *own.terms.columns,
                    pl.exclude("score", *own.terms.columns),
                )
                tables.append(table.filter(pl.col("score") > threshold))
        return pl.concat(tables) if tables else pl.DataFrame()


def inspect(
    models: Sequence[Model],
    sample: Sample,
    annotated: bool,
    simulated: bool = False,
    progress: Progress = silent,
) -> Inspection:
    """If the sample is `annotated`, its boxes tell true detections from false ones."""
    image, (truth, difficult) = read_image(sample.path), sample.boxes_of(models[0].label)
    findings = []
    for model, _ in steps(models, progress, "Detecting"):
        try:
            picture = picture_for(model, image, sample.fixations)
            found = ranked_detections(scanners_of(model), picture)[:_MOST_DETECTIONS]
        except NotComputable as error:
            findings.append(Findings(model.kind, reason=str(error)))
        else:
            judged = outcomes(found.boxes, truth, difficult) if annotated else None
            findings.append(Findings(model.kind, found, score_terms(model, picture, found), judged))
    return replace(
        Inspection.of(image, findings, sample.fixations, models[-1]),
        truth=truth[~difficult],
        simulated=simulated,
    )
