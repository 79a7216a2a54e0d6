import numpy as np
import pytest
from shapes import make_study, mesh_of, sphere

from gazecast.analysis.study.study import open_study


@pytest.fixture(scope="session")
def lumpy():
    """Makes a smooth, lopsided shape from a seed, as raw vertices and triangles."""

    def make(seed, subdivisions=4):
        rng, (vertices, triangles) = np.random.default_rng(seed), sphere(1.0, subdivisions)
        directions = rng.normal(size=(7, 3))
        directions /= np.linalg.norm(directions, axis=1)[:, None]
        radii = 1 + np.exp(14 * (vertices @ directions.T - 1)) @ rng.uniform(-0.3, 0.9, 7)
        return 40 * vertices * radii[:, None] * rng.uniform(0.5, 1.3, 3), triangles

    return make


@pytest.fixture(scope="session")
def low_gaze(lumpy):
    """Makes a study of simulated pooled gaze that lies low on each object, as the shipped model does not expect."""

    def make(folder, count=3):
        shapes = {f"lump{seed}": lumpy(seed) for seed in range(count)}
        make_study(folder, shapes)
        (folder / "gaze_maps").mkdir()
        for name, shape in shapes.items():
            mesh = mesh_of(shape)
            height = (shape[0][:, 1] - mesh.bounds[0, 1]) / np.ptp(mesh.bounds[:, 1])
            np.save(folder / "gaze_maps" / f"{name}.npy", np.exp(-0.5 * ((height - 0.3) / 0.1) ** 2))
        return open_study(folder)

    return make
