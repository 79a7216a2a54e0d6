"""Where training starts: aspect clusters, root sizes, left and right, and the first parts."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.dpm.boxes import areas, sides
from gazecast.analysis.dpm.hog import compacted, hog, in_full_channels, planes_of, rounded
from gazecast.analysis.dpm.model import CELL_PX, MOST_CELLS, PART_CELLS, View, mirrored
from gazecast.analysis.dpm.pyramid import Picture

ROOT_AREA_PX = (3000, 5000)
_PART_NORM = 0.1
_FIRST_DEFORMATION = (0.01, 0.0, 0.01, 0.0)


def aspect_clusters(boxes: Floats, count: int) -> Ints:
    """Groups of equal size, from the widest boxes to the tallest."""
    width, height = sides(boxes).T
    ranks = np.argsort(np.argsort(height / width, kind="stable"))
    return np.asarray(ranks * count // len(boxes))


def root_shape(boxes: Floats) -> tuple[int, int]:
    """Rows and columns: the commonest aspect, at an area that four boxes in five exceed."""
    width, height = sides(boxes).T
    grid = np.linspace(-2, 2, 201)
    frequency = np.exp(-(((grid[:, None] - np.log(height / width).clip(-2, 2)) / 0.4) ** 2)).sum(axis=1)
    aspect = np.exp(grid[frequency.argmax()])
    area_px = np.clip(np.quantile(areas(boxes), 0.2), *ROOT_AREA_PX)
    rows, columns = (rounded(np.sqrt(area_px * ratio) / CELL_PX) for ratio in (aspect, 1 / aspect))
    return min(max(rows, PART_CELLS // 2), MOST_CELLS), min(max(columns, PART_CELLS // 2), MOST_CELLS)


def warped_features(picture: Picture, box: Floats, shape: tuple[int, int]) -> Floats:
    """The features of a box stretched to the root's shape."""
    cell_px = sides(box) / shape[::-1]
    start, end = np.round(box[:2] - 1 - cell_px).astype(int), np.round(box[2:] + cell_px).astype(int)
    rows, columns = (np.arange(start[1 - a], end[1 - a]).clip(0, picture.size[a] - 1) for a in (0, 1))
    size_px = (shape[1] + 2) * CELL_PX, (shape[0] + 2) * CELL_PX
    warped = cv2.resize(
        picture.image[rows][:, columns].astype(np.float32), size_px, interpolation=cv2.INTER_AREA
    )
    features = hog(planes_of(warped).astype(float), CELL_PX)[0]
    if picture.compact:
        features = compacted(features)
    return np.concatenate([features, picture.gaze_features(box[:2] - 1, cell_px, shape)])


def faces_other_way(features: Floats) -> Bools:
    """Which examples to mirror so that all look most alike: two means, with each mirror pair split."""
    asymmetry = (features - mirrored(features)).reshape(len(features), -1).astype(float)
    signs = np.where(np.linalg.svd(asymmetry, full_matrices=False)[0][:, 0] < 0, -1, 1)
    total, changed = signs @ asymmetry, True
    while changed:
        changed = False
        for index, own in enumerate(asymmetry):
            if signs[index] * own @ (total - signs[index] * own) < -1e-9:
                total -= 2 * signs[index] * own
                signs[index], changed = -signs[index], True
    return np.asarray(signs != signs[0])


def with_parts(view: View, count: int, gaze_scale: float) -> View:
    """Parts cut from the doubled root where they cover most of its positive energy."""
    scale = np.where(np.arange(len(view.root)) < view.image_channels, 1, gaze_scale)[:, None, None]
    planes = (view.root / scale).astype(np.float32)
    doubled = np.array(
        [cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for plane in planes]
    )
    energy = np.square(np.maximum(in_full_channels(doubled), 0)).sum(axis=0)
    places: list[tuple[slice, slice]] = []
    # After the first pass, each part in turn moves to where the others leave most.
    for _ in range(4 * count):
        places = places[1:] if len(places) == count else places
        left = energy.copy()
        for place in places:
            left[place] *= 0.01  # Not zero: on a small root, the parts would all end up in one corner.
        covered = sliding_window_view(left, (PART_CELLS, PART_CELLS)).sum(axis=(2, 3))
        y, x = np.unravel_index(covered.argmax(), covered.shape)
        places.append((slice(y, y + PART_CELLS), slice(x, x + PART_CELLS)))
    parts = np.array([doubled[:, rows, columns] for rows, columns in places])
    norms = np.sqrt(np.square(parts).sum(axis=(1, 2, 3), keepdims=True)) + 1e-12
    return replace(
        view,
        parts=(parts * _PART_NORM / norms * scale).astype(np.float32),
        anchors=np.array([[columns.start, rows.start] for rows, columns in places], np.int64),
        deformation=np.full((count, 4), _FIRST_DEFORMATION, np.float32),
    )
