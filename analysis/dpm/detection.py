"""Finding objects in one picture."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Floats, Ints, groups
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.dpm import vectors
from gazecast.analysis.dpm.boxes import filter_boxes, predicted_boxes, survivors
from gazecast.analysis.dpm.dataset import density_for
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.pyramid import Picture
from gazecast.analysis.dpm.search import COMPONENT, Found, Scanner

INTERVAL = 10
TERMS = ("image", "gaze", "deformation", "bias")
_MOST_PER_STEP = 250_000
_MOST_PER_LEVEL = 300
_MOST_PER_IMAGE = 100


@dataclass(frozen=True, eq=False)
class Detections:
    """Best first. Boxes are x1, y1, x2, y2, 1-based and inclusive."""

    boxes: Floats
    scores: Floats
    placements: Ints
    filter_boxes: Floats
    """(detection, root then parts, 4)."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Array | slice) -> "Detections":
        return Detections(*(column[rows] for column in vars(self).values()))

    @property
    def table(self) -> pl.DataFrame:
        columns = dict(zip(("x1", "y1", "x2", "y2"), self.boxes.T, strict=True))
        return pl.DataFrame(columns | {"score": self.scores, "component": self.placements[:, COMPONENT] + 1})


def picture_for(model: Model, image: Array, fixations: ImageFixations | None = None) -> Picture:
    """Join an RGB image of shape (height, width, 3) with the gaze channel that the model was trained with.

    >>> picture_for(model, read_image(sample.path), sample.fixations)
    """
    if not model.gaze_channels:
        return Picture.plain(image)
    if not fixations:
        raise NotComputable(
            f"This model of '{model.label}' was trained with gaze and needs the image's fixations."
        )
    density = density_for(model.parameters, fixations, image)
    if not density.any():
        raise NotComputable("All fixations lie outside the image. They must be pixels from its top left.")
    return Picture(image, density, model.parameters.gaze_channel == "share")


def detect(
    model: Model, picture: Picture, threshold: float | None = None, progress: Progress = silent
) -> Detections:
    """Find the model's class in a picture: all detections above the threshold, which is the model's own unless given.

    The result has boxes of shape (n, 4) as x1, y1, x2, y2 in pixels, 1-based and inclusive, best first.

    >>> detect(model, picture_for(model, read_image(sample.path), sample.fixations)).table
    """
    least = model.threshold if threshold is None else threshold
    scanner = Scanner(model, INTERVAL)
    _check_channels(model, picture)
    found = in_threads(
        lambda step: scanner.find(
            picture.octaves(step, INTERVAL, scanner.levels_of(picture)), least, _MOST_PER_STEP
        ),
        range(INTERVAL),
        progress,
        "Detecting",
    )
    if any(len(own.scores) == _MOST_PER_STEP for own in found):
        raise NotComputable(
            f"Over {_MOST_PER_STEP:,} windows of this image score above {least:g}. Raise the threshold."
        )
    return _suppressed(model, picture, Found.best_of(found))


def ranked_detections(scanner: Scanner, picture: Picture) -> Detections:
    """The best hundred, down to scores that only a precision-recall curve needs. It takes one thread."""
    _check_channels(scanner.model, picture)
    least = min(scanner.model.threshold, -1.1)
    found = [
        score_map.above(least, _MOST_PER_LEVEL)
        for step in range(INTERVAL)
        for score_map in scanner.score(picture.octaves(step, INTERVAL, scanner.levels_of(picture)))
    ]
    return _suppressed(scanner.model, picture, Found.best_of([scanner.nothing, *found]))[:_MOST_PER_IMAGE]


def score_terms(model: Model, picture: Picture, detections: Detections) -> pl.DataFrame:
    """Each score split into `TERMS`. The bias includes the octave's prior."""
    placements = detections.placements
    terms = np.zeros((len(placements), len(TERMS)))
    wanted = vectors.levels_under(model, placements, INTERVAL)
    for rows in groups(placements[:, 1] % INTERVAL * len(model.views) + placements[:, COMPONENT] // 2):
        component, level = placements[rows[0], :2]
        levels = {own.index: own for own in picture.octaves(level % INTERVAL, INTERVAL, wanted)}
        view = model.views[component // 2]
        by_term = vectors.weight_vector(view) * (vectors.term_of_weights(view) == np.arange(4)[:, None])
        terms[rows] = vectors.feature_vectors(model, levels, placements[rows], INTERVAL) @ by_term.T
        terms[rows, vectors.OCTAVE] += view.bias
    return pl.DataFrame(terms, [f"{term}_score" for term in TERMS], orient="row")


def _check_channels(model: Model, picture: Picture) -> None:
    if len(picture.maps) != model.gaze_channels:
        needed = counted(model.gaze_channels, "gaze map")
        raise NotComputable(
            f"This model of '{model.label}' needs {needed} and was given {len(picture.maps)}."
        )


def _suppressed(model: Model, picture: Picture, found: Found) -> Detections:
    filters = filter_boxes(model, found.placements, INTERVAL)
    boxes = predicted_boxes(model, found.placements[:, COMPONENT], filters, picture.size)
    return Detections(boxes, found.scores.astype(float), found.placements, filters)[survivors(boxes)]
