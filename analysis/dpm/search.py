"""Scoring a model at every position of a pyramid, and placing its parts.

A placement is one row of integers: component, level, the root's x and y, then each part's x and y on the
level one octave finer.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.correlation import FilterBank
from gazecast.analysis.dpm.model import REACH_CELLS, Model
from gazecast.analysis.dpm.pyramid import Level, Picture

COMPONENT, LEVEL, ROOT, PARTS = 0, 1, slice(2, 4), slice(4, None)


@dataclass(frozen=True)
class Found:
    placements: Ints
    scores: Floats

    @classmethod
    def best_of(
        cls, groups: Sequence["Found"], most: int | None = None, keep_above: float = np.inf
    ) -> "Found":
        """The groups' placements together, best first. `most` does not limit those above `keep_above`."""
        scores = np.concatenate([group.scores for group in groups])
        order = np.argsort(-scores, kind="stable")[
            : most and max(most, np.count_nonzero(scores > keep_above))
        ]
        return cls(np.concatenate([group.placements for group in groups])[order], scores[order])


class Scanner:
    """A model prepared for scanning. Threads may share it."""

    def __init__(self, model: Model, interval: int) -> None:
        self.model, self.interval = model, interval
        self.padding = model.root_shapes.max(axis=0)
        """How many rows and columns a filter may start outside the image."""
        roots = np.zeros((len(model.views), len(model.views[0].root), *self.padding), np.float32)
        for root, view in zip(roots, model.views, strict=True):
            root[:, : view.shape[0], : view.shape[1]] = view.root
        self.roots = FilterBank.of(roots)
        self.anchors = np.array([component.anchors for component in model.components], np.int64)
        self.deformation = np.array([component.deformation for component in model.components], np.float32)
        constants = self.roots.outside + [view.bias for view in model.views]
        if model.part_count:
            self.parts = FilterBank.of(np.concatenate([view.parts for view in model.views]))
            constants += self.parts.outside.reshape(len(model.views), -1).sum(axis=1)
        self.constants = constants[:, None] + [view.octave_prior for view in model.views]

    @property
    def nothing(self) -> Found:
        return Found(np.zeros((0, 4 + 2 * self.model.part_count), np.int64), np.zeros(0, np.float32))

    def levels_of(self, picture: Picture) -> range:
        """The levels that the model looks at: only parts need the first octave."""
        return range(0 if self.model.part_count else self.interval, picture.level_count(self.interval))

    def score(self, levels: Iterable[Level]) -> Iterator["ScoreMap"]:
        """A map for each level that can hold roots. A level must come after the one an octave finer."""
        finer: dict[int, Level] = {}
        for level in levels:
            finer[level.index] = level
            part_level = finer.pop(level.index - self.interval, None)
            if level.index >= self.interval and (part_level or not self.model.part_count):
                yield self.score_level(level, part_level)

    def score_level(self, level: Level, finer: Level | None) -> "ScoreMap":
        return ScoreMap(self, level, finer if self.model.part_count else None)

    def find(self, levels: Iterable[Level], threshold: float, most: int, keep_above: float = np.inf) -> Found:
        """The best placements that score above the threshold, as `Found.best_of` limits them."""
        best = self.nothing
        for score_map in self.score(levels):
            if len((found := score_map.above(threshold, most, keep_above)).scores):
                best = Found.best_of([best, found], most, keep_above)
            if (
                len(best.scores) >= most
            ):  # Placing parts is dear, so skip what can no longer be among the best.
                threshold = min(float(best.scores[most - 1]), keep_above)
        return best


