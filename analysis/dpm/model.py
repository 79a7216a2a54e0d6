"""A mirrored mixture of star models, or a vote of several.

Filters are (channel, row, column): the HOG channels, the truncation channel, then any gaze channels. The HOG
channels are the 31 of voc-release5, or the compact ones, which are too few to be mistaken for those.
A model holds one `View` per aspect cluster. Component 2k is view k, and component 2k + 1 its mirror image.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.dpm.parameters import TrainingParameters

ORIENTATIONS = 9
HOG_CHANNELS = 32
HARMONICS = (1, 2, 3, 4, 6)  # over the circle of orientations; the even ones ignore the sign of an edge
COMPACT_CHANNELS = 2 * len(HARMONICS) + 2
CELL_PX = 8
PART_CELLS = 6
REACH_CELLS = 4  # how far a part may move from its anchor
MOST_CELLS = 40  # along one side of a filter
VOTE_INTERVAL = 5
_SPREAD_PER_NORM = 0.2  # as measured on POET's training images
STAGES = ("Warped boxes", "Left and right", "Mixture", "Parts", "All negatives")


def image_channels(count: int) -> int:
    """How many of a filter's channels come before gaze. The last of them is the truncation channel."""
    return HOG_CHANNELS if count >= HOG_CHANNELS else COMPACT_CHANNELS


def mirrored_channels(count: int) -> Ints:
    """The channel that each channel turns into when the image is flipped left to right."""
    if image_channels(count) == COMPACT_CHANNELS:
        swapped_pairs = np.arange(2 * len(HARMONICS)).reshape(-1, 2)[:, ::-1].ravel()
        return np.concatenate([swapped_pairs, np.arange(len(swapped_pairs), count)])
    signed = (ORIENTATIONS - np.arange(2 * ORIENTATIONS)) % (2 * ORIENTATIONS)
    unsigned = 2 * ORIENTATIONS + -np.arange(ORIENTATIONS) % ORIENTATIONS
    return np.concatenate([signed, unsigned, [29, 30, 27, 28], np.arange(HOG_CHANNELS - 1, count)])


def mirrored(filters: Floats) -> Floats:
    """Filters or features (..., channel, row, column) of the flipped image."""
    return filters[..., mirrored_channels(filters.shape[-3]), :, ::-1]


@dataclass(frozen=True, eq=False)
class View:
    """A root filter and its parts, which lie one octave finer."""

    root: Floats
    parts: Floats
    anchors: Ints
    """Each part's resting (x, y) from the root's corner, in the parts' cells."""
    deformation: Floats
    """Each part's cost of dx², dx, dy² and dy, where d is the anchor less the part's position."""
    octave_prior: Floats
    """Added to the score of a root in the first, the second and any later octave."""
    bias: float

    @classmethod
    def of_root(cls, root: Floats, bias: float = 0.0) -> "View":
        parts = np.zeros((0, len(root), PART_CELLS, PART_CELLS), np.float32)
        return cls(root, parts, np.zeros((0, 2), np.int64), np.zeros((0, 4)), np.zeros(3), bias)

    @property
    def shape(self) -> tuple[int, int]:
        """The root's rows and columns."""
        return self.root.shape[1], self.root.shape[2]

    @property
    def image_channels(self) -> int:
        return image_channels(len(self.root))

    def mirror_image(self) -> "View":
        return replace(
            self,
            root=mirrored(self.root),
            parts=mirrored(self.parts),
            anchors=self.anchors * [-1, 1] + [2 * self.shape[1] - self.parts.shape[3], 0],
            deformation=self.deformation * [1, -1, 1, 1],
        )


@dataclass(frozen=True, eq=False)
class Training:
    """How a model came about."""

    parameters: TrainingParameters
    source: str
    images: tuple[str, ...]
    image_digests: tuple[str, ...]
    positives: int
    history: Floats
    """One row per round: its stage, the regulariser, and the losses on positives and on negatives."""
    mean_density: Floats
    """The gaze (channel, row, column) in the class's boxes."""
    view_densities: tuple[Floats, ...]
    """The same in the root windows that each view chose, turned the way that it faces."""


@dataclass(frozen=True, eq=False)
class Model:
    label: str
    views: tuple[View, ...]
    threshold: float = -1.0
    box_weights: Floats = field(default_factory=lambda: np.zeros((0, 0, 4)))
    """Per component, the regression from filter centres to the box's edges. It may be empty."""
    training: Training | None = None
    others: tuple["Model", ...] = ()
    """The further members of a vote. They see the first one's gaze channels, or none."""

    @cached_property
    def members(self) -> tuple["Model", ...]:
        """Each as a model of its own."""
        if not self.others:
            return (self,)
        alone = self.training and replace(
            self.training, parameters=self.training.parameters.changed(members=1)
        )
        return (replace(self, training=alone, others=()), *self.others)

    @cached_property
    def score_spread(self) -> float:
        """About the standard deviation of the best score of an image, which grows with the filters' norm."""
        energies = [np.square(view.root).sum() + np.square(view.parts).sum() for view in self.views]
        return _SPREAD_PER_NORM * float(np.sqrt(np.mean(energies))) or 1.0

    @property
    def interval(self) -> int:
        """Levels per octave in detection. A vote pools neighbouring windows, and so needs fewer."""
        return VOTE_INTERVAL if self.others else 10

    @cached_property
    def components(self) -> tuple[View, ...]:
        return tuple(facing for view in self.views for facing in (view, view.mirror_image()))

    @property
    def gaze_channels(self) -> int:
        return len(self.views[0].root) - self.views[0].image_channels

    @property
    def part_count(self) -> int:
        return len(self.views[0].parts)

    @cached_property
    def root_shapes(self) -> Ints:
        """Rows and columns per component."""
        return np.array([component.shape for component in self.components])

    @property
    def kind(self) -> str:
        return "GazeDPM" if self.gaze_channels else "DPM"

    @property
    def description(self) -> str:
        record = self.training
        source = f"{record.positives:,} boxes of {record.source}" if record else "voc-release5"
        structure = f"{len(self.components)} components of {self.part_count} parts"
        if self.others:
            structure = f"a vote of {len(self.members)} members"
        return f"{self.kind} for {self.label}: {structure}, from {source}"

    def describe_member(self, index: int) -> str:
        if not self.others:
            return self.description
        member = self.members[index]
        sees = "image and gaze" if member.gaze_channels else "image alone"
        structure = f"{len(member.components)} components of {member.part_count} parts"
        return f"{self.description}. Member {index + 1}: {sees}, {structure}"

    @property
    def parameters(self) -> TrainingParameters:
        if self.training:
            return self.training.parameters
        is_compact = self.views[0].image_channels == COMPACT_CHANNELS
        return TrainingParameters(
            gaze=self.gaze_channels > 0, members=len(self.members), hog="compact" if is_compact else "full"
        )
