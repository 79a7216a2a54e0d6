"""A simulated scan: a sculpture with a large texture whose seams are as ragged as a scanner's."""

import inputs
import numpy as np
import trimesh
from PIL import Image

TEXTURE_PX = 4096


def scan_study(folder, vertex_count):
    """Simulated gaze on it. The rays are those of a coarser copy, which is quicker to simulate."""
    study = inputs.study(folder, 1, 20_000, 12)
    ((_, coarse),) = study.files.meshes.items()
    mesh = inputs.sculpture(vertex_count, coarse.stem.split("-")[0]).mesh
    coarse.unlink()
    # Each triangle is projected along the axis that it faces, into one of six tiles.
    axis = np.abs(mesh.triangle_vectors).argmax(axis=1)
    tile = 2 * axis + (mesh.triangle_vectors[np.arange(len(axis)), axis] > 0)
    points, triangles = np.unique(6 * mesh.triangles + tile[:, None], return_inverse=True)
    vertex, tile = np.divmod(points, 6)
    places = (mesh.vertices[vertex] - mesh.bounds[0]) / np.ptp(mesh.bounds, axis=0)
    within = np.take_along_axis(places, (tile[:, None] // 2 + [1, 2]) % 3, axis=1)
    uvs = (np.column_stack([tile // 2, tile % 2]) + 0.01 + 0.98 * within) / [3, 2]
    visual = trimesh.visual.TextureVisuals(
        uvs, trimesh.visual.material.PBRMaterial(baseColorTexture=_stone())
    )
    scan = trimesh.Trimesh(mesh.vertices[vertex], triangles.reshape(-1, 3), visual=visual, process=False)
    scan.export(coarse.with_suffix(".glb"))
    return study.path


def _stone():
    random = np.random.default_rng(0)
    patches, grain = (
        Image.fromarray(random.integers(70, 230, (side, side), np.uint8)).resize((TEXTURE_PX,) * 2)
        for side in (40, 700)
    )
    grey = Image.blend(patches, grain, 0.35)
    stone = Image.merge(
        "RGB", [grey.point(lambda level, tint=tint: tint * level) for tint in (1, 0.95, 0.85)]
    )
    stone.format = "JPEG"
    return stone
