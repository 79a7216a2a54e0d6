"""The pose in one frame, from a guess nearby, with the evidence for it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.tracking.pose.outline import colours, solver
from gazecast.analysis.tracking.pose.outline.colours import Palette
from gazecast.analysis.tracking.pose.outline.drawing import Drawing, draw
from gazecast.analysis.tracking.pose.outline.lines import measure_lines
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.patches import Expected, Patches
from gazecast.analysis.tracking.pose.outline.rigid import apart, distance_of
from gazecast.analysis.tracking.pose.outline.shading import shaded
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.snapshots import Snapshot, expected_from
from gazecast.analysis.tracking.pose.outline.view import SIZE_PX, Frame, View

SURE, USABLE = 0.5, 0.3
"""Qualities. Only a sure frame is learned from. A usable one carries the track on."""

_PATCH_SIGMA = 0.7
"""The least error of a patch, where that of a line is 1."""
_NARROW, _NARROW_ON_PATTERN = 1.0, 0.5
"""The last tolerance, in a level's pixels. A pattern has edges of its own close to the outline."""
_SETTLED = 0.04
"""In radii. A pose that moves further than this from its drawing is drawn again."""
_FEWEST_LINES = 12
_EXCUSED = 0.6
"""Of a line under a hand. Were it excused in full, a wrong pose could hide there."""
_SMOOTH_WEIGHT = 0.2
"""Of a patch without detail, in the quality."""
_CHANCE = 0.35
"""The share of a wrong outline that clutter bears out."""
_DOUBT = 5
"""Failed measurements added to each share, so that a few lucky ones prove little."""
_PATTERN_LEAD = 3.5
"""A pattern's own edges mislead coarse lines, so their error counts this many times larger beside it."""
_BLUR_TOLERANCE, _BLUR_STIFFNESS = 2.5, 30.0
"""In a blurred frame, edges may lie this many times further off, and turns are held this much more firmly."""


class Guess(NamedTuple):
    pose: Floats
    palette: Palette | None = None
    """None takes the colours from the frame itself, inside and around the guessed outline."""
    previous: Snapshot | None = None
    """The object in a neighbouring frame."""
    blurred: bool = False
    """Whether it moves so fast that only a coarser picture will show edges."""


class Scene:
    """A view, with the chance that each pixel is the object's."""

    def __init__(self, frame: Frame, shape: Shape, look: LearnedLook, guess: Guess) -> None:
        self.view = view = View(frame, guess.pose)
        self.look, self.finest = look, int(guess.blurred)
        self.bins = colours.bins_of(view.pictures[0])
        if guess.palette is None:
            mask = draw(shape, view.turn @ guess.pose, view.focal_px, SIZE_PX, shaded=False).depth > 0
            bins = self.bins[(colours.grown(mask, -3) & view.inside) > 0]
            self.palette = Palette(
                colours.histogram(bins, look.credit(bins)),
                self.colours_around(mask),
                np.zeros(colours.BINS, np.float32),
            )
        else:
            self.palette = guess.palette
        owned = self.palette.owned(self.bins)
        self.owned = [cv2.blur(owned, (3, 3)), half := cv2.pyrDown(owned), cv2.pyrDown(half)]
        self.covering = cv2.blur(self.palette.covering(self.bins), (3, 3))

    def colours_around(self, mask: Array) -> Floats:
        ring = (colours.grown(mask, 18) - colours.grown(mask, 4)) & self.view.inside
        return colours.histogram(self.bins[::2, ::2][ring[::2, ::2] > 0])

    def lines(self, drawing: Drawing, pose: Floats, level: int) -> Floats:
        view = self.view
        return measure_lines(
            drawing.outline,
            pose,
            view.focal_px,
            view.pictures[level],
            self.owned[level],
            view.inside,
            2**level,
        )


@dataclass(frozen=True, eq=False)
class Fit:
    scene: Scene
    drawing: Drawing
    """At very nearly the fitted pose."""
    view_pose: Floats
    view_information: Floats
    in_frame: Array
    """Which points of the drawing's outline the frame holds."""
    line_support: Floats
    """How well an edge bears out each of them, 0 to 1."""
    shading: Patches
    pattern: Patches | None
    pattern_decides: bool
    """Whether only the pattern can tell this pose from others, the shape being symmetric."""
    rows: Floats
    """The measurements that the pose was last solved from."""

    @property
    def shown(self) -> float:
        """The share of the outline that lies in the frame."""
        return float(self.in_frame.sum() / max(1, len(self.in_frame)))

    @cached_property
    def pose(self) -> Floats:
        return np.asarray(self.scene.view.turn.T @ self.view_pose)

    @property
    def information(self) -> Floats:
        """The inverse covariance of a step from the pose, in the camera's axes."""
        turn = np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = self.scene.view.turn
        return np.asarray(turn.T @ self.view_information @ turn)

    @cached_property
    def shading_support(self) -> Floats:
        return self._support(self.shading)

    @cached_property
    def pattern_support(self) -> Floats:
        return np.zeros(0) if self.pattern is None else self._support(self.pattern)

    @cached_property
    def outline_support(self) -> float:
        """The share of the outline that edges bear out. What a hand hides counts less against it."""
        x, y = (self.drawing.outline[:, 3:5] - 2 * self.drawing.outline[:, 5:7]).astype(int).T
        excused = _EXCUSED * self.scene.covering[y, x] * (1 - self.line_support)
        return float(self.line_support.sum() / ((1 - excused) @ self.in_frame + _DOUBT))

    @cached_property
    def quality(self) -> float:
        """From 0 to 1: how much of the outline and of the inside the picture bears out."""
        if self.in_frame.sum() < _FEWEST_LINES:
            return 0.0
        # A pattern learned in a wrong pose would bear that pose out for ever, so it needs the outline too.
        return float(self.outline_support + min(self._inside_support(), 1.8 * self.outline_support)) / 2

    def _inside_support(self) -> float:
        outline = self.outline_support
        pattern = self.pattern_support.sum() / (len(self.pattern_support) + _DOUBT)
        if self.pattern_decides:
            return float(pattern)
        # Smooth parts cannot say where the object is. If they are shaded as expected, they second the outline.
        seconded = _SMOOTH_WEIGHT * self.shading.smooth
        count = len(self.shading_support) + _SMOOTH_WEIGHT * len(seconded) + _DOUBT
        shading = (self.shading_support.sum() + outline * seconded.sum()) / count
        if not self.scene.look.patterned:
            return float(shading)
        # On a side not seen before, paint spoils the shading. Only a far better outline than chance will do.
        return float(max(pattern, shading, min(outline, 2 * (outline - _CHANCE))))

    @property
    def grade(self) -> float:
        """The quality, but never that of a sure frame if it was judged on a coarse picture."""
        return min(self.quality, 0.95 * SURE) if self.scene.finest else self.quality

    def _support(self, patches: Patches) -> Floats:
        """For each patch, how well it matches where the pose puts it."""
        return solver.agreement(
            patches.rows, self.view_pose, self.drawing.focal_px, 2.0 * _BLUR_TOLERANCE**self.scene.finest
        )[::2]


