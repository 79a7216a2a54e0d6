"""What slicers add to a 3MF file: names, plates, and which volumes are printed.

The sources are PrusaSlicer's Model.cpp and project code, Orca's and Bambu Studio's bbs_3mf.cpp,
and Cura's libSavitar.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple
from xml.etree.ElementTree import Element

from gazecast.analysis.geometry.readers.polygons import Damaged
from gazecast.analysis.geometry.readers.threemf_package import Key, Package, parse_xml


class Role(Enum):
    """What a volume is for. The values are the words for it in notes."""

    PRINTED = "part"
    NEGATIVE = "negative part"
    MODIFIER = "modifier"
    BLOCKER = "support blocker"
    ENFORCER = "support enforcer"
    SUPPORT = "support"
    OTHER = "helper shape"


_ROLES = {
    **dict.fromkeys(["ModelPart", "normal_part"], Role.PRINTED),
    **dict.fromkeys(["NegativeVolume", "negative_part"], Role.NEGATIVE),
    **dict.fromkeys(["ParameterModifier", "modifier_part"], Role.MODIFIER),
    **dict.fromkeys(["SupportBlocker", "support_blocker"], Role.BLOCKER),
    **dict.fromkeys(["SupportEnforcer", "support_enforcer"], Role.ENFORCER),
}
_CURA_ROLES = {
    "anti_overhang_mesh": Role.BLOCKER,
    "support_mesh": Role.SUPPORT,
    "infill_mesh": Role.MODIFIER,
    "cutting_mesh": Role.MODIFIER,
}
_PRUSA_2, _BAMBU = "Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"
_PRUSA_3 = "Metadata/PrusaSlicer3_project.json"
_PRINT_SETTINGS = ("metadata/slic3r_pe.config", "metadata/project_settings.config", "cura/")
_DRAIN_HOLES = "Metadata/Slic3r_PE_sla_drain_holes.txt"
_DRAIN_HOLES_NOTE = "Its drain holes for resin printing are not drilled."


class Volume(NamedTuple):
    """The slicer's word on one volume of an object."""

    kind: str
    object_id: str = ""
    """Bambu Studio and Orca keep each volume as an object."""
    triangles: range = range(0)
    """PrusaSlicer 2 keeps all volumes in one mesh."""


@dataclass
class Project:
    names: dict[Key, str] = field(default_factory=dict)
    ranges: dict[Key, list[Volume]] = field(default_factory=dict)
    """The volumes within an object's mesh."""
    parts: dict[Key, list[Volume]] = field(default_factory=dict)
    """The volumes that an object's components are."""
    roles: dict[Key, Role] = field(default_factory=dict)
    """The roles of objects wherever they are used, and of all that they contain."""
    unprinted: set[int] = field(default_factory=set)
    """Positions in the build."""
    plates: dict[str, list[int]] = field(default_factory=dict)
    """Each plate's positions in the build."""
    has_bed: bool = False
    """Whether it was saved with print settings. Only then does a slicer leave an object below z = 0."""


def role_of(kind: str) -> Role:
    if kind not in _ROLES:
        raise Damaged(
            f"it has a volume of the kind '{kind}', and Gazecast does not know whether that is printed; "
            "delete the volume in the slicer, or export the object as STL"
        )
    return _ROLES[kind]


def read_project(package: Package) -> Project:
    project = Project(has_bed=any(name.startswith(_PRINT_SETTINGS) for name in package.members))
    project.unprinted = {position for position, item in enumerate(package.build) if not item.printable}
    for name in filter(package.has, (_PRUSA_2, _BAMBU, _PRUSA_3)):
        try:
            _read_settings(package, name, project)
        except Damaged:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Damaged(
                f"its {name}, which says what is printed, is damaged; save the project again"
            ) from error
    _read_cura(package, project)
    if project.has_bed:
        package.notes.append(
            "Its print settings are not used, so supports and brims that the slicer adds are absent."
        )
    if package.has(_DRAIN_HOLES):
        package.notes.append(_DRAIN_HOLES_NOTE)
    return project


def _read_settings(package: Package, name: str, project: Project) -> None:
    if name == _PRUSA_3:
        _read_prusa_3(package, project)
    else:
        config = parse_xml(package.read(name), name)[0]
        _read_objects(config, package.root, project)
        _read_plates(config, package, project)


def _metadata(element: Element) -> dict[str, str]:
    return {entry.get("key", ""): entry.get("value", "") for entry in element.iterfind("metadata")}


def _read_objects(config: Element, root: str, project: Project) -> None:
    for element in config.iterfind("object"):
        key = Key(root, element.get("id", ""))
        if name := _metadata(element).get("name"):
            project.names[key] = name
        ranges, parts = [], []
        for volume in (child for child in element if child.tag in ("volume", "part")):
            about = _metadata(volume)
            # Slic3r and the first PrusaSlicers knew only parts and modifiers.
            oldest = "ParameterModifier" if about.get("modifier") == "1" else "ModelPart"
            kind = about.get("volume_type") or about.get("part_type") or volume.get("subtype") or oldest
            if "lastid" in volume.attrib:
                triangles = range(int(volume.get("firstid", "0")), int(volume.attrib["lastid"]) + 1)
                ranges.append(Volume(kind, triangles=triangles))
            else:
                parts.append(Volume(kind, volume.get("id", "")))
        if ranges:
            project.ranges[key] = ranges
        if parts:
            project.parts[key] = parts


def _read_plates(config: Element, package: Package, project: Project) -> None:
    position_of, copies = {}, Counter[str]()
    for position, item in enumerate(package.build):
        position_of[item.key.id, str(copies[item.key.id])] = position
        copies[item.key.id] += 1
    plates = defaultdict(list)
    for plate in config.iterfind("plate"):
        about = _metadata(plate)
        for instance in map(_metadata, plate.iterfind("model_instance")):
            if (copy := (instance.get("object_id", ""), instance.get("instance_id", "0"))) in position_of:
                plates[about.get("plater_name") or f"plate {about.get('plater_id')}"].append(
                    position_of[copy]
                )
    if len(plates) > 1:
        project.plates = dict(plates)


def _read_prusa_3(package: Package, project: Project) -> None:
    content = json.loads(package.read(_PRUSA_3))
    project.has_bed |= bool(content.get("config_containers"))
    for about in content.get("objects") or []:
        for volume in about.get("volumes") or []:
            project.roles[Key(package.root, str(volume["id"]))] = role_of(volume.get("type", "ModelPart"))
        project.unprinted |= {
            copy["ord"] for copy in about.get("instances") or [] if not copy.get("printable", True)
        }
        if about.get("slaDrainHoles"):
            package.notes.append(_DRAIN_HOLES_NOTE)


def _read_cura(package: Package, project: Project) -> None:
    for key, found in package.objects.items():
        for setting, value in found.settings.items():
            if (role := _CURA_ROLES.get(setting.removeprefix("cura:"))) and value.lower() in ("true", "1"):
                # An object with both a mesh and children is saved as a group, whose settings are the mesh's.
                project.roles[key._replace(id=found.settings.get("mesh_node_objectid", key.id))] = role
