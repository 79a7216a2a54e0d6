"""A trial's view of its object as a picture, by ray casting, so that it needs no display."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, dot, frame_towards, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster

SIZE_PX = np.array([400, 300])
_OBJECT_PX = (120, 230)
_CLUTTER_SHAPES = 40


@dataclass(frozen=True, eq=False)
class Shot:
    image: Array
    project: Callable[[Floats], Floats]
    """From points in the mesh frame to pixels from the top left; NaN behind the camera."""


def rendered_shot(mesh: Mesh, eye: Floats, up: Floats, random: np.random.Generator) -> Shot | None:
    """The mesh from an eye in its own frame, or None if the eye is inside it.

    Size, place, light and backdrop are drawn at random. Otherwise all trials of one view would be the same
    picture, and the test half would repeat the training half.
    """
    axes = frame_towards(mesh.centre - eye, up) * [[1], [-1], [1]]

    def on_plane(points: Floats) -> Floats:
        seen = (points - eye) @ axes.T
        return np.asarray(seen[:, :2] / np.where(seen[:, 2:] > 0, seen[:, 2:], np.nan))

    outline = on_plane(mesh.vertices)
    low, extent = outline.min(axis=0), np.ptp(outline, axis=0)
    if not extent.max() > 0:
        return None
    focal_px = random.uniform(*_OBJECT_PX) / extent.max()
    corner_px = np.floor(8 + random.random(2) * (SIZE_PX - 16 - extent * focal_px))
    (left, top), (right, bottom) = corner_px.astype(int), np.ceil(corner_px + extent * focal_px).astype(int)
    pixels = np.mgrid[top:bottom, left:right].reshape(2, -1)[::-1].T
    directions = unit(
        np.column_stack([(pixels + 0.5 - corner_px) / focal_px + low, np.ones(len(pixels))]) @ axes
    )
    triangle = ray_caster(mesh).cast(eye, directions).triangle
    met = triangle >= 0
    normals = unit(mesh.normals[mesh.triangles[triangle[met]]].sum(axis=1))
    normals *= -np.sign(dot(normals, directions[met]))[:, None]
    light = unit(np.array([random.uniform(-1, 1), random.uniform(-1, -0.2), -1]) @ axes)
    image = _backdrop(random)
    shade = 0.25 + 0.75 * np.maximum(normals @ light, 0)
    image[pixels[met, 1], pixels[met, 0]] = shade[:, None] * (
        random.uniform(190, 235) + random.uniform(-15, 15, 3)
    )
    image = cv2.GaussianBlur(image, (0, 0), 0.7) + random.normal(0, 2, image.shape)
    return Shot(
        image.clip(0, 255).astype(np.uint8), lambda points: (on_plane(points) - low) * focal_px + corner_px
    )


def _backdrop(random: np.random.Generator) -> Floats:
    """Shapes out of focus, which give the detector something to tell the object from."""
    tones = (random.uniform(50, 170, (3, 4, 1)) + random.uniform(-20, 20, (3, 4, 3))).astype(np.float32)
    image = cv2.resize(tones, SIZE_PX.tolist(), interpolation=cv2.INTER_CUBIC)
    for _ in range(_CLUTTER_SHAPES):
        shape = (
            (random.random(2) * SIZE_PX).tolist(),
            random.uniform(10, 120, 2).tolist(),
            random.uniform(0, 180),
        )
        colour = (random.uniform(40, 190) + random.uniform(-25, 25, 3)).tolist()
        if random.random() < 0.5:
            cv2.ellipse(image, shape, colour, -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), colour)
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 1.5))