def fit(frame: Frame, shape: Shape, look: LearnedLook, guess: Guess, *, rough: bool = True) -> Fit:
    """From coarse to fine. A guess that is not `rough` skips the coarsest level, which could lead it astray."""
    scene = Scene(frame, shape, look, guess)
    pose = approach(scene, shape, guess) if rough else scene.view.turn @ guess.pose
    return finish(scene, shape, pose, rounds=3)


def approach(scene: Scene, shape: Shape, guess: Guess) -> Floats:
    """The pose in the view to within a few pixels, by the outline and by the previous frame."""
    view = scene.view
    pose = view.turn @ guess.pose
    drawing = draw(shape, pose, view.focal_px, SIZE_PX, shaded=False)
    previous = expected_from([guess.previous], drawing) if guess.previous else None
    for level, wide in ((2, 4.0), (2, 2.0), (1, 2.5)):
        rows = [scene.lines(drawing, pose, level)]
        if previous:
            if scene.look.patterned:
                rows[0][:, solver.SIGMA] *= _PATTERN_LEAD
            rows.append(previous.measure(view, pose, level, _PATCH_SIGMA).rows)
        pose, _ = _solve(rows, pose, scene, level, wide)
    return pose


def finish(scene: Scene, shape: Shape, pose: Floats, *, rounds: int) -> Fit:
    """Refine a pose in the view by the outline, the shading and the learned pattern."""
    view = scene.view
    for _ in range(rounds):
        drawing = draw(shape, pose, view.focal_px, SIZE_PX)
        mask = drawing.depth > 0
        lit = Expected(
            drawing,
            shaded(drawing, view.greys[0], scene.owned[0]),
            colours.grown(mask & (scene.covering < 0.5), -1),
        )
        snapshots = scene.look.snapshots_for(pose)
        learned = expected_from(snapshots, drawing) if snapshots else None
        narrow = _NARROW_ON_PATTERN if learned else _NARROW
        coarser: list[Floats] = []
        for level in (scene.finest + 1, scene.finest):
            lines = scene.lines(drawing, pose, level)
            shading = lit.measure(view, pose, level, _PATCH_SIGMA)
            pattern = learned.measure(view, pose, level, _PATCH_SIGMA) if learned else None
            if pattern and not coarser:
                lines[:, solver.SIGMA] *= _PATTERN_LEAD
            rows = [lines, pattern.rows, shading.rows] if pattern else [lines, shading.rows]
            pose, information = _solve(used := rows + coarser, pose, scene, level, 2.0, narrow)
            coarser = coarser or rows
        if apart(pose, drawing.pose) < _SETTLED * 2**scene.finest:
            break
    support = np.maximum(
        *(
            solver.agreement(part, pose, view.focal_px, 1.5 * _BLUR_TOLERANCE**scene.finest)
            for part in (lines, coarser[0])
        )
    )
    in_frame = np.isfinite(lines[:, solver.SIGMA])
    return Fit(
        scene,
        drawing,
        pose,
        information,
        in_frame,
        support * in_frame,
        shading,
        pattern,
        shape.symmetric and pattern is not None,
        np.concatenate(used),
    )


def _solve(
    rows: list[Floats], pose: Floats, scene: Scene, level: int, wide: float, narrow: float = _NARROW
) -> tuple[Floats, Floats]:
    """`wide` and `narrow` are the first and the last tolerance, in the level's pixels."""
    # Standard deviations of a step: they only matter for what the picture leaves open.
    stiffness = 1 / np.array([0.05] * 3 + [0.2, 0.2, 0.02 * distance_of(pose)]) ** 2
    if scene.finest:  # Blur hides turns, and the head's own turn leaves the view of the object as it was.
        stiffness[[0, 1, 2, 5]] *= _BLUR_STIFFNESS
    return solver.solve(
        np.concatenate(rows), pose, scene.view.focal_px, wide * 2.0**level, narrow * 2.0**level, stiffness
    )
