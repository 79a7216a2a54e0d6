"""The simulated scene camera: printed cards and a sculpture, seen through a wide lens.

The importer has a lens model of its own. This one is OpenCV's, so that each checks the other.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.tracking.pose.markers import SHEET_CENTRES, SHEET_MARKER_MM

SIZE_PX = (1280, 720)
CAMERA_MATRIX = np.array([[830.0, 0, 646.0], [0, 828.0, 371.0], [0, 0, 1]])
DISTORTION = np.array([-0.31, 0.11, 0.0006, -0.0004, -0.015])

_TEXELS_PER_MM = 4
_PAPER, _INK = 235, 25
_LIGHT = np.array([-0.35, 0.55, 0.76])


@dataclass(frozen=True, eq=False)
class Card:
    """A printed card that faces +z, with its top left corner at `corner`."""

    picture: Array
    corner: Floats

    @property
    def outline(self) -> Floats:
        height, width = np.array(self.picture.shape) / _TEXELS_PER_MM
        offsets = [[x, -y, 0] for x in (0, width / 2, width) for y in (0, height / 2, height)]
        return np.asarray(self.corner + offsets)


def stage_card() -> Card:
    """The stage sheet, upright at z = 0 with its cross at the origin."""
    markers = {number: (x + 145.0, 190.0 - y) for number, (x, y) in enumerate(SHEET_CENTRES)}
    return Card(_printed((290, 190), markers), np.array([-145.0, 190.0, 0.0]))


def rig_card(marker_id: int, centre: Floats) -> Card:
    return Card(_printed((56, 56), {marker_id: (28.0, 28.0)}), centre + np.array([-28.0, 28.0, 0.0]))


def render(rotation: Floats, position: Floats, cards: Sequence[Card], sculpture: Mesh | None) -> Array:
    """The grey picture from a camera whose axes are the rotation's columns. The sculpture is in front."""
    picture = _backdrop().copy()
    for card in sorted(cards, key=lambda card: card.corner[2]):
        window, rays = _rays_towards(card.outline, rotation, position)
        if rays.size:
            reach = np.float32(card.corner[2] - position[2]) / rays[..., 2]
            across = (np.float32(position[0] - card.corner[0]) + reach * rays[..., 0]) * _TEXELS_PER_MM - 0.5
            down = (np.float32(card.corner[1] - position[1]) - reach * rays[..., 1]) * _TEXELS_PER_MM - 0.5
            behind = picture[window].copy()
            picture[window] = cv2.remap(
                card.picture, across, down, cv2.INTER_LINEAR, behind, cv2.BORDER_TRANSPARENT
            )
    if sculpture is not None:
        window, rays = _rays_towards(sculpture.vertices[:: len(sculpture) // 400 + 1], rotation, position, 10)
        triangle = ray_caster(sculpture).cast(position, rays.reshape(-1, 3)).triangle.reshape(rays.shape[:2])
        lit = sculpture.normals[sculpture.triangles[triangle[triangle >= 0], 0]] @ _LIGHT
        picture[window][triangle >= 0] = 70 + 130 * lit.clip(0)
    return picture


def write_video(path: Path, pictures: Iterable[Array], rate_hz: int) -> None:
    import av

    options = {"preset": "superfast", "crf": "25", "g": str(rate_hz), "threads": "1"}
    frame = np.full((SIZE_PX[1] * 3 // 2, SIZE_PX[0]), 128, np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate_hz, options)
        stream.width, stream.height = SIZE_PX
        for picture in pictures:
            frame[: SIZE_PX[1]] = picture
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), format="yuv420p")))
        container.mux(stream.encode())


def pixels_of(points: Floats) -> Floats:
    """Where points of the camera's frame appear."""
    return np.asarray(
        cv2.projectPoints(points, np.zeros(3), np.zeros(3), CAMERA_MATRIX, DISTORTION)[0]
    ).reshape(-1, 2)


def _printed(size_mm: tuple[int, int], markers: dict[int, tuple[float, float]]) -> Array:
    paper = np.full((size_mm[1] * _TEXELS_PER_MM, size_mm[0] * _TEXELS_PER_MM), _PAPER, np.uint8)
    codes, side = (
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11),
        int(SHEET_MARKER_MM * _TEXELS_PER_MM),
    )
    for marker_id, centre in markers.items():
        left, top = (int(mm * _TEXELS_PER_MM) - side // 2 for mm in centre)
        paper[top : top + side, left : left + side] = np.where(
            codes.generateImageMarker(marker_id, side), _PAPER, _INK
        )
    return cv2.GaussianBlur(
        paper, (0, 0), 0.6 * _TEXELS_PER_MM
    )  # The lens's own blur, which also stops aliasing.


def rays_of_pixels(size_px: tuple[int, int], matrix: Floats) -> Floats:
    """Where each pixel's ray meets the plane z = 1, through the simulated lens."""
    pixels = np.stack(np.meshgrid(*map(np.arange, size_px)), axis=-1).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT, 20, 0.0)
    straight = cv2.undistortImagePoints(pixels.reshape(-1, 1, 2), matrix, DISTORTION, None, stop)
    flat = (straight.reshape(pixels.shape) - matrix[:2, 2]) / matrix.diagonal()[:2]
    return np.dstack([flat, np.ones(pixels.shape[:2])]).astype(np.float32)


@functools.cache
def _pixel_rays() -> Floats:
    return rays_of_pixels(SIZE_PX, CAMERA_MATRIX)


@functools.cache
def _backdrop() -> Array:
    """A white box, darker towards the lens's rim."""
    picture = np.asarray(175 / (1 + 0.45 * (_pixel_rays()[..., :2] ** 2).sum(axis=-1)), np.uint8)
    cv2.putText(picture, "SIMULATED", (24, SIZE_PX[1] - 24), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (255,), 2)
    return picture


def _rays_towards(
    points: Floats, rotation: Floats, position: Floats, margin_px: int = 3
) -> tuple[tuple[slice, slice], Floats]:
    """The part of the picture that holds these points, and its pixels' rays on the stage."""
    pixels = pixels_of((points - position) @ rotation)
    left, top = (pixels.min(axis=0) - margin_px).clip(0, SIZE_PX).astype(int)
    right, bottom = (pixels.max(axis=0) + margin_px).clip(0, SIZE_PX).astype(int)
    window = slice(top, bottom), slice(left, right)
    return window, _pixel_rays()[window] @ rotation.T.astype(np.float32)
