"""Lee's saliency and ray mapping, beside their baselines.

`python benchmarks/maps.py --release FOLDER` instead times whole commands beside those of another checkout.
"""

import argparse
import os
import sys
from pathlib import Path

import inputs
import numpy as np
from timing import command, empty_cache, process, report, scratch, seconds

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.saliency.lee import lee_saliency
from gazecast.analysis.study.hits import MappingParameters, map_rays

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from slow_lee import slow_lee

CHECKOUT = Path(__file__).parent.parent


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
        report(f"  through the command, {megabytes:.0f} MB", took, target="a million in 3 s and 2 GB")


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


def beside_release(folder, release, repeats):
    """The shortest of several runs, each from an empty cache. The two checkouts take turns."""
    mesh, rng = inputs.sculpture(1_000_000).mesh, np.random.default_rng(0)
    vertices, order = mesh.vertices.astype(np.float32), rng.permutation(len(mesh))
    (tidy := folder / "tidy.ply").write_bytes(ply_bytes(vertices, mesh.triangles))
    shuffled_triangles = rng.permutation(np.argsort(order)[mesh.triangles])
    (shuffled := folder / "shuffled.ply").write_bytes(ply_bytes(vertices[order], shuffled_triangles))
    study = inputs.study(folder / "study").path
    jobs = [
        (f"saliency, {len(mesh):,} vertices", ("saliency", tidy, "-o", folder / "lee.csv"), "3 s"),
        ("  the same in random order", ("saliency", shuffled, "-o", folder / "lee.csv"), ""),
        ("info, 15 objects of 50,000 vertices", ("info", study), "1×"),
        ("map, the same study", ("map", study, "-o", folder / "map.csv"), "1×"),
    ]

    def run(checkout, arguments):
        empty_cache()
        os.environ["PYTHONPATH"] = str(checkout.resolve() / ".typing")
        return process(Path(sys.executable).with_name("gazecast"), *arguments)[0]

    for title, arguments, target in jobs:
        times = [[run(checkout, arguments) for checkout in (CHECKOUT, release)] for _ in range(repeats)]
        report(title, *np.min(times, axis=0), target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--repeats", type=int, default=4)
    options = parser.parse_args()
    with scratch() as folder:
        if options.release:
            beside_release(folder, options.release, options.repeats)
        else:
            lee(folder)
            mapping()
