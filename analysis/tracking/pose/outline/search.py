"""Finding the object in a frame without a guess that is close.

Many cheap matches are narrowed to a few, and only those are fitted in full.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, unit
from gazecast.analysis.tracking.pose.outline import colours, solver
from gazecast.analysis.tracking.pose.outline.colours import Palette
from gazecast.analysis.tracking.pose.outline.fitting import Fit, Guess, Scene, finish
from gazecast.analysis.tracking.pose.outline.lines import measure_lines
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.rigid import aimed_at, apart, distance_of, pose_of
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.snapshots import features_of
from gazecast.analysis.tracking.pose.outline.templates import TILE_PX, TILE_RADIUS_PX, Templates, templates_of
from gazecast.analysis.tracking.pose.outline.view import Frame

SIZE_STEP = 1.17
"""Between the distances that are tried. A template tolerates half of it."""
_NEAREST = 1.7
_SMALLEST_SHARE = 0.06
"""Of the picture's height: the radius of the smallest object that is looked for everywhere."""
_SMALLEST_RADIUS_PX = 20
_SURVEY_PX = 320
_FEATURE_PX = 960
_TILE_STIFFNESS = 1 / np.array([0.15, 0.15, 0.15, 0.3, 0.3, 0.5]) ** 2


class Effort(NamedTuple):
    """How many matches are aligned with the edges, and how many of those are then fitted."""

    aligned: int
    fitted: int


