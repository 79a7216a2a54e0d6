"""From pupil positions to eye rays: the projective model of Wang et al. (2016), fitted on angular error."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, dot, length, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.tracking.recording.lens import homogeneous

LIMIT_DEG = 1.5
FLATTEST = 0.015
"""Targets that stand out of their plane by less than this share of their distance count as coplanar."""
_OUTLIER_FLOOR_DEG, _OUTLIER_FACTOR = 2.0, 3.5
_EYE_SPREAD_MM = 40.0
_DRAWS = 150


@dataclass(frozen=True, eq=False)
class Calibration:
    """A pupil position p gives the ray from `eye` along `matrix` · (p, 1), in the targets' frame.

    Coplanar targets do not show where the eye is. Their rays start at the scene camera, and are right at the
    plane's distance. For them `matrix` may have three more columns, for x², xy and y².
    """

    matrix: Floats
    eye: Floats
    model: Literal["projective", "homography", "affine", "quadratic"]
    inliers: Bools
    """The targets that the fit used."""

    @property
    def planar(self) -> bool:
        return self.model != "projective"

    @property
    def projection(self) -> Floats:
        """The paper's 3×4 Q, which takes a point to its pupil position. Its centre is the eye."""
        if self.model == "quadratic":
            raise NotComputable("a quadratic mapping has no projection matrix")
        return np.linalg.solve(self.matrix, np.column_stack([np.eye(3), -self.eye]))

    def rays(self, pupils: Floats) -> Floats:
        return unit(_terms(pupils)[..., : self.matrix.shape[1]] @ self.matrix.T)

    def errors_deg(self, pupils: Floats, targets: Floats) -> Floats:
        return angle_deg(self.rays(pupils), targets - self.eye)


def coplanar(targets: Floats) -> bool:
    """Whether all targets, or all but one, lie in a plane. Either leaves Q undetermined."""
    distinct = targets[_distinct(targets)]
    if len(distinct) < 6:
        return True
    others = np.array([np.delete(distinct, row, axis=0) for row in range(min(len(distinct), 100))])
    thickness = np.linalg.svd(others - others.mean(axis=1, keepdims=True), compute_uv=False)[:, 2]
    return bool(thickness.min() / np.sqrt(len(distinct) - 1) < FLATTEST * np.median(length(targets)))


def fit_calibration(pupils: Floats, targets: Floats, *, planar: bool | None = None) -> Calibration:
    """Fit pupil positions (n, 2) to the points (n, 3) that were looked at, in the head frame.

    The start is the normalised DLT of the random subset with the least median error. Targets far off it are
    outliers, and the rest refine it. `planar` is found from the targets unless given.
    """
    flat = coplanar(targets) if planar is None else planar
    _check_spread(pupils, targets)
    if flat and _nearly_collinear(targets):
        return _polynomial(pupils, targets, np.ones(len(pupils), bool), 3)[0]
    scaling = _normalising(pupils)
    places = homogeneous(pupils) @ scaling.T
    matrix, eye = _least_median_start(places, targets, flat)
    inliers = np.ones(len(pupils), bool)
    fewest = min(len(pupils), max(5 if flat else 7, int(np.ceil(0.6 * len(pupils)))))
    for turn in range(4):
        errors = angle_deg(places @ matrix.T, targets - eye)
        # The start fits its own few targets too well, so its median understates the noise.
        factor = _OUTLIER_FACTOR * (1 + 5 / len(pupils) * (turn == 0))
        kept = errors <= max(_OUTLIER_FLOOR_DEG, factor * np.median(errors), np.sort(errors)[fewest - 1])
        if turn and (kept == inliers).all():
            break
        inliers = kept
        matrix, eye = _refine(matrix, eye, places[inliers], targets[inliers], flat)
    if planar is None and not flat and coplanar(targets[inliers]):
        return fit_calibration(pupils, targets, planar=True)
    fit = Calibration(matrix @ scaling, eye, "homography" if flat else "projective", inliers)
    if flat and (count := int(_distinct(targets[inliers]).sum())) >= 8:
        # The pupil moves on a sphere, which shows across a wide screen. More terms must earn their place.
        curved, left_out_deg = _polynomial(pupils, targets, inliers, 6)
        if left_out_deg < 0.8 * np.median(fit.errors_deg(pupils, targets)[inliers]) * count / (count - 4):
            return curved
    return fit


