import json
import re

import numpy as np
import pytest
from mesh_writers import SCHEMAS, box, component, group, item, mesh_object, model, volume_of, write_3mf
from shapes import sphere
from trimesh.exchange import threemf

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.mesh_file import load_mesh

PRUSA, BAMBU = "Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"
BOX = [[0, 0, 0], [10, 20, 30]]
TOP = box((-5, -5, 20), (15, 25, 45))
POCKET = box((2, 2, 25), (4, 7, 40))  # It takes 50 mm³ out of the box's 6000.


@pytest.fixture
def load(tmp_path):
    def load(objects, build=None, others=None, attributes="", part=""):
        root = model(objects, item(1) if build is None else build, attributes)
        return load_mesh(write_3mf(tmp_path / "print.3mf", root, others), part)

    return load


def prusa(*volumes):
    """The objects, build and settings of one object made of (kind, shape) volumes."""
    vertices, triangles, ranges = np.zeros((0, 3)), np.zeros((0, 3), int), ""
    for kind, (points, faces) in volumes:
        about = f'<metadata type="volume" key="volume_type" value="{kind}"/>'
        ranges += (
            f'<volume firstid="{len(triangles)}" lastid="{len(triangles) + len(faces) - 1}">{about}</volume>'
        )
        vertices, triangles = np.vstack([vertices, points]), np.vstack([triangles, faces + len(vertices)])
    return (
        mesh_object(1, (vertices, triangles)),
        item(1),
        {PRUSA: f'<config><object id="1">{ranges}</object></config>'},
    )


def bambu(*parts):
    objects, components, about = "", [], ""
    for number, (kind, shape) in enumerate(parts, 1):
        objects += mesh_object(number, shape, f'type="{"model" if kind == "normal_part" else "other"}"')
        components.append(component(number, attributes='p:path="/3D/Objects/object_1.model"'))
        about += f'<part id="{number}" subtype="{kind}"/>'
    config = f'<config><object id="9"><metadata key="name" value="Vase.stl"/>{about}</object></config>'
    return group(9, *components), item(9), {"3D/Objects/object_1.model": model(objects), BAMBU: config}


def cura_setting(name, value="True"):
    return f'<metadatagroup><metadata name="{name}">{value}</metadata></metadatagroup>'


@pytest.mark.parametrize(
    ("unit", "millimetres"),
    [
        ("micron", 1e-3),
        ("millimeter", 1),
        ("centimeter", 10),
        ("inch", 25.4),
        ("foot", 304.8),
        ("meter", 1e3),
    ],
)
def test_vertices_and_shifts_are_converted_to_millimetres(load, unit, millimetres):
    loaded = load(mesh_object(1), item(1, (1, 2, 3)), attributes=f'unit="{unit}"')
    np.testing.assert_allclose(loaded.file_vertices, (box()[0] + [1, 2, 3]) * millimetres)
    assert (loaded.units, loaded.up) == ("mm", "z")


def test_transforms_apply_from_the_inside_out_and_a_mirror_keeps_the_outside(load):
    objects = mesh_object(1) + group(2, component(1, (100, 0, 0), turn="-1 0 0 0 1 0 0 0 1"))
    loaded = load(objects, item(2, (0, 0, 5), turn="0 1 0 -1 0 0 0 0 1"))
    x, y, z = box()[0].T
    np.testing.assert_allclose(loaded.file_vertices, np.column_stack([-y, 100 - x, z + 5]))
    assert volume_of(loaded) == pytest.approx(6000)


