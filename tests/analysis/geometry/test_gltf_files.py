import io
from pathlib import Path

import numpy as np
import pytest
import trimesh
from mesh_writers import Gltf, box, draco_gltf, volume_of
from scipy.spatial.transform import Rotation
from shapes import sphere

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.readers import meshopt

VERTICES, TRIANGLES = box()
QUARTER_TURN_Z = [0, 0, 0.5**0.5, 0.5**0.5]
# Made with meshoptimizer 1.3's encoder from generated numbers, each beside what its own decoder gives.
MESHOPT_STREAMS = Path(__file__).with_name("meshopt_streams.npz")


@pytest.fixture
def load(tmp_path):
    return lambda gltf, part="": load_mesh(gltf.write(tmp_path / "scan.glb"), part)


def test_a_buffer_may_be_inside_or_in_a_file_and_a_changed_file_is_read_again(tmp_path):
    gltf = Gltf()
    inside = load_mesh(gltf.write(tmp_path / "inside.gltf"))
    np.testing.assert_array_equal(inside.file_vertices, VERTICES)
    assert (inside.units, inside.up, inside.notes) == ("", "y", ())
    path = gltf.write(tmp_path / "scene.gltf", "./Data/my%20scan.bin")
    (linked := tmp_path / "data" / "my scan.bin").parent.mkdir()
    for scale in (1, 2):
        linked.write_bytes(Gltf((scale * VERTICES, TRIANGLES)).buffer)
        loaded = load_mesh(path)
        np.testing.assert_array_equal(loaded.file_vertices, scale * VERTICES)
        assert loaded.paths[0] == path and loaded.paths[1].samefile(linked)
    linked.write_bytes(gltf.buffer[:-8])
    with pytest.raises(FileError, match=r"my scan\.bin' is cut short"):
        load_mesh(path)
    linked.unlink()
    with pytest.raises(FileError, match=r"my scan\.bin', which is missing"):
        load_mesh(path)


@pytest.mark.parametrize(
    "uri", ["../a.bin", "%2e%2e/a.bin", "..\\a.bin", "{}/a.bin", "file://{}/a.bin", "C:\\a.bin"]
)
def test_a_buffer_outside_the_folder_is_refused(tmp_path, uri):
    (tmp_path / "a.bin").write_bytes(Gltf().buffer)
    (tmp_path / "scan").mkdir()
    with pytest.raises(FileError, match="not beside or below"):
        load_mesh(Gltf().write(tmp_path / "scan" / "scene.gltf", uri.format(tmp_path)))


@pytest.mark.parametrize("seed", range(8))
def test_scenes_keep_the_order_that_trimesh_gives_and_stored_maps_index(tmp_path, seed):
    rng, gltf = np.random.default_rng(seed), Gltf()
    gltf.add_mesh(box(high=(1, 2, 3)), box(high=(4, 5, 6)))
    nodes, roots = [], []
    for index in range(9):
        node = {"translation": rng.normal(0, 50, 3).tolist(), "scale": rng.uniform(-2, 2, 3).tolist()}
        nodes.append(
            node | {"rotation": Rotation.random(rng=rng).as_quat().tolist(), "mesh": int(rng.integers(2))}
        )
        parent = rng.integers(-1, index)
        siblings = roots if parent < 0 else nodes[parent].setdefault("children", [])
        siblings.insert(rng.integers(len(siblings) + 1), index)
    gltf.content |= {"nodes": nodes, "scenes": [{"nodes": roots}]}
    path = gltf.write(tmp_path / "scene.glb")
    scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), "glb", process=False)
    expected = [
        trimesh.transform_points(body.vertices, scene.graph[node][0])
        for name, body in scene.geometry.items()
        for node in scene.graph.geometry_nodes.get(name, [])
    ]
    loaded = load_mesh(path)
    np.testing.assert_allclose(loaded.file_vertices, np.vstack(expected), atol=1e-6)
    signed_volumes = np.linalg.det(loaded.file_vertices[loaded.file_triangles]).reshape(-1, 12).sum(axis=1)
    assert (signed_volumes > 0).all()


