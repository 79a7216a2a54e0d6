"""One class under one condition: train on some images, and detect in others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.cache import Arrays, digest, stored
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion, steps
from gazecast.analysis.dpm.dataset import Dataset, Pictures, Sample
from gazecast.analysis.dpm.detection import INTERVAL, ranked_detections
from gazecast.analysis.dpm.evaluation import IGNORED, TRUE, outcomes
from gazecast.analysis.dpm.experiments import late
from gazecast.analysis.dpm.experiments.conditions import Condition
from gazecast.analysis.dpm.experiments.maps import gaze_maps_for, map_paths
from gazecast.analysis.dpm.pyramid import FeatureStore
from gazecast.analysis.dpm.search import Scanner
from gazecast.analysis.dpm.training import train
from gazecast.analysis.files.input import read_bytes


@dataclass(frozen=True, eq=False)
class Split:
    """Training images, and test images of which none is a copy of those."""

    training: Dataset
    test: tuple[Sample, ...]
    fingerprint: str

    @classmethod
    def of(cls, dataset: Dataset, training: Sequence[Sample], candidates: Sequence[Sample]) -> "Split":
        """Paths become absolute, since a cluster's workers start in other folders."""
        training, candidates = (
            [replace(sample, path=sample.path.absolute()) for sample in own] for own in (training, candidates)
        )
        contents = {sample: sample.content_digest() for sample in (*training, *candidates)}
        seen = {contents[sample] for sample in training}
        unseen = tuple(sample for sample in candidates if contents[sample] not in seen)
        marks = [
            digest(
                own.name, contents[own], own.labels, own.boxes, own.difficult, *vars(own.fixations).values()
            )
            for own in (*training, *unseen)
        ]
        return cls(replace(dataset, samples=tuple(training)), unseen, digest(len(training), marks))

    @classmethod
    def folds(cls, dataset: Dataset, seed: int) -> tuple["Split", "Split"]:
        """Each half of a data set as the training images, with the other half as the test."""
        first = dataset.training_half(seed)
        second = sorted(set(dataset.samples) - set(first), key=lambda sample: sample.name)
        return cls.of(dataset, first, second), cls.of(dataset, second, first)


@dataclass(frozen=True, eq=False)
class Job:
    label: str
    condition: Condition
    split: Split

    def key(self) -> tuple[object, ...]:
        """It holds the content of every input, so a result is found again after the data set has moved."""
        folder = self.condition.folder
        maps = (
            [(name, digest(read_bytes(own))) for name, own in map_paths(Path(folder)).items()]
            if folder
            else []
        )
        settings = self.condition.model_dump(exclude={"folder"})
        return "dpm job", self.label.casefold(), settings, self.split.fingerprint, maps

    def run(self, store: FeatureStore, progress: Progress) -> Arrays:
        """The detections as `boxes`, `scores`, `outcomes` and the number of their test image, `images`."""
        work = self._rescore if self.condition.late else self._detect
        return stored(self.key(), lambda: work(store, progress))

    def _pictures(self, store: FeatureStore | None) -> Pictures:
        return Pictures(
            self.condition.training, gaze_maps_for(self.condition, self.split.training.samples), store
        )

    def _detect(self, store: FeatureStore, progress: Progress) -> Arrays:
        pictures, dataset = self._pictures(store), self.split.training
        model = train(
            dataset,
            self.label,
            pictures.parameters,
            portion(progress, 0, 0.65),
            samples=dataset.samples,
            gaze_maps=pictures.gaze_maps,
            store=store,
        )
        scanner = Scanner(model, INTERVAL)

        def detect(sample: Sample) -> tuple[Floats, Floats]:
            found = ranked_detections(scanner, pictures(sample))
            return found.boxes, found.scores

        by_image = in_threads(detect, self.split.test, portion(progress, 0.65, 1), "Detecting")
        return judged(by_image, self.split.test, self.label)

    def _rescore(self, store: FeatureStore, progress: Progress) -> Arrays:
        """The classifier learns from detections in training images that their DPM has not seen."""
        pictures, features, verdicts = self._pictures(None), [], []
        splits = [*Split.folds(self.split.training, self.condition.seed), self.split]
        for split, share in steps(splits, progress):
            found = Job(self.label, self.condition.plain, split).run(store, share)
            rows = rows_by_image(found, len(split.test))
            gaze = [
                late.gaze_features(pictures(sample), found["boxes"][own])
                for sample, own in zip(split.test, rows, strict=True)
            ]
            features.append(np.column_stack([standard_scores(found), np.concatenate(gaze)]))
            verdicts.append(found["outcomes"])
        known = np.concatenate(verdicts[:2])
        if not np.any(known == TRUE):
            raise NotComputable(f"The DPM finds no '{self.label}' for late integration to learn from.")
        counts = known != IGNORED
        odds = late.rescored(np.concatenate(features[:2])[counts], known[counts] == TRUE, features[2])
        best_first = [own[np.argsort(-odds[own], kind="stable")] for own in rows]
        return judged([(found["boxes"][own], odds[own]) for own in best_first], self.split.test, self.label)


def judged(by_image: Sequence[tuple[Floats, Floats]], test: Sequence[Sample], label: str) -> Arrays:
    """A job's result, from each test image's boxes and scores, best first."""
    boxes, scores = zip(*by_image, strict=True)
    verdicts = [outcomes(own, *sample.boxes_of(label)) for own, sample in zip(boxes, test, strict=True)]
    return {
        "boxes": np.concatenate(boxes),
        "scores": np.concatenate(scores),
        "outcomes": np.concatenate(verdicts),
        "images": np.repeat(np.arange(len(scores)), [len(own) for own in scores]),
    }


def standard_scores(found: Arrays) -> Floats:
    """Comparable between detectors: measured by the spread of the images' best scores. It needs no labels."""
    best = (
        found["scores"][np.unique(found["images"], return_index=True)[1]] if len(found["scores"]) else [0.0]
    )
    return np.asarray((found["scores"] - np.median(best)) / (np.std(best) or 1))


def rows_by_image(found: Arrays, image_count: int) -> list[Ints]:
    return np.split(
        np.arange(len(found["images"])), np.searchsorted(found["images"], np.arange(1, image_count))
    )
