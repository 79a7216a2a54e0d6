"""A study: a folder of meshes, fixations, maps and settings."""

import dataclasses
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Ints, groups
from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.core.parameters import Parameters, explain
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES, MeshFile, load_mesh
from gazecast.analysis.study import map_files
from gazecast.analysis.study.fixations import Fixations, distinct, read_fixations
from gazecast.analysis.study.settings import Key, Settings, read_settings, update_settings

Chosen = TypeVar("Chosen", bound=Parameters)


@dataclass(frozen=True, eq=False)
class Study:
    """What a study's folder held when it was opened. Meshes and maps are read when first needed."""

    path: Path
    """The folder, or the file of a single mesh."""
    settings: Settings
    mesh_paths: dict[str, Path]
    gaze_map_paths: dict[str, Path]
    saliency_paths: dict[str, dict[str, Path]]
    """By model, then by object."""
    fixations: Fixations
    """Every row of `fixations.csv`, excluded ones too, in the world frame."""
    file_states: str = ""
    """A digest of the state that the meshes and maps were in."""
    fitted_model_paths: dict[str, Path] = dataclasses.field(default_factory=dict)
    """The files in `models/`, by name."""

    @property
    def name(self) -> str:
        return self.settings.title or self.path.resolve().name

    @property
    def objects(self) -> list[str]:
        return list(self.mesh_paths)

    @property
    def settings_path(self) -> Path:
        if not self.path.is_dir():
            raise FileError(self.path, "a single mesh has nowhere to save to; put it in a folder's meshes/")
        return entry_named(self.path, "study.toml")

    @property
    def fixations_path(self) -> Path:
        return entry_named(self.path, "fixations.csv")

    @cached_property
    def included(self) -> Bools:
        """The fixations that no exclusion leaves out."""
        included = np.ones(len(self.fixations), bool)
        for exclusion in self.settings.exclusions:
            named = exclusion.model_dump(exclude={"reason"}, exclude_none=True)
            columns = ((getattr(self.fixations, column), id) for column, id in named.items())
            included &= ~np.all([ids == (_match(id, distinct(ids)) or id) for ids, id in columns], axis=0)
        return included

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two studies if their results can."""
        settings = self.settings
        chosen = settings.up, settings.placements, settings.exclusions
        return cache.digest(self.file_states, self.fixations.digest, chosen)

    def mesh_file(self, object_name: str) -> MeshFile:
        path = self.mesh_paths[self.object_named(object_name)]
        return cache.remembered(("mesh at", file_state(path)), lambda: load_mesh(path))

    def object_named(self, name: str) -> str:
        """The object's name as the study spells it."""
        if (found := _match(name, self.mesh_paths)) is None:
            raise GazecastError(f"{self.path}: it has no object '{name}'; it has {listed(self.objects, 30)}")
        return found

    def rows_of(self, object_name: str) -> Ints:
        """The rows of `fixations` on this object, excluded ones too."""
        return self._rows_by_object.get(self.object_named(object_name), np.zeros(0, int))

    def resolve(self, kind: type[Chosen], given: Parameters | None = None) -> Chosen:
        """Parameters from, in this order: what was set in `given`, `study.toml`, and the defaults."""
        saved: dict[str, Any] = {}
        for section, values in self.settings.parameters.items():
            if wanted := kind.sections().get(section):
                if unknown := set(values) - (known := Parameters.names_in(section)):
                    cause = f"[parameters.{section}] has no {listed(unknown)}; it takes {listed(sorted(known), 20)}"
                    raise FileError(self.settings_path, cause)
                saved |= {name: value for name, value in values.items() if name in wanted}
        try:
            kind.model_validate(saved)
        except ValidationError as error:
            raise FileError(self.settings_path, f"[parameters] {explain(error)}") from error
        chosen = given.model_dump(exclude_unset=True, include=set(kind.model_fields)) if given else {}
        return kind.model_validate(saved | chosen)

    def save_settings(self, changes: Mapping[Key, Any]) -> "Study":
        """Write values into `study.toml`, such as `{("exclusions",): [...]}`, and return the study with them."""
        update_settings(self.settings_path, changes)
        return dataclasses.replace(self, settings=read_settings(self.settings_path))

    def save_parameters(self, parameters: Parameters) -> "Study":
        """Make these the study's defaults."""
        changed = parameters.model_dump(mode="json", exclude_defaults=True)
        changes: dict[Key, Any] = {}
        for section, names in parameters.sections().items():
            earlier = next(
                (values for name, values in self.settings.parameters.items() if name == section), {}
            )
            values = earlier | {name: changed.get(name) for name in names}
            changes["parameters", section] = {
                name: value for name, value in values.items() if value is not None
            } or None
        return self.save_settings(changes)

    def with_fixations(self, fixations: Fixations) -> "Study":
        """The same study with other fixations, in memory only. Each must name an object with a mesh."""
        names, rows = np.unique(fixations.object, return_inverse=True)
        spelled = [_match(name, self.mesh_paths) for name in names.tolist()]
        if missing := [name for name, found in zip(names, spelled, strict=True) if found is None]:
            cause = f"it has fixations on {listed(missing)}, but meshes/ has no mesh of that name"
            raise FileError(self.fixations_path, f"{cause}; it has {listed(self.objects)}")
        objects = np.array(spelled, dtype=str)[rows]
        return dataclasses.replace(self, fixations=dataclasses.replace(fixations, object=objects))

    def input_paths(self) -> list[Path]:
        """Every file that results are computed from."""
        tables = [self.settings_path, self.fixations_path] if self.path.is_dir() else []
        maps = [self.gaze_map_paths, self.fitted_model_paths, *self.saliency_paths.values()]
        return [
            *(path for path in tables if path.exists()),
            *(path for paths in (self.mesh_paths, *maps) for path in paths.values()),
        ]

    @cached_property
    def _rows_by_object(self) -> dict[str, Ints]:
        names, labels = np.unique(self.fixations.object, return_inverse=True)
        return dict(zip(names.tolist(), groups(labels), strict=True))


