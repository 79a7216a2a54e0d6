"""The files that a study's folder holds."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.files.names import TABLE_SUFFIXES, table_named
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study.ids import distinct, spelled_as
from gazecast.analysis.study.motion import IMPORTED_MOTION
from gazecast.analysis.study.plausibility import near_miss

MAP_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".npy")
TABLES = ("fixations", "participants", "trials", "motion", IMPORTED_MOTION)
_OWN_ENTRIES = ("study.toml", "import.json", "recordings")


@dataclass(frozen=True)
class StudyFiles:
    """Meshes and maps are listed by object."""

    meshes: dict[str, Path]
    gaze_maps: dict[str, Path] = field(default_factory=dict)
    saliency: dict[str, dict[str, Path]] = field(default_factory=dict)
    """By model, then by object."""
    fitted_models: dict[str, Path] = field(default_factory=dict)
    tables: dict[str, Path] = field(default_factory=dict)
    """Those of `TABLES` that exist."""

    @property
    def all(self) -> list[Path]:
        kinds = self.tables, self.meshes, self.gaze_maps, self.fitted_models, *self.saliency.values()
        return [path for paths in kinds for path in paths.values()]

    @property
    def buffers(self) -> list[Path]:
        """The files in which glTF meshes may keep their geometry."""
        gltf_folders = {path.parent for path in self.meshes.values() if path.suffix.lower() == ".gltf"}
        return sorted(buffer for folder in gltf_folders for buffer in folder.glob("*.bin"))

    def states(self) -> str:
        """A digest that changes whenever one of the files does."""
        return cache.digest([cache.file_state(path) for path in (*self.all, *self.buffers)])


def files_in(folder: Path) -> StudyFiles:
    meshes = _by_stem(entry_named(folder, "meshes"), MESH_SUFFIXES) or _by_stem(folder, MESH_SUFFIXES)
    if not meshes:
        raise FileError(
            folder, f"it is not a study: there is no meshes/ folder with a mesh ({', '.join(MESH_SUFFIXES)})"
        )

    def maps_in(place: Path) -> dict[str, Path]:
        return {
            spelled_as(name, meshes) or name: file for name, file in _by_stem(place, MAP_SUFFIXES).items()
        }

    models = {place.name: maps_in(place) for place in visible_entries(entry_named(folder, "saliency"))}
    return StudyFiles(
        meshes,
        maps_in(entry_named(folder, "gaze_maps")),
        {model: files for model, files in models.items() if files},
        _by_stem(entry_named(folder, "models"), [".npz"]),
        {name: path for name in TABLES if (path := table_named(folder, name))},
    )


def refuse_misnamed(folder: Path, files: StudyFiles) -> None:
    """Refuse a file that is meant as one which the study lacks, since results would silently be without it."""
    absent = {name for name in TABLES if name not in files.tables}
    for entry in filter(Path.is_file, visible_entries(folder)):
        stem, suffix = re.sub(r"(\.csv|\.toml| ?\(\d+\))$", "", entry.stem.lower()), entry.suffix.lower()
        if (
            stem == "study"
            and entry.name.lower().startswith("study.toml.t")
            and not entry_named(folder, "study.toml").exists()
        ):
            raise FileError(entry, "it would not be read under this name; rename it to study.toml")
        meant = stem if stem in absent else near_miss(stem, absent)
        if meant and suffix in (*TABLE_SUFFIXES, ".txt", ".xls", ".ods", ".numbers"):
            raise FileError(
                entry, f"it would not be read; save it as {meant}.csv or {meant}.xlsx, or move it away"
            )


def unused_files(folder: Path, files: StudyFiles, also_used: Collection[Path]) -> list[str]:
    """What lies in the study's folders and is no input, as paths from the study."""
    used = {*files.all, *also_used, *(entry_named(folder, name) for name in _OWN_ENTRIES)}
    used |= {path for path in visible_entries(entry_named(folder, "regions")) if path.stem in files.meshes}
    holders = [entry_named(folder, name) for name in ("meshes", "gaze_maps", "saliency", "models", "regions")]
    holders += filter(Path.is_dir, visible_entries(entry_named(folder, "saliency")))
    entries = [entry for place in (folder, *holders) for entry in visible_entries(place)]
    return [
        entry.relative_to(folder).as_posix()
        for entry in entries
        if entry not in used
        and entry not in holders
        and not entry.name.startswith("fixations.before-import-")
    ]


def _by_stem(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for entry in visible_entries(folder):
        if entry.suffix.lower() in suffixes:
            name = unicodedata.normalize("NFC", entry.stem)  # macOS may store 'ë' as two characters.
            if found.setdefault(name, entry) != entry:
                raise FileError(
                    entry, f"{found[name].name} beside it has the same name; keep only one of them"
                )
    return {name: found[name] for name in distinct(list(found))}
