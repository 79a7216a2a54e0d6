"""Damaged and lying 3MF and glTF files give a valid mesh or a message.

The damage is done inside the archive and the document, where no checksum or JSON parser catches it first.
"""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mesh_writers import Gltf, box, component, draco_gltf, group, item, mesh_object, model, write_3mf
from shapes import sphere

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.readers import meshopt
from gazecast.analysis.geometry.readers.polygons import Damaged

PLACE = st.integers(0, 10**6)
BYTE_EDITS = st.lists(st.tuples(PLACE, st.binary(min_size=1, max_size=4)), min_size=1, max_size=4)
WRONG_VALUES = [0, 1, 2, 3, 5, 7, -1, 0.5, 5126, 2**31, 10**12, 1e300, float("nan"), "", "x", None, [], {}]
VALUE_EDITS = st.lists(st.tuples(PLACE, st.sampled_from(WRONG_VALUES)), min_size=1, max_size=3)
STREAMS = dict(np.load(Path(__file__).with_name("meshopt_streams.npz")))

VOLUME = '<volume firstid="{}" lastid="{}"><metadata key="volume_type" value="{}"/></volume>'
PROJECT = {
    "3D/3dmodel.model": model(
        mesh_object(1)
        + group(2, *(component(number, attributes='p:path="/3D/a.model"') for number in (1, 2))),
        item(1, (50, 0, -1)) + item(2),
        'unit="inch" requiredextensions="p"',
    ),
    "3D/a.model": model(mesh_object(1, sphere(subdivisions=2)) + mesh_object(2, box(high=(99, 99, 99)))),
    "Metadata/model_settings.config": '<config><object id="2"><part id="2" subtype="negative_part"/></object></config>',
    "Metadata/Slic3r_PE_model.config": '<config><object id="1">'
    + VOLUME.format(0, 9, "ModelPart")
    + VOLUME.format(10, 11, "SupportBlocker")
    + "</object></config>",
    "Metadata/PrusaSlicer3_project.json": '{"objects": [{"volumes": [{"id": 2}]}], "config_containers": [1]}',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


def overwritten(content, edits):
    content = bytearray(content)
    for place, other in edits:
        content[place % len(content) : place % len(content) + len(other)] = other
    return bytes(content)


def assert_mesh_or_message(path):
    try:
        mesh = load_mesh(path).mesh
    except FileError as error:
        assert error.path == path
    else:
        assert np.isfinite(mesh.vertices).all()
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh)


def rich_scene():
    gltf = Gltf()
    places = {"bufferView": gltf.view(bytes([1, 7])), "componentType": 5121}
    gltf.content["accessors"][0]["sparse"] = {"count": 2, "indices": places, "values": {"bufferView": 0}}
    gltf.primitive["targets"] = [{"POSITION": 0}]
    joints, weights = gltf.accessor([[0] * 4] * 8, "u1"), gltf.accessor([[0.25] * 4] * 8)
    gltf.primitive["attributes"] |= {"JOINTS_0": joints, "WEIGHTS_0": weights}
    packed = STREAMS["TRIANGLES NONE 6 packed"].tobytes()
    view = gltf.content["bufferViews"][gltf.view(packed)]
    view["extensions"] = {
        "EXT_meshopt_compression": view | {"mode": "TRIANGLES", "byteStride": 2, "count": 864}
    }
    unpacked = gltf.accessor([0], "u2", bufferView=len(gltf.content["bufferViews"]) - 1, count=864)
    gltf.add_mesh(sphere(subdivisions=2)).update(indices=unpacked, mode=5)
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}
    gltf.content["skins"] = [{"joints": [1]}]
    gltf.content["nodes"] = [
        {"mesh": 0, "skin": 0, "weights": [0.5], "children": [1]},
        {"mesh": 1, "rotation": [0, 0, 1, 0], "extensions": instances},
    ]
    return gltf


