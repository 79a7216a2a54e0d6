"""Where the fixations of an object's trials landed, on it or on another object of its scene."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, dot
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.study.hits import MappingParameters, hits_on, neighbours_of, rays_on
from gazecast.analysis.study.study import Study


@dataclass(frozen=True, eq=False)
class Landings:
    """One row for each fixation of an `ObjectGaze`. Places are in the frame of the object hit, and NaN for a miss."""

    object: Array
    """Its name, or the empty text."""
    hit: Ints
    point: Floats
    ray_end: Floats
    """The ray's own point at that depth, which for a cone hit lies beside the surface."""
    offset_deg: Floats


def landings_of(study: Study, object_name: str, gaze: ObjectGaze, mapping: MappingParameters) -> Landings:
    names = np.where(gaze.points.landed, object_name, "").astype(object)
    hit, point, offset_deg = gaze.points.hit.copy(), gaze.points.point.copy(), gaze.points.offset_deg.copy()
    eyes, directions = gaze.fixations.eye.copy(), gaze.fixations.direction.copy()
    for other in neighbours_of(study, object_name) if gaze.elsewhere.any() else ():
        hits, rows = hits_on(study, other, study.resolve(MappingParameters, mapping))[0], study.rows_of(other)
        here = np.flatnonzero(gaze.elsewhere & np.isin(gaze.rows, rows[hits.landed]))
        there = np.searchsorted(rows, gaze.rows[here])
        names[here], hit[here] = other, hits.hit[there]
        point[here], offset_deg[here] = hits.point[there], hits.offset_deg[there]
        eyes[here], directions[here] = (rays[there] for rays in rays_on(study, other))
    return Landings(names, hit, point, eyes + dot(point - eyes, directions)[:, None] * directions, offset_deg)
