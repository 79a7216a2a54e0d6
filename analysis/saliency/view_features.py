"""What the learned model knows of each patch in the picture that one eye sees.

The picture is scaled to the plane through the object's centroid, so its lengths are in diagonals at any
distance. Numbers in names are % of the diagonal.
"""

from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, dot, frame_towards, length, unit
from gazecast.analysis.saliency.patches import CLEARANCE, Patches, Stance

_PIXEL = 0.0125
_FINEST = 0.012
_MARGIN = 0.06
_WIDEST = 1.5  # From the picture's middle. Only an eye that almost touches the object sees more.
_LIGHT = np.array([0.0, 0.6, -0.8])  # From above the eye.


class View(NamedTuple):
    patch: Ints
    """The patches in sight."""
    projection: Floats
    """Their area in the picture per area of surface."""
    features: dict[str, Floats]


def view_from(patches: Patches, eye: Floats) -> View | None:
    """None if the eye sees nothing."""
    frame, distance = frame_towards(1e-9 - eye, np.array([0.0, 1.0, 0.0])), max(float(length(eye)), 0.1)
    seen, to_eye = (patches.centres - eye) @ frame.T, unit(eye - patches.anchors)
    cosines = np.abs(dot(to_eye, patches.normals))  # A sheet can be seen from either side.
    ahead = np.flatnonzero((cosines > 0.02) & (seen[:, 2] * _WIDEST > distance * length(seen[:, :2])))
    patch = ahead[patches.stance.visible((patches.anchors + 4 * CLEARANCE * to_eye)[ahead], eye)]
    if len(patch) == 0:
        return None
    depths = seen[patch, 2]
    places, projection = seen[patch, :2] * (distance / depths)[:, None], cosines[patch] / depths**2
    shares = projection * patches.areas[patch] / (projection @ patches.areas[patch])
    features = {
        "facing": cosines[patch],
        "depth": depths - shares @ depths,
        **_placing(places, shares),
        **_picture(patches.stance, eye, frame, distance, places, depths),
    }
    return View(patch, projection, features)


def _placing(places: Floats, shares: Floats) -> dict[str, Floats]:
    offsets = places - shares @ places
    variances = shares @ offsets**2 + 1e-6
    x, y = offsets.T / np.sqrt(variances.mean())
    return {
        "central": np.exp(-(x**2) - y**2),
        "aside": x**2,
        "above": y,
        "above_or_below": offsets[:, 1] ** 2 / variances[1],
        "on_axis": np.exp(-0.5 * (places[:, 0] / 0.06) ** 2),
    }


def _picture(
    stance: Stance, eye: Floats, frame: Floats, distance: float, places: Floats, depths: Floats
) -> dict[str, Floats]:
    """Features of a small rendering, read where each patch lies in it."""
    first = np.floor((places.min(axis=0) - _MARGIN) / _PIXEL) + 0.47
    x, y = np.meshgrid(*map(np.arange, first, (places.max(axis=0) + _MARGIN) / _PIXEL), indexing="ij")
    rays = np.column_stack([x.ravel() * _PIXEL, y.ravel() * _PIXEL, np.full(x.size, distance)])
    met, points, normals = stance.cast(eye, unit(rays) @ frame)
    normals = normals @ frame.T
    normals *= -np.sign(dot(normals, rays[met]))[:, None]
    layers = np.zeros((5, x.size))
    layers[:, met] = np.vstack([np.ones(len(points)), (points - eye) @ frame[2], normals.T])
    mask, depth, *normal = layers.reshape(5, *x.shape)

    def blurred(image: Floats, sigma: float) -> Floats:
        return np.asarray(scipy.ndimage.gaussian_filter(image, sigma / _PIXEL, mode="constant"))

    def read(image: Floats) -> Floats:
        at = (places / _PIXEL - first).T
        return np.asarray(scipy.ndimage.map_coordinates(image, at, order=1, mode="nearest"))

    near_cover = blurred(mask, _FINEST) + 1e-9
    mean_normal = np.stack([blurred(part, _FINEST) / near_cover for part in normal], axis=-1)
    edges = np.sqrt(np.maximum(1 - length(mean_normal), 0)) * mask
    shade = np.maximum(np.stack(normal, axis=-1) @ _LIGHT, 0)
    shading = np.abs(shade - blurred(shade, _FINEST) / near_cover) * mask
    features: dict[str, Floats] = {}
    for percent in (2, 5, 12):
        sigma = percent / 100
        cover, busy = read(blurred(mask, sigma)), read(blurred(edges, sigma))
        features |= {
            f"inside_{percent}": cover,
            f"edges_{percent}": busy,
            f"edge_share_{percent}": busy / (cover + 1e-3),
            f"shading_{percent}": read(blurred(shading, sigma)) / (cover + 1e-3),
            f"nearer_{percent}": np.tanh(
                (read(blurred(depth, sigma)) - cover * depths) / (cover + 1e-3) / sigma
            ),
        }
    across, upward = np.gradient(blurred(mask, 0.06))
    return features | {"side_rim": np.abs(read(across)), "lower_rim": read(upward)}
