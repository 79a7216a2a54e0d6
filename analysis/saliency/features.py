"""The learned model's features, by family, and their values for an object as it is seen."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads, single_threaded_blas
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.visibility import nearby_eyes
from gazecast.analysis.saliency.baselines import TOUR_DISTANCE, TOUR_ELEVATION_DEG, TOUR_EYES
from gazecast.analysis.saliency.patches import Patches, patches_of
from gazecast.analysis.saliency.shape_features import shape_features
from gazecast.analysis.saliency.view_features import view_from

_TOUR_ELEVATION_RAD = np.radians(TOUR_ELEVATION_DEG)
_LIMIT = 5.0  # In spreads. An unusual shape cannot drive a feature further.

Kind = Literal["shape", "picture", "viewpoint"]


class Family(NamedTuple):
    title: str
    kind: Kind
    meaning: str
    spreads: dict[str, float]
    """Its features, each with the usual spread that it is divided by."""


FAMILIES = {
    "curvature": Family(
        "Curvature", "shape", "Mean curvature at four scales.",
        {"bulge_1": 0.12, "bulge_2": 0.16, "bulge_4": 0.18, "bulge_8": 0.2},
    ),
    "lee": Family(
        "Lee's scales", "shape", "How curvature differs from that around it.", {"lee_1": 0.023, "lee_2": 0.015}
    ),
    "detail": Family(
        "Fine detail", "shape", "Roughness, and how many corners and hollows lie nearby.",
        {"roughness": 0.053, "corners_4": 0.033, "corners_8": 0.022, "hollows_4": 0.031, "hollows_8": 0.021},
    ),
    "openness": Family(
        "Openness", "shape", "How much sky a place sees, and how much surface crowds it.",
        {"openness_1": 0.13, "openness_4": 0.097, "crowding_2": 0.13, "crowding_4": 0.18, "crowding_8": 0.25},
    ),
    "protrusion": Family(
        "Protrusion", "shape", "Tips, and the distance along the surface from the rest.",
        {"tip_2": 0.14, "tip_4": 0.16, "tip_8": 0.16, "remoteness": 0.17, "remoteness_peak": 0.045},
    ),
    "spectrum": Family(
        "Spectral signature", "shape", "How long heat stays at a place.", {"heat_early": 0.28, "heat_late": 0.4}
    ),
    "symmetry": Family(
        "Symmetry", "shape", "Nearness to an upright plane of symmetry.", {"mirror_plane": 0.11}
    ),
    "height": Family(
        "Height", "shape", "Place and slope along the up axis.",
        {"height": 0.26, "off_middle": 0.072, "top": 0.19, "bottom": 0.24, "faces_up": 0.5},
    ),
    "centre": Family(
        "Place in the picture", "picture", "Where a place lies from the silhouette's centre.",
        {"central": 0.29, "aside": 0.99, "above": 1.1, "above_or_below": 1.1, "on_axis": 0.34},
    ),
    "outline": Family(
        "Outline", "picture", "How far inside the silhouette a place lies.",
        {"inside_2": 0.15, "inside_5": 0.18, "inside_12": 0.13, "side_rim": 0.022, "lower_rim": 0.032},
    ),
    "contrast": Family(
        "Edges and shading", "picture", "How busy the picture is around a place.",
        {"edges_2": 0.086, "edges_5": 0.059, "edges_12": 0.033, "edge_share_5": 0.073, "edge_share_12": 0.044,
         "shading_5": 0.028, "shading_12": 0.016},
    ),
    "nearness": Family(
        "Nearness", "picture", "Whether a place faces the eye and stands out towards it.",
        {"facing": 0.22, "depth": 0.094, "nearer_2": 0.44, "nearer_5": 0.44, "nearer_12": 0.38},
    ),
    "front": Family(
        "Front view", "viewpoint", "The longer look at the front, where the viewpoint is unknown.",
        {"front_half": 1, "front": 1},
    ),
}  # fmt: skip
FEATURES = [name for family in FAMILIES.values() for name in family.spreads]
FAMILY_OF = np.array([key for key, family in FAMILIES.items() for _ in family.spreads])
KIND_OF = np.array([FAMILIES[key].kind for key in FAMILY_OF])


@dataclass(frozen=True, eq=False)
class Sight:
    """An object's features. A *glimpse* is one patch in one view; glimpses are ordered by view."""

    patches: Patches
    shape: Floats
    """A row for each patch."""
    picture: Floats
    """A row for each glimpse."""
    viewpoint: Floats
    """A row for each view."""
    patch: Ints
    projection: Floats
    glimpse_counts: Ints
    view_shares: Floats


