"""Colours are checked where they lie in space, so that no test depends on the order of triangles or corners."""

import base64
import io

import DracoPy
import numpy as np
import pytest
import trimesh
from mesh_writers import Gltf, box, item, mesh_object, model, write_3mf
from PIL import Image
from shapes import sphere

from gazecast.analysis.geometry import atlas
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.overlap import locate
from gazecast.analysis.geometry.skin import CLAY, face_groups, load_skin, vertex_colours
from gazecast.analysis.geometry.surface import Surface

RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float), np.array([[0, 1, 2], [0, 2, 3]])
QUARTERS = np.array([[0.25, 0.75, 0], [0.75, 0.75, 0], [0.25, 0.25, 0], [0.75, 0.25, 0]])
IN_QUARTERS = [RED, GREEN, BLUE, WHITE]
OBJ_SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
OBJ_FACE = "f 1/1 2/2 3/3 4/4\n"


def png(colours=IN_QUARTERS):
    """As seen: top left, top right, bottom left, bottom right."""
    content = io.BytesIO()
    Image.fromarray(np.uint8(colours).reshape(2, 2, 3).repeat(16, 0).repeat(16, 1)).save(content, "PNG")
    return content.getvalue()


def colours_at(path, points, part=""):
    file = load_mesh(path, part)
    found = locate(file.mesh, np.array(points, float))
    assert found.weights.any(axis=1).all()
    return load_skin(file).at(found.triangle, found.weights).tolist()


def textured_obj(folder, statement="map_Kd paint.png", image="paint.png", faces=OBJ_FACE):
    (folder / image).parent.mkdir(exist_ok=True)
    (folder / image).write_bytes(png())
    (folder / "my scan.mtl").write_text(
        f"newmtl Material #2\nKd 0 0 0\n{statement}\nnewmtl Material #3\nKd 0 1 0\n"
    )
    (path := folder / "a.obj").write_text(f"mtllib My Scan.mtl\n{OBJ_SQUARE}usemtl Material #2\n{faces}")
    return path


@pytest.mark.parametrize(
    ("statement", "image"),
    [
        ("map_Kd paint.png", "paint.png"),
        ("\tmap_kd -bm 0.5 -s 1 1 1 -blendu on 2 old paints.PNG  # by hand", "2 Old Paints.png"),
        (r"map_Kd Maps\paint.png", "maps/paint.png"),
        (r'map_Kd "C:\Users\Zoë\My scans\paint.png"', "paint.png"),
        ("map_Kd /Users/zoe/scan/maps/paint.png", "maps/paint.png"),
        ("map_Kd paint.png", "Textures/paint.png"),
    ],
)
def test_an_obj_texture_is_found_however_it_is_named(tmp_path, statement, image):
    path = textured_obj(tmp_path, statement, image)
    assert colours_at(path, QUARTERS) == IN_QUARTERS
    skin = load_skin(load_mesh(path))
    assert skin.notes == () and skin.paths[1].samefile(tmp_path / image)


def test_a_missing_or_damaged_texture_is_named_and_a_mended_one_is_read(tmp_path):
    file = load_mesh(textured_obj(tmp_path))
    for spoil, cause in (
        (lambda p: p.write_bytes(png()[:60]), "cannot be read"),
        (lambda p: p.unlink(), "is missing"),
    ):
        spoil(tmp_path / "paint.png")
        skin = load_skin(file)
        assert skin.is_plain and f"'paint.png' {cause}" in skin.notes[0]
    (tmp_path / "paint.png").write_bytes(png())
    assert not load_skin(file).is_plain
    (tmp_path / "my scan.mtl").unlink()
    assert "'My Scan.mtl' is missing" in load_skin(file).notes[0]


@pytest.mark.parametrize("longest_px", [4096, 96])
def test_repeated_textures_plain_materials_and_vertex_colours_share_one_image(
    tmp_path, monkeypatch, longest_px
):
    monkeypatch.setattr(atlas, "LONGEST_SIDE_PX", longest_px)
    others = "usemtl Material #3\nv 0 0 1\nv 1 0 1\nv 0 1 1\nf -3 -2 -1\n"
    others += "v 0 0 2 1 0 0\nv 1 0 2 0 0 1\nv 0 1 2 1 0 0\nf -3 -2 -1\nusemtl\nv 0 0 3\nv 1 0 3\nv 0 1 3\nf -3 -2 -1\n"
    path = textured_obj(tmp_path, "map_Kd -s 3 2 -o -7 5 paint.png", faces=OBJ_FACE + others)
    for repeat in ((0, 0, 0), (2, 1, 0)):
        assert colours_at(path, (QUARTERS + repeat) / [3, 2, 1]) == IN_QUARTERS
    expected = [GREEN, [204, 0, 51], CLAY]
    np.testing.assert_allclose(colours_at(path, [[0.2, 0.3, z] for z in (1, 2, 3)]), expected, atol=1)
    skin = load_skin(load_mesh(path))
    assert max(skin.texture.shape) <= longest_px and 0 <= skin.uvs.min() <= skin.uvs.max() <= 1