def open_study(path: Path | str) -> Study:
    """Open a study's folder, one of its `study.toml` and `fixations.csv`, or a single mesh."""
    path = Path(path)
    if not path.exists():
        raise FileError(path, "there is no such file or folder")
    if path.is_file() and path.name.lower() in ("study.toml", "fixations.csv"):
        path = path.parent
    if path.is_file():
        if path.suffix.lower() not in MESH_SUFFIXES:
            raise FileError(path, f"it is neither a study's folder nor a mesh ({', '.join(MESH_SUFFIXES)})")
        return Study(
            path, Settings(), {path.stem: path}, {}, {}, Fixations.none(), cache.digest(file_state(path))
        )
    meshes = _by_stem(entry_named(path, "meshes"), MESH_SUFFIXES) or _by_stem(path, MESH_SUFFIXES)
    if not meshes:
        raise FileError(
            path, f"it is not a study: there is no meshes/ folder with a mesh ({', '.join(MESH_SUFFIXES)})"
        )

    def maps_in(folder: Path) -> dict[str, Path]:
        return {
            _match(name, meshes) or name: file for name, file in _by_stem(folder, map_files.SUFFIXES).items()
        }

    models = {folder.name: maps_in(folder) for folder in visible_entries(entry_named(path, "saliency"))}
    fitted = _by_stem(entry_named(path, "models"), [".npz"])
    gaze_maps = maps_in(entry_named(path, "gaze_maps"))
    study = Study(
        path,
        read_settings(entry_named(path, "study.toml")),
        meshes,
        gaze_maps,
        {model: files for model, files in models.items() if files},
        Fixations.none(),
        cache.digest(
            [
                file_state(file)
                for files in (meshes, gaze_maps, fitted, *models.values())
                for file in files.values()
            ]
        ),
        fitted,
    )
    return (
        study.with_fixations(read_fixations(study.fixations_path)) if study.fixations_path.exists() else study
    )


def file_state(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return (str(path),)
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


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


def _match(name: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that differs from it in letter case alone."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == unicodedata.normalize("NFC", name).casefold()]
    return alike[0] if len(alike) == 1 else None
