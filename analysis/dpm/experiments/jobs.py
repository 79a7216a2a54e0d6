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
from gazecast.analysis.dpm.detection import MOST_PER_IMAGE, ballot, ranked_detections
from gazecast.analysis.dpm.evaluation import IGNORED, TRUE, outcomes
from gazecast.analysis.dpm.experiments import late
from gazecast.analysis.dpm.experiments.conditions import Condition
from gazecast.analysis.dpm.experiments.maps import gaze_maps_for, map_paths
from gazecast.analysis.dpm.model import VOTE_INTERVAL
from gazecast.analysis.dpm.pyramid import FeatureStore
from gazecast.analysis.dpm.search import Scanner
from gazecast.analysis.dpm.training import train
from gazecast.analysis.dpm.vote import member_weights, voted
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

    def _pictures(self, store: FeatureStore, progress: Progress) -> Pictures:
        maps = gaze_maps_for(self.condition, self.split.training.samples, store.image, progress)
        return Pictures(self.condition.training, maps, store)

    def _detect(self, store: FeatureStore, progress: Progress) -> Arrays:
        test = self.split.test
        if self.condition.members == 1:
            return judged(self._search(store, progress, as_member=False), test, self.label)
        members = [replace(self, condition=own) for own in self.condition.of_members()]
        ballots = [member._ballots(store, share) for member, share in steps(members, progress)]
        return vote_of(ballots, member_weights(len(ballots)), test, self.label)

    def _ballots(self, store: FeatureStore, progress: Progress) -> Arrays:
        """A member's part in a vote. Conditions that differ in gaze alone share their member without it."""
        return stored(
            ("ballots", *self.key()), lambda: _joined(self._search(store, progress, as_member=True))
        )

    def _search(
        self, store: FeatureStore, progress: Progress, *, as_member: bool
    ) -> list[tuple[Floats, Floats]]:
        """Train one mixture, and give its boxes and scores in each test image."""
        pictures, dataset = self._pictures(store, portion(progress, 0, 0.02)), self.split.training
        model = train(
            dataset,
            self.label,
            pictures.parameters,
            portion(progress, 0.02, 0.65),
            samples=dataset.samples,
            gaze_maps=pictures.gaze_maps,
            store=store,
        )
        scanner = Scanner(model, VOTE_INTERVAL if as_member else model.interval)

        def detect(sample: Sample) -> tuple[Floats, Floats]:
            picture = pictures(sample)
            if as_member:
                found = ballot(
                    scanner, picture, picture.levels(VOTE_INTERVAL, scanner.levels_of(picture)).values()
                )
            else:
                found = ranked_detections([scanner], picture)
            return found.boxes, found.scores

        return in_threads(detect, self.split.test, portion(progress, 0.65, 1), "Detecting")

    def _rescore(self, store: FeatureStore, progress: Progress) -> Arrays:
        """The classifier learns from detections in training images that their DPM has not seen.

        It has few weights, so all seeds share those two DPMs.
        """
        pictures, features, verdicts = self._pictures(store, portion(progress, 0, 0)), [], []
        plain = self.condition.without_gaze()
        folds = [Job(self.label, plain.changed(seed=0), fold) for fold in Split.folds(self.split.training, 0)]
        for job, share in steps([*folds, Job(self.label, plain, self.split)], progress):
            found, split = job.run(store, portion(share, 0, 0.9)), job.split
            rows = rows_by_image(found, len(split.test))
            gaze = [
                late.gaze_features(pictures(sample), found["boxes"][own])
                for (sample, own), _ in steps(
                    list(zip(split.test, rows, strict=True)), portion(share, 0.9, 1)
                )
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
    verdicts = [
        outcomes(boxes, *sample.boxes_of(label)) for (boxes, _), sample in zip(by_image, test, strict=True)
    ]
    return _joined(by_image) | {"outcomes": np.concatenate(verdicts)}


def vote_of(voters: Sequence[Arrays], weights: Floats, test: Sequence[Sample], label: str) -> Arrays:
    """A job's result, from several detectors' boxes and standard scores on the same images."""
    by_voter = [
        [(found["boxes"][rows], found["scores"][rows]) for rows in rows_by_image(found, len(test))]
        for found in voters
    ]
    agreed = (voted(own, weights) for own in zip(*by_voter, strict=True))
    return judged(
        [(boxes[:MOST_PER_IMAGE], scores[:MOST_PER_IMAGE]) for _, boxes, scores in agreed], test, label
    )


def _joined(by_image: Sequence[tuple[Floats, Floats]]) -> Arrays:
    boxes, scores = zip(*by_image, strict=True)
    return {
        "boxes": np.concatenate(boxes),
        "scores": np.concatenate(scores),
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
