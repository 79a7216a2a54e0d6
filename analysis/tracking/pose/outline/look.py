"""What tracking learns about an object, to be carried from one recording to the next."""

from dataclasses import dataclass, field, replace

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.tracking.pose.outline.colours import BINS, Palette, blended, in_any_light, skin
from gazecast.analysis.tracking.pose.outline.rigid import side_seen
from gazecast.analysis.tracking.pose.outline.snapshots import Snapshot
from gazecast.analysis.tracking.pose.outline.view import SIZE_PX

VERSION = 1
_MOST_SNAPSHOTS = 120
_NEW_SIDE = np.cos(np.radians(14))
_USABLE_SIDE = np.cos(np.radians(80))
_PATTERNED = 0.15
"""The share of the surface with a pattern that shading does not explain, from which on it is followed."""


@dataclass(frozen=True, eq=False)
class LearnedLook:
    """An object's colours and, if it has a pattern, pictures of it from many sides. It starts empty."""

    colours: Floats = field(default_factory=lambda: np.zeros(BINS, np.float32))
    cover: Floats = field(default_factory=lambda: np.zeros(BINS, np.float32))
    """The colours of what covered it. They sum to the mean share that was covered."""
    pattern: float = 0.0
    """The mean share of its surface that showed a pattern."""
    frames: int = 0
    """How many sure frames it was learned from."""
    distance: float = 0.0
    """How far away it was on average, in radii."""
    snapshots: tuple[Snapshot, ...] = ()
    turn_unknown: bool = False
    """Whether it was learned from a search that could not tell which side of a symmetric shape it saw."""

    @property
    def patterned(self) -> bool:
        return self.pattern > _PATTERNED

    def palette(self, around: Floats) -> Palette:
        """For a frame with these colours. A cover that was rarely there hardly counts."""
        return Palette(self.colours, around, self.cover / np.float32(max(self.cover.sum(), 0.03)))

    def credit(self, bins: Ints) -> Floats:
        """How far pixels inside the outline count as the object's own: little if they look like a hand."""
        cover = (self.palette(self.colours).cover + 0.3 * skin())[bins]
        return np.asarray(1 - 0.95 * cover / (cover + self.colours[bins] + 0.3 / BINS))

    def in_any_light(self) -> "LearnedLook":
        return replace(
            self, colours=in_any_light(self.colours), cover=in_any_light(self.cover) * self.cover.sum()
        )

    def snapshots_for(self, pose: Floats) -> list[Snapshot]:
        """Those that show this pose's side. Of the near ones the oldest comes first: it has drifted least."""
        if not (self.patterned and self.snapshots):
            return []
        nearness = self._nearness(pose)
        best = [index for index in np.argsort(-nearness)[:6] if nearness[index] > _USABLE_SIDE]
        best.sort(key=lambda index: index if nearness[index] > np.cos(np.radians(22)) else len(nearness))
        return [self.snapshots[index] for index in best]

    def including(self, colours: Floats, cover: Floats, pattern: float, distance: float) -> "LearnedLook":
        """With one more sure frame in its means."""
        share = 1 / (min(self.frames, 200) + 1)
        return replace(
            self,
            colours=blended(self.colours, colours, share),
            cover=self.cover + np.float32(share) * (cover - self.cover),
            pattern=self.pattern + share * (pattern - self.pattern),
            distance=self.distance + share * (distance - self.distance),
            frames=self.frames + 1,
        )

    def keeping(self, snapshot: Snapshot) -> "LearnedLook":
        """With this snapshot, if it shows a new side, or much more of a known one."""
        if not self.patterned or len(self.snapshots) >= _MOST_SNAPSHOTS:
            return self
        alike = np.flatnonzero(self._nearness(snapshot.pose) > _NEW_SIDE)
        if any(1.25 * self.snapshots[index].area > snapshot.area for index in alike):
            return self
        return replace(self, snapshots=(*self.snapshots, snapshot))

    def arrays(self) -> Arrays:
        """For `numpy.savez_compressed` or the cache."""
        pictures = (-1, SIZE_PX, SIZE_PX)
        return {
            "version": np.array(VERSION),
            "colours": self.colours,
            "cover": self.cover,
            "means": np.array([self.pattern, self.frames, self.distance, self.turn_unknown]),
            "greys": np.array([shot.grey for shot in self.snapshots], np.uint8).reshape(pictures),
            "depths": np.array([shot.depth for shot in self.snapshots], np.float32).reshape(pictures),
            "poses": np.array([shot.pose for shot in self.snapshots]).reshape(-1, 3, 4),
            "focals_px": np.array([shot.focal_px for shot in self.snapshots]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "LearnedLook":
        """The inverse of `arrays`. Raises `GazecastError` for anything else."""
        count = np.size(arrays.get("focals_px", ()))
        pictures = (count, SIZE_PX, SIZE_PX)
        shapes = {"version": (), "colours": (BINS,), "cover": (BINS,), "means": (4,), "focals_px": (count,)}
        shapes |= {"greys": pictures, "depths": pictures, "poses": (count, 3, 4)}
        if (
            not all(_sound(arrays.get(name), shape) for name, shape in shapes.items())
            or arrays["version"] != VERSION
        ):
            raise GazecastError("The object's learned look is damaged, or from another version of Gazecast.")
        parts = zip(*(arrays[name] for name in ("greys", "depths", "poses", "focals_px")), strict=True)
        snapshots = tuple(
            Snapshot(grey.astype(np.uint8), depth.astype(np.float32), pose.astype(float), float(focal_px))
            for grey, depth, pose, focal_px in parts
        )
        pattern, frames, distance, turn_unknown = arrays["means"].tolist()
        colours, cover = (arrays[name].astype(np.float32) for name in ("colours", "cover"))
        return cls(colours, cover, pattern, int(frames), distance, snapshots, bool(turn_unknown))

    def _nearness(self, pose: Floats) -> Floats:
        return np.asarray(np.reshape([shot.side for shot in self.snapshots], (-1, 3)) @ side_seen(pose))


def _sound(array: Array | None, shape: tuple[int, ...]) -> bool:
    return (
        array is not None
        and array.shape == shape
        and array.dtype.kind in "fiu"
        and bool(np.isfinite(array).all())
    )
