"""The moving parts of a replay: eyes, rays, cones, hit points and the scanpath."""

import functools

import numpy as np
import pyvista as pv

from gazecast.analysis.core.arrays import Floats, Ints, dot, frame_towards, length
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.study.hits import CONE, MISS
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.scene.marks import hit_colours, lifted
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.playback import Playback

_CONE_SIDES = 16
_EYE_RADIUS = 0.018  # Of its distance: 12 mm at 70 cm.
_MISS_DASHES = 24


class ReplayLayer:
    def __init__(self, view: View) -> None:
        self._view, renderer = view, view.renderer
        self._eyes = Shape(renderer, ambient=0.35, diffuse=0.7, backface_culling=True)
        self._cones = Shape(renderer, lighting=False, opacity=0.22, backface_culling=True)
        self._rays = Shape(renderer, lighting=False)
        self._hits = Shape(renderer, render_points_as_spheres=True, point_size=10, ambient=0.6)

    def draw(self, playback: Playback, *, from_eye: bool = False) -> None:
        """Seen from an eye, the eyes and the rays would only be in the way."""
        mesh, now, single = playback.mesh, playback.gaze[playback.active], len(playback.trials) == 1
        self._view.set_colours(playback.colours)
        self._view.marks.set_scanpath(playback.so_far if single else None, mesh)
        self._view.marks.set_points(
            None if single or not playback.content.look.appearance.fixation_points else playback.so_far, mesh
        )
        landed = now[now.points.landed]
        self._hits.set_points(lifted(landed, mesh), hit_colours(landed.points.hit))
        rays, up = now.fixations, np.array(playback.content.home.up)
        past_object = length(mesh.centre - rays.eye) + 0.5 * mesh.diagonal
        reach = np.where(
            now.points.hit == MISS, past_object, dot(now.points.point - rays.eye, rays.direction)
        )
        self._draw_cones(now, reach, up, playback.content.look.parameters.cone_deg)
        self._cones.style.opacity = 0.3 / max(len(playback.trials), 1) ** 0.6
        self._rays.style.line_width = 2 if single else 1  # Wide lines are slow to draw in software.
        self._rays.style.opacity = 1.0 if single else 0.45
        self._draw_rays(now, reach)
        self._draw_eyes(playback, up)
        self._eyes.show(not from_eye)
        self._rays.show(not from_eye)

    def hide(self) -> None:
        for shape in (self._eyes, self._cones, self._rays, self._hits):
            shape.show(False)

    def _draw_eyes(self, playback: Playback, up: Floats) -> None:
        looking = playback.gaze.fixations[playback.latest]
        ball, triangles, colours = _eyeball(20 if len(looking) <= 3 else 7)
        outward = ball @ frame_towards(looking.direction, up)
        radii = _EYE_RADIUS * length(playback.mesh.centre - looking.eye)[:, None, None]
        self._eyes.set_triangles(
            *_joined(looking.eye[:, None] + radii * outward, triangles), np.tile(colours, (len(looking), 1))
        )
        self._eyes.set_normals(outward.reshape(-1, 3))

    def _draw_cones(self, now: ObjectGaze, reach: Floats, up: Floats, half_angle_deg: float) -> None:
        turn, slope = np.arange(_CONE_SIDES) * 2 * np.pi / _CONE_SIDES, np.tan(np.radians(half_angle_deg))
        unit_cone = np.vstack(
            [np.column_stack([slope * np.cos(turn), slope * np.sin(turn), np.ones(_CONE_SIDES)]), np.zeros(3)]
        )
        points = now.fixations.eye[:, None] + reach[:, None, None] * (
            unit_cone @ frame_towards(now.fixations.direction, up)
        )
        rim = np.arange(_CONE_SIDES)
        sides = np.column_stack([rim, np.roll(rim, -1), np.full(_CONE_SIDES, _CONE_SIDES)])
        self._cones.set_triangles(
            *_joined(points, sides), np.repeat(hit_colours(now.points.hit), len(unit_cone), axis=0)
        )

    def _draw_rays(self, now: ObjectGaze, reach: Floats) -> None:
        """A direct hit is one line, a cone hit ends in a step to its point, and a miss is dashed."""
        hit, eyes = now.points.hit, now.fixations.eye
        ends, marks = eyes + reach[:, None] * now.fixations.direction, np.linspace(0, 1, 2 * _MISS_DASHES)
        dashes = (eyes[hit == MISS, None] + marks[:, None] * (ends - eyes)[hit == MISS, None]).reshape(-1, 3)
        starts = np.vstack([eyes[hit != MISS], ends[hit == CONE], dashes[0::2]])
        stops = np.vstack([ends[hit != MISS], now.points.point[hit == CONE], dashes[1::2]])
        kinds = np.concatenate([hit[hit != MISS], hit[hit == CONE], np.full(len(dashes) // 2, MISS)])
        self._rays.set_segments(starts, stops, hit_colours(kinds))


@functools.cache
def _eyeball(steps: int) -> tuple[Floats, Ints, Ints]:
    """Points (right, up, forward), triangles and colours. That frame is left-handed, hence the mirroring."""
    ball = pv.Sphere(radius=1, theta_resolution=steps, phi_resolution=steps)
    forward = np.array(ball.points)[:, 2:]
    colours = np.where(forward > 0.95, (15, 15, 20), np.where(forward > 0.8, (40, 110, 190), (238, 236, 232)))
    return np.array(ball.points) * (-1, 1, 1), np.array(ball.regular_faces), colours


def _joined(copies: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """Copies (n, k, 3) of one shape as a single mesh."""
    offsets = copies.shape[1] * np.arange(len(copies))[:, None, None]
    return copies.reshape(-1, 3), (triangles + offsets).reshape(-1, 3)
