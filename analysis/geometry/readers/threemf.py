"""3MF: what a build prints, without the shapes that only steer the slicer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.errors import counted, listed
from gazecast.analysis.geometry.readers import bodies, solids
from gazecast.analysis.geometry.readers.bodies import IDENTITY, Body
from gazecast.analysis.geometry.readers.paint import Coat, Paint
from gazecast.analysis.geometry.readers.polygons import (
    Damaged,
    Polygons,
    check_mesh_size,
    check_size,
    validate,
)
from gazecast.analysis.geometry.readers.threemf_package import Key, Package, Use, read_package
from gazecast.analysis.geometry.readers.threemf_paint import Printed, threemf_coat
from gazecast.analysis.geometry.readers.threemf_slicers import Project, Role, Volume, read_project, role_of

_TYPE_ROLES = {"support": Role.SUPPORT, "solidsupport": Role.SUPPORT, "other": Role.OTHER}
# Half of a fine first layer. An object that is less deep in the bed is printed whole.
_SUNK_MM = 0.05


class _Piece(NamedTuple):
    """A mesh where the build puts it."""

    key: Key
    mesh: Body
    route: tuple[int, ...]
    """The position in the build, and then among the components of each object on the way down."""
    transform: Floats
    role: Role
    rows: Bools | slice = slice(None)
    """Which of the object's triangles it has."""


def read_3mf(data: bytes, part: str) -> Polygons:
    """Meshes come in the order in which the file defines them, each once for every time it is placed."""
    package = read_package(data)
    project = read_project(package)
    if not package.build:
        raise Damaged(
            "its build lists no objects. A sliced file (.gcode.3mf) has none: save the project instead"
        )
    items = _pieces_by_item(package, project)
    names = _item_names(package, project, items)
    choices = project.plates | {names[position]: [position] for position in _printed_items(items)}
    volumes = {
        names[position]: [volume for piece in items[position] for volume in _volumes(piece, project)]
        for position in _choose(package, project, items, names, choices, part)
    }
    package.notes += _unprinted_notes(volumes)
    printed = [
        entry for name, own in volumes.items() for entry in _printed(own, name, project, package.notes)
    ]
    if not printed:
        raise Damaged(" ".join(["nothing in it is printed.", *package.notes]).rstrip("."))
    defined = {key: rank for rank, key in enumerate(package.objects)}
    copy_ranks = _copy_ranks(package)
    printed.sort(key=lambda entry: (defined[entry[0].key], _copy_rank(package, copy_ranks, entry[0].route)))
    polygons = bodies.joined([rest for _, _, rest in printed], package.notes)

    def coat() -> Coat:
        parts = _piece_names(package, names, [piece for piece, _, _ in printed])
        found = [
            Printed(piece.key, piece.rows, np.linalg.det(piece.transform) < 0, whole, rest, name)
            for (piece, whole, rest), name in zip(printed, parts, strict=True)
        ]
        return threemf_coat(package, found)

    paint = Paint(coat, is_coloured=bool(package.colour_resources))
    return polygons._replace(parts=tuple(choices) if len(choices) > 1 else (), paint=paint)


def _piece_names(package: Package, item_names: list[str], pieces: list[_Piece]) -> list[str]:
    """The name of each piece's item in the build, and its own where the item has several."""
    piece_counts = Counter(piece.route[0] for piece in pieces)
    names = []
    for piece in pieces:
        item, own = item_names[piece.route[0]], package.objects[piece.key].name or f"object {piece.key.id}"
        if piece_counts[piece.route[0]] == 1:
            names.append(item)
        else:
            names.append(own if len(piece_counts) == 1 else f"{item} {own}")
    return bodies.told_apart(names)


