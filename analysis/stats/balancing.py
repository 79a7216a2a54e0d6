"""Two sides' gaze, made alike in all but the places that it prefers.

Groups differ in what they saw, in their trackers' error and in how many fixations they make. Each of these changes a
heat map, so each is evened out before the maps are compared: by leaving fixations out, and by adding error to the
sharper side's rays.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, dot, length, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import typical
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.stats.matching import SAME_SIDE_DEG
from gazecast.analysis.stats.sampling import hits_in_scene, interpolation, thinned, viewing_during
from gazecast.analysis.study.hits import MappingParameters

# A place that one side saw this many times better than the other was not really seen by both.
MOST_EXPOSURE_RATIO = 2.5
_MOST_FOR_PAIRS = 600  # Fixations of a side from which its sharpness is measured.
_BLUR_STEPS = 41
_BINS, _REACH_SIGMAS = 200, 5


class Side(NamedTuple):
    """One side's fixations on the object."""

    gaze: ObjectGaze
    observer: Ints
    """Each fixation's observer, numbered within the side."""
    weights: Floats

    def subset(self, rows: Bools | Ints) -> "Side":
        return Side(self.gaze[rows], self.observer[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class CommonView:
    """What both sides saw of a mesh."""

    mesh: Mesh
    shares: Floats
    """Shape (2, vertices). Of a side's fixations at a place, the share that leaves it with the exposure of the side
    that saw less of it. Zero for both where one hardly saw it."""
    exposures: Floats
    """Shape (2, vertices), each with an integral of one over what both saw."""

    @staticmethod
    def of(mesh: Mesh, sides: list[Side]) -> "CommonView":
        exposures = np.array([viewing_during(mesh, typical(gaze.up), gaze).exposure() for gaze, *_ in sides])
        overlaps = exposures * exposures.all(axis=0) @ mesh.vertex_areas
        if not overlaps.all():
            raise NotComputable("The two sides saw no part of it in common.")
        exposures /= overlaps[:, None]
        least = exposures.min(axis=0)
        is_common = exposures.max(axis=0) <= MOST_EXPOSURE_RATIO * least
        return CommonView(mesh, divide(least * is_common, exposures), exposures)

    @property
    def vertices(self) -> Bools:
        return np.asarray(self.shares[0] > 0)

    def share_kept(self, number: int, gaze: ObjectGaze) -> Floats:
        """`shares` at the fixations of the side with this number."""
        return np.asarray(
            interpolation(self.mesh, gaze.points, self.exposures[number] > 0) @ self.shares[number]
        )


def balanced(
    sides: list[Side],
    common: CommonView,
    mapping: MappingParameters,
    sigma: float,
    most_blur_deg: float,
    rng: np.random.Generator,
) -> tuple[list[Side], float]:
    """The sides with equal exposure, sharpness and counts, and the error in degrees added to A (below zero, to B).

    `sigma` is the width, as a length, of the smoothing under which they will be compared.
    """

    def equally_exposed(number: int, side: Side) -> Side:
        return side.subset(rng.random(len(side.gaze)) < common.share_kept(number, side.gaze))

    kept = [equally_exposed(number, side) for number, side in enumerate(sides)]
    blur_deg = _evening_blur_deg(kept, sigma, most_blur_deg, rng)
    if blur_deg:
        sharper = 0 if blur_deg > 0 else 1
        kept[sharper] = equally_exposed(
            sharper, _blurred(sides[sharper], common.mesh, mapping, abs(blur_deg), rng)
        )
    counts = [len(own.gaze) / (side.observer.max() + 1) for own, side in zip(kept, sides, strict=True)]
    if not min(counts):
        raise NotComputable("One side has no fixation on the surface that both sides saw.")
    return [
        side.subset(thinned(side.observer, min(counts) / count, rng))
        for side, count in zip(kept, counts, strict=True)
    ], blur_deg


def viewing_distance(side: Side) -> float:
    return float(np.median(length(side.gaze.points.point - side.gaze.fixations.eye)))


def _evening_blur_deg(sides: list[Side], sigma: float, most_deg: float, rng: np.random.Generator) -> float:
    """The error that makes one side's observers overlap with each other as little as the other side's do."""
    gaps = [_gaps_between_observers(side, rng) for side in sides]
    if not most_deg or not all(map(len, gaps)):
        return 0.0
    blurs_deg, overlaps = np.linspace(0, most_deg, _BLUR_STEPS), []
    for side, own in zip(sides, gaps, strict=True):
        # Two smoothed fixations overlap by a Gaussian of their gap, with both their variances added.
        variances = 2 * (sigma**2 + (np.radians(blurs_deg) * viewing_distance(side)) ** 2)[:, None]
        counts, edges = np.histogram(own, _BINS, (0, _REACH_SIGMAS * np.sqrt(variances.max())))
        middles = (edges[1:] + edges[:-1]) / 2
        overlaps.append(np.exp(-(middles**2) / (2 * variances)) / variances @ counts / len(own))
    sharper = int(overlaps[1][0] > overlaps[0][0])
    needed = blurs_deg[np.argmin(np.abs(overlaps[sharper] - overlaps[1 - sharper][0]))]
    return float(-needed if sharper else needed)


def _gaps_between_observers(side: Side, rng: np.random.Generator) -> Floats:
    """The distances between different observers' fixations. For eyes on one side, those across the line of sight."""
    rows = rng.permutation(len(side.gaze))[:_MOST_FOR_PAIRS]
    points, observer = side.gaze.points.point[rows], side.observer[rows]
    sight = unit(points - side.gaze.fixations.eye[rows])
    depths = sight @ points.T - dot(sight, points)[:, None]
    same_side = sight @ sight.T > np.cos(np.radians(SAME_SIDE_DEG))
    squares = scipy.spatial.distance.cdist(points, points, "sqeuclidean") - np.where(same_side, depths**2, 0)
    return np.asarray(np.sqrt(np.maximum(squares[observer[:, None] != observer], 0)))


def _blurred(
    side: Side, mesh: Mesh, mapping: MappingParameters, blur_deg: float, rng: np.random.Generator
) -> Side:
    """As a tracker with this much more error would have recorded it."""
    rays = side.gaze.fixations
    directions = unit(rays.direction + rng.normal(0, np.radians(blur_deg), rays.direction.shape))
    points = hits_in_scene(mesh, rays.eye, directions, side.gaze.viewpoint, mapping)
    gaze = dataclasses.replace(
        side.gaze, fixations=dataclasses.replace(rays, direction=directions), points=points
    )
    return side._replace(gaze=gaze).subset(points.landed)
