"""Average precision by the PASCAL VOC protocol, with bootstrap intervals over images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads, spans
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.dpm.boxes import overlaps
from gazecast.analysis.dpm.dataset import Dataset, GazeMaps, Pictures, Sample, usable
from gazecast.analysis.dpm.detection import ranked_detections, scanners_of
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.parameters import EvaluationParameters
from gazecast.analysis.dpm.pyramid import FeatureStore

FALSE, TRUE, IGNORED = 0, 1, 2
MATCH_OVERLAP = 0.5
_SHARED_BYTES = 200_000_000


@dataclass(frozen=True, eq=False)
class Curve:
    """Precision against recall. Detections are best first."""

    scores: Floats
    recall: Floats
    precision: Floats
    ap: float
    resampled_ap: Floats
    """NaN where a resample holds no object."""

    @property
    def interval(self) -> tuple[float, float]:
        return interval_of(self.resampled_ap)


@dataclass(frozen=True, eq=False)
class Evaluation:
    label: str
    kinds: tuple[str, ...]
    curves: tuple[Curve, ...]
    images: int
    objects: int
    notes: tuple[str, ...]
    simulated: bool

    @property
    def verdict(self) -> str:
        """The result in one sentence, in points of AP."""
        last = self.table.row(-1, named=True)
        scores = " and ".join(
            f"{100 * curve.ap:.1f} for {kind}" for kind, curve in zip(self.kinds, self.curves, strict=True)
        )
        if "gain" not in last:
            return f"AP on {self.label} is {scores}."
        return f"AP on {self.label} is {scores}: a change of {gain_text(last)}."

    @property
    def table(self) -> pl.DataFrame:
        """A row per model. With several, `gain` is over the first, and its interval is paired."""
        rows = []
        for kind, curve in zip(self.kinds, self.curves, strict=True):
            row = {
                "class": self.label,
                "ap": curve.ap,
                "ap_low": curve.interval[0],
                "ap_high": curve.interval[1],
            }
            row |= {"model": kind, "images": self.images, "objects": self.objects}
            if curve is not (first := self.curves[0]):
                low, high = interval_of(curve.resampled_ap - first.resampled_ap)
                row |= {"gain": curve.ap - first.ap, "gain_low": low, "gain_high": high}
            rows.append(row)
        return pl.DataFrame(rows)


def held_out(models: Sequence[Model], dataset: Dataset) -> list[Sample]:
    """The images that all models can take and none was trained on, under this name or as a copy."""
    trainings = [model.training for model in models if model.training]
    names = {name for training in trainings for name in training.images}
    digests = {content for training in trainings for content in training.image_digests}
    samples = usable(dataset.samples, any(model.gaze_channels for model in models))
    return [s for s in samples if s.name not in names and not (digests and s.content_digest() in digests)]


def evaluate(
    models: Sequence[Model],
    dataset: Dataset,
    parameters: EvaluationParameters | None = None,
    progress: Progress = silent,
    gaze_maps: GazeMaps | None = None,
) -> Evaluation:
    """Score models of one class on the same held-out images, by average precision from 0 to 1.

    `gaze_maps` replaces the fixation density.

    >>> evaluate([plain_model, gaze_model], read_dataset("keys")).verdict
    """
    label = dataset.class_named(models[0].label)
    if any(model.label.casefold() != label.casefold() for model in models):
        raise NotComputable("Only models of one class can be compared.")
    with_gaze = any(model.gaze_channels for model in models)
    if not usable(dataset.samples, with_gaze):
        raise NotComputable(f"The model was trained with gaze, and {dataset.folder} has no fixations.")
    progress(0.0, "Choosing the test images")
    samples = held_out(models, dataset)
    objects = object_counts(samples, label)
    if not objects.sum():
        raise NotComputable(f"{dataset.folder} has no '{label}' in images that the model was not trained on.")
    scanners = [scanners_of(model) for model in models]

    def judge(sample: Sample) -> list[tuple[Floats, Ints]]:
        judged, store = [], FeatureStore(_SHARED_BYTES) if len(models) > 1 else None
        for model, own in zip(models, scanners, strict=True):
            found = ranked_detections(own, Pictures(model.parameters, gaze_maps, store)(sample))
            judged.append((found.scores, outcomes(found.boxes, *sample.boxes_of(label))))
        return judged

    by_image = in_threads(judge, samples, progress, f"Detecting in {len(samples):,} test images")
    curves = [precision_recall(own, objects, parameters) for own in zip(*by_image, strict=True)]
    kinds, notes = tuple(model.kind for model in models), tuple(dataset.notes(with_gaze))
    if len(set(kinds)) < len(kinds):
        kinds = tuple(
            f"{kind} {number}" if number > 1 else f"{kind} (baseline)" for number, kind in enumerate(kinds, 1)
        )
    return Evaluation(label, kinds, tuple(curves), len(samples), int(objects.sum()), notes, dataset.simulated)


def object_counts(samples: Sequence[Sample], label: str) -> Ints:
    """Per image, the boxes that count towards recall."""
    return np.array([np.sum(~sample.boxes_of(label)[1]) for sample in samples])


def gain_text(row: Mapping[str, float]) -> str:
    """A table row's gain with its interval, in points of AP."""
    gain, low, high = (100 * row[name] for name in ("gain", "gain_low", "gain_high"))
    return f"{gain:+.1f} (95% interval {low:+.1f} to {high:+.1f})"


