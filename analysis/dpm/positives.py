"""The class's boxes, and the latent placements that explain them best."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.dpm.boxes import areas, clipped, overlaps
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.pyramid import Level, Picture, cell_size_px
from gazecast.analysis.dpm.search import Found, Scanner

INTERVAL = 5
LEAST_OVERLAP = 0.7


@dataclass(frozen=True, eq=False)
class Positive:
    """One box, in its image or in the flipped image."""

    image: int
    flipped: bool
    box: Floats
    cluster: int


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What the search for one positive needs. It depends on the roots' shapes, but not on any weight."""

    roots: dict[int, Ints]
    """Per level, the rows of component, x and y whose window overlaps the box enough."""
    levels: dict[int, Level]

    @classmethod
    def of(cls, model: Model, picture: Picture, box: Floats) -> "Surroundings":
        candidates = range(INTERVAL, picture.level_count(INTERVAL))
        roots = {
            level: own for level in candidates if len(own := _overlapping(model, picture.size, box, level))
        }
        return cls(roots, picture.levels(INTERVAL, {*roots, *(level - INTERVAL for level in roots)}))

    @property
    def size_bytes(self) -> int:
        return sum(level.hog.nbytes + level.gaze.nbytes for level in self.levels.values())

    def best_per_view(self, scanner: Scanner) -> list[Found]:
        """For each view its best placement, or nothing."""
        found = [[scanner.nothing] for _ in scanner.model.views]
        for index, roots in self.roots.items():
            score_map = scanner.score_level(self.levels[index], self.levels[index - INTERVAL])
            cells = roots[:, [0, 2, 1]] + [0, *scanner.padding]
            cells = cells[(cells < score_map.scores.shape).all(axis=1)]
            flat = np.ravel_multi_index(tuple(cells.T), score_map.scores.shape)
            scores = score_map.scores.reshape(-1)[flat]
            for view, own in enumerate(found):
                if len(rows := np.flatnonzero((cells[:, 0] // 2 == view) & np.isfinite(scores))):
                    own.append(score_map.at(flat[rows[[scores[rows].argmax()]]]))
        return [Found.best_of(own, 1) for own in found]


def _overlapping(model: Model, size: tuple[int, int], box: Floats, level: int) -> Ints:
    cell_px, padding = cell_size_px(level, INTERVAL), model.root_shapes.max(axis=0)[::-1]
    found = [np.zeros((0, 3), np.int64)]
    for view, cells in enumerate(model.root_shapes[::2, ::-1]):
        if (cells * cell_px).prod() < LEAST_OVERLAP * areas(box):
            continue
        centre = ((box[:2] + box[2:] - 1) / 2 / cell_px).astype(int)
        first = np.maximum(centre - cells, -padding)
        corners = np.mgrid[first[0] : centre[0] + 2, first[1] : centre[1] + 2].reshape(2, -1).T
        windows = np.column_stack([corners * cell_px + 1, (corners + cells) * cell_px])
        # A window may hang over the edge for a truncated object. For a box that fills the image, every
        # larger window would then match.
        if areas(box) < LEAST_OVERLAP * size[0] * size[1]:
            windows = clipped(windows, size)
        corners = corners[overlaps(windows, box) >= LEAST_OVERLAP]
        found += [np.column_stack([np.full(len(corners), 2 * view + facing), corners]) for facing in (0, 1)]
    return np.concatenate(found)