def test_colours_stay_at_their_corners_when_triangles_are_welded_and_turned(tmp_path):
    vertices, triangles = sphere()
    flipped = np.random.default_rng(0).random(len(triangles)) < 0.7
    corners = vertices[np.where(flipped[:, None], triangles[:, ::-1], triangles)].reshape(-1, 3)

    def colour(points):
        return 0.5 + 0.5 * points / np.abs(vertices).max()

    rows = "".join("v {} {} {} {} {} {}\n".format(*row) for row in np.hstack([corners, colour(corners)]))
    faces = "".join(f"f {at + 1} {at + 2} {at + 3}\n" for at in range(0, len(corners), 3))
    (path := tmp_path / "soup.obj").write_text(rows + faces)
    file = load_mesh(path)
    np.testing.assert_allclose(
        load_skin(file).colours, 255 * colour(file.mesh.vertices[file.mesh.triangles]), atol=0.6
    )
    surface = Surface.of(file, scale=3)
    np.testing.assert_allclose(vertex_colours(surface), 255 * colour(surface.mesh.vertices / 3), atol=1.1)


def test_one_grey_all_over_is_no_colour(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl Default\nKd 0.8 0.8 0.8\n")
    (path := tmp_path / "a.obj").write_text(
        f"mtllib before renaming.mtl\n{OBJ_SQUARE}usemtl Default\n{OBJ_FACE}"
    )
    skin = load_skin(load_mesh(path))
    assert skin.is_plain and skin.notes == () and vertex_colours(Surface.of(load_mesh(path))) is None


def test_obj_groups_are_named_by_object_and_by_group_where_it_divides_one(tmp_path):
    points = "".join(f"v 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\n" for z in range(3))
    faces = "o Lid\nusemtl tin\nf 1 2 3\no Pot\ng left side\nf 4 5 6\ng rim\nusemtl gold\nf 7 8 9\n"
    (path := tmp_path / "pot.obj").write_text(points + faces)
    file = load_mesh(path)
    heights = file.mesh.vertices[file.mesh.triangles[:, 0], 2]
    found = {
        kind: {name: sorted(heights[mask]) for name, mask in masks.items()}
        for kind, masks in face_groups(file).items()
    }
    assert found == {
        "parts": {"Lid": [0], "Pot left side": [1], "Pot rim": [2]},
        "materials": {"tin": [0, 1], "gold": [2]},
    }


def write_ply(path, encoding, vertex_columns, face_columns, comments=""):
    """The square. Columns map a header's words to one row for each vertex or face."""
    vertex_columns = {f"float {axis}": SQUARE[0][:, at] for at, axis in enumerate("xyz")} | vertex_columns
    face_columns = {"list uchar int vertex_indices": SQUARE[1]} | face_columns
    header, cells = f"ply\nformat {encoding} 1.0\n{comments}", []
    for element, columns in (("vertex", vertex_columns), ("face", face_columns)):
        rows = list(zip(*columns.values(), strict=True))
        header += f"element {element} {len(rows)}\n" + "".join(f"property {words}\n" for words in columns)
        for row in rows:
            cells.append([])
            for words, value in zip(columns, row, strict=True):
                kind = {"float": "<f4", "uchar": "u1", "int": "<i4"}[words.split()[-2]]
                cells[-1] += [np.uint8([len(value)])] if words.startswith("list") else []
                cells[-1].append(np.array(value, kind).ravel())
    if encoding == "ascii":
        body = "".join(" ".join(str(x) for cell in row for x in cell) + "\n" for row in cells).encode()
    else:
        body = b"".join(cell.tobytes() for row in cells for cell in row)
    path.write_bytes(f"{header}end_header\n".encode() + body)
    return path


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_ply_colours_and_textures(tmp_path, encoding):
    def channels(kind, colours):
        return {
            f"{kind} {name}": column
            for name, column in zip(("red", "green", "blue"), np.transpose(colours), strict=True)
        }

    path, (vertices, triangles) = tmp_path / "a.ply", SQUARE
    for kind, full in (("uchar", 1), ("float", 255)):
        write_ply(path, encoding, channels(kind, np.divide(IN_QUARTERS, full)), {})
        assert colours_at(path, vertices) == IN_QUARTERS and load_mesh(path).notes == ()
    write_ply(path, encoding, channels("uchar", [WHITE] * 4), channels("uchar", [RED, BLUE]))
    assert colours_at(path, QUARTERS[[3, 0]]) == [RED, BLUE]
    (tmp_path / "Old paint.png").write_bytes(png())
    (tmp_path / "green.png").write_bytes(png([GREEN] * 4))
    comment = "comment TextureFile Old paint.png\n"
    write_ply(path, encoding, {"float s": vertices[:, 0], "float t": vertices[:, 1]}, {}, comment)
    assert colours_at(path, QUARTERS) == IN_QUARTERS
    listed = {"list uchar float texcoord": vertices[triangles, :2].reshape(2, 6), "int texnumber": [1, 0]}
    write_ply(path, encoding, {}, listed, comment + "comment TextureFile green.png\n")
    assert colours_at(path, QUARTERS[[3, 0]]) == [GREEN, RED]


def textured_gltf(image=None, **use):
    gltf = Gltf(SQUARE)
    gltf.primitive["attributes"]["TEXCOORD_0"] = gltf.accessor([[0, 1], [1, 1], [1, 0], [0, 0]])
    gltf.primitive["material"] = 0
    gltf.content["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **use}}}]
    gltf.content |= {"textures": [{"source": 0}], "images": [image or {"bufferView": gltf.view(png())}]}
    return gltf


@pytest.mark.parametrize(
    "uri",
    [None, "my%20paint.png", f"data:image/png;base64,{base64.b64encode(png()).decode()}"],
    ids=["inside", "file", "data"],
)
def test_a_gltf_texture_may_be_inside_or_in_a_file(tmp_path, uri):
    (tmp_path / "my paint.png").write_bytes(png())
    assert colours_at(textured_gltf(uri and {"uri": uri}).write(tmp_path / "a.glb"), QUARTERS) == IN_QUARTERS


def test_gltf_transforms_samplers_and_factors(tmp_path):
    path = tmp_path / "a.glb"
    # Turned by a quarter, u' = v and v' = 1 - u.
    turned = {"KHR_texture_transform": {"rotation": np.pi / 2, "offset": [0, 1]}}
    assert colours_at(textured_gltf(extensions=turned).write(path), QUARTERS) == [BLUE, RED, WHITE, GREEN]
    gltf = textured_gltf(extensions={"KHR_texture_transform": {"offset": [1, 1]}})
    gltf.content |= {
        "samplers": [{"wrapS": 33648, "wrapT": 33071}],
        "textures": [{"source": 0, "sampler": 0}],
    }
    gltf.content["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] = [0.5, 1, 1, 1]
    assert colours_at(gltf.write(path), QUARTERS) == [[188, 255, 255], BLUE] * 2


def test_gltf_copies_keep_their_linear_vertex_colours_and_are_parts(tmp_path):
    gltf = Gltf(SQUARE)
    linear = [[65535, 0, 0, 0], [0, 32768, 0, 0], [0, 0, 65535, 0], [0, 0, 0, 0]]
    gltf.primitive["attributes"]["COLOR_0"] = gltf.accessor(linear, "u2", normalized=True)
    copies = {
        "TRANSLATION": gltf.accessor([[0, 0, 1], [0, 0, 2]]),
        "SCALE": gltf.accessor([[1, 1, 1], [-1, 1, 1]]),
    }
    instanced = {"mesh": 0, "name": "pair", "extensions": {"EXT_mesh_gpu_instancing": {"attributes": copies}}}
    gltf.content |= {"nodes": [{"mesh": 0, "name": "one"}, instanced], "scenes": [{"nodes": [0, 1]}]}
    path, expected = gltf.write(tmp_path / "a.glb"), [RED, [0, 188, 0], BLUE, [0, 0, 0]]
    for part, side, height in (("", 1, 0), ("", 1, 1), ("", -1, 2), ("pair", -1, 2)):
        assert colours_at(path, SQUARE[0] * [side, 1, 1] + [0, 0, height], part) == expected
    assert {name: mask.sum() for name, mask in face_groups(load_mesh(path))["parts"].items()} == {
        "one": 2,
        "pair": 4,
    }


def test_draco_keeps_its_texture(tmp_path):
    gltf = textured_gltf()
    packed = DracoPy.encode(*SQUARE, tex_coord=SQUARE[0][:, :2] * [1, -1] + [0, 1])
    ids = {one["data"].shape[1]: one["unique_id"] for one in DracoPy.decode(packed).attributes}
    draco = {"bufferView": gltf.view(packed), "attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]}}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf.content["accessors"]:
        del accessor["bufferView"]
    assert colours_at(gltf.write(tmp_path / "a.glb"), QUARTERS) == IN_QUARTERS


@pytest.mark.parametrize(
    "damage", [{"images": 7}, {"textures": []}, {"materials": "x"}, {"images": [{"uri": "gone.png"}]}]
)
def test_damaged_gltf_materials_leave_the_shape(tmp_path, damage):
    gltf = textured_gltf()
    gltf.content |= damage
    file = load_mesh(gltf.write(tmp_path / "a.glb"))
    assert file.face_count == 2 and load_skin(file).is_plain and len(load_skin(file).notes) == 1


def painted_object(number, shape, triangle_attributes, attributes=""):
    pieces = mesh_object(number, shape, attributes).split('"/>\n')
    first = len(shape[0])
    for at, text in enumerate(triangle_attributes):
        pieces[first + at] += f'" {text} x="'
    return '"/>\n'.join(pieces).replace(' x=""', "")


def test_3mf_materials_colours_and_textures_on_mirrored_copies(tmp_path):
    resources = '<basematerials id="7"><base name="red PLA" displaycolor="#FF0000"/>'
    resources += '<base name="blue PLA" displaycolor="#0000FFFF"/></basematerials>'
    resources += '<colorgroup id="8"><color color="#FF0000"/><color color="#00FF00"/></colorgroup>'
    resources += '<texture2d id="9" path="/3D/Paint.png"/><texture2dgroup id="10" texid="9">'
    resources += "".join(f'<tex2coord u="{u}" v="{v}"/>' for u, v, _ in SQUARE[0]) + "</texture2dgroup>"
    resources += painted_object(1, SQUARE, ["", 'p1="0"'], 'pid="7" pindex="1" name="plain"')
    resources += painted_object(2, SQUARE, ['pid="8" p1="0" p2="0" p3="1"', 'pid="8" p1="1"'], 'name="blend"')
    resources += painted_object(3, SQUARE, ['pid="10" p1="0" p2="1" p3="2"', 'pid="10" p1="0" p2="2" p3="3"'])
    build = item(1) + item(2, (0, 0, 1)) + item(3, (0, 0, 2), turn="-1 0 0 0 1 0 0 0 1")
    path = write_3mf(tmp_path / "a.3mf", model(resources, build), {"3D/paint.png": png()})
    assert colours_at(path, QUARTERS[[3, 0]]) == [BLUE, RED]
    np.testing.assert_allclose(colours_at(path, QUARTERS[[3, 0]] + [0, 0, 1]), [[191, 64, 0], GREEN], atol=1)
    assert colours_at(path, QUARTERS * [-1, 1, 1] + [0, 0, 2]) == IN_QUARTERS
    groups = face_groups(load_mesh(path))
    assert (
        list(groups["parts"]) == ["plain", "blend", "object 3"] and groups["materials"]["red PLA"].sum() == 1
    )


def test_a_large_3mf_body_keeps_its_colours_when_it_is_cut_at_the_bed(tmp_path):
    vertices, triangles = trimesh.creation.icosphere(2, 10).vertices, trimesh.creation.icosphere(2).faces
    colours = "".join(f'<color color="#{round(128 + 12 * x):02x}0000"/>' for x in vertices[:, 0])
    corners = [f'pid="8" p1="{a}" p2="{b}" p3="{c}"' for a, b, c in triangles]
    resources = f'<colorgroup id="8">{colours}</colorgroup>' + painted_object(
        1, (vertices, triangles), corners
    )
    settings = {"Metadata/Slic3r_PE.config": "; layer_height = 0.2"}
    file = load_mesh(write_3mf(tmp_path / "a.3mf", model(resources, item(1, (0, 0, 4))), settings))
    points = file.mesh.vertices[file.mesh.triangles]
    outside = points[..., 2].max(axis=1) > 0.01
    assert file.mesh.bounds[0, 2] == pytest.approx(0)
    np.testing.assert_allclose(
        load_skin(file).colours[outside, :, 0], 128 + 12 * points[outside, :, 0], atol=1.5
    )


def test_a_file_without_colours_is_plain_and_has_no_groups(tmp_path):
    trimesh.Trimesh(*box()).export(path := tmp_path / "a.stl")
    assert load_skin(load_mesh(path)).is_plain and face_groups(load_mesh(path)) == {}


@pytest.mark.parametrize(
    "name", ["figurine.glb", "household-scan.glb", "skull/meshes/Aquarium_Skull_v1_L1.obj"]
)
def test_real_scans_have_the_colours_that_trimesh_reads(data, name):
    theirs = trimesh.load_scene(data / "coloured" / name, process=False).dump()[0]
    some = theirs.faces[::7]
    material = theirs.visual.material
    image = getattr(material, "baseColorTexture", None) or material.image
    expected = trimesh.visual.uv_to_color(theirs.visual.uv[some].mean(axis=1), image)[:, :3]
    errors = np.abs(
        np.array(colours_at(data / "coloured" / name, theirs.vertices[some].mean(axis=1))) - expected
    )
    assert errors.mean() < 2.5 < expected.std() / 3