def outcomes(boxes: Floats, truth: Floats, difficult: Bools) -> Ints:
    """`TRUE`, `FALSE` or `IGNORED` for one image's detections, given best first."""
    judged = np.full(len(boxes), FALSE)
    if len(truth):
        overlap, taken = overlaps(boxes[:, None], truth), set()
        for row in np.flatnonzero(overlap.max(axis=1) >= MATCH_OVERLAP):
            nearest = overlap[row].argmax()
            judged[row] = IGNORED if difficult[nearest] else FALSE if nearest in taken else TRUE
            taken.add(nearest)
    return judged


def precision_recall(
    by_image: Sequence[tuple[Floats, Ints]], objects: Ints, parameters: EvaluationParameters | None = None
) -> Curve:
    """From each image's scores with their outcomes, and its number of objects."""
    parameters = parameters or EvaluationParameters()
    scores, judged = map(np.concatenate, zip(*by_image, strict=True))
    images = np.repeat(np.arange(len(by_image)), [len(own) for own, _ in by_image])
    # Among equal scores the false come first, so that the order of the images does not matter.
    order = np.lexsort((judged, -scores))
    order = order[judged[order] != IGNORED]
    scores, is_true, images = scores[order], judged[order] == TRUE, images[order]
    hits = np.cumsum(is_true)

    from scipy.sparse import csr_array

    # AP changes only at true detections. So count each image's detections since the previous one.
    since = csr_array(
        (np.ones(len(images)), (hits - is_true, images)), shape=(is_true.sum() + 1, len(objects))
    )

    def average_precisions(weights: Floats) -> Floats:
        found = weights[:, images[is_true]]
        precision = divide(found.cumsum(axis=1), (since @ weights.T)[:-1].T.cumsum(axis=1))
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        return divide((found * envelope).sum(axis=1), weights @ objects, np.nan)

    random, shares = np.random.default_rng(parameters.seed), np.full(len(objects), 1 / len(objects))
    resampled = [
        average_precisions(random.multinomial(len(objects), shares, span.stop - span.start))
        for span in spans(parameters.resamples, 500)
    ]
    ap = float(average_precisions(np.ones((1, len(objects))))[0])
    return Curve(
        scores, hits / objects.sum(), hits / np.arange(1, len(hits) + 1), ap, np.concatenate(resampled)
    )


def interval_of(resampled: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return float(low), float(high)
