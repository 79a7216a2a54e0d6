"""What the formats with several objects share: placing bodies, and choosing among them by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import listed
from gazecast.analysis.files.input import caseless
from gazecast.analysis.geometry.readers.polygons import Damaged, Polygons, check_mesh_size, validate

# A few nested groups can describe billions of copies, so the walk through them is bounded.
MOST_PLACEMENTS = 200_000
DEEPEST_NESTING = 200
_NAMES_IN_A_REFUSAL = 60
_ENDING = r"\.\w+(?=( #\d+)?$)"

IDENTITY = np.eye(4)


class Body(NamedTuple):
    vertices: Floats
    triangles: Ints
    transforms: Floats = IDENTITY[None]
    """(copies, 4, 4): each maps a column (x, y, z, 1) of the body into the scene."""


def placed(body: Body) -> Body:
    """The copies of a body, end to end, in the scene's frame. Mirrored copies still face outward."""
    vertices, triangles, transforms = body
    if len(transforms) == 1 and (transforms == IDENTITY).all():
        return body
    turns, shifts = transforms[:, :3, :3], transforms[:, :3, 3:]
    # With the points as columns, each operation runs along a whole row, which is several times faster.
    moved = np.einsum("cij,jn->cin", turns, np.asarray(vertices.T, dtype=float, order="C"))
    moved += shifts
    mirrored = np.linalg.det(turns) < 0
    if len(turns) == 1:
        return Body(moved[0].T, triangles[:, ::-1] if mirrored[0] else triangles)
    copies = triangles.astype(np.int32) + len(vertices) * np.arange(len(turns), dtype=np.int32)[:, None, None]
    copies[mirrored] = copies[mirrored, :, ::-1]
    return Body(moved.mT.reshape(-1, 3), copies.reshape(-1, 3))


def joined(bodies: Sequence[Body], notes: Iterable[str] = ()) -> Polygons:
    """Every copy of every body, in the order given."""
    if not bodies:
        raise Damaged("it holds no faces")
    check_mesh_size(
        sum(len(body.vertices) * len(body.transforms) for body in bodies),
        sum(len(body.triangles) * len(body.transforms) for body in bodies),
    )
    if len(bodies) == len(bodies[0].transforms) == 1:
        vertices, triangles, _ = placed(bodies[0])
    else:
        all_vertices, all_triangles, offset = [], [], 0
        for body in bodies:
            # Once they are joined, an index past a body's end would pass for a vertex of the next.
            validate(Polygons.from_triangles(body.vertices, body.triangles))
            vertices, triangles, _ = placed(body)
            all_vertices.append(vertices)
            all_triangles.append(triangles.astype(np.int32, copy=False) + offset)
            offset += len(vertices)
        vertices, triangles = np.concatenate(all_vertices, dtype=float), np.concatenate(all_triangles)
    return Polygons.from_triangles(vertices, triangles)._replace(notes=tuple(dict.fromkeys(notes)))


def told_apart(names: Sequence[str]) -> list[str]:
    """The names, with '#1', '#2' and so on after those that occur more than once."""
    totals, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} #{seen[name]}" if totals[name] > 1 else name)
    return distinct


def name_meant(part: str, names: Iterable[str]) -> str:
    """The one name that `part` stands for. Letter case and an ending such as '.stl' may be left off."""
    names = list(dict.fromkeys(names))
    if part in names:
        return part
    typed = caseless(part.strip())
    close = [name for name in names if typed in (caseless(name), caseless(re.sub(_ENDING, "", name)))]
    if len(close) != 1:
        raise Damaged(f"it has no part '{part}'. Its parts are {listed(names, _NAMES_IN_A_REFUSAL)}")
    return close[0]


def choice_note(names: Sequence[str]) -> str:
    return (
        f"Its {len(names):,} objects are taken together: {listed(names)}. "
        "To take one, name it with --part, or with part in study.toml."
    )
