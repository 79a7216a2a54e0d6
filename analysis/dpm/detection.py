"""Finding objects in one picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
from gazecast.analysis.dpm.pyramid import Level, Picture
from gazecast.analysis.dpm.search import COMPONENT, LEVEL, Found, Scanner
from gazecast.analysis.dpm.vote import member_weights, voted

TERMS = ("image", "gaze", "deformation", "bias", "vote")
_MOST_PER_STEP = 250_000
MOST_PER_IMAGE = 100
_MOST_RANKED_WINDOWS = 5000
_LEAST_BALLOT_WINDOWS = 100
_PIXELS_PER_BALLOT_WINDOW = 1500
_POOLING_GAIN = 1.5  # what pooling commonly adds to the standard score of an image's best window


@dataclass(frozen=True, eq=False)
class Detections:
    """Best first. Boxes are x1, y1, x2, y2, 1-based and inclusive."""

    boxes: Floats
    scores: Floats
    placements: Ints
    filter_boxes: Floats
    """(detection, root then parts, 4)."""
    members: Ints
    """Whose placement each is: the first member of the vote that found the object."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Array | slice) -> "Detections":
        return Detections(*(column[rows] for column in vars(self).values()))

    @property
    def table(self) -> pl.DataFrame:
        columns = dict(zip(("x1", "y1", "x2", "y2"), self.boxes.T, strict=True))
        component = self.placements[:, COMPONENT] + 1
        return pl.DataFrame(
            columns | {"score": self.scores, "component": component, "member": self.members + 1}
        )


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
    picture = _fitted(model, picture)
    if model.others:
        agreed = _voted(model, picture, progress)
        return agreed[agreed.scores > least]
    scanner = Scanner(model, model.interval)

    def search(step: int) -> Found:
        return scanner.find(
            picture.octaves(step, model.interval, scanner.levels_of(picture)), least, _MOST_PER_STEP
        )

    found = in_threads(search, range(model.interval), progress, "Detecting")
    if any(len(own.scores) == _MOST_PER_STEP for own in found):
        raise NotComputable(
            f"Over {_MOST_PER_STEP:,} windows of this image score above {least:g}. Raise the threshold."
        )
    windows = _with_boxes(scanner, picture, Found.best_of(found))
    return windows[survivors(windows.boxes)]


def scanners_of(model: Model) -> list[Scanner]:
    return [Scanner(member, model.interval) for member in model.members]


def ranked_detections(scanners: Sequence[Scanner], picture: Picture) -> Detections:
    """The best hundred of a model's members, down to scores that only a precision-recall curve needs.

    It takes one thread.
    """
    first = scanners[0]
    picture = _fitted(first.model, picture)
    levels = picture.levels(first.interval, first.levels_of(picture)).values()
    if len(scanners) > 1:
        return _agreed(first.model, [ballot(own, picture, levels) for own in scanners])[:MOST_PER_IMAGE]
    windows = _with_boxes(
        first, picture, first.find(levels, min(first.model.threshold, -1.1), _MOST_RANKED_WINDOWS)
    )
    return windows[survivors(windows.boxes)[:MOST_PER_IMAGE]]


def ballot(scanner: Scanner, picture: Picture, levels: Iterable[Level]) -> Detections:
    """A member's best windows, overlapping or not, with standard scores: 0 is the margin of its negatives."""
    return _ballot_of(scanner, picture, [_best_windows(scanner, picture, levels)])


def score_terms(model: Model, picture: Picture, detections: Detections) -> pl.DataFrame:
    """Each score split into `TERMS`: those of one member's window, and what the vote adds to them.

    The bias includes the octave's prior.
    """
    picture, placements, interval = _fitted(model, picture), detections.placements, model.interval
    terms = np.zeros((len(placements), len(TERMS)))
    wanted = vectors.levels_under(model, placements, interval)
    for in_step in groups(placements[:, LEVEL] % interval):
        octaves = list(picture.octaves(placements[in_step[0], LEVEL] % interval, interval, wanted))
        filters = np.column_stack([detections.members[in_step], placements[in_step, COMPONENT] // 2])
        for number, view_number in np.unique(filters, axis=0):
            rows, member = in_step[(filters == [number, view_number]).all(axis=1)], model.members[number]
            view = member.views[view_number]
            levels = {own.index: replace(own, gaze=own.gaze[: member.gaze_channels]) for own in octaves}
            by_term = vectors.weight_vector(view) * (vectors.term_of_weights(view) == np.arange(4)[:, None])
            terms[rows, :-1] = vectors.feature_vectors(member, levels, placements[rows], interval) @ by_term.T
            terms[rows, vectors.OCTAVE] += view.bias
    if model.others:
        terms[:, -1] = detections.scores - terms.sum(axis=1)
    return pl.DataFrame(terms, [f"{term}_score" for term in TERMS], orient="row")


def _voted(model: Model, picture: Picture, progress: Progress) -> Detections:
    scanners = scanners_of(model)

    def search(step: int) -> list[Found]:
        levels = list(picture.octaves(step, model.interval, scanners[0].levels_of(picture)))
        return [_best_windows(scanner, picture, levels) for scanner in scanners]

    by_member = zip(*in_threads(search, range(model.interval), progress, "Detecting"), strict=True)
    return _agreed(
        model, [_ballot_of(own, picture, found) for own, found in zip(scanners, by_member, strict=True)]
    )


def _ballot_size(picture: Picture) -> int:
    return max(_LEAST_BALLOT_WINDOWS, picture.size[0] * picture.size[1] // _PIXELS_PER_BALLOT_WINDOW)


def _best_windows(scanner: Scanner, picture: Picture, levels: Iterable[Level]) -> Found:
    """In a crowd, a few objects' windows could fill the ballot. So all above the threshold are kept too."""
    size = _ballot_size(picture)
    return scanner.find(levels, -np.inf, size, keep_above=scanner.model.threshold)


def _ballot_of(scanner: Scanner, picture: Picture, found: Sequence[Found]) -> Detections:
    best = Found.best_of(found, _ballot_size(picture), keep_above=scanner.model.threshold)
    windows = _with_boxes(scanner, picture, best)
    return replace(windows, scores=(windows.scores + 1) / scanner.model.score_spread)


def _agreed(model: Model, ballots: Sequence[Detections]) -> Detections:
    """The vote's scores are put on the first member's scale, so that its threshold holds for them."""
    rows, boxes, scores = voted([(own.boxes, own.scores) for own in ballots], member_weights(len(ballots)))
    return Detections(
        boxes,
        -1 + model.score_spread * (scores - _POOLING_GAIN),
        np.concatenate([own.placements for own in ballots])[rows],
        np.concatenate([own.filter_boxes for own in ballots])[rows],
        np.repeat(np.arange(len(ballots)), [len(own) for own in ballots])[rows],
    )


def _fitted(model: Model, picture: Picture) -> Picture:
    """The picture with the model's kind of HOG channels."""
    if len(picture.maps) != model.gaze_channels:
        needed = counted(model.gaze_channels, "gaze map")
        raise NotComputable(
            f"This model of '{model.label}' needs {needed} and was given {len(picture.maps)}."
        )
    return replace(picture, compact=model.parameters.hog == "compact")


def _with_boxes(scanner: Scanner, picture: Picture, found: Found) -> Detections:
    filters = filter_boxes(scanner.model, found.placements, scanner.interval)
    boxes = predicted_boxes(scanner.model, found.placements[:, COMPONENT], filters, picture.size)
    return Detections(boxes, found.scores.astype(float), found.placements, filters, np.zeros(len(boxes), int))
