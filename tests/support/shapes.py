"""Shapes with known geometry, and small studies made of them."""

import numpy as np
import trimesh

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.welding import weld
from gazecast.analysis.study.study import open_study

EYE = np.array([0.0, 0.0, 700.0])
HEADER = "observer,object,view,onset_s,duration_s,eye_x,eye_y,eye_z,dir_x,dir_y,dir_z"


def plane(xs, ys=None, z=0.0):
    """A grid that faces +z, as raw vertices and triangles."""
    ys = xs if ys is None else ys
    x, y = np.meshgrid(xs, ys)
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    across = len(xs)
    lower = np.column_stack([corner, corner + 1, corner + across + 1])
    upper = np.column_stack([corner, corner + across + 1, corner + across])
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, z)]), np.vstack([lower, upper])


def sphere(radius=50.0, subdivisions=4):
    made = trimesh.creation.icosphere(subdivisions, radius)
    return np.array(made.vertices), np.array(made.faces)


def joined(*shapes):
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in shapes])
    triangles = [shape[1] + offset for shape, offset in zip(shapes, offsets, strict=False)]
    return np.vstack([shape[0] for shape in shapes]), np.vstack(triangles)


def mesh_of(shape):
    return weld(*shape).mesh


def look(target, observer="p1", object="thing", view="front", onset_s=0.0, duration_s=0.3, eye=EYE):
    """A row of fixations.csv."""
    ray = [*eye, *unit(np.subtract(target, eye))]
    return ",".join(map(str, [observer, object, view, onset_s, duration_s, *ray]))


def _one_after_the_other(rows):
    """Looks that were all left at the onset 0 follow each other within their trial."""
    ends_s, spaced = {}, []
    for row in rows:
        observer, shown, view, onset_s, duration_s, rest = row.split(",", 5)
        if float(onset_s) == 0:
            onset_s = ends_s.get((observer, shown, view), 0.0)
            ends_s[observer, shown, view] = onset_s + float(duration_s)
        spaced.append(",".join([observer, shown, view, str(onset_s), duration_s, rest]))
    return spaced


def make_study(folder, shapes, rows=(), settings=""):
    """`shapes` is one shape, which is called 'thing', or several by name."""
    (folder / "meshes").mkdir(parents=True, exist_ok=True)
    for name, shape in (shapes if isinstance(shapes, dict) else {"thing": shapes}).items():
        (folder / "meshes" / f"{name}.ply").write_bytes(ply_bytes(*shape))
    if len(rows):
        rows = _one_after_the_other(rows)
        (folder / "fixations.csv").write_text("\n".join([HEADER, *rows]) + "\n", encoding="utf-8")
    if settings:
        (folder / "study.toml").write_text(settings, encoding="utf-8")
    return open_study(folder)