def left_out_rays(calibration: Calibration, pupils: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """For each target, the gaze and the true direction under a fit that has not seen that target."""
    gaze, truth = np.full((2, len(pupils), 3), np.nan)
    groups = _same_place(targets)
    folds = np.unique(groups, return_inverse=True)[1] % 30
    for fold in np.unique(folds):
        out = folds == fold
        try:
            other = fit_calibration(pupils[~out], targets[~out], planar=calibration.planar or None)
        except NotComputable:
            continue
        gaze[out], truth[out] = other.rays(pupils[out]), unit(targets[out] - other.eye)
    return gaze, truth


def _terms(pupils: Floats) -> Floats:
    x, y = pupils[..., 0], pupils[..., 1]
    return np.stack([x, y, np.ones_like(x), x * x, x * y, y * y], axis=-1)


def _polynomial(pupils: Floats, targets: Floats, inliers: Bools, count: int) -> tuple[Calibration, float]:
    """The least-squares fit of this many terms to the directions, and its median error on a left-out target."""
    terms, wanted = _terms(pupils[inliers])[:, :count], unit(targets[inliers])
    scale = length(terms.T)
    inverse = np.linalg.pinv(terms / scale) / scale[:, None]
    fit = Calibration((inverse @ wanted).T, np.zeros(3), "quadratic" if count == 6 else "affine", inliers)
    freedom = (1 - dot(terms, inverse.T)).clip(1e-9)
    return fit, float(np.median(fit.errors_deg(pupils, targets)[inliers] / freedom))


def _nearly_collinear(targets: Floats) -> bool:
    """Whether all targets but one lie on a line, which leaves a homography undetermined."""
    distinct = unit(targets[_distinct(targets)])
    others = np.array([np.delete(distinct, row, axis=0) for row in range(min(len(distinct), 100))])
    spread = np.linalg.svd(others, compute_uv=False)
    return bool((spread[:, 2] < 0.08 * spread[:, 1]).any())


def _same_place(targets: Floats) -> Ints:
    """For each target, the first one within about half a degree and a percent of its distance."""
    if len(targets) > 2000:
        raise NotComputable(f"there are {len(targets):,} calibration points, and the limit is 2,000")
    near = length(targets[:, None] - targets) <= 0.01 * length(targets)
    return np.asarray(near.argmax(axis=1))


def _distinct(targets: Floats) -> Bools:
    return np.asarray(_same_place(targets) == np.arange(len(targets)))


def _check_spread(pupils: Floats, targets: Floats) -> None:
    if (count := int(_distinct(targets).sum()) if len(targets) else 0) < 4:
        raise NotComputable(f"a calibration needs at least 4 targets, and {count} could be measured")
    seen = np.linalg.svd(unit(targets), compute_uv=False)
    moved = np.linalg.svd(pupils - pupils.mean(axis=0), compute_uv=False)
    if seen[2] < 0.02 * seen[1] or seen[2] < 1e-9:
        raise NotComputable("as seen from the scene camera, the targets lie on one line")
    if moved[1] <= 0.01 * moved[0]:
        raise NotComputable("the pupil stayed in one place or on one line while the targets changed")


def _normalising(points: Floats) -> Floats:
    """The homogeneous matrix that centres the points and gives each axis a spread of about one."""
    centre = points.mean(axis=0)
    matrix = np.eye(len(centre) + 1)
    matrix[:-1] = np.column_stack([np.eye(len(centre)), -centre]) / (points - centre).std()
    return matrix


def _dlt(places: Floats, sources: Floats) -> Floats:
    """For each set in the first axis, the matrix that takes the sources to the places, up to scale."""
    zero = np.zeros_like(sources)
    rows = [
        np.concatenate([sources, zero, -places[..., :1] * sources], axis=-1),
        np.concatenate([zero, sources, -places[..., 1:2] * sources], axis=-1),
    ]
    system = np.concatenate(rows, axis=-2)
    return np.asarray(
        np.linalg.eigh(np.swapaxes(system, 1, 2) @ system)[1][..., 0].reshape(len(places), 3, -1)
    )


def _least_median_start(places: Floats, targets: Floats, planar: bool) -> tuple[Floats, Floats]:
    rng, count = np.random.default_rng(0), len(places)
    shuffled = rng.permuted(np.tile(np.arange(count), (_DRAWS, 1)), axis=1)
    subsets = [np.arange(count)[None], shuffled[:, :4]]
    projections = [
        np.pad(_dlt(places[rows], unit(targets)[rows]), ((0, 0), (0, 0), (0, 1))) for rows in subsets
    ]
    if not planar:
        scaling = _normalising(targets)
        sources = homogeneous(targets) @ scaling.T
        projections += [_dlt(places[rows], sources[rows]) @ scaling for rows in (subsets[0], shuffled[:, :6])]
    q = np.concatenate(projections)
    matrices = np.linalg.pinv(q[..., :3])
    eyes = -np.einsum("nij,nj->ni", matrices, q[..., 3])
    rays, sights = places @ np.swapaxes(matrices, 1, 2), targets - eyes[:, None]
    # Q's sign is free: the targets lie in front of the eye.
    signs = np.where(np.median(dot(rays, sights), axis=1) < 0, -1.0, 1.0)[:, None, None]
    errors = np.sort(angle_deg(signs * rays, sights), axis=1)
    # Past the subset's own targets. An eye that is far away would make every angle small.
    misfit = errors[:, min(count - 1, (count + (4 if planar else 6)) // 2)]
    misfit *= 1 + (length(eyes) / (3 * _EYE_SPREAD_MM)) ** 2
    best = int(np.argmin(np.where(length(rays).min(axis=1) > 0, misfit, np.inf)))
    return signs[best] * matrices[best], eyes[best]


def _refine(
    matrix: Floats, eye: Floats, places: Floats, targets: Floats, planar: bool
) -> tuple[Floats, Floats]:
    """Gauss–Newton on the angles between rays and targets, with Huber's weights.

    Noisy targets say little about the eye's depth, so a weak pull keeps it near the scene camera. The pull
    scales with the noise, and is nil for exact data.
    """
    free = 9 if planar else 12
    for _ in range(25):
        matrix = matrix / np.linalg.norm(matrix)
        rays, sights = places @ matrix.T, targets - eye
        # The miss at each target over its fixed distance. Under true angles, an eye that fled would win.
        along, distance = unit(rays), length(targets)[:, None]
        depth = dot(along, sights)[:, None]
        residuals = (depth * along - sights) / distance
        size = length(residuals)
        knee = max(2 * float(np.median(size)), 1e-9)
        weights = np.sqrt(knee / np.maximum(size, knee))[:, None]
        across = np.eye(3) - along[:, :, None] * along[:, None]
        by_ray = (depth[..., None] * np.eye(3) + along[:, :, None] * sights[:, None]) @ across
        by_matrix = np.einsum("nij,nk->nijk", by_ray, places / length(rays)[:, None]).reshape(-1, 3, 9)
        slopes = (np.concatenate([by_matrix, across], axis=-1) * (weights / distance)[..., None]).reshape(
            -1, 12
        )
        noise = np.sqrt(((residuals * weights) ** 2).sum() / max(1, 2 * len(places) - 11))
        pull = noise / _EYE_SPREAD_MM
        system = np.vstack(
            [slopes, np.append(matrix, np.zeros(3)), np.pad(pull * np.eye(3), ((0, 0), (9, 0)))]
        )
        wanted = np.concatenate([-(residuals * weights).ravel(), [0], -pull * eye])
        step = np.pad(np.linalg.lstsq(system[:, :free], wanted)[0], (0, 12 - free))
        step /= max(1, np.abs(step[:9]).max() / 0.2, length(step[9:]) / (0.2 * np.median(length(sights))))
        matrix, eye = matrix + step[:9].reshape(3, 3), eye + step[9:]
        if np.abs(system @ step).max() < 1e-7:
            break
    return matrix, eye
