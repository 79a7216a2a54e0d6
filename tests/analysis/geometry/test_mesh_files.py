import struct
import zipfile

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from shapes import mesh_of, sphere

from gazecast.analysis.core import limits
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES, load_mesh
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.geometry.welding import oriented

FORMATS = ["ply", "ascii.ply", "obj", "off", "glb", "3mf", "stl", "ascii.stl"]


def shuffled_sphere():
    vertices, triangles = sphere(subdivisions=1)
    order = np.random.default_rng(0).permutation(len(vertices))
    return vertices[order], np.argsort(order)[triangles]


def written_by_trimesh(kind):
    shape = trimesh.Trimesh(*shuffled_sphere(), process=False)
    special = {
        "ascii.ply": {"file_type": "ply", "encoding": "ascii"},
        "ascii.stl": {"file_type": "stl_ascii"},
    }
    content = shape.export(**special.get(kind, {"file_type": kind}))
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_keeps_the_order_of_the_file(tmp_path, kind):
    vertices, triangles = shuffled_sphere()
    (path := tmp_path / f"Ball é.{kind.upper()}").write_bytes(written_by_trimesh(kind))
    loaded = load_mesh(path)
    expected = vertices[triangles].reshape(-1, 3) if kind.endswith("stl") else vertices
    np.testing.assert_allclose(loaded.file_vertices, expected, atol=1e-4)
    np.testing.assert_allclose(loaded.in_file_order(loaded.mesh.vertices[:, 0]), expected[:, 0], atol=1e-4)
    assert (len(loaded.mesh), loaded.face_count) == (len(vertices), len(triangles))


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "obj"])
@pytest.mark.parametrize("share", [0, 0.05, 0.5, 0.93])
def test_a_file_that_is_cut_short_is_refused_by_name(tmp_path, kind, share):
    content = written_by_trimesh(kind)
    (path := tmp_path / f"cut.{kind}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(FileError, match=f"cut.{kind}: "):
        load_mesh(path)


@pytest.mark.parametrize("kind", FORMATS)
@given(edits=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=6))
def test_damaged_bytes_give_a_valid_mesh_or_a_message(tmp_path_factory, kind, edits):
    content = bytearray(written_by_trimesh(kind))
    for place, byte in edits:
        content[int(place**3 * len(content))] = byte
    (path := tmp_path_factory.getbasetemp() / f"damaged.{kind}").write_bytes(content)
    try:
        mesh = load_mesh(path).mesh
    except FileError as error:
        assert error.path == path
    else:
        assert np.isfinite(mesh.vertices).all()
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh)


@pytest.mark.parametrize(
    ("faces", "cause"),
    [
        ("f 1 2 4", "not among its 3"),
        ("f 0 1 2", "not among its 3"),
        ("f 1 2", "fewer than three"),
        ("f 1 2 x", "line 4"),
        ("v nan 0 0\nf 1 2 3", "line 4"),
        ("f 1 1 2", "no area"),
        ("", "point cloud"),
    ],
)
def test_bad_obj_files_name_the_cause(tmp_path, faces, cause):
    (path := tmp_path / "bad.obj").write_text(f"v 0 0 0\nv 1 0 0\nv 0 1 0\n{faces}\n")
    with pytest.raises(FileError, match=cause):
        load_mesh(path)


def test_mixed_faces_in_big_endian_ply_keep_their_numbers(tmp_path):
    header = (
        "ply\nformat binary_big_endian 1.0\nelement vertex 5\nproperty float x\nproperty float y\n"
        "property float z\nelement face 2\nproperty uchar flag\nproperty list uchar int vertex_index\nend_header\n"
    )
    points = struct.pack(">15f", 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 2, 0, 0)
    faces = struct.pack(">BB4i", 9, 4, 0, 1, 2, 3) + struct.pack(">BB3i", 9, 3, 1, 4, 2)
    (path := tmp_path / "mixed.ply").write_bytes(header.encode() + points + faces)
    loaded = load_mesh(path)
    levels = loaded.in_file_order(loaded.weld_levels(np.array([10.0, 20.0]), per_face=True))
    assert levels[[0, 3, 4]] == pytest.approx([10, 10, 20])
    assert loaded.weld_amounts(np.array([10.0, 20.0]), per_face=True).sum() == pytest.approx(30)


@pytest.mark.parametrize(
    "rows", ["0 0 0\n9 9\n1 0 0\n9 9\n1 2 0\n9 9\n3 0 1 2\n", "0 0 0 9 9 1 0 0 9 9 1 2\n0 9 9 3\n0 1 2"]
)
def test_text_ply_may_break_its_lines_anywhere(tmp_path, rows):
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "red", "quality"))
    header = f"ply\nformat ascii 1.0\nelement vertex 3\n{properties}element face 1\n"
    header += "property list uchar int vertex_indices\nend_header\n"
    (path := tmp_path / "split.ply").write_text(header + rows)
    loaded = load_mesh(path)
    assert loaded.file_vertices.tolist() == [[0, 0, 0], [1, 0, 0], [1, 2, 0]]
    assert loaded.notes == ("Its vertex properties 'red', 'quality' are not used.",)
    path.write_text(header + rows + " 7")
    with pytest.raises(FileError):
        load_mesh(path)


