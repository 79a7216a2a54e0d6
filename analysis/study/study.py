"""A study: a folder of meshes, fixations, maps and settings."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Ints, groups
from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.core.parameters import Parameters, explain
from gazecast.analysis.files.input import entry_named, read_text
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES, MeshFile, load_mesh
from gazecast.analysis.geometry.placement import Poses
from gazecast.analysis.geometry.surface import Surface
from gazecast.analysis.study.factors import (
    FactorTable,
    joined_factors,
    read_participants,
    read_trial_factors,
)
from gazecast.analysis.study.fixation_file import read_fixations, written_digest
from gazecast.analysis.study.fixations import TRIAL_IDS, Fixations
from gazecast.analysis.study.folder import StudyFiles, files_in, refuse_misnamed
from gazecast.analysis.study.ids import distinct, respelled, spelled_as
from gazecast.analysis.study.map_files import gaze_lies_inside
from gazecast.analysis.study.motion import IMPORTED_MOTION, Motion, read_motion
from gazecast.analysis.study.plausibility import distance_fault
from gazecast.analysis.study.repeats import with_trials
from gazecast.analysis.study.settings import (
    Changes,
    Exclusion,
    MeshChoices,
    Settings,
    read_settings,
    update_settings,
)
from gazecast.analysis.study.staging import Staging, scenes_of

Chosen = TypeVar("Chosen", bound=Parameters)


@dataclass(frozen=True, eq=False)
class Study:
    """What a study's folder held when it was opened. Meshes and maps are read when first needed."""

    path: Path
    """The folder, or the file of a single mesh."""
    settings: Settings
    files: StudyFiles
    file_states: str = ""
    """A digest of the state that the files were in."""
    recorded: Fixations = field(default_factory=Fixations.none)
    """The rows and columns of `fixations.csv`."""
    participants: FactorTable | None = None
    trial_factors: FactorTable | None = None
    motion: Motion = field(default_factory=Motion)
    file_notes: tuple[str, ...] = ()
    had_repeats: bool = False
    """Whether `fixations.csv` has conditions such as 'grasp repeat 2', which were read as trials."""
    timing_faults: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.settings.title or self.path.resolve().name

    @property
    def objects(self) -> list[str]:
        return list(self.files.meshes)

    @cached_property
    def scenes(self) -> dict[str, tuple[str, ...]]:
        """Each scene's objects."""
        return scenes_of(self.settings, self.objects, self.path / "study.toml")

    @cached_property
    def staging(self) -> Staging:
        return Staging(self.settings, self.scenes, self.motion.spelled_like(self.objects, self.fixations))

    @property
    def fixations(self) -> Fixations:
        """Every fixation, excluded ones too, in the world frame, with its trial's and its observer's columns."""
        return self._joined[0]

    @property
    def notes(self) -> list[str]:
        """What in the tables is not used, or does not match."""
        return [*self.file_notes, *self._joined[1], *self.staging.motion.notes]

    @property
    def settings_path(self) -> Path:
        if not self.path.is_dir():
            raise FileError(self.path, "a single mesh has nowhere to save to; put it in a folder's meshes/")
        return entry_named(self.path, "study.toml")

    @property
    def fixations_path(self) -> Path:
        return self.files.tables.get("fixations") or entry_named(self.path, "fixations.csv")

    @cached_property
    def posed(self) -> Bools:
        """The fixations during which it is known where every object of their trial was."""
        posed = np.ones(len(self.fixations), bool)
        for name in self.staging.motion.objects:
            posed[self.rows_of(name)] &= self.poses(name).known
        return posed

    @cached_property
    def included(self) -> Bools:
        """The fixations that are `posed`, and that no exclusion leaves out."""
        included = self.posed.copy()
        for rule in self.settings.exclusions:
            included[self.rows_excluded_by(rule)] = False
        return included

    def rows_excluded_by(self, rule: Exclusion) -> Ints:
        """The fixations that a rule leaves out. One that names an object takes in the scenes that it is in."""
        named, by_observer = rule.named, self._rows_by_observer
        rows = by_observer.get(spelled_as(named.pop("observer"), by_observer) or "", np.zeros(0, int))
        for name, value in named.items():
            cells = getattr(self.fixations, name)[rows]
            if name == "object":
                rows = rows[np.isin(cells, self._one_on_each_object.showing(value))]
            else:
                rows = rows[cells == spelled_as(value, self._ids[name])]
        return rows

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two studies if their results can."""
        chosen = self.settings.model_dump(include={"up", "meshes", "scenes", "placements", "exclusions"})
        return cache.digest(
            self.file_states, self.fixations, self.motion, chosen, "up" in self.settings.model_fields_set
        )

    def object_named(self, name: str) -> str:
        """The object's name as the study spells it."""
        if (found := spelled_as(str(name), self.files.meshes)) is not None:
            return found
        if scene := spelled_as(str(name), self.scenes):
            raise GazecastError(
                f"'{scene}' is a scene; choose one of its objects: {listed(self.scenes[scene], 30)}"
            )
        raise GazecastError(f"{self.path}: it has no object '{name}'; it has {listed(self.objects, 30)}")

    def choices_for(self, object_name: str) -> MeshChoices:
        choices = self.settings.meshes
        return choices.get(spelled_as(object_name, choices) or "", MeshChoices())

    def file_of(self, object_name: str) -> MeshFile:
        """The object's mesh in its file's own units, which is the frame that placements start from."""
        object_name = self.object_named(object_name)
        path, part = self.files.meshes[object_name], self.choices_for(object_name).part
        # A glTF file may keep its geometry in other files, which can change on their own.
        states = self.file_states if path.suffix.lower() == ".gltf" else cache.file_state(path)
        return cache.remembered(("mesh at", path, states, part), lambda: load_mesh(path, part))

    def surface(self, object_name: str) -> Surface:
        """The object as every analysis sees it."""
        object_name = self.object_named(object_name)
        return cache.remembered(
            ("surface", self.fingerprint, self.settings.units, object_name),
            lambda: self._surface(object_name),
        )

    def mesh_file(self, object_name: str) -> MeshFile:
        """The object's welded mesh, at the size at which it was shown, and its file's numbering."""
        return self.surface(object_name).file

    def rows_of(self, object_name: str) -> Ints:
        """The rows of `fixations` in whose trial the object was shown, alone or in a scene. Excluded ones too."""
        return self._rows_by_object.get(self.object_named(object_name), np.zeros(0, int))

    def scale_of(self, object_name: str) -> float:
        """The scale of the object's placement, or of that in most of its fixations if they differ."""
        rows = self.rows_of(object_name)
        shown = Counter(
            zip(self.recorded.object[rows].tolist(), self.fixations.view[rows].tolist(), strict=True)
        )
        scales: Counter[float] = Counter()
        for (scene, view), count in (shown or {(object_name, ""): 1}).items():
            scales[self.staging.placement(object_name, scene, view).scale] += count
        return scales.most_common(1)[0][0]

    def poses(self, object_name: str, fixations: Fixations | None = None) -> Poses:
        """Where the object's `surface` was in the middle of each fixation: of those given, or of its `rows_of`."""
        if fixations is not None:
            return self.staging.poses(object_name, fixations, self.scale_of(object_name))
        return cache.remembered(
            ("poses", self.fingerprint, object_name),
            lambda: self.poses(object_name, self.fixations[self.rows_of(object_name)]),
        )

    def check_plausible(self, object_name: str) -> None:
        """Raise `FileError` if numbers about the gaze on this object would rest on a slip."""
        if len(rows := self.rows_of(object_name)) == 0:
            return

        def faults() -> dict[str, str]:
            fixations, mesh = self.fixations[rows], self.mesh_file(object_name).mesh
            # Observers may well stand inside a scene's room or on its floor, so its smallest object decides.
            others = {name for shown in distinct(fixations.object) for name in self.staging.objects_in(shown)}
            is_smallest = all(mesh.diagonal <= self.mesh_file(name).mesh.diagonal for name in others)
            return {
                "views": self.staging.view_fault(object_name, fixations),
                "motion": self.staging.motion_fault(object_name, fixations),
                "distances": distance_fault(object_name, mesh, self.poses(object_name), fixations)
                if is_smallest
                else "",
            }

        found = self.timing_faults | cache.remembered(("faults", self.fingerprint, object_name), faults)
        for check, fault in found.items():
            if fault and check not in self.settings.skip_checks:
                way_out = (
                    f'If the study is right as it is, put skip_checks = ["{check}"] at the top of study.toml'
                )
                raise FileError(self.fixations_path, f"{fault}. {way_out}")

    def resolve(self, kind: type[Chosen], given: Parameters | None = None) -> Chosen:
        """Parameters from, in this order: what was set in `given`, `study.toml`, and the defaults."""
        saved: dict[str, Any] = {}
        for section, values in sorted(
            self.settings.parameters.items(), key=lambda item: item[0] == kind.section
        ):
            # In its own table, an analysis also takes what it shares with others.
            if wanted := list(kind.model_fields) if section == kind.section else kind.sections().get(section):
                if unknown := set(values) - (known := Parameters.names_in(section)):
                    cause = f"[parameters.{section}] has no {listed(unknown)}; it takes {listed(sorted(known), 20)}"
                    raise FileError(self.settings_path, cause)
                saved |= {name: value for name, value in values.items() if name in wanted}
        try:
            kind.model_validate(saved)
        except ValidationError as error:
            raise FileError(self.settings_path, f"[parameters] {explain(error)}") from error
        chosen = given.model_dump(exclude_unset=True, include=set(kind.model_fields)) if given else {}
        return kind(**saved | chosen)

    def save_settings(self, changes: Changes | Callable[[Settings], Changes]) -> "Study":
        """Write values into `study.toml`, such as `{("title",): "Busts"}`, and return the study with them.

        A change that depends on what is saved, such as one more exclusion, is given as a function of the settings.
        """

        def with_migration(saved: Settings) -> Changes:
            present = self._migrated(saved)
            migration: Changes = {(name,): value for name, value in present if value != getattr(saved, name)}
            return {**migration, **(changes(present) if callable(changes) else changes)}

        update_settings(self.settings_path, with_migration)
        return dataclasses.replace(self, settings=self._migrated(read_settings(self.settings_path)))

    def save_parameters(self, parameters: Parameters) -> "Study":
        """Make these the study's defaults."""
        changed = parameters.model_dump(mode="json", exclude_defaults=True)

        def changes(saved: Settings) -> Changes:
            tables: dict[tuple[str, ...], Any] = {}
            for section, names in parameters.sections().items():
                values = saved.parameters.get(section, {}) | {name: changed.get(name) for name in names}
                kept = {name: value for name, value in values.items() if value is not None}
                tables["parameters", section] = kept or None
            return tables

        return self.save_settings(changes)

    def with_mesh_choices(self, object_name: str, **choices: str | None) -> "Study":
        """The same study with another `up` or `part` for an object, in memory only."""
        object_name = self.object_named(object_name)
        key = spelled_as(object_name, self.settings.meshes) or object_name
        meshes = self.settings.meshes | {key: self.choices_for(object_name).changed(**choices)}
        return dataclasses.replace(self, settings=self.settings.changed(meshes=meshes))

    def with_fixations(self, fixations: Fixations) -> "Study":
        """The same study with other fixations, in memory only. Each must name a mesh or a scene."""
        known = [*self.objects, *self.scenes]
        spellings = {name: spelled_as(name, known) or "" for name in distinct(fixations.object)}
        if missing := [name for name, found in spellings.items() if not found]:
            cause = f"it has fixations on {listed(missing)}, but meshes/ has no mesh of that name"
            raise FileError(
                self.fixations_path, f"{cause}, nor study.toml a scene; there are {listed(known)}"
            )
        recorded = dataclasses.replace(fixations, object=respelled(fixations.object, spellings))
        return dataclasses.replace(self, recorded=recorded, timing_faults={})

    def input_paths(self) -> list[Path]:
        """Every file that results are computed from."""
        has_settings = self.path.is_dir() and self.settings_path.exists()
        return [self.settings_path, *self.files.all] if has_settings else self.files.all

    @cached_property
    def _joined(self) -> tuple[Fixations, list[str]]:
        factors, notes = joined_factors(self.recorded, self.participants, self.trial_factors)
        if self.scenes:
            shown = self.recorded.object
            factors["scene"] = np.where(np.isin(shown, list(self.scenes)), shown, "")
        # Where the fixations name no view or condition, one of the two tables may.
        ids: dict[str, Any] = {name: factors.pop(name) for name in ("view", "condition") if name in factors}
        return dataclasses.replace(self.recorded, **ids, factors=factors, scenes=self.scenes), notes

    @cached_property
    def _ids(self) -> dict[str, set[str]]:
        return {name: set(self.fixations.columns[name].tolist()) for name in TRIAL_IDS}

    @cached_property
    def _one_on_each_object(self) -> Fixations:
        return self.fixations[np.unique(self.fixations.object, return_index=True)[1]]

    @cached_property
    def _rows_by_observer(self) -> dict[str, Ints]:
        names, labels = np.unique(self.recorded.observer, return_inverse=True)
        return dict(zip(names.tolist(), groups(labels), strict=True))

    @cached_property
    def _rows_by_object(self) -> dict[str, Ints]:
        names, labels = np.unique(self.recorded.object, return_inverse=True)
        parts: dict[str, list[Ints]] = {}
        for shown, rows in zip(names.tolist(), groups(labels), strict=True):
            for name in self.staging.objects_in(shown):
                parts.setdefault(name, []).append(rows)
        return {name: np.sort(np.concatenate(rows)) for name, rows in parts.items()}

    def _migrated(self, settings: Settings) -> Settings:
        return with_trials(settings) if self.had_repeats else settings

    def _surface(self, object_name: str) -> Surface:
        file, scale = self.file_of(object_name), self.scale_of(object_name)
        eyes = self.poses(object_name).to_object(self.recorded.eye[self.rows_of(object_name)]) / scale
        low, high = file.mesh.bounds
        is_entered = bool(((eyes > low) & (eyes < high)).all(axis=1).any())
        if pooled := self.files.gaze_maps.get(object_name):
            with contextlib.suppress(FileError):  # Whatever shows the map reports it.
                is_entered = is_entered or gaze_lies_inside(pooled, file)
        imported = self.path.is_dir() and (self.path / "import.json").exists()  # The stage is in millimetres.
        units = self.settings.units or ("mm" if imported else file.units if scale == 1 else "")
        return Surface.of(file, scale, units, seen_from_inside=is_entered)


