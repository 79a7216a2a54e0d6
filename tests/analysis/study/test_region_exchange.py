import numpy as np
import polars as pl
import pytest
import trimesh
from shapes import make_study, mesh_of, plane, sphere

from gazecast.analysis.api import export_regions, import_regions
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.geometry.creases import patch_around
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.study.label_files import read_labels
from gazecast.analysis.study.regions import load_regions, save_regions
from gazecast.analysis.study.study import open_study

SHEET = plane(np.linspace(-80, 80, 41))
WORDS = ["left part", "face", "", "left part", "face", "face"]
NUMBERS = ["1", "0", "", "1", "0", "0"]


def indexed(form, labels, first=0):
    return "".join(form.format(at + first, label) + "\n" for at, label in enumerate(labels))


@pytest.mark.parametrize("labels", [WORDS, NUMBERS], ids=["words", "numbers"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda labels: indexed("{1}", labels),
        lambda labels: "Label\n" + indexed("{1}", labels),
        lambda labels: '"x"\n' + indexed('"{1}"', [label or "NA" for label in labels]),
        lambda labels: (
            "Segments of the bust\n\n" + indexed("{1}", [label or "-1" for label in labels]) + "\n\n"
        ),
        lambda labels: indexed("{},{}", labels),
        lambda labels: ",0\n" + indexed("{},{}", labels),
        lambda labels: '"","x"\n' + indexed('"{}","{}"', labels, 1),
        lambda labels: "Vertex;Region\r\n" + "".join(reversed(indexed("{};{}\r", labels).splitlines(True))),
        lambda labels: "vertex\tanatomy\n" + indexed("{}\t{}", labels, 1),
        lambda labels: "x,y,z,label\n" + indexed("0.5,{},1,{}", labels),
        lambda labels: "vertex,label\n" + "".join(f"{at},{text}\n" for at, text in enumerate(labels) if text),
    ],
)
def test_labels_as_people_save_them(tmp_path, saved, labels):
    (path := tmp_path / "labels.csv").write_text(saved(labels), newline="")
    found = read_labels(path, 6, 11)
    assert not found.per_face and found.elements.tolist() == [0, 1, 3, 4, 5]
    assert [found.names[number] for number in found.numbers] == [label for label in labels if label]


def test_numpy_files_and_faces(tmp_path):
    np.savetxt(tmp_path / "a.txt", [2, 10, 2, -1])
    np.save(tmp_path / "a.npy", [2, 10, 2, -1])
    for name in ("a.txt", "a.npy"):
        found = read_labels(tmp_path / name, 6, 4)
        assert (found.per_face, found.names, found.numbers.tolist()) == (True, ["2", "10"], [0, 1, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n2\n1\n2\n1\n2\n1\n", "7 labels, but its mesh has 6 vertices and 11 faces"),
        ("label\na\nb\n", "2 labels, but its mesh has 6 vertices"),
        (
            "face,label\n" + indexed("{},{}", "aabbcc"),
            "6 face labels, but its mesh has 6 vertices and 11 faces",
        ),
        ("vertex,label\n3,a\n6,b\n", "names vertex 6"),
        ("vertex\n0\n1\n2\n3\n4\n5\n", "none headed 'label'"),
        ("0.5\n" * 6, "not names or whole numbers"),
        ("vertex,label,region\n0,a,b\n", "keep the one"),
    ],
)
def test_what_cannot_be_labels_is_refused(tmp_path, text, cause):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_labels(path, 6, 11)


