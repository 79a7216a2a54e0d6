"""Finding markers in a picture, with corners to a fraction of a pixel.

OpenCV's detector finds markers anywhere. Their edges are then measured through the lens model, which also
works from a guess alone and is far quicker than a search. Corners are *flat*: on the plane z = 1.
"""

import cv2
import numpy as np

from gazecast.analysis.arrays import Array, Bools, Floats
from gazecast.analysis.parallel import kernel
from gazecast.analysis.tracking.lens import Lens, homogeneous
from gazecast.analysis.tracking.markers import Layout, dictionary, white_cells

# The black square is the unit square, y down. Only its nodes go through the lens model.
_UNIT = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
_NODES = np.stack(np.meshgrid([0, 0.5, 1], [0, 0.5, 1]), axis=-1).reshape(9, 2)


class MarkerFinder:
    """Finds the markers of one layout. Results have one row for each of its markers, NaN where not found."""

    def __init__(self, layout: Layout, lens: Lens) -> None:
        self._layout, self._lens = layout, lens
        self._codes = np.array([white_cells(layout.family, int(number)) for number in layout.ids])

    def search(self, grey: Array, *, thorough: bool = True) -> Floats:
        """Search the whole picture. If that finds none, a thorough search tries a slow way for steep markers."""
        found = np.full((len(self._codes), 4, 2), np.nan)
        for method in (cv2.aruco.CORNER_REFINE_NONE, cv2.aruco.CORNER_REFINE_APRILTAG)[: 1 + thorough]:
            settings = cv2.aruco.DetectorParameters()
            settings.cornerRefinementMethod = method
            corners, ids, _ = cv2.aruco.ArucoDetector(
                dictionary(self._layout.family), settings
            ).detectMarkers(grey)
            ids = np.ravel(ids) if len(corners) else np.zeros(0, int)
            for number, pixels in zip(ids, corners, strict=True):
                if (ids == number).sum() == 1:  # Of two copies, neither is known to be the right one.
                    found[self._layout.ids == number] = self._lens.flatten(pixels[0].astype(float))
            if np.isfinite(found := self.near(grey, found)).any():
                break
        return found

    def near(self, grey: Array, guess: Floats) -> Floats:
        """The markers whose edges lie within about one cell of the guess, and whose codes are right."""
        found = np.full_like(guess, np.nan)
        grey = np.ascontiguousarray(grey).view()
        grey.flags.writeable = False  # One array type, so that the kernels are compiled once.
        rows = np.flatnonzero(np.isfinite(guess).all(axis=(1, 2)))
        corners = guess[rows]
        for last in (False, True):
            nodes = self._lens.project(homogeneous(_on_quads(corners, np.tile(_NODES, (len(rows), 1, 1)))))
            moved, good = _measure(grey, nodes, self._codes[rows], 1 if last else 3, last)
            rows, corners = rows[good], _on_quads(corners[good], moved[good])
        found[rows] = corners
        return found


@kernel
def _on_quads(quads: Floats, places: Floats) -> Floats:
    """Places of the unit square under each quad's perspective."""
    result = np.empty_like(places)
    for row in range(len(quads)):
        x0, x1, x2, x3 = quads[row, :, 0]
        y0, y1, y2, y3 = quads[row, :, 1]
        skew_x, skew_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
        area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
        g = (skew_x * (y3 - y2) - (x3 - x2) * skew_y) / area
        h = ((x1 - x2) * skew_y - skew_x * (y1 - y2)) / area
        for at in range(places.shape[1]):
            u, v = places[row, at, 0], places[row, at, 1]
            depth = g * u + h * v + 1
            result[row, at, 0] = ((x1 - x0 + g * x1) * u + (x3 - x0 + h * x3) * v + x0) / depth
            result[row, at, 1] = ((y1 - y0 + g * y1) * u + (y3 - y0 + h * y3) * v + y0) / depth
    return result


@kernel
def _pixel(nodes: Floats, u: float, v: float) -> tuple[float, float]:
    """A place of the unit square in the picture, by parabolas through the nine nodes."""
    across = (2 * (u - 0.5) * (u - 1), 4 * u * (1 - u), 2 * u * (u - 0.5))
    down = (2 * (v - 0.5) * (v - 1), 4 * v * (1 - v), 2 * v * (v - 0.5))
    x = y = 0.0
    for row in range(3):
        for column in range(3):
            x += down[row] * across[column] * nodes[3 * row + column, 0]
            y += down[row] * across[column] * nodes[3 * row + column, 1]
    return x, y


