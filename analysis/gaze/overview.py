"""What a study holds, and what is wrong with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core.errors import FileError, counted, listed
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.gaze.viewing import own_upright
from gazecast.analysis.geometry.surface import Surface
from gazecast.analysis.geometry.welding import twin_edges
from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.ids import distinct, spelled_as
from gazecast.analysis.study.map_files import read_gaze, read_map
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
    if study.scenes:
        parts.insert(1, counted(len(study.scenes), "scene"))
    if excluded := int((~study.included).sum()):
        parts.append(f"{excluded:,} excluded")
    if study.files.gaze_maps:
        parts.append(counted(len(study.files.gaze_maps), "pooled map"))
    return " · ".join(parts)


def overview(study: Study, progress: Progress = silent) -> Overview:
    """Read every file of the study. One bad file does not hide the others."""
    import polars as pl

    rows, notes, errors = [], naming_slips(study), []
    for name, _ in steps(study.objects, progress, "Checking {}"):
        try:
            surface = study.surface(name)
            rows.append(_object_row(study, name))
            notes += filter(None, [miss_warning(study, name)])
        except FileError as error:
            errors.append(str(error))
            continue
        file_name = study.files.meshes[name].name
        notes += [
            f"{file_name}: {note.rstrip('.')}."
            for note in (*surface.file.notes, _mesh_oddities(surface))
            if note
        ]
        for paths in (study.files.gaze_maps, *study.files.saliency.values()):
            try:
                notes += (
                    _map_notes(paths[name], surface, is_gaze=paths is study.files.gaze_maps)
                    if name in paths
                    else []
                )
            except FileError as error:
                errors.append(str(error))
    return Overview(pl.DataFrame(rows, infer_schema_length=None), notes, list(dict.fromkeys(errors)))


def naming_slips(study: Study) -> list[str]:
    """Files, columns and settings that have no effect, or name something which the study does not have."""
    settings, columns = study.settings, study.fixations.columns
    notes = [
        f"{path}: there is no mesh named '{name}', so this map is not used."
        for paths in (study.files.gaze_maps, *study.files.saliency.values())
        for name, path in paths.items()
        if name not in study.objects
    ]
    named = [("[meshes]", "object", study.objects, list(settings.meshes))]
    named.append(
        (
            "A placement",
            "scene",
            list(study.scenes),
            [rule.scene for rule in settings.placements if rule.scene],
        )
    )
    if len(study.fixations):
        for column, known in (("object", study.objects), ("view", distinct(columns["view"]))):
            values = [getattr(rule, column) for rule in settings.placements]
            named.append(("A placement", column, known, [value for value in values if value is not None]))
        for column in TRIAL_IDS if settings.exclusions else ():
            values = [rule.named[column] for rule in settings.exclusions if column in rule.named]
            named.append(("An exclusion", column, distinct(columns[column]), values))
    for kind, column, known, values in named:
        if unknown := sorted({value for value in values if spelled_as(value, known) is None}):
            notes.append(
                f"{kind} in study.toml names the {column} {listed(unknown)}; there are {listed(known)}."
            )
    if unposed := int((~study.posed).sum()):
        notes.append(
            f"{counted(unposed, 'fixation')} left out: motion.csv has no pose for the time from the trial's start."
        )
    return [*study.notes, *notes]


def _object_row(study: Study, name: str) -> dict[str, object]:
    file, gaze, upright = study.mesh_file(name), mapped_gaze(study, name), own_upright(study, name)
    return {
        "object": name,
        "vertices": len(file.file_vertices),
        "faces": file.face_count,
        "size": " × ".join(f"{side:.4g}" for side in np.ptp(file.mesh.bounds, axis=0)),
        "observers": len(distinct(gaze.fixations.observer)) or None,
        "fixations": len(gaze) or None,
        "on_object": float(gaze.points.landed.mean()) if len(gaze) else None,
        "pooled_map": name in study.files.gaze_maps or None,
        "up": f"{upright.axis} ({upright.reason})" if upright else None,
    }


def _map_notes(path: Path, surface: Surface, *, is_gaze: bool) -> list[str]:
    if is_gaze:
        read_gaze(path, surface)
    unused = read_map(path, surface.file).unused_columns
    return [f"{path.parent.name}/{path.name}: the columns {listed(unused)} are not used."] if unused else []


def _mesh_oddities(surface: Surface) -> str:
    mesh_file, mesh = surface.file, surface.file.mesh
    unused = int((mesh_file.welded_vertex < 0).sum())
    counts = {
        "unused vertices": unused,
        "duplicated vertices welded": len(mesh_file.file_vertices) - unused - len(mesh),
        "collapsed or repeated triangles dropped": len(mesh_file.file_triangles) - len(mesh.triangles),
        "triangle sides on open or non-manifold edges": mesh.triangles.size - 2 * len(twin_edges(mesh)[0]),
    }
    oddities = [f"{count:,} {what}" for what, count in counts.items() if count]
    if (inside := 1 - surface.mesh.triangle_areas.sum() / mesh.triangle_areas.sum()) > 0.005:
        oddities.append(f"{inside:.0%} of the surface lies inside, where nobody can see it, and is left out")
    return ", ".join(oddities)
