"""Small pictures of a study's objects, drawn without a graphics card."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats, Ints, frame_towards, length, unit
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.gaze.viewing import Viewing, own_upright, ups_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.skin import Skin, load_skin
from gazecast.analysis.geometry.upright import axis_vector
from gazecast.analysis.study.hits import rays_on
from gazecast.analysis.study.study import Study

SIDE_PX = 128
_SAMPLES = 2  # Along a pixel's side.
_MARGIN = 0.96
_LIGHT = unit(np.array([-0.45, 0.55, -0.7]))  # Right, up and forward.
_AMBIENT = 0.3
_ONE_SIDED = 0.7  # The mean of the directions to the eyes is shorter where they go round the object.


def thumbnail(study: Study, object_name: str) -> Array:
    """uint8 (SIDE_PX, SIDE_PX, 4), with premultiplied alpha: the object upright, from where it was seen.

    A cached one reads no mesh, and a new one leaves none in memory.
    """
    settings = study.settings.model_dump(include={"up", "placements"}, exclude_unset=True)
    mesh_state = cache.file_state(study.files.meshes[object_name])
    key = ("thumbnail", mesh_state, study.choices_for(object_name), settings, study.recorded, study.motion)

    def compute() -> cache.Arrays:
        with cache.passing():
            file = study.file_of(object_name)
            skin = load_skin(file)
            pixels = picture(file.mesh, skin, _frame(study, object_name, file.mesh))
        # A texture that is missing may yet be put into the folder.
        paths = [
            str(path) for path in (*file.paths, *skin.paths, *([file.paths[0].parent] if skin.notes else []))
        ]
        return {"pixels": pixels, "paths": np.array(paths), "state": np.array(_state_of(paths))}

    # Which textures a mesh has is known only once it has been read.
    found = cache.stored(key, compute)
    if (state := _state_of(found["paths"].tolist())) != found["state"]:
        found = cache.stored((*key, state), compute)
    return found["pixels"]


def picture(mesh: Mesh, skin: Skin, frame: Floats) -> Array:
    """A parallel view, given the rows right, up and forward."""
    side_px, seen = SIDE_PX * _SAMPLES, (mesh.vertices - mesh.centre) @ frame.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    scale = _MARGIN * side_px / max((high - low)[:2].max(), 1e-300)
    placed = (seen - (low + high) / 2) * [scale, -scale, scale] + side_px / 2
    triangle, weights = _nearest_triangles(placed, mesh.triangles, side_px)
    is_covered = triangle >= 0
    triangle, weights = triangle[is_covered], weights[is_covered]
    a, b, c = seen[mesh.triangles[triangle]].transpose(1, 0, 2)
    normals = unit(np.cross(b - a, c - a))
    normals *= np.where(normals[:, 2:] > 0, -1, 1)  # An open scan shows its inside.
    brightness = _AMBIENT + (1 - _AMBIENT) * np.maximum(normals @ _LIGHT, 0)
    if not skin.is_plain:
        brightness = np.sqrt(brightness)  # A scan's colours hold shadows already.
    pixels = np.zeros((side_px, side_px, 4))
    pixels[is_covered, :3], pixels[is_covered, 3] = skin.at(triangle, weights) * brightness[:, None], 255
    averaged = pixels.reshape(SIDE_PX, _SAMPLES, SIDE_PX, _SAMPLES, 4).mean(axis=(1, 3))
    return np.asarray(averaged.round().astype(np.uint8))


def _state_of(paths: list[str]) -> str:
    return cache.digest([cache.file_state(Path(path)) for path in paths])


def _frame(study: Study, object_name: str, mesh: Mesh) -> Floats:
    if len(study.rows_of(object_name)) == 0:
        own, turn = own_upright(study, object_name), study.staging.placement(object_name, "", "").rotation
        up = axis_vector(own.axis) if own else study.settings.up_vector @ turn
        three_quarters = frame_towards(-Viewing(mesh, up).front, up).T @ [0.4, 0.25, -0.9]
        return frame_towards(-three_quarters, up)
    eyes, ups = rays_on(study, object_name)[0], ups_of(study, object_name)
    to_eyes = unit(eyes - study.scale_of(object_name) * mesh.centre)
    mean = to_eyes.mean(axis=0)
    return frame_towards(-(mean if length(mean) > _ONE_SIDED else to_eyes[0]), ups[0])


@kernel
def _nearest_triangles(vertices: Floats, triangles: Ints, side_px: int) -> tuple[Ints, Floats]:
    """At each pixel's middle: the triangle of least depth or -1, and its corners' weights. Vertices are in pixels."""
    nearest, weights = np.full((side_px, side_px), -1), np.zeros((side_px, side_px, 3))
    depths = np.full((side_px, side_px), np.inf)
    for number in range(len(triangles)):
        ax, ay, az = vertices[triangles[number, 0]]
        bx, by, bz = vertices[triangles[number, 1]]
        cx, cy, cz = vertices[triangles[number, 2]]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        for row in range(max(int(min(ay, by, cy) + 0.5), 0), min(int(max(ay, by, cy) + 0.5), side_px)):
            for column in range(max(int(min(ax, bx, cx) + 0.5), 0), min(int(max(ax, bx, cx) + 0.5), side_px)):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                b, c = (x * (cy - ay) - y * (cx - ax)) / area, (y * (bx - ax) - x * (by - ay)) / area
                a = 1 - b - c
                depth = a * az + b * bz + c * cz
                if min(a, b, c) >= -1e-9 and depth < depths[row, column]:
                    depths[row, column], nearest[row, column] = depth, number
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = a, b, c
    return nearest, weights