def _pieces_by_item(package: Package, project: Project) -> dict[int, list[_Piece]]:
    items: dict[int, list[_Piece]] = {}
    visit_count = 0

    def walk(
        use: Use, route: tuple[int, ...], above: tuple[Key, ...], outer: Floats, role: Role | None
    ) -> Iterator[_Piece]:
        nonlocal visit_count
        visit_count += 1
        check_size(visit_count, bodies.MOST_PLACEMENTS, "placed objects or more")
        check_size(len(above), bodies.DEEPEST_NESTING, "levels of components or more")
        if use.key in above:
            raise Damaged(f"its object {use.key.id} contains itself")
        found, transform = package.object(use.key), outer @ use.transform
        role = project.roles.get(use.key, role)
        pieces = []
        if found.mesh is None and not found.components:
            package.notes.append(f"Its object '{found.name or use.key.id}' has no faces.")
        if found.mesh is not None:
            own_role = role or _TYPE_ROLES.get(found.type, Role.PRINTED)
            pieces.append(_Piece(use.key, found.mesh, route, transform, own_role))
        for position, component in enumerate(found.components):
            pieces += walk(component, (*route, position), (*above, use.key), transform, role)
        yield from _as_parts(pieces, project.parts[use.key]) if use.key in project.parts else pieces

    for position, item in enumerate(package.build):
        items[position] = list(walk(item, (position,), (), IDENTITY, None))
    pieces = [piece for item in items.values() for piece in item]
    check_mesh_size(sum(len(p.mesh.vertices) for p in pieces), sum(len(p.mesh.triangles) for p in pieces))
    placed = {piece.key for piece in pieces}
    if unplaced := [
        one.name or key.id for key, one in package.objects.items() if one.mesh and key not in placed
    ]:
        package.notes.append(f"Left out as not in the build: object {listed(unplaced)}.")
    return items


def _as_parts(pieces: list[_Piece], parts: list[Volume]) -> list[_Piece]:
    """An object's pieces in the roles that Bambu Studio gives them. Its negative parts cut all the others."""
    by_id = {volume.object_id: volume for volume in reversed(parts)}
    assigned = []
    for position, piece in enumerate(pieces):
        # One mesh may serve twice in different roles, so the part in the same position comes first.
        in_step = position < len(parts) and parts[position].object_id == piece.key.id
        if volume := parts[position] if in_step else by_id.get(piece.key.id):
            piece = piece._replace(role=role_of(volume.kind))
        assigned.append(piece)
    return sorted(assigned, key=lambda piece: piece.role is Role.NEGATIVE)


def _item_names(package: Package, project: Project, items: dict[int, list[_Piece]]) -> list[str]:
    names = []
    for position, item in enumerate(package.build):
        keys = [item.key]
        if len(items[position]) == 1:  # PrusaSlicer saves a further copy as a nameless group of one.
            keys.append(items[position][0].key)
        known = [project.names.get(key) or package.objects[key].name for key in keys]
        names.append(next(filter(None, known), item.part_number or f"object {item.key.id}"))
    return bodies.told_apart(names)


def _printed_items(items: dict[int, list[_Piece]]) -> list[int]:
    return [position for position, item in items.items() if any(piece.role is Role.PRINTED for piece in item)]


def _choose(
    package: Package,
    project: Project,
    items: dict[int, list[_Piece]],
    names: list[str],
    choices: dict[str, list[int]],
    part: str,
) -> list[int]:
    """The positions in the build to take."""
    chosen = list(items)
    if part:
        name = bodies.name_meant(part, choices)
        package.notes.append(f"Only its part '{name}' is taken.")
        chosen = choices[name]
        if len(chosen) == 1:
            return chosen
    if unprinted := [names[position] for position in chosen if position in project.unprinted]:
        package.notes.append(
            f"Left out as set not to print: {listed(unprinted)}. To take one, name it as the part."
        )
    chosen = [position for position in chosen if position not in project.unprinted]
    if len(together := sorted(set(chosen) & set(_printed_items(items)))) > 1:
        package.notes.append(bodies.choice_note([names[position] for position in together]))
    if project.plates and not part:
        package.notes.append(
            f"Its plates lie side by side: {listed(project.plates)}. A plate can be the part too."
        )
    return chosen


def _unprinted_notes(volumes: dict[str, list[_Piece]]) -> Iterator[str]:
    """A sentence for each kind of volume that is not printed, given the volumes of each item by its name."""
    for role in Role:
        found = [(name, volume) for name, own in volumes.items() for volume in own if volume.role is role]
        if found and role is not Role.PRINTED:
            fate = "Cut away" if role is Role.NEGATIVE else "Left out"
            owners = listed(dict.fromkeys(name for name, _ in found))
            faces = counted(sum(len(volume.mesh.triangles) for _, volume in found), "face")
            yield f"{fate}: {counted(len(found), role.value)} in {owners} ({faces})."


