"""The maps that a condition puts in front of the training pipeline."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, divide
from gazecast.analysis.core.cache import digest, stored
from gazecast.analysis.core.errors import FileError, NotComputable, counted, listed
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.dpm.dataset import Dataset, GazeMaps, Sample
from gazecast.analysis.dpm.density import ImageFixations, fixation_density
from gazecast.analysis.dpm.experiments.conditions import Condition
from gazecast.analysis.dpm.experiments.image_saliency import bms, gbvs
from gazecast.analysis.dpm.images import IMAGE_SUFFIXES, read_image
from gazecast.analysis.files.input import read_npy, visible_entries

# The paper's tracker errs by up to 6°, which it takes as 3σ, at 75 cm from a screen that the image fills.
_ERROR_SIGMA_CM = 75 * math.tan(math.radians(6)) / 3
_SCREEN_CM = (28, 18)
_BIN_SIGMA = 0.025
_MEAN_MAP_SIZE = (64, 64)
_NOISE_GRAIN_PX = 4
_MOST_UNSEEN_SHARE = 0.05


def gaze_maps_for(
    condition: Condition,
    training: Sequence[Sample],
    read: Callable[[Path], Array] = read_image,
    progress: Progress = silent,
) -> GazeMaps:
    """Whatever has to be fitted, the mean map and the bins, is fitted to the training images alone."""
    match condition.maps:
        case "zero":
            return lambda sample, image: np.zeros((1, 1, 1), np.float32)
        case "noise":
            return lambda sample, image: _random(condition, sample).random(
                (1, len(image) // _NOISE_GRAIN_PX, image.shape[1] // _NOISE_GRAIN_PX), np.float32
            )
        case "bms" | "gbvs":
            model = {"bms": bms, "gbvs": gbvs}[condition.maps]
            return lambda _, image: stored((condition.maps, image), lambda: {"map": model(image)[None]})[
                "map"
            ]
        case "folder":
            paths = map_paths(Path(condition.folder))
            return lambda sample, image: _read_map(paths[sample.name.casefold()])
        case "mean":
            mean = _mean_map(_densities(condition, training), training, read, progress)
            return lambda sample, image: mean
        case "gaze":
            return _densities(condition, training)


def fitted_to(condition: Condition, dataset: Dataset, samples: Sequence[Sample]) -> Condition:
    """The condition with its observers named. Fails if the images cannot support it."""
    if condition.folder:
        paths = map_paths(folder := Path(condition.folder))
        if missing := [sample.name for sample in samples if sample.name.casefold() not in paths]:
            raise FileError(
                folder, f"it has no map for {counted(len(missing), 'image')}: {listed(missing, 3)}"
            )
    if not condition.gaze:
        return condition.without_gaze()
    is_timed = condition.before_s is not None or condition.after_s is not None
    if is_timed and any(np.isnan(sample.fixations.onset_s).any() for sample in samples):
        raise NotComputable(f"Choosing fixations by time needs an onset_s for each one in {dataset.folder}.")
    known = sorted({name for own in samples for name in own.fixations.observer.tolist()}, key=_naturally)
    if (nth := condition.nth_observer or 0) > len(known):
        raise NotComputable(f"There is no observer number {nth}: {dataset.folder} has {listed(known)}.")
    if nth and condition.observer_count > len(known):
        raise NotComputable(
            f"{dataset.folder} has fewer than {condition.observer_count} observers: {listed(known)}."
        )
    observers = condition.observers
    if nth:  # After the last observer comes the first again.
        observers = tuple(known[(nth - 1 + step) % len(known)] for step in range(condition.observer_count))
    if unknown := set(observers) - set(known):
        raise NotComputable(f"{dataset.folder} has no observer {listed(unknown)}, only {listed(known)}.")
    unseen = sum(not np.isin(sample.fixations.observer, observers).any() for sample in samples)
    if observers and unseen > _MOST_UNSEEN_SHARE * len(samples):
        raise NotComputable(
            f"Observer {listed(observers)} did not view {unseen:,} of {len(samples):,} images. An empty map "
            "could give their class away, so choose observers who viewed them all."
        )
    return condition.changed(observers=observers, nth_observer=None, observer_count=1)


def chosen_fixations(condition: Condition, sample: Sample, size: tuple[int, int]) -> ImageFixations:
    fixations, random = (
        replace(sample.fixations, onset_s=sample.fixations.elapsed_s),
        _random(condition, sample),
    )
    if condition.drop_first:
        fixations = fixations.without_first()
    if condition.observers:
        fixations = fixations[np.isin(fixations.observer, condition.observers)]
    if condition.after_s is not None:
        fixations = fixations[fixations.onset_s >= condition.after_s]
    if condition.before_s is not None:
        fixations = fixations[fixations.onset_s < condition.before_s]
    if count := condition.random or condition.first or condition.last:
        by_time = np.argsort(fixations.onset_s, kind="stable")
        order = random.permutation(by_time) if condition.random else by_time[:: -1 if condition.last else 1]
        fixations = fixations[np.sort(order[:count])]
    px_per_cm = max(size[1] / _SCREEN_CM[0], size[0] / _SCREEN_CM[1])
    errors_px = random.normal(0, condition.error_sigmas * _ERROR_SIGMA_CM * px_per_cm, (len(fixations), 2))
    return replace(fixations, position_px=fixations.position_px + errors_px)


class SoftBins:
    """K-means centres of duration, or of duration and onset, in units of each observer's mean viewing time."""

    def __init__(self, condition: Condition, training: Sequence[Sample]) -> None:
        from scipy.cluster.vq import kmeans

        self._columns = 1 if condition.bin_by == "duration" else 2
        ends_s = defaultdict(list)
        for fixations in (sample.fixations for sample in training):
            own_ends_s = fixations.elapsed_s + fixations.duration_s
            for rows in fixations.viewings:
                ends_s[fixations.observer[rows[0]]].append(own_ends_s[rows].max())
        self._viewing_s = {observer: float(np.mean(own)) for observer, own in ends_s.items()}
        self._usual_s = float(np.mean(list(self._viewing_s.values())))
        points = np.concatenate([self._points(chosen_fixations(condition, own, (1, 1))) for own in training])
        if len(np.unique(points, axis=0)) < condition.bins:
            raise NotComputable(f"The fixations differ too little in duration for {condition.bins} bins.")
        centres = kmeans(points, condition.bins, rng=condition.seed)[0]
        self.centres = centres[np.lexsort(centres.T[::-1])]

    def shares(self, fixations: ImageFixations) -> Floats:
        """(fixation, bin), with rows that sum to one."""
        from scipy.special import softmax

        squared_distances = np.square(self._points(fixations)[:, None] - self.centres).sum(axis=2)
        return np.asarray(softmax(-squared_distances / (2 * _BIN_SIGMA**2), axis=1))

    def _points(self, fixations: ImageFixations) -> Floats:
        viewing_s = np.array([self._viewing_s.get(name, self._usual_s) for name in fixations.observer])
        times_s = np.column_stack([fixations.duration_s, fixations.onset_s][: self._columns])
        return divide(times_s, viewing_s[:, None])


