"""A trial's gaze on the stage, and its fixations in the frame of the object that is looked at."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, dot, frame_towards, length, unit
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.tracking.eye.detection import Detection, FixationParameters, detect_fixations
from gazecast.analysis.tracking.pose.shown import NOTHING, Shown
from gazecast.analysis.tracking.recording.model import Samples

_SEATED_SWAY = 0.1
"""Of the viewing distance. With less sway, the depth of the spot that is looked at hardly matters."""


@dataclass(frozen=True, eq=False)
class Spots:
    """What each valid sample looks at. The eye moves in that object's frame."""

    owner: Ints
    """The object's place among those shown, or `NOTHING` for a ray that passes far from all."""
    is_hit: Bools
    depth: Floats
    """Along the ray: to the surface, or else to where it passes the nearest object."""


@dataclass(frozen=True, eq=False)
class TrialGaze:
    """A trial's samples as rays on the stage, with times from the object's appearance."""

    rays: Samples
    steadied: Samples
    """The same directions without the motion of head and objects, so that a spot that is followed stands still."""
    shown: Shown
    reach: Floats
    """Each eye's distance from the objects."""
    spots: Spots | None
    """None where a seated observer looks at still objects."""
    covered: Bools
    """The samples that lie on something in front of an object, such as a hand."""

    @staticmethod
    def of(rays: Samples, shown: Shown, covered: Bools) -> "TrialGaze":
        assert rays.origins is not None
        sights = _sights(shown, rays.time_s, rays.origins)
        # Head-like frames that face the objects. Errors in a marker's tilt cancel in them.
        facing = frame_towards(sights, shown.staging.settings.up_vector) * [[1], [-1], [1]]
        directions, reach, spots = rotate(facing, rays.values), length(sights), None
        rows = np.flatnonzero(rays.valid)
        time_s, eyes = rays.time_s[rows], rays.origins[rows]
        if len(rows) and (shown.moves or length(np.ptp(eyes, axis=0)) > _SEATED_SWAY * reach[rows].min()):
            spots = _spots(shown, time_s, eyes, rays.values[rows])
            points = eyes + spots.depth[:, None] * rays.values[rows]
            # Where each sample's spot has got to by the next, and the direction that would have followed it.
            carried = shown.carried(points[:-1], spots.owner[:-1], time_s[:-1], time_s[1:])
            following = rotate(facing[rows[1:]], unit(carried - eyes[1:]))
            directions[rows] = rotate(_undoing(directions[rows[:-1]], following), directions[rows])
        return TrialGaze(rays, Samples(rays.time_s, directions), shown, reach, spots, covered)

    def fixations(self, parameters: FixationParameters) -> tuple[Detection, Floats, Floats]:
        """The fixations, with the eye and direction on the stage that meet each one's spot in its middle."""
        found, rays = detect_fixations(self.steadied, parameters), self.rays
        assert rays.origins is not None
        if self.spots is None or not len(found):
            return found, found.means(rays.origins), unit(found.means(rays.values * self.reach[:, None]))
        rows, middle_s = np.flatnonzero(rays.valid), found.onset_s + found.duration_s / 2
        owner, depth, until_s = self.spots.owner.copy(), self.spots.depth.copy(), rays.time_s[rows]
        for first, last, own_s in zip(
            *np.searchsorted(rows, [found.first, found.last]), middle_s, strict=True
        ):
            own = slice(first, last + 1)
            owner[own], depth[own] = _on_one_object(owner[own], self.spots.is_hit[own], depth[own])
            until_s[own] = own_s
        points = rays.origins + np.zeros_like(rays.values)
        points[rows] += depth[:, None] * rays.values[rows]
        points[rows] = self.shown.carried(points[rows], owner, rays.time_s[rows], until_s)
        eyes = np.column_stack(
            [np.interp(middle_s, rays.time_s[rows], axis) for axis in rays.origins[rows].T]
        )
        return found, eyes, unit(found.means(points) - eyes)

    def covers(self, found: Detection) -> Bools:
        """The fixations that lie on something in front of an object for most of their samples."""
        if not len(found):
            return np.zeros(0, bool)
        return np.asarray(found.means(self.covered[:, None].astype(float))[:, 0] > 0.5)


def _sights(shown: Shown, time_s: Floats, eyes: Floats) -> Floats:
    """From each eye to the middle of the objects. From within one, such as a room, along -z."""
    centres, radii = shown.spheres(time_s)
    sights = centres.mean(axis=0) - eyes
    if (length(centres - eyes) <= radii[:, None]).any():
        return np.broadcast_to([0.0, 0.0, -1.0], eyes.shape)
    return np.asarray(sights)


def _spots(shown: Shown, time_s: Floats, eyes: Floats, directions: Floats) -> Spots:
    owner, depth = shown.cast(time_s, eyes, directions)
    is_hit, samples = owner != NOTHING, np.arange(len(time_s))
    centres, radii = shown.spheres(time_s)
    nearest = angle_deg(centres - eyes, directions).argmin(axis=0)
    sights = centres[nearest, samples] - eyes
    along = dot(sights, directions)
    is_near = (along > 0) & (length(np.cross(sights, directions)) <= radii[nearest])
    passing = np.where(is_near, along, np.maximum(length(sights), radii[nearest]))
    return Spots(
        np.where(is_hit, owner, np.where(is_near, nearest, NOTHING)), is_hit, np.where(is_hit, depth, passing)
    )


def _on_one_object(owner: Ints, is_hit: Bools, depth: Floats) -> tuple[int, Floats]:
    """The object that most of a fixation's samples look at. Those that slip off it take the others' depth."""
    owners, counts = np.unique(owner, return_counts=True)
    chosen = int(owners[counts.argmax()])
    on_it = is_hit & (owner == chosen)
    return chosen, np.where(on_it, depth, np.median(depth[on_it])) if on_it.any() else depth


def _undoing(before: Floats, following: Floats) -> Floats:
    """For each sample, the rotation that takes back all the steps from `before` to `following` up to it."""
    from scipy.spatial.transform import Rotation

    turns = np.tile(np.eye(3), (len(before) + 1, 1, 1))
    if len(before):
        halfway = unit(before + following)
        quaternions = np.column_stack([np.cross(following, halfway), dot(following, halfway)])
        quaternions[~(length(quaternions) > 0)] = (0, 0, 0, 1)
        turns[1:] = Rotation.from_quat(quaternions).as_matrix()
    # A running product, in as many rounds as the count has binary digits.
    stride = 1
    while stride < len(turns):
        turns[stride:] = turns[:-stride] @ turns[stride:]
        stride *= 2
    return turns
