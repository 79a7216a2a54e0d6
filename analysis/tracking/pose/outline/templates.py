"""The shape's outline from all sides, matched against a picture's edges (after Hinterstoisser et al. 2012).

A tile is a pinhole picture twice as wide as the object. It is divided into cells, each of which says how
much like the object's edge it looks, for each direction. A template adds up a few dozen of those cells,
for all its places in the tile at once.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.drawing import draw
from gazecast.analysis.tracking.pose.outline.rigid import aimed_at, pose_of, spread_directions
from gazecast.analysis.tracking.pose.outline.shape import Shape

CELL_PX, _CELLS = 4, 48
TILE_PX = CELL_PX * _CELLS
TILE_RADIUS_PX = TILE_PX // 4
"""Of the object's bounding sphere."""
_SIDES, ROLLS = 160, 24
"""Both leave some 15° between neighbours."""
_DIRECTIONS = 16
_EDGE_POINTS, _INNER_POINTS, _LINE_POINTS = 28, 8, 56
_STRONGEST = 7
"""So that the sum over a template's points fits in a byte."""
_DISTANCE = 6.0
"""In radii: a print at arm's length."""
_FAINT = 6.0
"""The step in grey levels at which an edge counts half."""
_HIDDEN = 0.7
"""What a point under a hand scores, as a share of one on a clear edge."""
_CHANCE = 0.4
"""What any template scores in clutter. A short outline exceeds that more easily, so its excess counts less."""


