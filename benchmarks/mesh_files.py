"""A 3MF and a GLB file of a million triangles, beside trimesh.

    python benchmarks/mesh_files.py [--cpu]

"Parse" goes from the file to vertices and faces in the scene's frame. "Whole" is `load_mesh` with an empty
cache, which also welds, orients and stores the mesh. It is set beside trimesh's plain load, and beside a load
that also welds and orients. With --cpu the times are CPU seconds of all threads, for a busy machine.
"""

import argparse
import gc
import time

import numpy as np
import trimesh
from timing import empty_cache, report, scratch

from gazecast.analysis.core import cache
from gazecast.analysis.geometry.mesh_file import load_mesh, read_polygons


def bumpy_torus():
    torus = trimesh.creation.torus(40, 15, major_sections=1000, minor_sections=500)
    noise = np.random.default_rng(0).normal(0, 0.005, torus.vertices.shape)
    # Slicers write about as many digits.
    return trimesh.Trimesh((torus.vertices + noise).round(7), torus.faces, process=False)


def trimesh_parse(path):
    scene = trimesh.load_scene(path, process=False)
    (node,) = scene.graph.nodes_geometry
    transform, name = scene.graph[node]
    return scene.geometry[name].apply_transform(transform)


def trimesh_clean(path):
    return trimesh_parse(path).process(validate=True)


def compare(path, clock):
    def seconds(work, before=lambda: None, repeats=5):
        times = []
        for _ in range(repeats):
            before()
            gc.collect()
            start = clock()
            work(path)
            times.append(clock() - start)
        return min(times)

    def parse(path):
        return read_polygons(path, path.read_bytes(), {}, "")

    ours, theirs = parse(path), trimesh_parse(path)
    np.testing.assert_allclose(ours.vertices, theirs.vertices, atol=1e-9)
    np.testing.assert_array_equal(ours.corners, theirs.faces.ravel())
    name = f"{path.name}, {len(theirs.faces):,} triangles"
    peer, whole = seconds(trimesh_parse), seconds(load_mesh, empty_cache)
    report(f"{name}: parse", seconds(parse), peer, "2×")
    report(f"{name}: whole", whole, peer, "2×")
    report(f"{name}: whole, trimesh welding too", whole, seconds(trimesh_clean, repeats=2), "2×")
    report(f"{name}: from the cache on disk", seconds(load_mesh, cache.forget), peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    clock = time.process_time if parser.parse_args().cpu else time.perf_counter
    shape = bumpy_torus()
    turned = trimesh.Scene()
    turned.add_geometry(shape, transform=trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0]))
    with scratch() as folder:
        for name, scene in {"plain.3mf": shape, "plain.glb": shape, "turned.glb": turned}.items():
            scene.export(folder / name)
            compare(folder / name, clock)


if __name__ == "__main__":
    main()
