"""What a study holds, and what is wrong with it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core.errors import FileError, counted, listed
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import pooled_dwell
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.welding import twin_edges
from gazecast.analysis.study.fixations import distinct
from gazecast.analysis.study.map_files import read_levels
from gazecast.analysis.study.study import Study

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Overview:
    table: "pl.DataFrame"
    """One row per object."""
    notes: list[str]
    """Oddities that Gazecast copes with, or that the user should judge."""
    errors: list[str]
    """Files that cannot be used."""


def summary(study: Study) -> str:
    """The study's size in one line."""
    fixations = study.fixations
    parts = [counted(len(study.objects), "object")]
    if len(fixations):
        parts += [counted(len(distinct(fixations.observer)), "observer"), counted(len(fixations), "fixation")]
    if excluded := int((~study.included).sum()):
        parts.append(f"{excluded:,} excluded")
    if study.gaze_map_paths:
        parts.append(counted(len(study.gaze_map_paths), "pooled map"))
    return " · ".join(parts)


def overview(study: Study, progress: Progress = silent) -> Overview:
    """Read every file of the study. One bad file does not hide the others."""
    import polars as pl

    rows, notes, errors = [], naming_slips(study), []
    for name, _ in steps(study.objects, progress, "Checking {}"):
        try:
            mesh_file = study.mesh_file(name)
        except FileError as error:
            errors.append(str(error))
            continue
        gaze = mapped_gaze(study, name)
        rows.append(
            {
                "object": name,
                "vertices": len(mesh_file.file_vertices),
                "faces": mesh_file.face_count,
                "size": " × ".join(f"{side:.4g}" for side in np.ptp(mesh_file.mesh.bounds, axis=0)),
                "observers": len(distinct(gaze.fixations.observer)) or None,
                "fixations": len(gaze) or None,
                "on_object": float(gaze.points.landed.mean()) if len(gaze) else None,
                "pooled_map": name in study.gaze_map_paths or None,
            }
        )
        if oddities := _mesh_oddities(mesh_file):
            notes.append(f"{study.mesh_paths[name].name}: {oddities}.")
        notes += filter(None, [miss_warning(study, name)])
        for paths in (study.gaze_map_paths, *study.saliency_paths.values()):
            try:
                if name in paths:
                    pooled_dwell(study, name) if paths is study.gaze_map_paths else read_levels(
                        paths[name], mesh_file
                    )
            except FileError as error:
                errors.append(str(error))
    return Overview(pl.DataFrame(rows, infer_schema_length=None), notes, errors)


def naming_slips(study: Study) -> list[str]:
    """Files and settings that name something which the study does not have, and so have no effect."""
    notes = [
        f"{path}: there is no mesh named '{name}', so this map is not used."
        for paths in (study.gaze_map_paths, *study.saliency_paths.values())
        for name, path in paths.items()
        if name not in study.mesh_paths
    ]
    for kind, rules in (
        ("A placement", study.settings.placements),
        ("An exclusion", study.settings.exclusions),
    ):
        for column in ("observer", "object", "view", "condition") if len(study.fixations) else ():
            known = study.objects if column == "object" else distinct(getattr(study.fixations, column))
            named = {name for rule in rules if (name := getattr(rule, column, None)) is not None}
            if unknown := sorted(name for name in named if name.casefold() not in map(str.casefold, known)):
                notes.append(
                    f"{kind} in study.toml names the {column} {listed(unknown)}; there are {listed(known)}."
                )
    return notes


def _mesh_oddities(mesh_file: MeshFile) -> str:
    mesh = mesh_file.mesh
    unused = int((mesh_file.welded_vertex < 0).sum())
    counts = {
        "unused vertices": unused,
        "duplicated vertices welded": len(mesh_file.file_vertices) - unused - len(mesh),
        "collapsed or repeated triangles dropped": len(mesh_file.file_triangles) - len(mesh.triangles),
        "triangle sides on open or non-manifold edges": mesh.triangles.size - 2 * len(twin_edges(mesh)[0]),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
