"""What a fitted frame teaches: which pixels something covers, the colours, and the pattern."""

from functools import cached_property

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.tracking.pose.outline import colours
from gazecast.analysis.tracking.pose.outline.colours import Palette
from gazecast.analysis.tracking.pose.outline.fitting import Fit
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.rigid import distance_of
from gazecast.analysis.tracking.pose.outline.shading import shaded
from gazecast.analysis.tracking.pose.outline.snapshots import Snapshot
from gazecast.analysis.tracking.pose.outline.solver import BELIEF

_FOREIGN = 0.27
"""A pixel whose chance of being the object's is below this has a colour from elsewhere."""
_BORNE_OUT = 0.5
_OWN_RATE, _AROUND_RATE = 0.15, 0.35
"""How much of each histogram one frame replaces. Exposure changes within a few frames."""


class Lesson:
    """Masks here have half the view's resolution."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self._drawn = (fit.drawing.depth[::2, ::2] > 0).view(np.uint8)
        self._mask = self._drawn & fit.scene.view.inside[::2, ::2]

    @cached_property
    def covered(self) -> Array:
        """Where something lies before the object: foreign colours that reach in where the outline is not seen."""
        fit = self.fit
        foreign = ((fit.scene.owned[1] < _FOREIGN) | (fit.scene.covering[::2, ::2] > 0.4)) & self._mask
        if fit.pattern is not None:
            unlike = self._marks(fit.pattern.pixels[fit.pattern.rows[::2, BELIEF] < 0.2], 3)
            foreign = colours.grown(colours.grown(foreign | unlike, 3), -3) & self._mask
            foreign &= 1 - self._marks(fit.pattern.pixels[fit.pattern_support > 0.8], 3)
        foreign = colours.grown(colours.grown(foreign, -1), 1)
        count, parts = cv2.connectedComponents(foreign)
        columns, rows = (self._inside_outline(4) / 2).round().astype(int).clip(0, len(parts) - 1).T
        unseen = np.bincount(parts[rows, columns], _BORNE_OUT - fit.line_support, count)
        unseen[0] = 0
        return np.asarray((unseen > 0.3)[parts.astype(int)]).view(np.uint8)

    @cached_property
    def own_colours(self) -> Floats:
        """Mostly from where the picture bears the pose out, so that a hand is not learned with the object."""
        fit = self.fit
        proven = self._marks(self._inside_outline(5)[fit.line_support > _BORNE_OUT], 1)
        proven |= self._marks(fit.shading.pixels[fit.shading_support > 0.8], 1)
        usable = (colours.grown(self._mask, -1) > self.covered).nonzero()
        bins = fit.scene.bins[::2, ::2][usable]
        # A finger's edge may lie on the outline by chance, but it will not match a learned pattern.
        weights = (proven[usable] + 0.15 * (fit.scene.owned[1][usable] > 0.7)) * fit.scene.look.credit(bins)
        if fit.pattern is not None:
            weights = np.maximum(
                weights, self._marks(fit.pattern.pixels[fit.pattern_support > 0.8], 2)[usable]
            )
        return colours.histogram(bins, weights)

    @property
    def cover_colours(self) -> Floats:
        """Summing to the share of the object that is covered, so that frames count by how much they show."""
        covered = colours.grown(self.covered, -1) > 0
        share = np.float32(covered.sum() / (self._mask.sum() + 1))
        return share * colours.histogram(self.fit.scene.bins[::2, ::2][covered])

    @cached_property
    def pattern(self) -> float:
        """The share of the uncovered surface that shows detail which the mesh's shading does not."""
        fit = self.fit
        grey = fit.scene.view.greys[1]
        lit = cv2.pyrDown(shaded(fit.drawing, fit.scene.view.greys[0], fit.scene.owned[0]))
        picture = fit.scene.view.pictures[1].astype(np.float32)
        clear = colours.grown(self._mask > colours.grown(self.covered, 1), -3) > 0
        hues = picture / (picture.sum(axis=2, keepdims=True) + 45)
        hue_detail = np.abs(hues - cv2.blur(hues, (5, 5))).sum(axis=2)
        detail, relief = (cv2.blur(np.abs(part - cv2.blur(part, (5, 5))), (3, 3)) for part in (grey, lit))
        unexplained = (detail - 2 * relief) / (cv2.blur(grey, (5, 5)) + 15)
        patterned = (unexplained > 0.025) | (cv2.blur(hue_detail, (3, 3)) > 0.03) & (relief < 1.5)
        return float(patterned[clear].sum() / (clear.sum() + 20))

    @cached_property
    def snapshot(self) -> Snapshot:
        drawing, view = self.fit.drawing, self.fit.scene.view
        hidden = cv2.resize(colours.grown(self.covered, 1), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        shown = (colours.grown(drawing.depth > 0, -1) & view.inside) > hidden
        # The drawing is a little off the fitted pose: sideways that is under a pixel, but depth must follow.
        depth = (drawing.depth + np.float32(self.fit.view_pose[2, 3] - drawing.pose[2, 3])) * shown
        return Snapshot(view.greys[0].astype(np.uint8), depth, self.fit.view_pose, drawing.focal_px)

    def palette(self, *, afresh: bool = False) -> Palette:
        scene = self.fit.scene
        around = scene.colours_around(self.fit.drawing.depth > 0)
        return Palette(
            colours.blended(scene.palette.own, self.own_colours, 1.0 if afresh else _OWN_RATE),
            colours.blended(scene.palette.around, around, 1.0 if afresh else _AROUND_RATE),
            scene.palette.cover,
        )

    def taught(self, look: LearnedLook) -> LearnedLook:
        learned = look.including(
            self.own_colours, self.cover_colours, self.pattern, distance_of(self.fit.pose)
        )
        return learned.keeping(self.snapshot)

    def _inside_outline(self, by_px: int) -> Floats:
        outline = self.fit.drawing.outline
        return np.asarray(outline[:, 3:5] - by_px * outline[:, 5:7])

    def _marks(self, pixels: Floats, reach: int) -> Array:
        marks = np.zeros_like(self._mask)
        columns, rows = (pixels / 2).round().astype(int).clip(0, len(marks) - 1).T
        marks[rows, columns] = 1
        return colours.grown(marks, reach)
