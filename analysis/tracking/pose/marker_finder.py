"""Finding markers in a picture, with corners to a fraction of a pixel.

OpenCV's detector finds markers anywhere. Their edges are then measured through the lens model, which also
works from a guess alone and is far quicker than a search. Corners are *flat*: on the plane z = 1.
"""

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.markers import Layout, dictionary, white_cells
from gazecast.analysis.tracking.recording.lens import Lens, homogeneous

# The black square is the unit square, y down. Only its nodes go through the lens model.
_UNIT = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
_NODES = np.stack(np.meshgrid([0, 0.5, 1], [0, 0.5, 1]), axis=-1).reshape(9, 2)
_LOST, _MOVED, _FOUND = range(3)
"""A marker that has moved far from its guess is measured again from there."""
_ROUNDS = 3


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
            if np.isfinite(found).any():
                break
        measured = self.near(grey, found)
        # Where most edges are too blurred to measure, the detector's rough corners are better than none.
        return measured if 2 * np.isfinite(measured).sum() >= np.isfinite(found).sum() else found

    def near(self, grey: Array, guess: Floats) -> Floats:
        """The markers whose edges lie within about one cell of the guess, and whose codes are right."""
        found = np.full_like(guess, np.nan)
        grey = np.ascontiguousarray(grey).view()
        grey.flags.writeable = False  # One array type, so that the kernels are compiled once.
        rows = np.flatnonzero(np.isfinite(guess).all(axis=(1, 2)))
        corners = guess[rows]
        for _ in range(_ROUNDS):
            nodes = self._lens.project(homogeneous(_on_quads(corners, np.tile(_NODES, (len(rows), 1, 1)))))
            moved, verdict = _measure(grey, nodes, self._codes[rows])
            corners = _on_quads(corners, moved)
            found[rows[verdict == _FOUND]] = corners[verdict == _FOUND]
            rows, corners = rows[verdict == _MOVED], corners[verdict == _MOVED]
            if not len(rows):
                break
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
def _edge(
    grey: Array, nodes: Floats, edge: int, cell: float, start: float, end: float, fine: bool
) -> tuple[float, float, float]:
    """How far outward an edge lies at its start and end, in sides, and its roughness in pixels.

    `start` and `end` are the estimate so far. Across the edge, it lies where brightness rises most.
    """
    from_u, from_v = _UNIT[edge, 0], _UNIT[edge, 1]
    along_u, along_v = _UNIT[(edge + 1) % 4, 0] - from_u, _UNIT[(edge + 1) % 4, 1] - from_v
    out_u, out_v = along_v, -along_u
    u, v = from_u + along_u / 2, from_v + along_v / 2
    x_out, y_out = _pixel(nodes, u + 0.01 * out_u, v + 0.01 * out_v)
    x_in, y_in = _pixel(nodes, u - 0.01 * out_u, v - 0.01 * out_v)
    slope_x, slope_y = 50 * (x_out - x_in), 50 * (y_out - y_in)
    side_px = np.hypot(slope_x, slope_y)
    count, steps, reach = (12, 12, min(0.75 * cell, 4 / side_px)) if fine else (5, 10, 1.1 * cell)
    mean = leaning = square = spread = 0.0
    for scan in range(count):
        aside = 0.76 * (scan / (count - 1) - 0.5)
        offset = start + (0.5 + aside) * (end - start)
        x, y = _pixel(nodes, u + aside * along_u + offset * out_u, v + aside * along_v + offset * out_v)
        total = moment = 0.0
        before = _brightness(grey, x - reach * slope_x, y - reach * slope_y)
        for step in range(steps):
            at = reach * (2 * (step + 1) / steps - 1)
            now = _brightness(grey, x + at * slope_x, y + at * slope_y)
            rise = (now - before) ** 2 if now > before else 0.0
            total, moment, before = total + rise, moment + rise * (at - reach / steps), now
        found = offset + moment / total
        mean, square = mean + found / count, square + found * found / count
        leaning, spread = leaning + aside * found / count, spread + aside * aside / count
    tilt = leaning / spread
    return mean - tilt / 2, mean + tilt / 2, np.sqrt(abs(square - mean * mean - tilt * leaning)) * side_px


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
def _measure(grey: Array, nodes: Floats, codes: Bools) -> tuple[Floats, Ints]:
    """Each marker's true corners as places of its guessed unit square, and the verdict on it."""
    corners, verdicts = np.empty((len(nodes), 4, 2)), np.full(len(nodes), _LOST)
    cell, edges = 1 / codes.shape[1], np.empty((4, 2))
    for row in range(len(nodes)):
        straight = True
        for edge in range(4):
            start, end, _ = _edge(grey, nodes[row], edge, cell, 0.0, 0.0, False)
            if max(abs(start), abs(end)) > cell / 2:
                start, end, _ = _edge(grey, nodes[row], edge, cell, start, end, False)
            edges[edge, 0], edges[edge, 1], roughness_px = _edge(
                grey, nodes[row], edge, cell, start, end, True
            )
            straight &= roughness_px < 0.6  # A ragged edge is partly hidden.
        for corner in range(4):
            for axis in range(2):
                # An even edge runs along u, and so places the corner in v.
                outward = edges[corner, 0] if corner % 2 != axis else edges[corner - 1, 1]
                corners[row, corner, axis] = _UNIT[corner, axis] + outward * (2 * _UNIT[corner, axis] - 1)
        if straight and np.abs(edges).max() > cell / 5:
            verdicts[row] = _MOVED
        elif straight and _code_fits(grey, nodes[row], codes[row]):
            verdicts[row] = _FOUND
    return corners, verdicts