def open_study(path: Path | str) -> Study:
    """Open a study's folder, one of its `study.toml` and `fixations.csv`, or a single mesh.

    Tables and settings are read now, and meshes and maps when they are first needed. Raises `FileError`, which names
    the file and the cause.

    >>> study = open_study("demo")
    >>> study.objects, study.scenes, list(study.fixations.columns)
    """
    path = Path(path)
    if not path.exists():
        raise FileError(path, "there is no such file or folder")
    if (
        path.is_file()
        and path.stem.lower() in ("study", "fixations")
        and path.suffix.lower() not in MESH_SUFFIXES
    ):
        path = path.parent
    if path.is_dir():
        return _open_folder(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise FileError(path, f"it is neither a study's folder nor a mesh ({', '.join(MESH_SUFFIXES)})")
    files = StudyFiles({path.stem: path})
    return Study(path, Settings(), files, files.states())


def _open_folder(folder: Path) -> Study:
    files, settings = files_in(folder), read_settings(entry_named(folder, "study.toml"))
    refuse_misnamed(folder, files)
    tables = files.tables
    study = Study(
        folder,
        settings,
        files,
        files.states(),
        participants=read_participants(tables["participants"]) if "participants" in tables else None,
        motion=read_motion([tables[name] for name in (IMPORTED_MOTION, "motion") if name in tables]),
    )
    if "fixations" in tables:
        fixations, notes, had_repeats, faults = read_fixations(tables["fixations"])
        study = dataclasses.replace(
            study.with_fixations(fixations),
            settings=with_trials(settings) if had_repeats else settings,
            trial_factors=read_trial_factors(tables["trials"]) if "trials" in tables else None,
            file_notes=tuple(notes),
            had_repeats=had_repeats,
            timing_faults={} if any(faults.values()) and is_imported(tables["fixations"]) else faults,
        )
    study.notes  # noqa: B018  Tables that contradict each other fail now, and not in the middle of an analysis.
    return study


def is_imported(fixations_path: Path) -> bool:
    """Whether an import wrote just this file, so that its times are known to count from each trial's start."""
    log_path = fixations_path.with_name("import.json")
    return log_path.is_file() and written_digest(fixations_path) in read_text(log_path)