@pytest.mark.parametrize("seed", range(12))
def test_copies_keep_the_order_that_trimesh_gives_and_stored_maps_index(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def uses(kind, choices, **options):
        return [
            kind(rng.choice(choices), rng.integers(0, 900, 3), **options) for _ in range(rng.integers(1, 5))
        ]

    objects = mesh_object(2) + group(5, *uses(component, [1, 7], attributes='p:path="/3D/b.model"'))
    objects += (
        mesh_object(1, TOP) + group(3, *uses(component, [1, 2])) + group(4, *uses(component, [1, 2, 3, 5]))
    )
    other = {"3D/b.model": model(mesh_object(7, POCKET) + mesh_object(1))}
    path = write_3mf(tmp_path / "a.3mf", model(objects, "".join(uses(item, [1, 2, 3, 4, 4, 5]))), other)
    with path.open("rb") as file:
        peer = threemf.load_3MF(file)
    expected = [
        body["vertices"] + edge["matrix"][:3, 3]
        for name, body in peer["geometry"].items()
        for edge in peer["graph"]
        if edge["geometry"] == name
    ]
    np.testing.assert_array_equal(load_mesh(path).file_vertices, np.vstack(expected))


SPELLINGS = {
    "plain": lambda text: text,
    "one line": lambda text: text.replace("\n", ""),
    "Windows": lambda text: text.replace("/>\n", " />\r\n\t\t"),
    "single quotes": lambda text: text.replace('"', "'"),
    "other order": lambda text: re.sub(r'(x="\S+") (y="\S+")', r"\2 \1", text),
    "one in another order": lambda text: re.sub(r'(v1="7") (v2="\d+")', r"\2 \1", text),
    "end tags": lambda text: re.sub(r"<(vertex|triangle)( [^>]*)/>", r"<\1\2></\1>", text),
    "comment": lambda text: text.replace("<vertices>", '<vertices><!--\n<vertex x="1" y="2" z="3"/>\n-->'),
    "painted": lambda text: re.sub(r'(v3="\d*7")', r'\1 pid="2" p1="0" paint_color="0C"', text),
    "prefix": lambda text: re.sub(r"<(/?)(?=[a-z])", r"<\1c:", text).replace("xmlns=", "xmlns:c="),
    "signs and spaces": lambda text: re.sub(r'(x|v1)="(\d[^"]*)"', r'\1=" +\2 "', text),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_way_to_write_the_xml_gives_the_same_numbers(tmp_path, spelling):
    vertices, triangles = sphere(subdivisions=3)
    text = SPELLINGS[spelling](model(mesh_object(1, (vertices, triangles)), item(1)))
    loaded = load_mesh(write_3mf(tmp_path / "ball.3mf", text))
    np.testing.assert_array_equal(loaded.file_vertices, vertices)
    np.testing.assert_array_equal(loaded.file_triangles, triangles)


@pytest.mark.parametrize("kind", ["support", "solidsupport", "other"])
def test_objects_that_are_not_the_model_are_left_out(load, kind):
    loaded = load(mesh_object(1) + mesh_object(2, TOP, f'type="{kind}" name="prop"'), item(2) + item(1))
    np.testing.assert_array_equal(loaded.file_vertices, box()[0])
    assert len(loaded.notes) == 1 and "Left out" in loaded.notes[0] and "'prop'" in loaded.notes[0]


@pytest.mark.parametrize(
    "project",
    [
        *(
            prusa((kind, TOP), ("ModelPart", box()))
            for kind in ("ParameterModifier", "SupportBlocker", "SupportEnforcer")
        ),
        *(
            bambu(("normal_part", box()), (kind, TOP))
            for kind in ("modifier_part", "support_blocker", "support_enforcer")
        ),
        *(
            (mesh_object(1) + mesh_object(2, TOP, extra=cura_setting(f"cura:{kind}_mesh")), item(1) + item(2))
            for kind in ("anti_overhang", "support", "infill", "cutting")
        ),
    ],
    ids=range(10),
)
def test_shapes_that_only_steer_the_slicer_are_left_out_and_named(load, project):
    loaded = load(*project)
    np.testing.assert_array_equal(loaded.file_vertices, box()[0])
    assert "Left out: 1 " in loaded.notes[0]


def test_a_cura_setting_that_is_off_leaves_the_object(load):
    assert load(mesh_object(1, extra=cura_setting("cura:support_mesh", "False"))).face_count == 12


def test_a_prusaslicer_3_project(load):
    objects = mesh_object(1) + group(2, component(1)) + group(3, component(1, (0, 0, 20)))
    objects += group(4, component(1, (50, 0, 0))) + group(5, component(2), component(3), component(4))
    volumes = [{"id": 2}, {"id": 3, "type": "NegativeVolume"}, {"id": 4, "type": "ParameterModifier"}]
    about = {"objects": [{"id": 5, "volumes": volumes, "instances": [{"ord": 1, "printable": False}]}]}
    loaded = load(
        objects, item(5) + item(5, (99, 0, 0)), {"Metadata/PrusaSlicer3_project.json": json.dumps(about)}
    )
    np.testing.assert_allclose(loaded.mesh.bounds, [[0, 0, 0], [10, 20, 20]])


def test_further_copies_in_prusaslicer_lose_their_blockers_too(load):
    objects, _, others = prusa(("ModelPart", box()), ("SupportBlocker", TOP))
    loaded = load(objects + group(2, component(1)), item(1) + item(2, (50, 0, 0)), others)
    assert volume_of(loaded) == pytest.approx(12000)


VERTICES, TRIANGLES = box()


@pytest.mark.parametrize(
    "shape",
    [
        box(),
        (VERTICES, TRIANGLES[:, ::-1]),
        (VERTICES[TRIANGLES].reshape(-1, 3), np.arange(36).reshape(-1, 3)),
        (VERTICES, TRIANGLES[2:]),
        (np.vstack([VERTICES, [5, 5, 5]]), np.vstack([TRIANGLES, [0, 1, 8]])),
    ],
    ids=["sound", "inside out", "loose triangles", "with a hole", "with a fin"],
)
def test_negative_parts_are_cut_away(load, shape):
    for project in (
        prusa(("ModelPart", shape), ("NegativeVolume", POCKET)),
        prusa(("NegativeVolume", POCKET), ("ModelPart", shape)),
        bambu(("negative_part", POCKET), ("normal_part", shape)),
    ):
        loaded = load(*project)
        assert volume_of(loaded) == pytest.approx(5950)
        np.testing.assert_allclose(loaded.mesh.bounds, BOX)
        assert "Cut away: 1 negative part" in loaded.notes[0]


@pytest.mark.parametrize("gap_mm", [0, 1e-7, 1e-5])
def test_a_pocket_that_ends_flush_with_the_surface_is_open(load, gap_mm):
    objects, _, others = prusa(("ModelPart", box()), ("NegativeVolume", box((2, 2, 25), (4, 7, 30 - gap_mm))))
    loaded = load(objects, item(1, (90, 90, 90), turn="0.6 0.8 0 -0.48 0.36 0.8 0.64 -0.48 0.6"), others)
    walls_mm2 = 2 * (2 + 5) * 5
    assert loaded.mesh.triangle_areas.sum() == pytest.approx(2200 + walls_mm2, abs=0.2)


def test_shells_that_overlap_in_one_negative_part_cut_once(load):
    twins = np.vstack([POCKET[0], POCKET[0] + [1, 1, 1]]), np.vstack([TRIANGLES, TRIANGLES + 8])
    loaded = load(*prusa(("ModelPart", box()), ("NegativeVolume", twins)))
    assert volume_of(loaded) == pytest.approx(6000 - 50 - 40 + 16)


def test_a_cut_keeps_the_order_of_the_vertices_that_remain(load):
    shuffled = np.array([5, 2, 7, 0, 1, 6, 3, 4])
    shape = VERTICES[shuffled], np.argsort(shuffled)[TRIANGLES]
    vertices = load(*bambu(("normal_part", shape), ("negative_part", POCKET))).file_vertices
    np.testing.assert_array_equal(vertices[:8], shape[0])
    assert vertices[8:].round(6).tolist() == sorted(vertices[8:].round(6).tolist())


def test_a_negative_part_cuts_neither_other_objects_nor_volumes_listed_after_it(load):
    objects, build, others = prusa(("ModelPart", box()), ("NegativeVolume", TOP), ("ModelPart", POCKET))
    loaded = load(objects + mesh_object(2, box((12, 0, 0), (14, 1, 30))), build + item(2), others)
    assert volume_of(loaded) == pytest.approx(4000 + 150 + 60)


def test_one_mesh_can_be_both_part_and_negative_part(load):
    config = (
        '<config><object id="2"><part id="1" subtype="normal_part"/><part id="1" subtype="negative_part"/>'
    )
    objects = mesh_object(1) + group(2, component(1), component(1, (0, 0, 10)))
    assert volume_of(load(objects, item(2), {BAMBU: config + "</object></config>"})) == pytest.approx(2000)


def test_only_a_slicer_project_loses_what_is_below_the_bed(load):
    sunk = load(mesh_object(1), item(1, (0, 0, -4)), {"Metadata/Slic3r_PE.config": ""})
    assert volume_of(sunk) == pytest.approx(5200) and "4.00 mm of 'object 1' below the bed" in sunk.notes[-1]
    assert volume_of(load(mesh_object(1), item(1, (0, 0, -4)))) == pytest.approx(6000)
    resting = load(mesh_object(1), item(1, (0, 0, -1e-4)), {"Metadata/Slic3r_PE.config": ""})
    np.testing.assert_allclose(resting.file_vertices, VERTICES - [0, 0, 1e-4])


def test_an_object_a_copy_or_a_plate_can_be_chosen(load):
    def plate(number, *copies):
        entry = (
            '<model_instance><metadata key="object_id" value="{}"/><metadata key="instance_id" value="{}"/>'
        )
        entries = "".join(entry.format(*copy) + "</model_instance>" for copy in copies)
        return f'<plate><metadata key="plater_id" value="{number}"/>{entries}</plate>'

    config = '<config><object id="1"><metadata key="name" value="Vase.stl"/></object>'
    config += plate(1, (1, 0), (2, 0)) + plate(2, (2, 1)) + "</config>"
    objects = (
        mesh_object(1) + mesh_object(2, attributes='name="lid"') + mesh_object(3, attributes='name="spare"')
    )
    build = item(1) + item(2, (100, 0, 0)) + item(2, (200, 0, 0)) + item(3, (300, 0, 0), 'printable="0"')
    spans = {"": (0, 210), "vase": (0, 10), "lid #2": (200, 210), "plate 1": (0, 110), "spare": (300, 310)}
    for part, span in spans.items():
        assert tuple(load(objects, build, {BAMBU: config}, part=part).mesh.bounds[:, 0]) == span
    notes = " ".join(load(objects, build, {BAMBU: config}).notes)
    assert "not to print: 'spare'" in notes and "3 objects are taken together" in notes
    with pytest.raises(FileError, match=r"no part 'lid'.*'Vase.stl', 'lid #1', 'lid #2', 'spare'"):
        load(objects, build, {BAMBU: config}, part="lid")
    parts = load(objects, build, {BAMBU: config}, part="vase").parts
    assert parts == ("plate 1", "plate 2", "Vase.stl", "lid #1", "lid #2", "spare")
    assert load(mesh_object(1)).parts == ()


def test_a_copy_is_chosen_as_people_type_its_name(load):
    from_macos = mesh_object(1, attributes='name="Ka\u0308tzchen.stl"')
    assert load(from_macos, item(1) + item(1, (100, 0, 0)), part="kätzchen #2").mesh.bounds[0, 0] == 100


def test_what_is_not_used_is_named(load):
    notes = load('<slicestack id="5"/>' + mesh_object(1) + mesh_object(2, attributes='name="draft"')).notes
    assert "slicestack" in notes[0] and "not in the build: object 'draft'" in notes[1]
    painted = mesh_object(1, extra='<a:label xmlns:a="a"/>').replace('v3="3"', 'v3="3" paint_color="4"')
    notes = load(painted + '<object id="2"/>', item(1) + item(2)).notes
    assert "colours" in notes[0] and "'label'" in notes[1] and "'2' has no faces" in notes[2]
    assert load(mesh_object(1)).notes == ()


BALL = mesh_object(1, sphere(subdivisions=3))
BOMB = mesh_object(1) + "".join(group(level + 1, *[component(level)] * 10) for level in range(1, 12))
REFUSED = {
    "requires the 3MF extension '.*beamlattice.*export": (
        mesh_object(1),
        None,
        None,
        f'xmlns:b="{SCHEMAS}beamlattice/2017/02" requiredextensions="p b"',
    ),
    "object 1 is a 'beamlattice'": (mesh_object(1).replace("</mesh>", '<beamlattice xmlns="b"/></mesh>'),),
    "unit 'cubit'": (mesh_object(1), None, None, 'unit="cubit"'),
    "uses object 4": (mesh_object(1), item(1) + item(4)),
    "uses 3D/gone.model": (mesh_object(1), item(1, attributes='p:path="/3D/gone.model"')),
    "defines object 1 twice": (mesh_object(1) * 2,),
    "contains itself": (group(1, component(2)) + group(2, component(1)),),
    "limit is 200,000": (BOMB, item(12)),
    "not twelve numbers": (mesh_object(1), item(1, (1, 2))),
    "lists no objects": ("", ""),
    "nothing in it is printed": prusa(("ModelPart", POCKET), ("NegativeVolume", TOP)),
    "kind 'Novel'": prusa(("ModelPart", box()), ("Novel", TOP)),
    "PrusaSlicer3_project.json, which says": (
        mesh_object(1),
        None,
        {"Metadata/PrusaSlicer3_project.json": "{"},
    ),
    "volumes does not fit": (mesh_object(1), *prusa(("ModelPart", box()), ("SupportBlocker", TOP))[1:]),
    "not among its 8": (mesh_object(1, (VERTICES, TRIANGLES + 1)) + mesh_object(2), item(1) + item(2)),
    "triangle 0 .* lacks a number": (BALL.replace('v2="', 'v2="0.', 1),),
    "vertex 0 .* lacks a number": (BALL.replace('y="', 'y="1 ', 1),),
    "not sound XML": (BALL.replace("/>", "", 1),),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(load, cause):
    with pytest.raises(FileError, match=cause):
        load(*REFUSED[cause])