@kernel
def _brightness(grey: Array, x: float, y: float) -> float:
    if not (0 <= x < grey.shape[1] - 1 and 0 <= y < grey.shape[0] - 1):
        return np.nan
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = (1 - right) * grey[row, column] + right * grey[row, column + 1]
    lower = (1 - right) * grey[row + 1, column] + right * grey[row + 1, column + 1]
    return float((1 - down) * upper + down * lower)


@kernel
def _edge(grey: Array, nodes: Floats, edge: int, cell: float, start: float, end: float, fine: bool) -> Floats:
    """How far outward an edge lies at its start and end, in sides, and its roughness in pixels.

    `start` and `end` are the estimate so far. Across the edge, it lies where brightness rises most.
    """
    origin, along = _UNIT[edge], _UNIT[(edge + 1) % 4] - _UNIT[edge]
    out_u, out_v = along[1], -along[0]
    count, steps = (16, 16) if fine else (6, 12)
    sums = np.zeros(6)
    side_px = 1.0
    for scan in range(count):
        share = 0.12 + 0.76 * scan / (count - 1)
        offset = start + share * (end - start)
        u, v = origin[0] + share * along[0] + offset * out_u, origin[1] + share * along[1] + offset * out_v
        x, y = _pixel(nodes, u, v)
        x_out, y_out = _pixel(nodes, u + 0.01 * out_u, v + 0.01 * out_v)
        x_in, y_in = _pixel(nodes, u - 0.01 * out_u, v - 0.01 * out_v)
        slope_x, slope_y = 50 * (x_out - x_in), 50 * (y_out - y_in)
        side_px = np.hypot(slope_x, slope_y)
        reach = min(0.75 * cell, 4 / side_px) if fine else 1.1 * cell
        total = moment = 0.0
        before = _brightness(grey, x - reach * slope_x, y - reach * slope_y)
        for step in range(steps):
            at = reach * (2 * (step + 1) / steps - 1)
            now = _brightness(grey, x + at * slope_x, y + at * slope_y)
            if now > before:
                total += (now - before) ** 2
                moment += (now - before) ** 2 * (at - reach / steps)
            before = now
        found = offset + moment / total
        for term, value in enumerate((1.0, share, share * share, found, share * found, found * found)):
            sums[term] += value / count
    tilt = (sums[4] - sums[1] * sums[3]) / (sums[2] - sums[1] ** 2)
    start = sums[3] - tilt * sums[1]
    scatter = sums[5] - sums[3] ** 2 - tilt * tilt * (sums[2] - sums[1] ** 2)
    return np.array([start, start + tilt, np.sqrt(abs(scatter)) * side_px])


@kernel
def _code_fits(grey: Array, nodes: Floats, code: Bools) -> bool:
    cells = len(code)
    seen = np.empty((cells, cells))
    white = black = 0.0
    for row in range(cells):
        for column in range(cells):
            x, y = _pixel(nodes, (column + 0.5) / cells, (row + 0.5) / cells)
            seen[row, column] = _brightness(grey, x, y)
            white += seen[row, column] * code[row, column]
            black += seen[row, column] * (not code[row, column])
    white, black = white / code.sum(), black / (code.size - code.sum())
    wrong = 0
    for row in range(cells):
        for column in range(cells):
            wrong += (seen[row, column] > (white + black) / 2) != code[row, column]
    return bool(white - black > 10 and wrong <= (cells - 2) // 3)


@kernel
def _measure(grey: Array, nodes: Floats, codes: Bools, rounds: int, fine: bool) -> tuple[Floats, Bools]:
    """Each marker's true corners as places of its guessed unit square, and whether they can be trusted."""
    corners, good = np.empty((len(nodes), 4, 2)), np.ones(len(nodes), np.bool_)
    cell = 1 / codes.shape[1]
    for row in range(len(nodes)):
        edges = np.zeros((4, 3))
        for edge in range(4):
            for turn in range(rounds):
                edges[edge] = _edge(
                    grey, nodes[row], edge, cell, edges[edge, 0], edges[edge, 1], fine or turn == 2
                )
            # A ragged edge is partly hidden.
            good[row] &= edges[edge, 2] < 0.6 and max(abs(edges[edge, 0]), abs(edges[edge, 1])) < 3 * cell
        for corner in range(4):
            for axis in range(2):
                # An even edge runs along u, and so places the corner in v.
                own = corner % 2 != axis
                outward = edges[corner, 0] if own else edges[corner - 1, 1]
                corners[row, corner, axis] = _UNIT[corner, axis] + outward * (2 * _UNIT[corner, axis] - 1)
        if fine and good[row]:
            good[row] = _code_fits(grey, nodes[row], codes[row])
    return corners, good
