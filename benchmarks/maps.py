"""Lee's saliency and ray mapping, beside their baselines."""

import sys
from pathlib import Path

import inputs
import numpy as np
from timing import command, empty_cache, report, scratch, seconds

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.saliency.lee import lee_saliency
from gazecast.analysis.study.hits import MappingParameters, map_rays

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from slow_lee import slow_lee


def lee_seconds(mesh):
    return seconds(lambda: lee_saliency(Mesh(mesh.vertices, mesh.triangles)), 5, empty_cache)


def lee(folder):
    mesh = inputs.sculpture(20_000).mesh
    curvature = mean_curvature(mesh)
    report(
        f"Lee, {len(mesh):,} vertices",
        lee_seconds(mesh),
        seconds(lambda: slow_lee(mesh, *curvature), 2),
        "20×",
    )
    for count in (100_000, 1_000_000):
        mesh = inputs.sculpture(count).mesh
        report(
            f"Lee, {len(mesh):,} vertices", lee_seconds(mesh), target="a million in 12× the time of 100,000"
        )
        path = inputs.mesh_path(folder, count)
        empty_cache()
        took, megabytes = command("saliency", path, "-o", folder / "lee.csv")
        report(f"  through the command, {megabytes:.0f} MB", took, target="a million in 10 s and 2 GB")


def nearest_in_cone(vertices, eye, direction):
    offsets = vertices - eye
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    return np.argmin(np.where(offsets @ direction > np.cos(np.radians(0.8)) * distances, distances, np.inf))


def mapping():
    mesh, rng = inputs.sculpture(500_000).mesh, np.random.default_rng(0)
    eyes = rng.normal((0, 0, 700), 4, (10_000, 3))
    directions = unit(rng.choice(mesh.vertices, 10_000) + rng.normal(0, 10, (10_000, 3)) - eyes)
    some = list(zip(eyes[:100], directions[:100], strict=True))
    baseline = 100 * seconds(lambda: [nearest_in_cone(mesh.vertices, *ray) for ray in some], 2)
    for rule in ("first-hit", "paper"):

        def work(rule=rule):
            map_rays(mesh, eyes, directions, MappingParameters(rule=rule))

        title = f"10,000 fixations on {len(mesh):,} vertices, {rule}"
        report(f"{title}, with set-up", seconds(work, 4, empty_cache), baseline, "100×")
        report(f"{title}, indexed", seconds(work), baseline)


if __name__ == "__main__":
    with scratch() as folder:
        lee(folder)
        mapping()