@pytest.mark.parametrize(("dtype", "full"), [("i1", 127), ("u1", 255), ("i2", 32767), ("u2", 65535)])
@pytest.mark.parametrize("normalized", [False, True])
def test_quantised_and_interleaved_positions(load, dtype, full, normalized):
    gltf = Gltf()
    padded = np.column_stack([np.full((8, 4), 99), VERTICES, np.zeros(8)]).astype(dtype)
    view = gltf.view(padded.tobytes(), byteStride=padded.strides[0])
    gltf.primitive["attributes"]["POSITION"] = gltf.accessor(
        VERTICES, dtype, bufferView=view, byteOffset=4 * padded.itemsize, normalized=normalized
    )
    np.testing.assert_allclose(load(gltf).file_vertices, VERTICES / (full if normalized else 1))


def test_sparse_accessors_with_and_without_a_base(load):
    gltf = Gltf()
    places = {"bufferView": gltf.view(np.array([1, 7], "u2").tobytes()), "componentType": 5123}
    values = {"bufferView": gltf.view(np.array([[0, 0, 50], [9, 9, 9]], "f4").tobytes())}
    gltf.content["accessors"][0]["sparse"] = {"count": 2, "indices": places, "values": values}
    for expected in (VERTICES.copy(), np.zeros((8, 3))):
        expected[[1, 7]] = [[0, 0, 50], [9, 9, 9]]
        np.testing.assert_array_equal(load(gltf).file_vertices, expected)
        gltf.content["accessors"][0].pop("bufferView", None)


@pytest.mark.parametrize(
    ("mode", "corners"),
    [
        (4, [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)]),
        (5, [(0, 0), (1, 0), (0, 1), (1, 1)]),
        (6, [(0, 0), (1, 0), (1, 1), (0, 1)]),
    ],
)
def test_lists_strips_and_fans_without_indices_make_a_square_that_faces_up(load, mode, corners):
    gltf = Gltf(([(x, y, 0) for x, y in corners], [0]))
    gltf.content["meshes"][0]["primitives"] = [{"attributes": {"POSITION": 0}, "mode": mode}]
    loaded = load(gltf)
    a, b, c = loaded.file_vertices[loaded.file_triangles.T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2 and len(loaded.mesh) == 4


def test_instances_lie_within_their_node(load):
    gltf = Gltf()
    attributes = {
        "TRANSLATION": gltf.accessor([[0, 0, 0], [100, 0, 0]]),
        "ROTATION": gltf.accessor(
            np.rint(32767 * np.array([[0, 0, 0, 1], QUARTER_TURN_Z])), "i2", normalized=True
        ),
        "SCALE": gltf.accessor([[1, 1, 1], [-1, 1, 1]]),
    }
    gltf.content["nodes"][0] |= {
        "scale": [2, 2, 2],
        "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}},
    }
    x, y, z = VERTICES.T
    loaded = load(gltf)
    np.testing.assert_allclose(
        loaded.file_vertices, 2 * np.vstack([VERTICES, np.c_[100 - y, -x, z]]), atol=1e-9
    )
    assert volume_of(loaded) == pytest.approx(2 * 8 * 6000)


def test_morph_weights_and_then_joints_give_the_pose(load):
    gltf = Gltf()
    top = VERTICES[:, 2] > 0
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor(VERTICES * [2, 0, 0])}]
    gltf.content["meshes"][0]["weights"] = [0.5]
    gltf.primitive["attributes"] |= {
        "JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 8, "u1"),
        "WEIGHTS_0": gltf.accessor(np.where(top[:, None], [0.5, 0.5, 0, 0], [1, 0, 0, 0])),
    }
    unbind = trimesh.transformations.translation_matrix([0, 0, -30]).T.ravel()
    gltf.content["skins"] = [
        {"joints": [1, 2], "inverseBindMatrices": gltf.accessor([np.eye(4).ravel(), unbind])}
    ]
    gltf.content["nodes"] = [
        {"mesh": 0, "skin": 0, "scale": [9, 9, 9]},
        {"children": [2]},
        {"translation": [0, 0, 50]},
    ]
    gltf.content["scenes"][0]["nodes"] = [0, 1]
    np.testing.assert_allclose(load(gltf).file_vertices, VERTICES * [2, 1, 1] + top[:, None] * [0, 0, 10])


