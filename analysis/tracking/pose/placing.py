"""Placing a mesh on the stage: by standing it on the table, or from points matched in video frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, angle_deg, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.geometry.mesh import Mesh, bounds_of
from gazecast.analysis.geometry.placement import Placement, Triple
from gazecast.analysis.study.settings import PlacementRule
from gazecast.analysis.study.study import Study


@dataclass(frozen=True, eq=False)
class Match:
    """A point of the mesh, in its own frame, and the ray on the stage along which the camera saw it."""

    point: Floats
    camera: Floats
    direction: Floats


def standing(mesh: Mesh, rotation_deg: Triple, scale: float, x_mm: float, z_mm: float) -> Placement:
    """The mesh turned and scaled, resting on the table with the middle of its footprint at x and z."""
    turned = Placement(rotation_deg=rotation_deg, scale=scale)
    low, high = bounds_of(turned.to_world(mesh.vertices))
    shift = np.array([x_mm, 0, z_mm]) - [(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2]
    return turned.model_copy(update={"translation": tuple(shift.round(3).tolist())})


def fit_placement(
    matches: Sequence[Match], start: Placement, *, on_table: Mesh | None = None
) -> tuple[Placement, float]:
    """The placement that puts the matched points on their rays, and its mean error in degrees.

    One picture cannot tell a small near object from a large far one, so the scale is kept. A mesh `on_table`
    only slides and turns about the vertical, which two matches settle; a free one needs four.
    """
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    fewest = 4 if on_table is None else 2
    if len(matches) < fewest:
        raise NotComputable(f"Match at least {fewest} points.")
    points, cameras, directions = (np.array([vars(m)[name] for m in matches]) for name in vars(matches[0]))
    middle = start.to_world(points).mean(axis=0)
    arms = start.to_world(points) - middle
    if np.linalg.svd(arms, compute_uv=False)[0 if on_table else 1] < 1e-3 * np.linalg.norm(
        middle - cameras[0]
    ):
        raise NotComputable("The matched points lie too close together, or on one line.")
    # The unknowns are a rotation vector about the points' middle and a shift of it.
    free = np.arange(6) if on_table is None else np.array([1, 3, 5])
    lift = 0.0 if on_table is None else -start.to_world(on_table.vertices)[:, 1].min()

    def motion(values: Floats) -> tuple[Floats, Floats]:
        full = np.array([0, 0, 0, 0, lift, 0], float)
        full[free] = values
        return Rotation.from_rotvec(full[:3]).as_matrix(), middle + full[3:]

    def sights(values: Floats) -> Floats:
        turn, centre = motion(values)
        return unit(arms @ turn.T + centre - cameras)

    ahead = (
        cameras.mean(axis=0) + unit(directions.mean(axis=0)) * np.linalg.norm(middle - cameras[0]) - middle
    )
    turns = Rotation.create_group("O" if on_table is None else "C8", axis="Y").as_rotvec()
    fits = [
        least_squares(lambda v: (sights(v) - directions).ravel(), np.append(turn, ahead)[free], x_scale="jac")
        for turn in turns
    ]
    # Few matches allow several exact answers. The one nearest to the start is meant.
    good = [fit for fit in fits if fit.cost <= 1.5 * min(other.cost for other in fits) + 1e-9]
    best = max(good, key=lambda fit: np.trace(motion(fit.x)[0])).x
    turn, centre = motion(best)
    placement = Placement(
        rotation_deg=_angles_deg(turn @ start.rotation),
        translation=tuple((turn @ (np.array(start.translation) - middle) + centre).round(3).tolist()),
        scale=start.scale,
    )
    return placement, float(angle_deg(sights(best), directions).mean())


def placed_rules(
    study: Study, object_name: str, view: str, scene: str, placement: Placement
) -> tuple[PlacementRule, ...]:
    """The study's placements, with this one for the object and view, in a scene or else alone."""
    named = object_name, view, scene or None
    others = [rule for rule in study.settings.placements if (rule.object, rule.view, rule.scene) != named]
    values = placement.model_dump(include=set(Placement.model_fields))
    return (*others, PlacementRule(object=object_name, view=view, scene=scene or None, **values))


def is_placed(study: Study, object_name: str, view: str, scene: str = "") -> bool:
    return isinstance(study.settings.placement(object_name, view, scene), PlacementRule)


def _angles_deg(rotation: Floats) -> Triple:
    """`Placement`'s angles. Of the two sets that give a rotation, that with the least turn about z."""
    from scipy.spatial.transform import Rotation

    x, y, z = Rotation.from_matrix(rotation).as_euler("xyz", degrees=True, suppress_warnings=True)
    if abs(z) > 90:
        x, y, z = x + 180, 180 - y, z + 180
    x, y, z = (round(float((angle + 180) % 360 - 180), 3) + 0.0 for angle in (x, y, z))
    return x, y, z
