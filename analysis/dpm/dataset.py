"""Images with boxes and fixations, and their split into a training and a test half."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.core.cache import digest
from gazecast.analysis.core.errors import NotComputable, counted, listed
from gazecast.analysis.dpm.density import ImageFixations, fixation_density
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.parameters import TrainingParameters
from gazecast.analysis.dpm.pyramid import NO_MAPS, FeatureStore, Picture
from gazecast.analysis.files.input import read_bytes


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    path: Path
    labels: tuple[str, ...]
    boxes: Floats
    """Rows of xmin, ymin, xmax and ymax, 1-based and inclusive."""
    difficult: Bools
    fixations: ImageFixations

    def boxes_of(self, label: str) -> tuple[Floats, Bools]:
        """The class's boxes, and which of them are difficult. Letter case does not matter."""
        own = np.array([name.casefold() == label.casefold() for name in self.labels], bool)
        return self.boxes[own], self.difficult[own]

    def content_digest(self) -> str:
        return digest(read_bytes(self.path))


GazeMaps: TypeAlias = Callable[[Sample, Array], Floats]
"""From a sample and its RGB image to maps (channel, row, column) in 0…1 that cover the image."""


def density_for(parameters: TrainingParameters, fixations: ImageFixations, image: Array) -> Floats:
    """The one map that a model with these settings sees."""
    kept = fixations.without_first() if parameters.drop_first else fixations
    return fixation_density(kept, (len(image), image.shape[1]), parameters.sigma_percent)


@dataclass(frozen=True, eq=False)
class Pictures:
    """Reads samples as a model with these settings sees them."""

    parameters: TrainingParameters
    gaze_maps: GazeMaps | None = None
    """Replaces the fixation density."""
    store: FeatureStore | None = None

    @property
    def need_fixations(self) -> bool:
        return self.parameters.gaze and self.gaze_maps is None

    def __call__(self, sample: Sample) -> Picture:
        image = self.store.image(sample.path) if self.store else read_image(sample.path)
        if not self.parameters.gaze:
            maps = NO_MAPS
        elif self.gaze_maps:
            maps = self.gaze_maps(sample, image)
        else:
            maps = density_for(self.parameters, sample.fixations, image)
        as_shares, compact = self.parameters.gaze_channel == "share", self.parameters.hog == "compact"
        return Picture(image, maps, as_shares, self.store, compact)


@dataclass(frozen=True, eq=False)
class Dataset:
    folder: Path
    samples: tuple[Sample, ...]
    absent: tuple[str, ...] = ()
    """The images that the files name but that are not there."""
    simulated: bool = False
    sought: tuple[str, ...] = ()
    """The classes that the observers searched for, where that is known."""

    @property
    def title(self) -> str:
        return self.folder.resolve().name + (" (simulated)" if self.simulated else "")

    @property
    def box_counts(self) -> dict[str, int]:
        """The boxes per class that are not difficult, under the class's first spelling."""
        spellings: dict[str, str] = {}
        counts = Counter(
            spellings.setdefault(label.casefold(), label)
            for sample in self.samples
            for label, difficult in zip(sample.labels, sample.difficult, strict=True)
            if not difficult
        )
        return dict(sorted(counts.items()))

    def class_named(self, label: str) -> str:
        for name in self.box_counts:
            if name.casefold() == label.casefold():
                return name
        raise NotComputable(
            f"{self.folder} has no box of '{label}'; its classes are {listed(self.box_counts, 25)}"
        )

    def training_half(self, seed: int) -> list[Sample]:
        """Every second image, at random, among those with the same classes. All detectors share the split."""
        ordered = sorted(self.samples, key=lambda sample: sample.name)
        shuffled = [ordered[index] for index in np.random.default_rng(seed).permutation(len(ordered))]
        sizes = Counter(label.casefold() for sample in ordered for label in sample.labels)
        shuffled.sort(key=lambda sample: sorted({(sizes[c], c) for c in map(str.casefold, sample.labels)}))
        return sorted(shuffled[::2], key=lambda sample: sample.name)

    def notes(self, with_gaze: bool) -> list[str]:
        """What is skipped, for the user."""
        blind = [sample.name for sample in self.samples if with_gaze and not sample.fixations]
        skipped = {"named but absent": self.absent, "without fixations": blind}
        notes = [
            f"Skipped {counted(len(own), 'image')} {why}: {listed(own, 2)}."
            for why, own in skipped.items()
            if own
        ]
        return (["Simulated data."] if self.simulated else []) + notes


def usable(samples: Iterable[Sample], with_gaze: bool) -> list[Sample]:
    """With gaze, only images that were viewed: an empty map would tell which ones were chosen for that."""
    return [sample for sample in samples if len(sample.fixations) or not with_gaze]
