"""The moving parts of a replay: eyes, rays, cones, hit points and the scanpath."""

import functools

import numpy as np
import pyvista as pv

from gazecast.analysis.core.arrays import Floats, Ints, frame_towards, length
from gazecast.analysis.study.hits import CONE, MISS
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.scene.marks import PATH_LIFT, hit_colours, lifted
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.playback import Hold, Playback, Rays

_CONE_SIDES = 16
_EYE_RADIUS = 0.018  # Of its distance: 12 mm at 70 cm.
_MISS_DASHES = 24


class ReplayLayer:
    def __init__(self, view: View) -> None:
        self._view, renderer = view, view.renderer
        self._eyes = Shape(renderer, ambient=0.35, diffuse=0.7, backface_culling=True)
        self._cones = Shape(renderer, lighting=False, opacity=0.22, backface_culling=True)
        self._rays = Shape(renderer, lighting=False)
        self._hits = Shape(renderer, render_points_as_spheres=True, ambient=0.55, diffuse=0.5)

    def draw(self, playback: Playback, hold: Hold, *, from_eye: bool = False) -> None:
        """Seen from an eye, the eyes and the rays would only be in the way."""
        look, single = playback.content.look, len(playback.trials) == 1
        self._view.move(playback.transforms, playback.carriage(hold))
        for at, (body, build_up) in enumerate(zip(self._view.bodies, playback.build_ups, strict=True)):
            body.set_layer(functools.partial(playback.layer, exhibit=at))
            gaze, with_points = build_up.gaze, look.appearance.fixation_points and not single
            body.set_points(gaze[gaze.fixations.onset_s <= playback.time_s] if with_points else None)
        if single:
            self._draw_scanpath(playback)
        # The eyes and the rays are worked out together, since the calls take longer than the sums.
        count = len(playback.trials)
        rays = playback.rays(np.concatenate([playback.latest, playback.active]))
        frames = frame_towards(rays.direction, np.array(playback.content.home.up))
        now = Rays(*(column[count:] for column in rays))
        landed = now.hit != MISS
        self._hits.set_points(
            lifted(now.point, frames[count:, 2], playback.mesh)[landed], hit_colours(now.hit[landed])
        )
        self._hits.style.point_size = 7 if playback.is_crowd else 10
        self._draw_cones(now, frames[count:], look.parameters.cone_deg)
        self._cones.style.opacity = 0.3 / max(len(playback.trials), 1) ** 0.6
        self._rays.style.line_width = 2 if single else 1  # Wide lines are slow to draw in software.
        self._rays.style.opacity = 1.0 if single else 0.45
        self._draw_rays(now)
        self._draw_eyes(playback, rays.eye[:count], frames[:count])
        self._eyes.show(not from_eye)
        self._rays.show(not from_eye)

    def hide(self) -> None:
        for shape in (self._eyes, self._cones, self._rays, self._hits):
            shape.show(False)

    def _draw_scanpath(self, playback: Playback) -> None:
        """A fixation that is on nothing in the view keeps its number, but has no mark."""
        rows = playback.so_far
        rays, marked = playback.rays(rows), playback.on_show(rows)
        points = lifted(rays.point, rays.direction, playback.mesh, PATH_LIFT)
        self._view.trace(points[marked], np.flatnonzero(marked) + 1)

    def _draw_eyes(self, playback: Playback, eyes: Floats, frames: Floats) -> None:
        ball, triangles, colours = _eyeball(7 if playback.is_crowd else 20)
        outward = ball @ frames
        radii = _EYE_RADIUS * length(playback.mesh.centre - eyes)[:, None, None]
        self._eyes.set_triangles(
            *_joined(eyes[:, None] + radii * outward, triangles), np.tile(colours, (len(radii), 1))
        )
        self._eyes.set_normals(outward.reshape(-1, 3))

    def _draw_cones(self, now: Rays, frames: Floats, half_angle_deg: float) -> None:
        turn, slope = np.arange(_CONE_SIDES) * 2 * np.pi / _CONE_SIDES, np.tan(np.radians(half_angle_deg))
        unit_cone = np.vstack(
            [np.column_stack([slope * np.cos(turn), slope * np.sin(turn), np.ones(_CONE_SIDES)]), np.zeros(3)]
        )
        reach = length(now.end - now.eye)
        points = now.eye[:, None] + reach[:, None, None] * (unit_cone @ frames)
        rim = np.arange(_CONE_SIDES)
        sides = np.column_stack([rim, np.roll(rim, -1), np.full(_CONE_SIDES, _CONE_SIDES)])
        self._cones.set_triangles(
            *_joined(points, sides), np.repeat(hit_colours(now.hit), len(unit_cone), axis=0)
        )

    def _draw_rays(self, now: Rays) -> None:
        """A direct hit is one line, a cone hit ends in a step to its point, and a miss is dashed."""
        eyes, ends, points, hit = now
        marks = np.linspace(0, 1, 2 * _MISS_DASHES)
        dashes = (eyes[hit == MISS, None] + marks[:, None] * (ends - eyes)[hit == MISS, None]).reshape(-1, 3)
        starts = np.vstack([eyes[hit != MISS], ends[hit == CONE], dashes[0::2]])
        stops = np.vstack([ends[hit != MISS], points[hit == CONE], dashes[1::2]])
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