@single_threaded_blas()
def sight_of(viewing: Viewing, progress: Progress = silent) -> Sight:
    progress(0.0, "Sampling the surface")
    axes = np.array([np.cross(viewing.up, viewing.front), viewing.up, viewing.front])
    patches, mesh = patches_of(viewing.mesh, axes), viewing.mesh
    progress(0.4, "Measuring the shape")
    shape = cache.stored(
        ("shape features", mesh.digest, axes),
        lambda: {
            "shape": _table("shape", shape_features(patches), patches.areas * (patches.openness + 0.01))
        },
    )
    views = cache.stored(
        ("view features", mesh.digest, axes, viewing.eyes, viewing.shares),
        lambda: _views(patches, viewing, portion(progress, 0.7, 1)),
    )
    return Sight(patches, **shape, **views)


def _views(patches: Patches, viewing: Viewing, progress: Progress) -> cache.Arrays:
    eyes, shares, viewpoint = _recorded(patches, viewing) if len(viewing.eyes) else _tour()
    found = in_threads(lambda eye: view_from(patches, eye), list(eyes), progress, "Looking at the object")
    if not (views := [view for view in found if view]):
        raise NotComputable("None of the surface can be seen from the observers' viewpoint.")
    kept = [view is not None for view in found]
    tables = [_table("picture", view.features, view.projection * patches.areas[view.patch]) for view in views]
    return {
        "picture": np.asfortranarray(np.vstack(tables)),
        "viewpoint": viewpoint[kept].astype(np.float32),
        "patch": np.concatenate([view.patch for view in views]),
        "projection": np.concatenate([view.projection for view in views]).astype(np.float32),
        "glimpse_counts": np.array([len(view.patch) for view in views]),
        "view_shares": shares[kept].astype(np.float32),
    }


def _tour() -> tuple[Floats, Floats, Floats]:
    """Eyes, shares and features of someone who walks around the object, and looks at it from a little above."""
    turns = np.arange(TOUR_EYES) * 2 * np.pi / TOUR_EYES
    rise = np.full(TOUR_EYES, np.tan(_TOUR_ELEVATION_RAD))
    eyes = np.column_stack([np.sin(turns), rise, np.cos(turns)]) * TOUR_DISTANCE * np.cos(_TOUR_ELEVATION_RAD)
    # Tripled, because so few numbers need less restraint than the other features.
    return eyes, np.ones(TOUR_EYES), 3 * np.column_stack([np.cos(turns), np.exp(4 * (np.cos(turns) - 1))])


def _recorded(patches: Patches, viewing: Viewing) -> tuple[Floats, Floats, Floats]:
    """The same for the observers' own eyes. Close ones are merged."""
    for tolerance in 0.1 * 1.4 ** np.arange(20):
        if len(merged := nearby_eyes(viewing.mesh, viewing.eyes, tolerance)) <= TOUR_EYES:
            break
    eyes = np.array([np.average(viewing.eyes[rows], 0, viewing.shares[rows]) for _, rows in merged])
    shares = np.array([viewing.shares[rows].sum() for _, rows in merged])
    return patches.stance.from_mesh(eyes), shares, np.zeros((len(eyes), 2))


def _table(kind: Kind, features: dict[str, Floats], weights: Floats) -> Floats:
    """A column for each feature of this kind: centred, in spreads, and softly limited."""
    table = np.column_stack(
        [
            features[name] / spread
            for family in FAMILIES.values()
            if family.kind == kind
            for name, spread in family.spreads.items()
        ]
    )
    return np.asarray(_LIMIT * np.tanh((table - np.average(table, 0, weights)) / _LIMIT), np.float32)
