"""Boxes: rows of x1, y1, x2, y2 in pixels, 1-based and inclusive."""

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, divide
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.pyramid import cell_size_px
from gazecast.analysis.dpm.search import COMPONENT, LEVEL


def sides(boxes: Floats) -> Floats:
    """Width and height."""
    return np.asarray(boxes[..., 2:] - boxes[..., :2] + 1)


def areas(boxes: Floats) -> Floats:
    return np.asarray(np.maximum(sides(boxes), 0).prod(axis=-1))


def overlaps(a: Floats, b: Floats) -> Floats:
    """Intersection over union, broadcast."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    shared = areas(np.concatenate(corners, axis=-1))
    return divide(shared, areas(a) + areas(b) - shared)


def clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    """Cut to the image. A box that lies outside it is left with no area."""
    return np.concatenate([np.maximum(boxes[..., :2], 1), np.minimum(boxes[..., 2:], size[::-1])], axis=-1)


def flipped(boxes: Floats, width_px: int) -> Floats:
    return np.asarray(boxes[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width_px + 1, 0, width_px + 1, 0])


def filter_boxes(model: Model, placements: Ints, interval: int) -> Floats:
    """(placement, root then parts, 4)."""
    corners = placements[:, 2:].reshape(len(placements), 1 + model.part_count, 2)
    cells = np.empty_like(corners)
    cells[:, 0], cells[:, 1:] = (
        model.root_shapes[placements[:, COMPONENT], ::-1],
        model.views[0].parts.shape[:1:-1],
    )
    cell_px = cell_size_px(placements[:, LEVEL], interval)[:, None] * ([1] + [0.5] * model.part_count)
    return np.concatenate([corners * cell_px[..., None] + 1, (corners + cells) * cell_px[..., None]], axis=-1)


def predicted_boxes(model: Model, components: Ints, filters: Floats, size: tuple[int, int]) -> Floats:
    """The objects' boxes in the image, from where the root and the parts lie."""
    windows = clipped(filters[:, 0], size)
    if not len(model.box_weights):
        return windows
    inputs, extents = _regression_inputs(windows, filters)
    shifts = np.einsum("ni,nie->ne", inputs, model.box_weights[components])
    visible = (windows[:, 2:] > windows[:, :2]).all(axis=1, keepdims=True)
    return clipped(windows + visible * shifts * extents, size)


def fit_box_weights(windows: Floats, filters: Floats, truth: Floats) -> Floats:
    """One component's least squares. Few examples would overfit, so leave-one-out error picks a ridge."""
    inputs, extents = _regression_inputs(windows, filters)
    if len(inputs) < 3:
        return np.zeros((inputs.shape[1], 4))
    targets = divide(truth - windows, extents)
    centre, mean = inputs.mean(axis=0), targets.mean(axis=0)
    inputs, targets = inputs - centre, targets - mean

    def fit(ridge: float) -> tuple[float, Floats]:
        solver = np.linalg.solve(inputs.T @ inputs + ridge * np.eye(len(centre)), inputs.T)
        leverage = np.einsum("ni,in->n", inputs, solver) + 1 / len(inputs)
        weights = solver @ targets
        return float(np.sum(((targets - inputs @ weights) / (1 - leverage)[:, None]) ** 2)), weights

    weights = min(map(fit, np.logspace(-3, 2, 11)), key=lambda fitted: fitted[0])[1]
    weights[-1] = mean - centre @ weights
    return weights


def _regression_inputs(windows: Floats, filters: Floats) -> tuple[Floats, Floats]:
    """Each filter's centre from the window's, in window sizes, then a 1; and that size for each edge."""
    extents = sides(windows) - 1
    offsets = (filters[..., :2] + filters[..., 2:] - (windows[:, :2] + windows[:, 2:])[:, None]) / 2
    relative = divide(offsets, extents[:, None]).reshape(len(windows), 2 * filters.shape[1])
    return np.column_stack([relative, np.ones(len(windows))]), np.tile(extents, 2)


@kernel
def survivors(boxes: Floats) -> Ints:
    """Of boxes given best first, those of which no better survivor covers more than half."""
    kept, count = np.empty(len(boxes), np.int64), 0
    for index in range(len(boxes)):
        x1, y1, x2, y2 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        survives = x2 - x1 + 1 > 0 and y2 - y1 + 1 > 0
        for better in kept[:count]:
            width = min(x2, boxes[better, 2]) - max(x1, boxes[better, 0]) + 1
            height = min(y2, boxes[better, 3]) - max(y1, boxes[better, 1]) + 1
            if width > 0 and 2 * width * height > (x2 - x1 + 1) * (y2 - y1 + 1):
                survives = False
                break
        if survives:
            kept[count] = index
            count += 1
    return kept[:count]
