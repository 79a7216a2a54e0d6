"""A study that is being set up for import. Nothing is written until it is saved."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.settings import Key, read_settings
from gazecast.analysis.study.study import Study, file_state, open_study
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
    return Study(folder, read_settings(entry_named(folder, "study.toml")), {}, {}, {}, Fixations.none())


def with_settings(draft: Study, **changes: Any) -> Study:
    return replace(draft, settings=draft.settings.model_copy(update=changes))


def with_meshes(draft: Study, paths: Sequence[Path]) -> Study:
    """The draft with these mesh files too, each of which is read to check it."""
    meshes = dict(draft.mesh_paths)
    for path in paths:
        taken = {name.casefold(): file for name, file in meshes.items()}
        if taken.get(path.stem.casefold(), path) != path:
            raise FileError(path, f"the study already has a mesh named '{path.stem}'")
        meshes[path.stem] = path
    draft = replace(
        draft, mesh_paths=meshes, file_states=cache.digest([file_state(p) for p in meshes.values()])
    )
    for path in paths:
        draft.mesh_file(path.stem)
    return draft


def save_draft(draft: Study, original: Study) -> Study:
    """Copy the new meshes in, and save the settings that differ from the original's."""
    homes = [path.parent for path in original.mesh_paths.values()] or [entry_named(draft.path, "meshes")]
    for name, path in draft.mesh_paths.items():
        target = homes[0] / path.name
        if name not in original.mesh_paths and not target.exists():
            with replacing(target) as temporary:
                shutil.copyfile(path, temporary)
    old, new = original.settings, draft.settings
    changes: dict[Key, Any] = {
        ("tracking", name): new.tracking.get(name)
        for name in sorted(old.tracking.keys() | new.tracking.keys())
        if old.tracking.get(name) != new.tracking.get(name)
    }
    if new.placements != old.placements:
        changes["placements",] = new.placements
    study = open_study(draft.path)
    return study.save_settings(changes) if changes else study