class ScoreMap:
    """The scores (component, row, column) of the roots on one level. Index 0 is position −padding."""

    def __init__(self, scanner: Scanner, level: Level, part_level: Level | None) -> None:
        self.scanner, self.index = scanner, level.index
        shapes, size = scanner.model.root_shapes, np.array(level.hog.shape[1:])
        rows, columns = size + 2 * scanner.padding + 3 - shapes.min(axis=0)
        self.scores = np.full((len(shapes), rows, columns), -np.inf, np.float32)
        constants = scanner.constants[:, min(level.index // scanner.interval, 2)].astype(np.float32)
        gaze = slice(scanner.model.gaze_channels)
        _set_roots(self.scores, scanner.roots.responses(level.hog, level.gaze[gaze]), size, shapes, constants)
        self._parts = None
        if part_level:
            responses = scanner.parts.responses(part_level.hog, part_level.gaze[gaze])
            geometry = np.array([part_level.hog.shape[1:], scanner.parts.shape, scanner.padding])
            self._parts = responses, geometry, scanner.anchors, scanner.deformation
            _add_parts(self.scores, *self._parts)

    def above(self, threshold: float, most: int, keep_above: float) -> Found:
        scores = self.scores.reshape(-1)
        chosen = np.flatnonzero(scores > np.float64(threshold))
        if len(chosen) > most:
            most = max(most, int(np.count_nonzero(scores[chosen] > keep_above)))
            chosen = np.sort(chosen[np.argpartition(-scores[chosen], most - 1)[:most]])
        return self.at(chosen) if len(chosen) else self.scanner.nothing

    def at(self, flat_indices: Ints) -> Found:
        components, rows, columns = np.unravel_index(flat_indices, self.scores.shape)
        placements = np.empty((len(rows), 4 + 2 * self.scanner.model.part_count), np.int64)
        placements[:, COMPONENT], placements[:, LEVEL] = components, self.index
        placements[:, 2], placements[:, 3] = columns - self.scanner.padding[1], rows - self.scanner.padding[0]
        if self._parts:
            _place_parts(placements, *self._parts)
        return Found(placements, self.scores[components, rows, columns])


@kernel
def _set_roots(scores: Floats, responses: Floats, size: Ints, shapes: Ints, constants: Floats) -> None:
    pad_y, pad_x = shapes[:, 0].max(), shapes[:, 1].max()
    for component in range(len(scores)):
        height, width = shapes[component]
        rows, columns = size[0] + 2 * pad_y + 3 - height, size[1] + 2 * pad_x + 3 - width
        scores[component, :rows, :columns] = constants[component // 2]
        # Roots share the size of the largest, so a mirror image lies at the right of its frame.
        left = 2 + (pad_x - width) * (component % 2)
        for y in range(size[0] + pad_y - 1):
            source, target = responses[component, y], scores[component, y + 2, left:]
            for x in range(len(source)):
                target[x] += source[x]


@kernel
def _best_move(even: Floats, odd: Floats, step: int, costs: Floats, best: Floats) -> None:
    """The bounded distance transform along one axis. Successive moves alternate between two lines."""
    for at in range(len(best)):
        value = even[at] - costs[0]
        for pair in range(REACH_CELLS):
            here = np.uint64(at) + np.uint64(pair) * np.uint64(step)
            near, far = odd[here] - costs[2 * pair + 1], even[here + np.uint64(step)] - costs[2 * pair + 2]
            value = near if near > value else value
            value = far if far > value else value
        best[at] = value


@kernel
def _add_parts(scores: Floats, responses: Floats, geometry: Ints, anchors: Ints, deformation: Floats) -> None:
    """Add each part's best response near its anchor. `geometry`: the level's size, a part's, the padding."""
    size, shape, padding = geometry[0], geometry[1], geometry[2]
    rows, columns = size + 2 * padding + 3 - shape
    stride = (columns + 2 * REACH_CELLS + 15) // 16 * 16
    top, left = REACH_CELLS + padding + 2 - shape
    skip_y, skip_x = np.maximum(shape - 2 - padding, 0)  # A part can be larger than a small root's padding.
    # Roots probe every second row only, so even and odd rows are kept apart, each as one line.
    half = rows // 2 + REACH_CELLS + 2
    halves = np.full((2, half, stride), -np.inf, np.float32)
    for y in range(REACH_CELLS, REACH_CELLS + rows):
        halves[y % 2, y // 2, REACH_CELLS : REACH_CELLS + columns] = 0
    lines = halves.reshape(2, -1)
    down, across = np.zeros(half * stride + 16, np.float32), np.empty(half * stride, np.float32)
    costs = np.empty((2, 2 * REACH_CELLS + 1), np.float32)
    for component in range(len(scores)):
        score = scores[component]
        first_x, first_y, end_x, end_y = 0, 0, score.shape[1], score.shape[0]
        for part in range(anchors.shape[1]):
            x, y = anchors[component, part, 0] - padding[1], anchors[component, part, 1] - padding[0]
            first_x, end_x = max(first_x, (1 - x) // 2), min(end_x, (columns - x + 1) // 2)
            first_y, end_y = max(first_y, (1 - y) // 2), min(end_y, (rows - y + 1) // 2)
        end_x, end_y = max(end_x, first_x), max(end_y, first_y)
        # A root does not count where one of its anchors lies beyond the padding.
        score[:first_y], score[end_y:], score[:, :first_x], score[:, end_x:] = (
            -np.inf,
            -np.inf,
            -np.inf,
            -np.inf,
        )
        count = (end_y - first_y) * stride
        for part in range(anchors.shape[1] if count and end_x > first_x else 0):
            response = responses[2 * (component // 2 * anchors.shape[1] + part) + component % 2]
            for row in range(skip_y, size[0] + shape[0] - 1 - skip_y):
                source = response[row, skip_x : response.shape[1] - skip_x]
                target = halves[(top + row) % 2, (top + row) // 2, left + skip_x :]
                for column in range(len(source)):
                    target[column] = source[column]
            for axis in range(2):
                quadratic, linear = deformation[component, part, 2 * axis : 2 * axis + 2]
                for move in range(2 * REACH_CELLS + 1):
                    costs[axis, move] = quadratic * (REACH_CELLS - move) ** 2 + linear * (REACH_CELLS - move)
            x = 2 * first_x + anchors[component, part, 0] - padding[1]
            y = 2 * first_y + anchors[component, part, 1] - padding[0]
            even, odd = lines[y % 2, y // 2 * stride :], lines[(y + 1) % 2, (y + 1) // 2 * stride :]
            _best_move(even, odd, stride, costs[1], down[:count])
            _best_move(down, down[1:], 2, costs[0], across[:count])
            for row in range(end_y - first_y):
                probed, own = across[row * stride + x :], score[first_y + row, first_x:end_x]
                for column in range(len(own)):
                    own[column] += probed[2 * column]


@kernel
def _place_parts(
    placements: Ints, responses: Floats, geometry: Ints, anchors: Ints, deformation: Floats
) -> None:
    """Fill in where each part scores best. Searching again for few roots beats keeping every argmax."""
    size, shape, padding = geometry[0], geometry[1], geometry[2]
    last_y, last_x = size + padding + 2 - shape
    rows, costs_x = size[0] + shape[0] - 1, np.empty(2 * REACH_CELLS + 1, np.float32)
    for placement in placements:
        component = placement[0]
        for part in range(anchors.shape[1]):
            plane = 2 * (component // 2 * anchors.shape[1] + part) + component % 2
            anchor_x = 2 * placement[2] + anchors[component, part, 0]
            anchor_y = 2 * placement[3] + anchors[component, part, 1]
            first_x = max(anchor_x - REACH_CELLS, -padding[1])
            count = min(anchor_x + REACH_CELLS, last_x) + 1 - first_x
            for at in range(count):
                dx = anchor_x - first_x - at
                costs_x[at] = (deformation[component, part, 0] * dx + deformation[component, part, 1]) * dx
            best, best_x, best_y = np.float32(-np.inf), 0, 0
            for y in range(max(anchor_y - REACH_CELLS, -padding[0]), min(anchor_y + REACH_CELLS, last_y) + 1):
                row, dy = y + shape[0] - 2, np.float32(anchor_y - y)
                cost_y = (deformation[component, part, 2] * dy + deformation[component, part, 3]) * dy
                columns = responses.shape[2] if 0 <= row < rows else 0
                for at in range(count):
                    column, value = first_x + at + shape[1] - 2, -cost_y - costs_x[at]
                    if 0 <= column < columns:
                        value += responses[plane, np.uint64(row), np.uint64(column)]
                    if value > best:
                        best, best_x, best_y = value, first_x + at, y
            placement[4 + 2 * part], placement[5 + 2 * part] = best_x, best_y