@dataclass(frozen=True, eq=False)
class Templates:
    rotations: Floats
    """(sides × rolls, 3, 3): the shape's rotation in each template."""
    cells: Ints
    """For each template, its points as indices into a tile's flattened responses."""
    outlines: Floats
    """(sides, points, 7): as in a `Drawing`, before any roll."""

    lengths: Floats
    """Of each side's outline, as a share of the longest."""

    def outline(self, template: int) -> Floats:
        outline: Floats = self.outlines[template // ROLLS].copy()
        outline[:, 5:] = outline[:, 5:] @ _roll(template % ROLLS)[:2, :2].T
        return outline

    def match(
        self, picture: Array, owned: Floats, covering: Floats, inside: Array, chosen: Ints
    ) -> tuple[Floats, Floats]:
        """For each chosen template its best score, and its centre there, in pixels from the middle.

        The arguments show the tile at half its size.
        """
        slopes = [cv2.Sobel(picture, cv2.CV_32F, dx, 1 - dx, scale=0.25) for dx in (1, 0)]
        scores, places = _best_places(
            _responses(slopes[0], slopes[1], owned, covering, inside), self.cells, chosen
        )
        centres = np.column_stack([places % _CELLS, places // _CELLS]) - _CELLS // 4
        shares = scores / (_STRONGEST * self.cells.shape[1])
        return (shares - _CHANCE) * self.lengths[chosen // ROLLS] ** 0.7, centres * CELL_PX


def templates_of(shape: Shape) -> Templates:
    return Templates(**cache.stored(("outline templates", shape.digest), lambda: _prepare(shape)))


def _roll(step: int) -> Floats:
    return cv2.Rodrigues(np.array([0, 0, 2 * np.pi * step / ROLLS]))[0]


def _prepare(shape: Shape) -> cache.Arrays:
    size_px, radius_px = 176, 80
    rolls = np.array([_roll(step) for step in range(ROLLS)])
    rotations, cells, outlines, lengths = [], [], [], []
    for side in spread_directions(_SIDES):
        pose = pose_of(aimed_at(side), np.array([0, 0, _DISTANCE]))
        drawing = draw(
            shape, pose, radius_px * np.sqrt(_DISTANCE**2 - 1), size_px, spacing_px=3, shaded=False
        )
        # Seen edge-on, a sheet has no outline. Its template then holds one point, over and over.
        outline = drawing.outline if len(drawing.outline) else np.array([[0, 0, 0, 88.0, 88.0, 1, 0]])
        lengths.append(len(outline))
        outline = outline[_farthest_first(np.ascontiguousarray(outline[:, 3:5]), _LINE_POINTS)]
        clearance = cv2.distanceTransform((drawing.depth > 0).view(np.uint8), cv2.DIST_L2, 3)[::4, ::4]
        inner = 4.0 * np.argwhere(clearance >= min(7.0, 0.7 * clearance.max()))[:, ::-1]
        pixels = np.vstack([outline[:_EDGE_POINTS, 3:5], inner[_farthest_first(inner.copy(), _INNER_POINTS)]])
        turned = (pixels - size_px / 2) / radius_px @ rolls[:, :2, :2].transpose(0, 2, 1)
        x, y = np.moveaxis(((turned + 1) * _CELLS / 4).round().astype(int).clip(0, _CELLS // 2), -1, 0)
        turns = np.arctan2(outline[:_EDGE_POINTS, 6], outline[:_EDGE_POINTS, 5]) / (2 * np.pi)
        direction = ((turns + np.arange(ROLLS)[:, None] / ROLLS) * _DIRECTIONS).round().astype(
            int
        ) % _DIRECTIONS
        layer = np.pad(direction, ((0, 0), (0, _INNER_POINTS)), constant_values=_DIRECTIONS)
        cells.append((layer * _CELLS + y) * _CELLS + x)
        rotations.append(rolls @ pose[:, :3])
        outlines.append(outline)
    return {
        "rotations": np.vstack(rotations),
        "cells": np.vstack(cells),
        "outlines": np.array(outlines),
        "lengths": np.array(lengths) / max(lengths),
    }


@kernel
def _farthest_first(points: Floats, count: int) -> Ints:
    """Indices of points, each as far as can be from those before it."""
    chosen, gaps = np.zeros(count, np.int64), np.full(len(points), np.inf)
    for k in range(1, count):
        last = chosen[k - 1]
        for i in range(len(points)):
            gaps[i] = min(
                gaps[i], (points[i, 0] - points[last, 0]) ** 2 + (points[i, 1] - points[last, 1]) ** 2
            )
            if gaps[i] > gaps[chosen[k]]:
                chosen[k] = i
    return chosen


@kernel
def _responses(along_x: Floats, along_y: Floats, owned: Floats, covering: Floats, inside: Array) -> Array:
    """One layer of cells for each outward direction, and a last one for the object's colours."""
    size = len(owned)
    layers = np.zeros((_DIRECTIONS + 2, _CELLS, _CELLS), np.uint8)
    for y in range(2, size - 3):
        for x in range(2, size - 3):
            if not inside[y, x]:
                continue
            if x % 2 == 0 and y % 2 == 0:
                layers[_DIRECTIONS, y // 2, x // 2] = int(_STRONGEST * min(1.0, 1.3 * owned[y, x]) + 0.5)
                # The object may well go on beneath a hand.
                for layer in range(_DIRECTIONS + 1):
                    hidden = np.uint8(_HIDDEN * _STRONGEST * covering[y, x] + 0.5)
                    layers[layer, y // 2, x // 2] = max(layers[layer, y // 2, x // 2], hidden)
            gx, gy = 0.0, 0.0
            for channel in range(3):
                if along_x[y, x, channel] ** 2 + along_y[y, x, channel] ** 2 > gx * gx + gy * gy:
                    gx, gy = along_x[y, x, channel], along_y[y, x, channel]
            squared = gx * gx + gy * gy
            if squared < 0.4 * _FAINT**2:
                continue
            dx, dy = round(2 * gx / np.sqrt(squared)), round(2 * gy / np.sqrt(squared))
            direction = round(np.arctan2(gy, gx) / (2 * np.pi) * _DIRECTIONS)
            for sign in (1, -1):
                within, beyond = owned[y - sign * dy, x - sign * dx], owned[y + sign * dy, x + sign * dx]
                belief = min(1.0, 2 * within) * min(1.0, max(0.0, 0.6 + 0.7 * (within - beyond)))
                belief *= 1 - _HIDDEN * covering[y + sign * dy, x + sign * dx]
                belief *= _STRONGEST * squared / (squared + _FAINT**2)
                for turn in range(-1, 2):
                    layer = (direction + turn + (1 - sign) * _DIRECTIONS // 4) % _DIRECTIONS
                    strength = np.uint8(belief * (0.75 if turn else 1.0) + 0.5)
                    for row in range(y // 2, (y + 1) // 2 + 1):
                        for column in range(x // 2, (x + 1) // 2 + 1):
                            layers[layer, row, column] = max(layers[layer, row, column], strength)
    return layers.ravel()


@kernel
def _best_places(responses: Array, cells: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """A template's places are one run of cells. Half of each row wraps round the tile, and is masked."""
    run = _CELLS * _CELLS // 2
    sums, allowed = np.zeros(run, np.uint8), np.zeros(run, np.uint8)
    for place in range(run):
        allowed[place] = 255 if place % _CELLS < _CELLS // 2 else 0
    scores, places = np.zeros(len(chosen), np.int64), np.zeros(len(chosen), np.int64)
    for number in range(len(chosen)):
        own = cells[chosen[number]]
        sums[:] = 0
        for k in range(0, len(own), 4):
            a, b, c, d = (
                responses[own[k] :],
                responses[own[k + 1] :],
                responses[own[k + 2] :],
                responses[own[k + 3] :],
            )
            for place in range(run):
                sums[place] += a[place] + b[place] + c[place] + d[place]
        best = np.int32(0)
        for place in range(run):  # Score and place in one number, so that one vectorised pass finds both.
            best = max(best, np.int32(np.int32(sums[place] & allowed[place]) << 16 | place))
        scores[number], places[number] = best >> 16, best & 0xFFFF
    return scores, places
