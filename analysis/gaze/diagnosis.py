"""Why most rays miss their object: try the usual mistakes, and see which one explains it."""

from collections.abc import Iterator

import numpy as np

from gazecast.analysis.core.arrays import Floats, angle_deg, length, unit
from gazecast.analysis.core.errors import listed
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.study import Study

_UNIT_RATIOS = {1000.0: "m and mm", 100.0: "m and cm", 10.0: "cm and mm", 25.4: "inches and mm"}
_PLAUSIBLE_SIZE_DEG = (2.0, 110.0)


def miss_warning(study: Study, object_name: str, parameters: MappingParameters | None = None) -> str | None:
    """A sentence with the likely cause if most rays miss the object in some view, else None."""
    gaze = mapped_gaze(study, object_name, parameters)
    gaze = gaze[study.included[gaze.rows] & ~gaze.elsewhere]
    if study.scenes and _scenes_are_hit(study, object_name, parameters):
        gaze = gaze[gaze.fixations.factors["scene"] == ""]
    views = gaze.fixations.view
    failing = [view for view in np.unique(views).tolist() if gaze.points.landed[views == view].mean() < 0.5]
    gaze = gaze[np.isin(views, failing)]
    if len(gaze) == 0:
        return None
    if gaze.fixations.covered[~gaze.points.landed].mean() > 0.5:
        cause = "Most of them lay on something in front of it, such as a hand (gaze_on_cover)."
    else:
        sample = gaze.fixations[np.unique(np.linspace(0, len(gaze) - 1, 500).astype(int))]
        cause = _likely_cause(study.surface(object_name).mesh, sample.eye, sample.direction)
    where = f" in view {listed(failing)}" if len(failing) < len(set(views)) else ""
    return f"{(~gaze.points.landed).sum():,} of {len(gaze):,} rays miss '{object_name}'{where}. {cause}"


def _scenes_are_hit(study: Study, object_name: str, parameters: MappingParameters | None) -> bool:
    """Whether most rays at the object's scenes land on something, if not on it."""
    gaze = mapped_gaze(study, object_name, parameters)
    gaze = gaze[study.included[gaze.rows] & (gaze.fixations.factors["scene"] != "")]
    return len(gaze) == 0 or bool((gaze.points.landed | gaze.elsewhere).mean() >= 0.5)


def _likely_cause(mesh: Mesh, eyes: Floats, directions: Floats) -> str:
    def hit_share(other_eyes: Floats, other_directions: Floats) -> float:
        size_deg = np.degrees(2 * np.arctan2(mesh.diagonal / 2, np.median(length(other_eyes - mesh.centre))))
        if not _PLAUSIBLE_SIZE_DEG[0] < size_deg < _PLAUSIBLE_SIZE_DEG[1]:
            return 0.0  # An eye inside or against the mesh hits it whatever the direction.
        return float(ray_caster(mesh).meets(other_eyes, other_directions).mean())

    shares = {cause: hit_share(*rays) for cause, rays in _corrections(mesh, eyes, directions)}
    best = max(shares.values())
    if best < 0.5:
        distance = np.median(length(eyes - mesh.centre))
        return (
            f"The eyes are {distance:.4g} units from a mesh {mesh.diagonal:.4g} units across. "
            "Check the units, the handedness and the placement in study.toml."
        )
    # Aiming the rays at the mesh cures nearly anything, so an earlier, more specific cause wins if it is close.
    cause = next(cause for cause, share in shares.items() if share >= max(0.5, 0.85 * best))
    return f"Likely cause: {cause}, {shares[cause]:.0%} would hit."


def _corrections(mesh: Mesh, eyes: Floats, directions: Floats) -> Iterator[tuple[str, tuple[Floats, Floats]]]:
    for ratio, names in _UNIT_RATIOS.items():
        for factor in (ratio, 1 / ratio):
            yield f"units ({names}). With eye positions times {factor:.4g}", (eyes * factor, directions)
    for name, mirror in zip("zyx", 1 - 2 * np.eye(3)[::-1], strict=True):
        yield f"handedness. With dir_{name} negated", (eyes, directions * mirror)
        yield f"handedness. With eye_{name} and dir_{name} negated", (eyes * mirror, directions * mirror)
    yield "the directions point towards the eye. Reversed", (eyes, -directions)
    for name, sign in (("z", 1), ("y", -1)):
        turn = np.array([[1, 0, 0], [0, 0, -sign], [0, sign, 0]])
        yield f"placement: the mesh may have {name} up. Turned about x", (eyes @ turn.T, directions @ turn.T)
    aim = unit(directions.mean(axis=0))
    to_mesh = mesh.centre - eyes.mean(axis=0)
    shift = to_mesh - aim * length(to_mesh)
    off_deg = float(angle_deg(to_mesh, aim))
    yield (
        f"placement: the rays aim {off_deg:.0f}° away from the mesh. Moved there",
        (eyes + shift, directions),
    )
