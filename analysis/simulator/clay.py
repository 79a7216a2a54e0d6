"""Sculpting with a signed distance field. Lengths are millimetres, y is up and the front is +z."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from gazecast.analysis.core.arrays import Floats, sum_by
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.welding import oriented, weld

Point = Sequence[float]
Field = Callable[[Floats, Floats, Floats], Floats]

_LOW, _HIGH = np.array([-95.0, -4.0, -80.0]), np.array([95.0, 175.0, 85.0])
_FAR = 40.0


class Clay:
    """A lump that parts are blended into or cut out of. A part with `pair` is mirrored in x too."""

    def __init__(self, cell_mm: float) -> None:
        self._cell_mm = cell_mm
        self._axes = [
            np.arange(low, high, cell_mm, dtype=np.float32) for low, high in zip(_LOW, _HIGH, strict=True)
        ]
        self._distance = np.full([len(axis) for axis in self._axes], _FAR, np.float32)

    def ball(
        self,
        centre: Point,
        radii: float | Point,
        blend: float = 3,
        *,
        turn_deg: tuple[float, float, float] = (0, 0, 0),
        pair: bool = False,
        cut: bool = False,
    ) -> None:
        """An ellipsoid."""
        middle, axes = np.array(centre, float), np.broadcast_to(np.array(radii, float), 3)
        rotation = Placement(rotation_deg=turn_deg).rotation

        def field(x: Floats, y: Floats, z: Floats) -> Floats:
            x, y, z = (along - np.float32(at) for along, at in zip((x, y, z), middle, strict=True))
            squares = [(x * a + y * b + z * c) ** 2 for a, b, c in (rotation / axes).T.tolist()]
            level = np.sqrt(sum(squares))
            slope = np.sqrt(
                sum(square / radius**2 for square, radius in zip(squares, axes.tolist(), strict=True))
            )
            return np.asarray((level - 1) * (level + 1e-6) / (slope + 1e-7))

        reach = np.linalg.norm(rotation * axes, axis=1)
        self._blend_in(field, middle - reach, middle + reach, blend, pair, cut)

    def limb(
        self, joints: Sequence[Point] | Floats, blend: float = 3, *, pair: bool = False, cut: bool = False
    ) -> None:
        """A smooth tube that follows joints (x, y, z, radius)."""
        path = _rounded(np.array(joints, float))
        low, high = (path[:, :3] - path[:, 3:]).min(axis=0), (path[:, :3] + path[:, 3:]).max(axis=0)

        def field(x: Floats, y: Floats, z: Floats) -> Floats:
            nearest = np.full(np.broadcast(x, y, z).shape, _FAR, np.float32)
            for start, end in itertools.pairwise(path):
                reach = max(start[3], end[3]) + 2 * blend + 3 * self._cell_mm
                box = _box(
                    [x.ravel(), y.ravel(), z.ravel()],
                    np.minimum(start, end) - reach,
                    np.maximum(start, end) + reach,
                )
                (a, b, c, radius), (da, db, dc, growth) = start.tolist(), (end - start).tolist()
                u, v, w = x[box[0]] - a, y[:, box[1]] - b, z[:, :, box[2]] - c
                along = np.clip((u * da + v * db + w * dc) / (da**2 + db**2 + dc**2), 0, 1)
                distance = np.sqrt((u - along * da) ** 2 + (v - along * db) ** 2 + (w - along * dc) ** 2)
                np.minimum(nearest[box], distance - radius - along * growth, out=nearest[box])
            return nearest

        self._blend_in(field, low, high, blend, pair, cut)

    def turned(
        self, profile: Sequence[Point], blend: float = 1, *, flutes: int = 0, cut: bool = False
    ) -> None:
        """A solid of revolution about y, from points (height, radius), with flutes around its widest part."""
        heights, radii = _rounded(np.array(profile, float), 4).T

        def field(x: Floats, y: Floats, z: Floats) -> Floats:
            radius = np.interp(y, heights, radii)
            slope = np.interp(y, heights, np.gradient(radii, heights))
            depth = 1.5 * np.clip(radius / radii.max() - 0.7, 0, 1) / 0.3 * bool(flutes)
            side = (np.hypot(x, z) - radius - depth * np.cos(flutes * np.arctan2(x, z) + y / 9)) / np.hypot(
                1, slope
            )
            return -_smooth_minimum(-side, np.minimum(y - heights[0], heights[-1] - y), 2)

        widest = radii.max() + 2
        self._blend_in(
            field,
            np.array([-widest, heights[0], -widest]),
            np.array([widest, heights[-1], widest]),
            blend,
            False,
            cut,
        )

    def front(self, x: float, y: float, lift: float = 0, *radius: float) -> tuple[float, ...]:
        """The point `lift` in front of the surface as seen from the front, followed by any radius."""
        column = self._distance[np.searchsorted(self._axes[0], x), np.searchsorted(self._axes[1], y)]
        last = np.flatnonzero(column < 0)[-1]
        z = self._axes[2][last] + self._cell_mm * column[last] / (column[last] - column[last + 1])
        return x, y, float(z) + lift, *radius

    def fire(self) -> Mesh:
        """The surface, with a flat base at y = 0."""
        import igl

        distance = -_smooth_minimum(-self._distance, self._axes[1][None, :, None], 2)
        inside = np.nonzero(distance < 0)
        box = tuple(slice(max(index.min() - 1, 0), index.max() + 2) for index in inside)
        grid = np.meshgrid(*(axis[part] for axis, part in zip(self._axes, box, strict=True)), indexing="ij")
        points = np.column_stack([coordinate.ravel("F") for coordinate in grid]).astype(float)
        vertices, triangles = igl.marching_cubes(
            distance[box].ravel("F").astype(float), points, *grid[0].shape, 0.0
        )[:2]
        # Taubin's smoothing evens out the slivers of marching cubes without shrinking the shape.
        tails, heads = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
        degree = np.bincount(tails)[:, None]
        for step in (0.6, -0.62) * 3:
            vertices += step * (
                sum_by(tails, vertices.take(heads, axis=0), len(vertices)) / degree - vertices
            )
        return oriented(weld(vertices, triangles).mesh)

    def _blend_in(self, field: Field, low: Floats, high: Floats, blend: float, pair: bool, cut: bool) -> None:
        margin = 2 * blend + 3 * self._cell_mm
        for side in (1, -1) if pair else (1,):
            flip = slice(None, None, side)
            axes = [side * self._axes[0][flip], *self._axes[1:]]
            box = _box(axes, low - margin, high + margin)
            x, y, z = np.meshgrid(
                *(a[part] for a, part in zip(axes, box, strict=True)), indexing="ij", sparse=True
            )
            sign, lump = -1 if cut else 1, self._distance[flip]
            lump[box] = sign * _smooth_minimum(sign * lump[box], field(x, y, z), blend)


def _box(axes: list[Floats], low: Floats, high: Floats) -> tuple[slice, ...]:
    return tuple(slice(*np.searchsorted(axis, [low[at], high[at]])) for at, axis in enumerate(axes))


def _smooth_minimum(a: Floats, b: Floats, blend: float) -> Floats:
    return np.asarray(np.minimum(a, b) - np.maximum(blend - np.abs(a - b), 0) ** 2 / (4 * blend))


def _rounded(path: Floats, rounds: int = 2) -> Floats:
    """The path with its corners cut, as Chaikin does it. A long path is taken to be smooth already."""
    for _ in range(rounds if 2 < len(path) < 20 else 0):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], axis=1)
        path = np.vstack([path[:1], cuts.reshape(-1, path.shape[1])[1:-1], path[-1:]])
    return path