def map_paths(folder: Path) -> dict[str, Path]:
    """A folder's maps, by their image's name in lower case."""
    if not folder.is_dir():
        raise FileError(folder, "it is not a folder")
    suffixes = (*IMAGE_SUFFIXES, ".npy")
    return {path.stem.casefold(): path for path in visible_entries(folder) if path.suffix.lower() in suffixes}


def _densities(condition: Condition, training: Sequence[Sample]) -> GazeMaps:
    bins = SoftBins(condition, training) if condition.bins > 1 else None

    def maps(sample: Sample, image: Array) -> Floats:
        size = len(image), image.shape[1]
        fixations = chosen_fixations(condition, sample, size)
        return fixation_density(
            fixations, size, condition.sigma_percent, bins.shares(fixations) if bins else None
        )

    return maps


def _mean_map(
    maps: GazeMaps, training: Sequence[Sample], read: Callable[[Path], Array], progress: Progress
) -> Floats:
    def resized(sample: Sample) -> Floats:
        own = maps(sample, read(sample.path))
        return np.array([cv2.resize(plane, _MEAN_MAP_SIZE, interpolation=cv2.INTER_AREA) for plane in own])

    total = np.asarray(sum(resized(sample) for sample, _ in steps(training, progress)))
    return np.asarray(total / (total.max() or 1))


def _read_map(path: Path) -> Floats:
    values = read_npy(path) if path.suffix.lower() == ".npy" else read_image(path).mean(axis=2)
    if values.ndim != 2 or not values.size or not np.isfinite(values).all() or values.min() < 0:
        raise FileError(path, "a map must be a grid of finite numbers, none of them negative")
    return np.asarray(values / (values.max() or 1), np.float32)[None]


def _random(condition: Condition, sample: Sample) -> np.random.Generator:
    """An image gets the same draws in training, in testing and on every machine."""
    return np.random.default_rng([condition.seed, int(digest(sample.name), 16)])


def _naturally(name: str) -> tuple[int, str]:
    """So that p2 comes before p10."""
    return len(name), name