def slots(holder):
    """Each list or dictionary within a JSON value, with each of its keys."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from slots(holder[key])


def test_the_files_that_get_damaged_are_sound(folder):
    assert load_mesh(rich_scene().write(folder / "sound.glb")).face_count == 12 + 8 * 862
    assert (
        sum("Cut away" in note for note in load_mesh(write_3mf(folder / "sound.3mf", "", PROJECT)).notes) == 3
    )


@pytest.mark.parametrize("member", PROJECT)
@given(byte_edits=BYTE_EDITS, value_edits=VALUE_EDITS)
def test_damaged_3mf(folder, member, byte_edits, value_edits):
    pieces = re.split(r'(?<=")([^"<>=]*)(?=")', PROJECT[member])  # Every second piece is a quoted value.
    for place, value in value_edits:
        pieces[1 + 2 * (place % (len(pieces) // 2))] = str(value)
    for content in ("".join(pieces), overwritten(PROJECT[member].encode(), byte_edits)):
        assert_mesh_or_message(write_3mf(folder / "damaged.3mf", "", PROJECT | {member: content}))


@pytest.mark.parametrize("name", ["damaged.glb", "damaged.gltf"])
@given(byte_edits=BYTE_EDITS, value_edits=VALUE_EDITS)
def test_damaged_gltf(folder, name, byte_edits, value_edits):
    gltf = rich_scene()
    gltf.buffer = overwritten(gltf.buffer, byte_edits)
    assert_mesh_or_message(gltf.write(folder / name))
    gltf = rich_scene()
    found = list(slots(gltf.content))
    for place, value in value_edits:
        holder, key = found[place % len(found)]
        holder[key] = value
    assert_mesh_or_message(gltf.write(folder / name))


@pytest.mark.parametrize("preserve_order", [False, True])
@given(edits=BYTE_EDITS)
def test_damaged_draco(folder, preserve_order, edits):
    gltf = draco_gltf(*sphere(subdivisions=1), preserve_order)
    start = gltf.content["bufferViews"][-1]["byteOffset"]
    gltf.buffer = gltf.buffer[:start] + overwritten(gltf.buffer[start:], edits)
    assert_mesh_or_message(gltf.write(folder / "draco.glb"))


@given(edits=BYTE_EDITS, cut=st.just(0) | PLACE, more_rows=st.sampled_from([0, 0, 3, 3000]))
def test_damaged_meshopt(edits, cut, more_rows):
    for name in (name for name in STREAMS if not name.endswith(" packed")):
        (count, stride), (mode, filter_name, _) = STREAMS[name].shape, name.split()
        packed = np.frombuffer(overwritten(STREAMS[f"{name} packed"], edits), np.uint8)
        with contextlib.suppress(Damaged), np.errstate(all="ignore"):
            decoded = meshopt.decode(
                packed[: len(packed) - cut % len(packed)], count + more_rows, stride, mode, filter_name
            )
            assert len(decoded) == (count + more_rows) * stride


def many_copies(gltf):
    gltf.content["accessors"].append({"componentType": 5126, "count": 10**8, "type": "VEC3"})
    gltf.content["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 2}}}


def doubling_nodes(gltf):
    gltf.content["nodes"] = [{"mesh": 0, "children": [index + 1, index + 2]} for index in range(80)] + [
        {},
        {},
    ]


def long_chain(gltf):
    gltf.content["nodes"] = [{"children": [index + 1]} for index in range(999)] + [{"mesh": 0}]


def huge_stream(gltf):
    view = gltf.content["bufferViews"][0]
    view["extensions"] = {
        "EXT_meshopt_compression": view | {"mode": "ATTRIBUTES", "byteStride": 12, "count": 10**9}
    }


@pytest.mark.parametrize("lie", [many_copies, doubling_nodes, long_chain, huge_stream])
def test_a_small_file_that_stands_for_a_huge_scene_is_refused(folder, lie):
    lie(gltf := Gltf())
    with pytest.raises(FileError, match="and the limit is"):
        load_mesh(gltf.write(folder / "huge.glb"))
