"""The files that a study's folder holds."""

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

MAP_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".npy")
IMPORTED_MOTION = "motion.imported"
TABLES = ("fixations", "participants", "trials", "motion", IMPORTED_MOTION)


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

    def states(self) -> str:
        """A digest that changes whenever one of the files does."""
        gltf_folders = {path.parent for path in self.meshes.values() if path.suffix.lower() == ".gltf"}
        buffers = sorted(buffer for folder in gltf_folders for buffer in folder.glob("*.bin"))
        return cache.digest([cache.file_state(path) for path in (*self.all, *buffers)])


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
