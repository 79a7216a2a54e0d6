"""What a study holds, and what is wrong with it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core.errors import FileError, counted, listed
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.gaze.viewing import own_upright
from gazecast.analysis.geometry.skin import skin_notes
from gazecast.analysis.geometry.surface import Surface
from gazecast.analysis.geometry.welding import twin_edges
from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.folder import unused_files
from gazecast.analysis.study.ids import distinct, loosely, spelled_as
from gazecast.analysis.study.map_files import read_gaze, read_map
from gazecast.analysis.study.motion import IMPORTED_MOTION
from gazecast.analysis.study.plausibility import near_miss
from gazecast.analysis.study.skins import skin_files_among
from gazecast.analysis.study.study import Study

if TYPE_CHECKING:
    import polars as pl

_MOST_LEVELS = (
    50  # A column with more values holds measurements or free text, in which near misses mean nothing.
)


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
            notes += _mesh_notes(study, name)
            rows.append(_mesh_row(study, name))
            rows[-1] |= _gaze_row(study, name)
            notes += filter(None, [miss_warning(study, name)])
        except FileError as error:
            errors.append(str(error))
        for path in (
            paths[name] for paths in (study.files.gaze_maps, *study.files.saliency.values()) if name in paths
        ):
            try:
                notes += _map_notes(
                    path, study.surface(name), is_gaze=path == study.files.gaze_maps.get(name)
                )
            except FileError as error:
                errors.append(str(error))
    return Overview(pl.DataFrame(rows, infer_schema_length=None), notes, list(dict.fromkeys(errors)))


def naming_slips(study: Study, *, with_files: bool = True) -> list[str]:
    """Files, columns and settings that have no effect, or name something which the study does not have."""
    notes = [*study.notes, *_unmatched_settings(study), *_alike_ids(study)]
    notes += [
        f"{path}: there is no mesh named '{name}', so this map is not used."
        for paths in (study.files.gaze_maps, *study.files.saliency.values())
        for name, path in paths.items()
        if name not in study.objects
    ]
    if unposed := int((~study.posed).sum()):
        notes.append(f"{counted(unposed, 'fixation')} left out, at times for which motion.csv has no pose.")
    notes += [*_still_trials(study), *_several_sizes(study)]
    if with_files and study.path.is_dir() and (unused := _unused_files(study)):
        notes.append(f"Not used: {listed(unused, 20)}.")
    return notes


def _unused_files(study: Study) -> list[str]:
    others = unused_files(study.path, study.files, _also_used(study))
    colouring = skin_files_among(study, [study.path / name for name in others])
    return [name for name in others if study.path / name not in colouring]


def _unmatched_settings(study: Study) -> list[str]:
    settings, columns = study.settings, study.fixations.columns
    known = {"object": study.objects, "scene": list(study.scenes), "view": distinct(columns["view"])}
    named = [("[meshes]", "object", list(settings.meshes), study.objects)]
    for column in known if len(study.fixations) else ("object", "scene"):
        values = [getattr(rule, column) for rule in settings.placements]
        named.append(("A placement", column, [value for value in values if value is not None], known[column]))
    for column in TRIAL_IDS if settings.exclusions and len(study.fixations) else ():
        values = [rule.named[column] for rule in settings.exclusions if column in rule.named]
        present = [*study.objects, *study.scenes] if column == "object" else distinct(columns[column])
        named.append(("An exclusion", column, values, present))
    return [
        f"{kind} in study.toml names the {column} {listed(unknown)}; there are {listed(present)}."
        for kind, column, values, present in named
        if (unknown := sorted({value for value in values if spelled_as(value, present) is None}))
    ]


def _alike_ids(study: Study) -> list[str]:
    notes = []
    for column, cells in study.fixations.columns.items():
        ids, by_spelling = distinct(cells), defaultdict(list)
        for name in ids:
            by_spelling[loosely(name)].append(name)
        pairs = [alike[:2] for alike in by_spelling.values() if len(alike) > 1]
        if column != "observer" and len(ids) <= _MOST_LEVELS:
            pairs += [[meant, name] for at, name in enumerate(ids) if (meant := near_miss(name, ids[:at]))]
        if pairs and column != "object":
            notes.append(
                f"The {column} {listed(pairs[0][:1])} and {listed(pairs[0][1:])} count as two. Is one a slip?"
            )
    return notes


def _still_trials(study: Study) -> list[str]:
    """An object that moves for some observers and not for others has probably lost some rows of `motion.csv`."""
    notes, fixations = [], study.fixations
    for name in sorted(
        {track.object for track in study.staging.motion.tracks if track.path.stem != IMPORTED_MOTION}
    ):
        own = fixations[study.rows_of(name)]
        keys = [own.key(rows[0]) for rows in own.trials()]
        moving = {(key.object, key.view, key.condition) for key in keys if study.staging.moves(name, key)}
        still = [
            key.observer
            for key in keys
            if (key.object, key.view, key.condition) in moving and not study.staging.moves(name, key)
        ]
        if still:
            trials = f"{counted(len(still), 'trial')} of {listed(distinct(still))}"
            notes.append(
                f"motion.csv has no rows for '{name}' in {trials}, so it is taken to stand still there."
            )
    return notes


def _several_sizes(study: Study) -> list[str]:
    if len({rule.scale for rule in study.settings.placements} | {1.0}) == 1:
        return []
    return [
        f"'{name}' was shown at several sizes. Its areas are those at the scale {study.scale_of(name):g}, "
        "except in a heat map of one other size."
        for name in study.objects
        if (study.poses(name).scale != 1).any()
    ]


def _also_used(study: Study) -> list[Path]:
    """What `[tracking]` names, and the buffers of glTF files."""
    values = study.settings.tracking.values()
    named = [item for value in values for item in (value if isinstance(value, list) else [value])]
    paths = [study.path / re.split(r"[\\/]", name)[0] for name in named if isinstance(name, str)]
    return paths + study.files.buffers


def _mesh_notes(study: Study, name: str) -> list[str]:
    surface, file_name = study.surface(name), study.files.meshes[name].name
    notes = *surface.file.notes, *skin_notes(surface.file), _mesh_oddities(surface)
    return [f"{file_name}: {note.rstrip('.')}." for note in notes if note]


def _mesh_row(study: Study, name: str) -> dict[str, object]:
    file = study.mesh_file(name)
    return {
        "object": name,
        "vertices": len(file.file_vertices),
        "faces": file.face_count,
        "size": " × ".join(f"{side:.4g}" for side in np.ptp(file.mesh.bounds, axis=0)),
    }


def _gaze_row(study: Study, name: str) -> dict[str, object]:
    gaze, upright = mapped_gaze(study, name), own_upright(study, name)
    return {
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
