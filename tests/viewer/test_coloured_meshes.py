from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.overlap import locate
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.skin import CLAY, load_skin
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.skins import skin_files_among
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.viewer.export.meshes import write_coloured_mesh
from gazecast.viewer.state.colours import map_colours, scale_for
from gazecast.viewer.state.content import prepare
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import MapChoice
from gazecast.viewer.state.map_table import map_table
from gazecast.viewer.state.maps import surface_map

STRIPES = np.uint8([[40, 90, 200], [220, 230, 240]])


def striped_study(folder, side_count, is_mirrored):
    """A sheet from x = -1 to 1. Its stripes are finer than its triangles, and its halves may share them."""
    (meshes := folder / "meshes" / "maps").mkdir(parents=True)
    Image.fromarray(np.tile(STRIPES.repeat(8, axis=0), (8, 64, 1))).save(meshes / "stripes.png")
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, side_count), np.linspace(0, 1, side_count))
    )
    lines = [
        "mtllib sheet.mtl",
        *(f"v {a} {b} 0\nvt {u_at(a, is_mirrored)} {b}" for a, b in zip(x, y, strict=True)),
    ]
    for corner in np.flatnonzero((x < 1) & (y < 1)) + 1:
        lines.append(
            "f " + " ".join(f"{corner + step}/{corner + step}" for step in (0, 1, side_count + 1, side_count))
        )
    (meshes.parent / "sheet.obj").write_text("\n".join(lines))
    (meshes.parent / "sheet.mtl").write_text("newmtl paper\nmap_Kd maps/stripes.png")
    return open_study(folder)


def u_at(x, is_mirrored):
    return np.abs(x) if is_mirrored else (x + 1) / 2


def ramp_on(study):
    """A map that rises over the right half."""
    surface, shown = study.surface("sheet"), surface_map(study, "sheet", MapChoice(name="curvature"))
    values = np.maximum(surface.mesh.vertices[:, 0], 0)
    return replace(shown, field=Field(surface, values, "level"), has_outliers=False)


@pytest.mark.parametrize(("side_count", "is_mirrored"), [(3, False), (3, True), (41, False)])
def test_a_glb_has_the_map_over_every_stripe_of_the_texture(tmp_path, side_count, is_mirrored):
    shown = ramp_on(striped_study(tmp_path / "study", side_count, is_mirrored))
    write_coloured_mesh(path := tmp_path / "out.glb", shown)
    written = trimesh.load_scene(path, process=False).dump()[0]
    x = written.triangles_center[:, 0]
    stripe = u_at(x, is_mirrored) * 128
    within = np.abs(stripe % 1 - 0.5) < 0.25
    expected = map_colours(shown, scale_for([shown]), np.maximum(x, 0), STRIPES[stripe.astype(int) % 2])
    uvs, image = (
        written.visual.uv[written.faces].mean(axis=1),
        np.asarray(written.visual.material.baseColorTexture),
    )
    found = image[((1 - uvs[:, 1]) * len(image)).astype(int), (uvs[:, 0] * image.shape[1]).astype(int)]
    assert within.sum() > 1000 and np.abs(found.astype(int) - expected)[within].max() <= 5
    assert written.visual.material.metallicFactor == 0


@pytest.mark.parametrize("suffix", [".ply", ".glb"])
def test_without_its_own_colours_the_map_fades_into_clay(tmp_path, suffix):
    shown = ramp_on(striped_study(tmp_path / "study", 3, False))
    write_coloured_mesh(path := tmp_path / f"out{suffix}", shown, own_colours=False)
    written = load_mesh(path)
    found = locate(written.mesh, np.array([[-0.5, 0.5, 0], [0.8, 0.5, 0]]))
    expected = [CLAY, map_colours(shown, scale_for([shown]), np.array([0.8]))[0]]
    np.testing.assert_allclose(load_skin(written).at(found.triangle, found.weights), expected, atol=4)


def test_a_study_knows_which_files_colour_its_meshes(tmp_path):
    study = striped_study(tmp_path, 3, False)
    (spare := tmp_path / "meshes" / "photo.png").touch()
    used = [tmp_path / "meshes" / name for name in ("sheet.mtl", "maps", "maps/stripes.png")]
    assert skin_files_among(study, [spare, *used, tmp_path / "new.png"]) == used
    assert naming_slips(study) == ["Not used: 'meshes/photo.png'."]
    with pytest.raises(FileError, match="never overwritten"):
        refuse_as_output(study, used[-1])


def test_the_demo_has_a_painted_duck_even_if_it_was_made_bare(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZECAST_HOME", str(tmp_path))
    write_demo(tmp_path / "demo", objects=["duck"], observers=1, cell_mm=4)
    painted = (path := tmp_path / "demo" / "meshes" / "duck.ply").read_bytes()
    file = load_mesh(path)
    red, green, _ = load_skin(file).at_vertices(file.mesh)[file.mesh.vertices[:, 1].argmax()]
    assert green > red + 50
    path.write_bytes(
        ply_bytes(file.file_vertices, file.file_triangles, comment="Made by Gazecast's simulator")
    )
    assert demo_folder() == tmp_path / "demo" and path.read_bytes() == painted


def test_the_table_of_values_names_the_part_that_its_vertices_belong_to(tmp_path):
    scene = trimesh.Scene()
    for name, subdivisions in (("lid", 1), ("pot", 2)):
        scene.add_geometry(trimesh.creation.icosphere(subdivisions), node_name=name)
    (tmp_path / "meshes").mkdir()
    scene.export(tmp_path / "meshes" / "set.glb")
    (tmp_path / "study.toml").write_text('[meshes.set]\npart = "lid"')
    table = map_table(prepare(open_study(tmp_path), "set", Look(panels=(MapChoice(name="centre-bias"),))))
    assert table["part"].to_list() == ["lid"] * 42
