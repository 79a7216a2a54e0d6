"""Regions from a mesh's parts, its materials or a file of labels, and regions written as such a file."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, sum_by
from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.core.output import suffix_among
from gazecast.analysis.files.input import caseless
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.geometry.creases import prevailing
from gazecast.analysis.geometry.overlap import locate
from gazecast.analysis.geometry.skin import face_groups
from gazecast.analysis.geometry.surface import Field, Surface
from gazecast.analysis.study.label_files import MOST_LABELS, read_labels
from gazecast.analysis.study.regions import Regions, load_regions, save_regions
from gazecast.analysis.study.study import Study

LABEL_SUFFIXES = (".csv", ".txt")
_GROUPS = ("parts", "materials")


class ImportedRegions(NamedTuple):
    regions: Regions
    notes: list[str]
    """A sentence for each thing that was left out or had to be assumed."""


def import_regions(
    study: Study, object_name: str, source: str | Path, *, replace: bool = False
) -> ImportedRegions:
    """Add regions to an object and save them.

    `source` is "parts" or "materials", for those of the mesh file, or a file with one label for each of its vertices
    or faces. A region whose name is taken is an error, unless it is to `replace` the earlier one.

    >>> list(import_regions(study, "bust", "bust-labels.csv").regions)
    """
    found, earlier = read_regions(study, object_name, source), load_regions(study, object_name)
    if not replace and (taken := overwritten(earlier, found.regions)):
        raise GazecastError(
            f"'{object_name}' has the regions {listed(taken)} already. Rename them, or import with --replace "
            "(in Python, replace=True)."
        )
    save_regions(study, object_name, earlier | found.regions)
    return found


def overwritten(earlier: Regions, added: Regions) -> list[str]:
    return [name for name in added if name in earlier and not np.array_equal(earlier[name], added[name])]


def read_regions(study: Study, object_name: str, source: str | Path) -> ImportedRegions:
    """As `import_regions`, without saving."""
    surface = study.surface(object_name)
    if isinstance(source, str) and source.lower() in _GROUPS:
        regions, notes = _of_groups(surface, source.lower()), list[str]()
    else:
        regions, notes = _of_labels(surface, Path(source))
    if empty := [name for name, mask in regions.items() if not mask.any()]:
        notes.append(f"These are left out, being hidden inside the object or too small: {listed(empty)}.")
    spelled = {caseless(name): name for name in load_regions(study, object_name)}
    return ImportedRegions(
        {spelled.get(caseless(name), name): mask for name, mask in regions.items() if mask.any()}, notes
    )


def export_regions(
    study: Study, object_name: str, path: str | Path, *, per: Literal["vertex", "face"] = "vertex"
) -> list[str]:
    """Write an object's regions as a table that `import_regions` reads, and return a sentence for what it cannot hold.

    It has the columns `vertex` (or `face`), counted from 0 in the mesh file's order, and `label`, which is empty
    outside all regions. Where regions overlap, there is a row for each.

    >>> export_regions(study, "bust", "bust-labels.csv", per="face")
    """
    suffix_among(Path(path), LABEL_SUFFIXES)
    surface, regions = study.surface(object_name), load_regions(study, object_name)
    if not regions:
        raise GazecastError(f"'{object_name}' has no regions to export.")
    masks = _on_faces(surface, regions) if per == "face" else _on_file_vertices(surface, regions)
    elements, numbers = np.nonzero(np.vstack([masks, ~masks.any(axis=0)]).T)
    labels = pl.Series([*regions, ""]).gather(numbers)
    write_table(Path(path), pl.DataFrame({per: elements, "label": labels}))
    notes = []
    if lost := [name for name, mask in zip(regions, masks, strict=True) if not mask.any()]:
        notes.append(f"No {per} of the mesh file lies in {listed(lost)}.")
    if surface.is_coarse:
        notes.append("The mesh file has large faces, so the labels follow the regions' borders only roughly.")
    return notes


def _of_groups(surface: Surface, kind: str) -> Regions:
    groups, path = face_groups(surface.file).get(kind, {}), surface.file.paths[0]
    if not groups:
        raise FileError(path, f"it is not divided into several {kind}")
    if len(groups) > MOST_LABELS:
        raise FileError(path, f"it has {len(groups):,} {kind}; at most {MOST_LABELS} can be regions")
    return dict(zip(groups, _from_triangles(surface, np.array(list(groups.values()))), strict=True))


def _of_labels(surface: Surface, path: Path) -> tuple[Regions, list[str]]:
    file, mesh = surface.file, surface.mesh
    labels = read_labels(path, len(file.file_vertices), file.face_count)
    masks = np.zeros(
        (len(labels.names), file.face_count if labels.per_face else len(file.file_vertices)), bool
    )
    masks[labels.numbers, labels.elements] = True
    if labels.per_face:
        on_surface = _from_triangles(surface, masks[:, file.file_face])
    else:
        # Of the file's vertices that lie at one place, as at a texture's seam, one with a label speaks for all.
        speaker, labelled = file.file_vertex.copy(), labels.elements[file.welded_vertex[labels.elements] >= 0]
        speaker[file.welded_vertex[labelled]] = labelled
        nearest = surface.nearest_file_vertex(mesh.a_triangle_at, mesh.vertices)
        on_surface = masks[:, speaker[file.welded_vertex[nearest]]]
    return dict(zip(labels.names, on_surface, strict=True)), labels.notes


def _from_triangles(surface: Surface, masks: Bools) -> Bools:
    """Masks (k, welded triangles) as masks (k, vertices of the surface). What did not overlap still does not."""
    packed = np.ascontiguousarray(np.packbits(masks, axis=0).T)
    _, examples, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return masks[:, examples[prevailing(surface.mesh, kinds[surface.refinement.parent])]]


def _on_file_vertices(surface: Surface, regions: Regions) -> Bools:
    return np.array([Field(surface, 1.0 * mask, "level").in_file_order() > 0.5 for mask in regions.values()])


def _on_faces(surface: Surface, regions: Regions) -> Bools:
    file = surface.file
    middles, areas = (
        locate(surface.mesh, file.mesh.vertices[file.mesh.triangles].mean(axis=1)),
        file.mesh.triangle_areas,
    )
    surpluses = (areas * (middles.interpolate(1.0 * mask) - 0.5) for mask in regions.values())
    return np.array([sum_by(file.file_face, surplus, file.face_count) > 0 for surplus in surpluses])
