"""The scene camera's lens: radial, rational or fisheye, in OpenCV's conventions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazecast.analysis.core.arrays import Floats, divide, length, unit


@dataclass(frozen=True, eq=False)
class Lens:
    """`distortion` is k1 k2 p1 p2 k3 k4 k5 k6, cut short at will, or a fisheye's k1 to k4."""

    matrix: Floats
    distortion: Floats
    size_px: tuple[int, int] | None = None
    fisheye: bool = False

    @classmethod
    def checked(cls, matrix: object, distortion: object, size_px: object, fisheye: bool = False) -> "Lens":
        """A lens from values in a file. Raises ValueError where they describe none."""
        camera, bending = np.array(matrix, float).reshape(3, 3), np.array(distortion, float).ravel()
        if not (np.isfinite([*camera.flat, *bending]).all() and camera[0, 0] > 0 and camera[1, 1] > 0):
            raise ValueError("the focal lengths must be positive and all values finite")
        if bending[4 if fisheye else 8 :].any():
            raise ValueError(f"{len(bending)} distortion coefficients are more than this lens model has")
        width, height = (0, 0) if size_px is None else np.array(size_px, int)
        return cls(camera, bending[:8], (int(width), int(height)) if width > 0 else None, fisheye)

    @property
    def kind(self) -> str:
        return "fisheye" if self.fisheye else "rational" if self.distortion[5:].any() else "radial"

    @property
    def focal_px(self) -> float:
        return float(self.matrix[0, 0] + self.matrix[1, 1]) / 2

    @property
    def key(self) -> tuple[object, ...]:
        return self.matrix, self.distortion, self.fisheye

    def for_video(self, size_px: tuple[int, int]) -> "Lens":
        """The lens at this resolution. Raises ValueError for that of another picture.

        An outline or a marker fits through a wrong lens too, so tracking would not notice.
        """
        resized = self.resized(size_px)
        x, y = centre = resized.matrix[:2, 2]
        # The share of the picture by which the axis may miss its middle. A cropped lens states its size.
        if np.abs(centre / size_px - 0.5).max() > (0.2 if self.size_px else 0.1):
            raise ValueError(
                f"its frames are {size_px} pixels, but the lens has its centre at ({x:.0f}, {y:.0f}); "
                "check the lens file's matrix, and give the 'resolution' at which it was measured"
            )
        return resized

    def resized(self, size_px: tuple[int, int]) -> "Lens":
        """The same lens for a scaled copy of its picture. Raises ValueError for another shape."""
        if self.size_px in (None, size_px):
            return replace(self, size_px=size_px)
        x, y = np.divide(size_px, np.array(self.size_px))
        if abs(x / y - 1) > 0.01:
            raise ValueError(f"its frames are {size_px} pixels, but the lens was measured at {self.size_px}")
        scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return replace(self, matrix=scaling @ self.matrix, size_px=size_px)

    def project(self, points: Floats) -> Floats:
        """The pixels of points in the head frame; NaN where the lens cannot see them."""
        flat = divide(points[..., :2], points[..., 2:], np.nan)
        radius = length(flat)
        angle = np.arctan(radius)
        bent = flat * divide(self._bent_radius(angle), radius, 1.0)[..., None] + self._decentring(flat)
        seen = (points[..., 2] > 0) & (angle <= self._profile[0][-1])
        return np.where(seen[..., None], bent @ self.matrix[:2, :2].T + self.matrix[:2, 2], np.nan)

    def flatten(self, pixels: Floats) -> Floats:
        """Where the pixels' rays meet the plane z = 1; NaN beyond the lens's field."""
        bent = (pixels - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
        angles, radii = self._profile
        flat: Floats = np.zeros_like(bent)
        for _ in range(4 if not self.fisheye and self._terms[2:4].any() else 1):
            radial = bent - self._decentring(flat)
            radius = length(radial)
            angle = np.interp(radius, radii, angles, right=np.nan)
            flat = radial * divide(np.tan(angle), radius, 1.0)[..., None]
        return flat

    def rays(self, pixels: Floats) -> Floats:
        """Unit directions in the head frame."""
        return unit(homogeneous(self.flatten(pixels)))

    @cached_property
    def _terms(self) -> Floats:
        return np.pad(self.distortion, (0, 8 - len(self.distortion)))

    @cached_property
    def _profile(self) -> tuple[Floats, Floats]:
        """Angles from the axis and their image radii, up to where the fitted polynomial folds back.

        Inverting this table holds in the corners of wide lenses, where the usual iteration diverges.
        """
        angles = np.radians(np.linspace(0, 88, 8801))
        radii = self._bent_radius(angles)
        rising = 1 + int(np.argmin(np.append(np.diff(radii) > 0, False)))
        return angles[:rising], radii[:rising]

    def _bent_radius(self, angle: Floats) -> Floats:
        k = self._terms
        if self.fisheye:
            return np.asarray(angle * np.polyval([k[3], k[2], k[1], k[0], 1], angle**2))
        radius = np.tan(angle)
        above, below = (np.polyval([*k[terms], 1], radius**2) for terms in ([4, 1, 0], [7, 6, 5]))
        return np.asarray(radius * divide(above, below, np.nan))

    def _decentring(self, flat: Floats) -> Floats:
        pull = np.zeros(2) if self.fisheye else self._terms[[3, 2]]
        return np.asarray(2 * flat * (flat @ pull)[..., None] + pull * (flat**2).sum(-1, keepdims=True))


def homogeneous(points: Floats) -> Floats:
    return np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1)
