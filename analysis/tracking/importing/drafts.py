"""A study that is being set up for import. Nothing is written until it is saved."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study.folder import StudyFiles
from gazecast.analysis.study.settings import read_settings
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.readers import is_recording


def draft_in(folder: Path) -> Study:
    """The study in this folder, which may have no meshes yet."""
    folder = folder.resolve()
    refuse_inside_recording(folder)
    if is_recording(folder):
        raise FileError(folder, "it is a recording; choose a folder of its own for the study")
    entries = [*visible_entries(entry_named(folder, "meshes")), *visible_entries(folder)]
    if any(entry.suffix.lower() in MESH_SUFFIXES for entry in entries):
        return open_study(folder)
    return Study(folder, read_settings(entry_named(folder, "study.toml")), StudyFiles({}))


def with_settings(draft: Study, **changes: Any) -> Study:
    return replace(draft, settings=draft.settings.model_copy(update=changes))


def with_meshes(draft: Study, paths: Sequence[Path]) -> Study:
    """The draft with these mesh files too, each of which is read to check it."""
    meshes = dict(draft.files.meshes)
    for path in paths:
        taken = {name.casefold(): file for name, file in meshes.items()}
        if taken.get(path.stem.casefold(), path) != path:
            raise FileError(path, f"the study already has a mesh named '{path.stem}'")
        meshes[path.stem] = path
    files = replace(draft.files, meshes=meshes)
    draft = replace(draft, files=files, file_states=files.states())
    for path in paths:
        draft.file_of(path.stem)
    return draft


def save_draft(draft: Study, original: Study) -> Study:
    """Copy the new meshes in, and save the settings that differ from the original's."""
    homes = [path.parent for path in original.files.meshes.values()] or [entry_named(draft.path, "meshes")]
    for name, path in draft.files.meshes.items():
        target = homes[0] / path.name
        if name not in original.files.meshes and not target.exists():
            with replacing(target) as temporary:
                shutil.copyfile(path, temporary)
    old, new = original.settings, draft.settings
    changes: dict[tuple[str, ...], Any] = {
        ("tracking", name): new.tracking.get(name)
        for name in sorted(old.tracking.keys() | new.tracking.keys())
        if old.tracking.get(name) != new.tracking.get(name)
    }
    if new.placements != old.placements:
        changes["placements",] = new.placements
    study = open_study(draft.path)
    return study.save_settings(changes) if changes else study