def _printed(
    volumes: list[_Piece], name: str, project: Project, notes: list[str]
) -> list[tuple[_Piece, Body, Body]]:
    """The volumes that one build item prints, each placed, and then cut.

    A negative volume cuts the volumes listed before it, as in PrusaSlicer.
    """
    positives = [place for place, volume in enumerate(volumes) if volume.role is Role.PRINTED]
    negatives = {
        place: _placed(volume) for place, volume in enumerate(volumes) if volume.role is Role.NEGATIVE
    }
    placed = [_placed(volumes[place]) for place in positives]
    heights_mm = [body.vertices[:, 2] for body in placed]
    above_bed = project.has_bed and any(heights.max() > 0 for heights in heights_mm)
    printed = []
    for place, body, heights in zip(positives, placed, heights_mm, strict=True):
        # On opening a file, PrusaSlicer's window moves a leading negative volume behind the parts.
        cutters = [cutter for other, cutter in negatives.items() if other > place or other < positives[0]]
        sunk = above_bed and heights.min() < -_SUNK_MM
        if sunk:
            notes.append(f"Cut away: the {-heights.min():.2f} mm of '{name}' below the bed.")
        rest = solids.cut(body, cutters, at_bed=sunk) if cutters or sunk else body
        if len(rest.triangles):
            printed.append((volumes[place], body, rest))
    return printed


def _placed(piece: _Piece) -> Body:
    validate(Polygons.from_triangles(piece.mesh.vertices, piece.mesh.triangles))
    body = bodies.placed(piece.mesh._replace(transforms=piece.transform[None]))
    validate(Polygons.from_triangles(body.vertices, body.triangles))
    return body


def _volumes(piece: _Piece, project: Project) -> list[_Piece]:
    """A PrusaSlicer mesh split into its volumes. One that is printed throughout stays as it is."""
    if not (ranges := project.ranges.get(piece.key)):
        return [piece]
    vertices, triangles, _ = piece.mesh
    validate(Polygons.from_triangles(vertices, triangles))
    unlisted = np.ones(len(triangles), dtype=bool)
    for volume in ranges:
        if not 0 <= volume.triangles.start < volume.triangles.stop <= len(triangles):
            raise Damaged(
                f"the slicer's list of volumes does not fit object {piece.key.id}; save the project again"
            )
        unlisted[volume.triangles.start : volume.triangles.stop] = False
    check_size(
        sum(len(volume.triangles) for volume in ranges), len(triangles), "triangles in an object's volumes"
    )
    if not unlisted.any() and all(role_of(volume.kind) is Role.PRINTED for volume in ranges):
        return [piece]

    def only(kept: slice | Bools, role: Role) -> _Piece:
        used, corners = np.unique(triangles[kept], return_inverse=True)
        return piece._replace(mesh=Body(vertices[used], corners), role=role, rows=kept)

    volumes = [only(slice(one.triangles.start, one.triangles.stop), role_of(one.kind)) for one in ranges]
    return [*volumes, only(unlisted, Role.OTHER)] if unlisted.any() else volumes


def _copy_ranks(package: Package) -> dict[Key | None, list[int]]:
    """For the build (None) and each object, the turn of each of its components.

    This is the order of a mesh's copies, which users' maps index: with uses of the same object brought
    together, the first comes first and the others follow from last to second.
    """
    lists: dict[Key | None, list[Use]] = {key: one.components for key, one in package.objects.items()}
    ranks = {}
    for key, uses in (lists | {None: package.build}).items():
        positions_of = defaultdict(list)
        for position, use in enumerate(uses):
            positions_of[use.key].append(position)
        together = [position for positions in positions_of.values() for position in positions]
        ranks[key] = np.argsort(together[:1] + together[:0:-1]).tolist()
    return ranks


def _copy_rank(package: Package, ranks: dict[Key | None, list[int]], route: tuple[int, ...]) -> list[int]:
    turns, owner, uses = [], None, package.build
    for position in route:
        turns.append(ranks[owner][position])
        owner = uses[position].key
        uses = package.objects[owner].components
    return turns
