"""What the learned model knows of each patch, whatever the viewpoint. Numbers in names are % of the diagonal."""

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, dot, length
from gazecast.analysis.saliency.patches import Neighbourhood, Patches, few_cells, gaussian_weights, pooled

_GRAPH_NODES = 450
_HEAT_TIMES = {"heat_early": 0.004, "heat_late": 0.03}  # In squared diagonals.
_MIRROR_PLANES = 36
_MIRROR_TOLERANCE = 0.025


def shape_features(patches: Patches) -> dict[str, Floats]:
    # Surface that is sealed inside the object cannot be seen, so it must not count.
    areas = patches.areas * np.where(patches.openness > 0, 1.0, 1e-3)
    around = {percent: Neighbourhood(patches.centres, areas, percent / 100) for percent in (1, 2, 4, 8)}
    intrinsic = {name: around[2].mean(values) for name, values in _intrinsic(patches, areas).items()}
    return {
        **_local(patches, around),
        **intrinsic,
        "remoteness_peak": intrinsic["remoteness"] - around[8].mean(intrinsic["remoteness"]),
        **_symmetry(patches),
        **_height(patches),
    }


def _local(patches: Patches, around: dict[int, Neighbourhood]) -> dict[str, Floats]:
    features, normals = {}, patches.mean_normals
    for percent, near in around.items():
        offsets = (patches.centres - near.mean(patches.centres)) / (percent / 100)
        features[f"bulge_{percent}"] = dot(offsets, patches.normals)  # Mean curvature times the scale.
        features[f"tip_{percent}"] = length(offsets)
        features[f"crowding_{percent}"] = np.log(near.crowding + 0.05)
    curvature = features["bulge_1"]
    scatter = around[1].mean((normals[:, :, None] * normals[:, None, :]).reshape(-1, 9)).reshape(-1, 3, 3)
    corners = np.sqrt(np.linalg.eigvalsh(scatter)[:, 0].clip(0))  # Zero on planes, edges and cylinders.
    for percent in (4, 8):
        features[f"corners_{percent}"] = around[percent].mean(corners)
        features[f"hollows_{percent}"] = np.sqrt(around[percent].mean(np.minimum(curvature, 0) ** 2))
    for percent in (1, 2):
        features[f"lee_{percent}"] = around[percent].mean(
            np.abs(around[percent].mean(curvature) - around[2 * percent].mean(curvature))
        )
    return features | {
        "roughness": around[1].mean(np.sqrt(np.maximum(1 - length(normals), 0))),
        "openness_1": around[1].mean(patches.openness),
        "openness_4": around[4].mean(patches.openness),
        "faces_up": around[1].mean(patches.normals[:, 1]),
    }


def _intrinsic(patches: Patches, areas: Floats) -> dict[str, Floats]:
    """Mean distance along the surface, and the heat kernel signature, on a graph of larger patches."""
    size = max(float(np.sqrt(1.4 * patches.stance.area / _GRAPH_NODES)), 1.5 * float(patches.size))
    node, size = few_cells(patches.centres, size, 2 * _GRAPH_NODES)
    node_areas, centres = pooled(node, areas, patches.centres)
    reach = 0.6 * float(patches.size)
    members = scipy.sparse.csr_array((areas, (np.arange(len(node)), node)))
    contact = (members.T @ gaussian_weights(patches.centres, patches.centres, reach) @ members).toarray()
    np.fill_diagonal(contact, 0)
    straight = scipy.spatial.distance.cdist(centres, centres)
    along = scipy.sparse.csgraph.dijkstra(scipy.sparse.csr_array(straight * (contact > 0)))
    remoteness = np.where(np.isfinite(along), along, 1.3 * straight) @ node_areas + 1e-9
    # Two nodes that share a border of length b touch by about 2 b reach³, and conduct b / size.
    conductance = contact / (2 * reach**3 * size)
    laplacian = np.diag(conductance.sum(axis=1)) - conductance
    rates, modes = np.linalg.eigh(laplacian / np.sqrt(np.outer(node_areas, node_areas)))
    return {
        "remoteness": (remoteness / np.average(remoteness, weights=node_areas))[node],
        **{
            name: np.log(modes**2 @ np.exp(-rates * time) / node_areas + 1e-9)[node]
            for name, time in _HEAT_TIMES.items()
        },
    }


def _symmetry(patches: Patches) -> dict[str, Floats]:
    """Nearness to the upright planes in which the object mirrors itself best."""
    centres, tree = patches.centres, scipy.spatial.cKDTree(patches.centres)
    angles = np.arange(_MIRROR_PLANES) * np.pi / _MIRROR_PLANES
    planes = np.column_stack([np.cos(angles), np.zeros(len(angles)), np.sin(angles)])

    def mirrored(points: Floats, normal: Floats) -> Floats:
        images = points - 2 * np.outer(points @ normal, normal)
        gaps = tree.query(images, distance_upper_bound=4 * _MIRROR_TOLERANCE)[0]
        return np.asarray(np.exp(-0.5 * (gaps / _MIRROR_TOLERANCE) ** 2))

    some = centres[patches.spaced(600)]
    fits = np.array([mirrored(some, normal).mean() for normal in planes])
    shares = scipy.special.softmax(fits / 0.02)  # Equally good planes share, so that rounding never decides.
    return {
        "mirror_plane": np.exp(-0.5 * (centres @ planes.T / 0.04) ** 2) @ (shares * (fits - np.median(fits)))
    }


def _height(patches: Patches) -> dict[str, Floats]:
    y, (bottom, top) = patches.centres[:, 1], patches.stance.bounds[:, 1]
    share = (y - bottom) / max(top - bottom, 0.01)
    return {
        "height": share,
        "off_middle": (share - 0.5) ** 2,
        "top": np.exp((y - top) / 0.1),
        "bottom": np.exp((bottom - y) / 0.1),
    }
