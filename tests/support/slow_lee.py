"""Lee's saliency as the paper states it: sums over all neighbours. Also the benchmark's baseline."""

import numpy as np
from scipy.spatial import cKDTree


def slow_lee(mesh, curvature, weights):
    """The saliency and its five scales."""
    tree, epsilon = cKDTree(mesh.vertices), 0.003 * mesh.diagonal

    def mean(sigma):
        pairs = tree.sparse_distance_matrix(tree, 2 * sigma, output_type="ndarray")
        gaussian = np.exp(-(pairs["v"] ** 2) / (2 * sigma**2)) * weights[pairs["j"]]
        return np.bincount(pairs["i"], gaussian * curvature[pairs["j"]]) / np.bincount(pairs["i"], gaussian)

    means = {width: mean(width * epsilon) for width in (2, 3, 4, 5, 6, 8, 10, 12)}
    saliency, scales = 0, []
    for width in range(2, 7):
        scale = np.abs(means[width] - means[2 * width])
        scale = (scale - scale.min()) / np.ptp(scale)
        highest_nearby = np.zeros(len(mesh))
        np.maximum.at(highest_nearby, mesh.triangles, scale[mesh.triangles].max(axis=1, keepdims=True))
        others = scale[(scale == highest_nearby) & (scale > 0) & (scale < 1)]
        saliency = saliency + scale * (1 - others.mean()) ** 2
        scales.append(scale)
    return saliency, scales