def test_draco(load):
    vertices, triangles = sphere(subdivisions=2)
    loaded = load(draco_gltf(vertices, triangles))
    np.testing.assert_allclose(loaded.file_vertices, vertices, atol=1e-3)
    np.testing.assert_array_equal(loaded.file_triangles, triangles)


def test_draco_positions_are_normalised_as_their_accessor_says(load):
    gltf = draco_gltf(VERTICES, TRIANGLES)
    gltf.content["accessors"][0] |= {"componentType": 5122, "normalized": True}
    np.testing.assert_allclose(32767 * load(gltf).file_vertices, VERTICES, atol=1e-3)


def test_meshopt_streams_decode_as_meshoptimizer_decodes_them():
    streams = np.load(MESHOPT_STREAMS)
    for name in (name for name in streams if not name.endswith(" packed")):
        mode, filter_name, _ = name.split()
        expected, packed = streams[name], streams[f"{name} packed"]
        decoded = meshopt.decode(packed, *expected.shape, mode, filter_name)
        if filter_name == "QUATERNION":  # The specification allows an error of one unit.
            np.testing.assert_allclose(decoded.view("i2"), expected.ravel().view("i2"), atol=1)
        else:
            np.testing.assert_array_equal(decoded, expected.ravel(), name)
    assert len(streams) >= 20


def test_a_node_a_group_or_a_scene_can_be_chosen(load):
    gltf = Gltf()
    gltf.content["nodes"] = [
        {"name": "Statue", "children": [1, 2], "translation": [100, 0, 0]},
        {"name": "head", "mesh": 0},
        {"name": "body", "mesh": 0, "translation": [50, 0, 0]},
        {"name": "floor", "mesh": 0},
        {
            "name": "ghost",
            "mesh": 0,
            "translation": [900, 0, 0],
            "extensions": {"KHR_node_visibility": {"visible": False}},
        },
        {"mesh": 0, "translation": [500, 0, 0]},
    ]
    gltf.content["scenes"] = [{"nodes": [0, 3, 4]}, {"name": "draft", "nodes": [5]}]
    spans = {"": (0, 160), "statue": (100, 160), "body": (150, 160), "draft": (500, 510), "ghost": (900, 910)}
    for part, span in spans.items():
        assert tuple(load(gltf, part).mesh.bounds[:, 0]) == span
    together, hidden, scenes = load(gltf).notes
    assert "'head', 'body', 'floor'" in together and "'ghost'" in hidden and "'draft'" in scenes
    with pytest.raises(FileError, match=r"no part 'arm'\. Its parts are 'Statue', 'head'"):
        load(gltf, "arm")


def test_what_is_not_used_is_named(load):
    gltf = Gltf()
    gltf.add_mesh(box())
    gltf.content["meshes"][0]["primitives"].append({"attributes": {"POSITION": 0}, "mode": 1})
    gltf.content |= {"animations": [{}], "materials": [{}], "extensionsRequired": ["KHR_texture_basisu"]}
    gltf.content["extensionsUsed"] = ["KHR_texture_basisu", "ACME_labels"]
    loaded = load(gltf)
    assert loaded.face_count == 12
    for thing in ("ACME_labels", "not in the scene", "points or lines", "animations"):
        assert thing in " ".join(loaded.notes)


HUGE = [
    {"componentType": 5126, "count": 2 * 10**9, "type": "VEC3"},
    {"componentType": 5125, "count": 3, "type": "SCALAR"},
]
REFUSED = {
    "requires the glTF extension 'ACME_warp'.*export": {"extensionsRequired": ["ACME_warp"]},
    "not glTF 2": {"asset": {"version": "1.0"}},
    "node 0 contains itself": {"nodes": [{"mesh": 0, "children": [0]}]},
    "refers to mesh 3": {"nodes": [{"mesh": 3}]},
    "nodes.0.mesh is not valid": {"nodes": [{"mesh": -1}]},
    "point cloud": {"meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}]},
    "2,000,000,000 vertices, and the limit": {"accessors": HUGE},
    "too short": {"bufferViews": [{"buffer": 0, "byteLength": 95}] * 2},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(load, cause):
    gltf = Gltf()
    gltf.content |= REFUSED[cause]
    with pytest.raises(FileError, match=cause):
        load(gltf)