class _Tile:
    """The surroundings of a place where the object's centre may be."""

    def __init__(self, frame: Frame, centre: Floats, palette: Palette | None) -> None:
        self.distance = max(_NEAREST, float(np.linalg.norm(centre)))
        self.turn, self.focal_px = aimed_at(centre), TILE_RADIUS_PX * np.sqrt(self.distance**2 - 1)
        picture, self.inside = frame.cut(self.turn, self.focal_px, TILE_PX)
        self.pictures = [picture, cv2.pyrDown(picture)]
        if palette is None:
            owned = np.full(picture.shape[:2], 0.5, np.float32)
            self.covering: Floats = np.zeros((TILE_PX // 2, TILE_PX // 2), np.float32)
        else:
            bins = colours.bins_of(picture)
            owned, self.covering = palette.owned(bins), cv2.pyrDown(palette.covering(bins))
        self.owned = [owned, cv2.pyrDown(owned)]

    def match(self, templates: Templates, chosen: Ints) -> tuple[Floats, Floats]:
        return templates.match(
            self.pictures[1], self.owned[1], self.covering, self.inside[::2, ::2].copy(), chosen
        )

    def align(self, templates: Templates, template: int, centre_px: Floats) -> tuple[float, Floats]:
        """The share of the template's outline that edges bear out once it is moved onto them, and that pose."""
        direction = unit(np.append(centre_px, self.focal_px))
        pose = pose_of(aimed_at(direction).T @ templates.rotations[template], self.distance * direction)
        outline = templates.outline(template)
        for level in (1, 0):
            picture, owned, scale = self.pictures[level], self.owned[level], 2**level
            rows = measure_lines(outline, pose, self.focal_px, picture, owned, self.inside, scale)
            pose, _ = solver.solve(rows, pose, self.focal_px, 2.0 * scale, 1.0 * scale, _TILE_STIFFNESS)
        placed = outline[:, :3] @ pose[:, :3].T + pose[:, 3]
        x, y = (
            ((self.focal_px * placed[:, :2] / placed[:, 2:] + TILE_PX / 2) / 2)
            .astype(int)
            .clip(0, TILE_PX // 2 - 1)
            .T
        )
        support = np.maximum(solver.agreement(rows, pose, self.focal_px, 1.3), 0.5 * self.covering[y, x])
        return float(support.mean()), self.turn.T @ pose


def outline_matches(
    frame: Frame,
    shape: Shape,
    centres: Sequence[Floats],
    palette: Palette | None,
    effort: Effort,
    *,
    near: tuple[Floats, float] | None = None,
    check: Callable[[], None] = lambda: None,
) -> list[Floats]:
    """Distinct poses whose outline fits within a radius of one of the centres, the best first.

    `near` is a pose and the angle in degrees by which the object may be turned from it.
    `check` is called between tiles, and may raise to cancel.
    """
    templates = templates_of(shape)
    chosen = np.arange(len(templates.rotations))
    if near is not None:
        seen = aimed_at(near[0][:, 3]) @ near[0][:, :3]
        cosines = (templates.rotations.reshape(-1, 9) @ seen.ravel() - 1) / 2
        chosen = np.flatnonzero(cosines > np.cos(np.radians(near[1])))
    matches: list[tuple[float, _Tile, int, Floats]] = []
    per_tile = max(8, 3 * effort.aligned // max(1, len(centres)))
    for centre in centres:
        check()
        tile = _Tile(frame, centre, palette)
        scores, places = tile.match(templates, chosen)
        matches += [(scores[k], tile, chosen[k], places[k]) for k in np.argsort(-scores)[:per_tile]]
        matches = sorted(matches, key=lambda match: -match[0])[: effort.aligned]
    aligned = [(*tile.align(templates, template, place), score) for score, tile, template, place in matches]
    distinct: list[Floats] = []
    for _, pose, _ in sorted(aligned, key=lambda entry: -entry[0] - 0.5 * entry[2]):
        if len(distinct) < effort.fitted and all(apart(pose, other) > 0.3 for other in distinct):
            distinct.append(pose)
    return distinct


def best_fits(
    frame: Frame,
    shape: Shape,
    look: LearnedLook,
    poses: Sequence[Floats],
    palette: Palette | None,
    *,
    blurred: bool = False,
) -> list[Fit]:
    """Each pose fitted briefly, and the most promising ones to the end. The best comes first."""
    scenes = [Scene(frame, shape, look, Guess(pose, palette, blurred=blurred)) for pose in poses]
    fits = [
        finish(scene, shape, scene.view.turn @ pose, rounds=1)
        for scene, pose in zip(scenes, poses, strict=True)
    ]
    fits.sort(key=lambda fit: -fit.quality)
    fits[:3] = [finish(fit.scene, shape, fit.view_pose, rounds=4) for fit in fits[:3]]
    return sorted(fits, key=lambda fit: -fit.quality)


def around(pose: Floats, steps: int = 1) -> list[Floats]:
    """The pose's centre, and that many distances before and behind it."""
    return [pose[:, 3] * SIZE_STEP**step for step in range(-steps, steps + 1)]


def all_distances(frame: Frame) -> Floats:
    farthest = frame.lens.focal_px / max(_SMALLEST_RADIUS_PX, _SMALLEST_SHARE * min(frame.size_px))
    count = int(np.log(max(farthest / _NEAREST, 1)) / np.log(SIZE_STEP)) + 1
    return np.asarray(_NEAREST * SIZE_STEP ** np.arange(count))


def everywhere(frame: Frame) -> list[Floats]:
    """Centres whose tiles cover the picture at all distances."""
    centres: list[Floats] = []
    for distance in all_distances(frame):
        stride_px = 1.7 * frame.lens.focal_px / distance
        counts = np.ceil(np.array(frame.size_px) / stride_px - 0.5).astype(int).clip(1)
        axes = [
            (np.arange(n) - (n - 1) / 2) * stride_px + size / 2
            for n, size in zip(counts, frame.size_px, strict=True)
        ]
        rays = frame.lens.rays(np.dstack(np.meshgrid(*axes)).reshape(-1, 2))
        centres += list(distance * rays[np.isfinite(rays).all(axis=1)])
    return centres


def by_colour(
    frame: Frame, look: LearnedLook, distances: Sequence[float], places: int
) -> tuple[list[Floats], Palette]:
    """For each distance, the few centres where most of the object's colours gather, and the frame's palette."""
    small = frame.reduced(_SURVEY_PX)
    shrunk = small.shape[1] / frame.size_px[0]
    bins = colours.bins_of(small)
    palette = look.palette(colours.histogram(bins))
    owned = palette.owned(bins)
    centres: list[Floats] = []
    for distance in distances:
        radius = max(2, round(shrunk * frame.lens.focal_px / distance))
        inner, outer = (cv2.blur(owned, (width | 1, width | 1)) for width in (radius, 3 * radius))
        blob = inner - 0.6 * outer
        for _ in range(places):
            _, peak, _, (x, y) = cv2.minMaxLoc(blob)
            ray = frame.lens.rays((np.array([x, y]) + 0.5) / shrunk - 0.5)
            if peak > 0.08 and inner[y, x] > 0.25 and np.isfinite(ray).all():
                centres.append(distance * ray)
            cv2.circle(blob, (x, y), round(1.2 * radius), (-1.0,), -1)
    return centres, palette


def central_look(frame: Frame) -> LearnedLook:
    """A guess at an unknown object's colours: those that stand out in the middle of the picture, but for skin."""
    bins = colours.bins_of(frame.reduced(_SURVEY_PX))
    y, x = np.indices(bins.shape) - np.reshape(bins.shape, (2, 1, 1)) / 2
    middle = colours.histogram(bins, np.exp(-0.5 * (x**2 + y**2) / (0.15 * len(bins)) ** 2))
    own = (middle - 0.7 * colours.histogram(bins)).clip(0) * (colours.skin() < 1 / colours.BINS)
    return LearnedLook(own / (own.sum() + np.float32(1e-9)), colours.skin())


def by_pattern(frame: Frame, look: LearnedLook) -> list[Floats]:
    """The pose, if any, on which many features of the learned snapshots agree."""
    if not look.snapshots:
        return []
    small = frame.reduced(_FEATURE_PX)
    pixels, seen = features_of(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    points, learned = (
        np.vstack(part) for part in zip(*(shot.features for shot in look.snapshots), strict=True)
    )
    if min(len(seen), len(learned)) < 8:
        return []
    likeness = unit(seen).astype(np.float32) @ unit(learned).astype(np.float32).T
    best = likeness.argmax(axis=1)
    top = likeness.max(axis=1)
    # Several snapshots show the same spot, so the runner-up must lie elsewhere on the object.
    likeness[
        points[best] @ points.T - (points**2).sum(axis=1) / 2
        > (points[best] ** 2).sum(axis=1)[:, None] / 2 - 0.005
    ] = 0
    flat = frame.lens.flatten((pixels + 0.5) * frame.size_px[0] / small.shape[1] - 0.5)
    clear = (1 - top < 0.8**2 * (1 - likeness.max(axis=1))) & np.isfinite(flat).all(axis=1)
    if clear.sum() < 6:
        return []
    found, turn, shift, agreeing = cv2.solvePnPRansac(
        points[best[clear]], flat[clear], np.eye(3), np.zeros(4),
        iterationsCount=500, reprojectionError=4 / frame.lens.focal_px, flags=cv2.SOLVEPNP_AP3P,
    )  # fmt: skip
    if not found or len(agreeing) < 6:
        return []
    pose = pose_of(cv2.Rodrigues(turn)[0], shift.ravel())
    return [pose] if np.isfinite(pose).all() and pose[2, 3] > 0 and distance_of(pose) > 0.3 else []