def test_an_obj_file_names_what_is_left_out_and_has_no_parts(tmp_path):
    (path := tmp_path / "wire.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nl 1 2\n")
    loaded = load_mesh(path)
    assert "lines" in loaded.notes[0] and (loaded.paths, loaded.units, loaded.up) == ((path,), "", "")
    with pytest.raises(FileError, match="no part 'lid'"):
        load_mesh(path, "lid")


CASES = {
    "3mf-bambu-modifier": (8, 12, (10, 20, 30)),
    "3mf-bambu-negative-part": (8, 12, (10, 20, 10)),
    "3mf-item-path": (16, 24, (30, 20, 30)),
    "3mf-prusa-support-blocker": (8, 12, (10, 20, 30)),
    "3mf-unit-inch": (8, 12, (25.4, 50.8, 76.2)),
    "glb-gpu-instancing": (16, 24, (50, 20, 30)),
    "glb-meshopt": (8, 12, (10, 20, 30)),
    "glb-quantized-normalized": (8, 12, (10, 20, 30)),
    "gltf-with-bin": (8, 12, (10, 20, 30)),
    "ply-realsense-split-lines": (8, 12, (10, 20, 30)),
    "real-3mf-production": (12864, 25692, (168, 125.1, 33.6)),
    "real-3mf-support": (204, 404, (80, 10, 40)),
    "real-glb-draco": (24, 12, (1, 1, 1)),
}


@pytest.mark.parametrize("case", CASES)
def test_files_as_programs_write_them(data, case):
    (path,) = (path for path in (data / "cases" / case).rglob("*") if path.suffix in MESH_SUFFIXES)
    loaded, (vertex_count, face_count, size) = load_mesh(path), CASES[case]
    assert (len(loaded.file_vertices), loaded.face_count) == (vertex_count, face_count)
    np.testing.assert_allclose(np.ptp(loaded.mesh.bounds, axis=0), size, rtol=1e-4)


def test_a_concave_face_keeps_its_area(tmp_path):
    corners = [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)]
    (path := tmp_path / "L.obj").write_text("".join(f"v {x} {y} 0\n" for x, y in corners) + "f 1 2 3 4 5 6")
    assert load_mesh(path).mesh.triangle_areas.sum() == pytest.approx(3)


def test_limits_are_enforced(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.3mf", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("3D/3dmodel.model", " " * 5000)
    with pytest.raises(FileError, match="unpacks to 5,000 bytes"):
        load_mesh(tmp_path / "big.3mf")


def test_winding_is_made_consistent_and_outward():
    vertices, triangles = sphere(subdivisions=2)
    flipped = np.random.default_rng(1).random(len(triangles)) < 0.7
    mesh = oriented(mesh_of((vertices, np.where(flipped[:, None], triangles[:, ::-1], triangles))))
    assert (np.sum(mesh.triangle_vectors * mesh.vertices[mesh.triangles[:, 0]], axis=1) > 0).all()


def test_refining_keeps_the_shape():
    box = trimesh.creation.box([30, 20, 10])
    refinement = refine(mesh_of((np.array(box.vertices), np.array(box.faces))))
    coarse, fine = refinement.coarse, refinement.fine
    assert len(fine) > 3000
    assert trimesh.Trimesh(fine.vertices, fine.triangles, process=False).is_watertight
    assert fine.triangle_areas.sum() == pytest.approx(2200)
    blended = np.einsum("vc,vci->vi", refinement.weights, coarse.vertices[refinement.corners])
    np.testing.assert_allclose(blended, fine.vertices, atol=1e-9)


def test_every_real_mesh_loads_but_the_point_cloud(data):
    for path in (data / "meshes").iterdir():
        if path.name == "points_ascii.ply":
            with pytest.raises(FileError, match="point cloud"):
                load_mesh(path)
            continue
        loaded = load_mesh(path)
        np.testing.assert_array_equal(
            loaded.file_vertices[loaded.file_vertex].shape, loaded.mesh.vertices.shape
        )
        np.testing.assert_allclose(
            loaded.file_vertices[loaded.file_vertex], loaded.mesh.vertices, atol=1e-6 * loaded.mesh.diagonal
        )
        if path.suffix == ".obj":
            lines = [line.split() for line in path.read_text().splitlines()]
            listed = [line[1:4] for line in lines if line[:1] == ["v"]]
            np.testing.assert_array_equal(loaded.file_vertices, np.array(listed, float))
            assert loaded.face_count == sum(line[:1] == ["f"] for line in lines)
        elif path.suffix in (".glb", ".3mf"):
            np.testing.assert_allclose(loaded.mesh.bounds, trimesh.load_scene(path).bounds, atol=1e-5)