@pytest.mark.parametrize("per", ["vertex", "face"])
def test_labels_follow_the_files_order_in_and_out(tmp_path, gazecast, per):
    order = np.random.default_rng(0).permutation(len(SHEET[0]))
    vertices, triangles = SHEET[0][order], np.argsort(order)[SHEET[1]]
    study = make_study(tmp_path / "study", (vertices, triangles))
    x = (vertices if per == "vertex" else vertices[triangles].mean(axis=1))[:, 0]
    labels = np.where(x < -40, "left", "=rest")
    (tmp_path / "in.txt").write_text("\n".join(labels))
    assert "Saved 2 regions" in gazecast("import-regions", study.path, tmp_path / "in.txt")
    regions, own_x = load_regions(study, "thing"), study.surface("thing").mesh.vertices[:, 0]
    assert regions["left"][own_x < -43].all() and not regions["left"][own_x > -39].any()
    assert (regions["left"] ^ regions["=rest"]).all()
    gazecast("export-regions", study.path, "--per", per, "-o", tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written[per].to_list() == list(range(len(x)))
    assert ((written["label"] == "left").to_numpy() == (x < -40))[np.abs(x + 40) > 4].all()


def test_overlaps_survive_and_a_taken_name_is_not_overwritten(tmp_path):
    study = make_study(tmp_path / "study", SHEET)
    x, y, _ = study.surface("thing").mesh.vertices.T
    save_regions(study, "thing", {"left": x < 0, "top": y > 0})
    export_regions(study, "thing", tmp_path / "out.csv")
    save_regions(study, "thing", {"Left": x < -60, "mine": y < 0})
    with pytest.raises(GazecastError, match="'Left' already"):
        import_regions(study, "thing", tmp_path / "out.csv")
    import_regions(study, "thing", tmp_path / "out.csv", replace=True)
    expected = {"Left": x < 0, "mine": y < 0, "top": y > 0}
    np.testing.assert_equal(load_regions(study, "thing"), expected)


def test_parts_and_materials_of_a_coarse_mesh(tmp_path):
    corners = "".join(f"v {x} {y} 0\n" for x in (0, 25, 100) for y in (0, 100))
    (path := tmp_path / "sign.obj").write_text(
        corners + "o post\nusemtl wood\nf 1 3 4 2\no board\nf 3 5 6 4\n"
    )
    study = open_study(path)
    regions, mesh = import_regions(study, "sign", "parts").regions, study.surface("sign").mesh
    shares = {name: mesh.vertex_areas[mask].sum() / 1e4 for name, mask in regions.items()}
    assert shares == pytest.approx({"post": 0.25, "board": 0.75}, abs=0.025)
    with pytest.raises(FileError, match="several materials"):
        import_regions(study, "sign", "materials")


def test_regions_on_pooled_gaze_give_its_share_against_the_area(tmp_path):
    (tmp_path / "gaze_maps").mkdir()
    densities = np.where(SHEET[0][:, 0] < -38, "3", "1")
    (tmp_path / "gaze_maps" / "thing.csv").write_text("\n".join(["density", *densities]))
    study = make_study(tmp_path, SHEET)
    save_regions(study, "thing", {"left": study.surface("thing").mesh.vertices[:, 0] < -38})
    area = 42 / 160
    gaze = 3 * area / (1 + 2 * area)
    measured = measure_regions(study).table["area_share", "dwell_share", "density_ratio"].row(0)
    assert measured == pytest.approx((area, gaze, gaze / area), rel=0.02)


@pytest.mark.parametrize("rounded", [False, True])
def test_a_fill_stops_at_a_sharp_or_rounded_crease(rounded):
    vertices, triangles = plane(np.linspace(-50, 50, 301), np.linspace(-15, 15, 91))
    slope_rad = np.radians(60) * (
        np.clip(vertices[:301, 0] / 2 + 0.5, 0, 1) if rounded else vertices[:301, 0] > 0
    )
    for axis, step in ((0, np.cos(slope_rad)), (2, np.sin(slope_rad))):
        vertices[:, axis] = np.tile(np.cumsum(step) / 3, 91)
    mesh = mesh_of((vertices, triangles))
    start = int(mesh.a_triangle_at[np.argmin(mesh.vertices[:, 0])])
    assert len(patch_around(mesh, start, 30)) / len(mesh) == pytest.approx(0.5, abs=0.015)
    assert len(patch_around(mesh, start, 70)) == len(mesh)


def test_a_fill_takes_all_of_a_ball():
    ball = mesh_of(sphere())
    assert len(patch_around(ball, 0, 30)) == len(ball)


@pytest.mark.parametrize("fillet_mm", [0, 1, 2])
def test_the_sides_of_a_box_are_filled_one_by_one_and_share_no_vertex(fillet_mm):
    halves_mm = np.array([50, 30, 30])
    corners = trimesh.creation.box(2 * (halves_mm - fillet_mm)).vertices
    rounding = fillet_mm * trimesh.creation.uv_sphere(count=[9, 8]).vertices
    box = trimesh.convex.convex_hull((corners[:, None] + rounding).reshape(-1, 3))
    mesh = refine(mesh_of((box.vertices, box.faces))).fine
    middles, taken = mesh.vertices[mesh.triangles].mean(axis=1), []
    for side in np.vstack([np.diag(halves_mm), -np.diag(halves_mm)]):
        taken.append(patch_around(mesh, int(np.linalg.norm(middles - side, axis=1).argmin()), 30))
        area_mm2 = 4 * halves_mm[side == 0].prod()
        assert mesh.vertex_areas[taken[-1]].sum() == pytest.approx(area_mm2, rel=0.12)
    assert np.bincount(np.concatenate(taken)).max() == 1
