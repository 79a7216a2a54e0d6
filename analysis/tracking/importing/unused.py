"""The files, columns, events and settings that an import makes no use of."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.study.ids import loosely, spelled_as
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.description import unused_in_words
from gazecast.analysis.tracking.importing.pose_sources import PoseColumns, PoseTable, head_source, plain_name
from gazecast.analysis.tracking.importing.settings import (
    located,
    name_within,
    named_files,
    recording_paths,
    tracking_settings,
    trial_table_path,
)
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.readers import TABLE_SUFFIXES
from gazecast.analysis.tracking.readers.pose_files import pose_files

_ALWAYS_USED = {"recordings", "observers", "gaze", "pose", "min_confidence"}
_ARCHIVES = (".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz")
_OTHER_SHEETS = (".xls", ".xlsm", ".ods", ".numbers")
_LENS_FILES = ("scene_camera.json", "world.intrinsics")
_MOST_NAMES = 12


class Ledger:
    """Gathers, recording by recording, what was used."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.sources: list[Source] = []
        self._files = set(named_files(study))
        self._settings = set(_ALWAYS_USED)
        self._all_were_read = True
        self._unused: dict[str, list[str]] = defaultdict(list)
        """The recordings or tables that each phrase holds for."""

    def add(self, source: Source, chain: Chain | str) -> None:
        self.sources.append(source)
        self._files |= {source.path, *_companions(source.path, chain)}
        try:
            if isinstance(chain, str):
                raise GazecastError(chain)
            for name, phrase in _unused_in(chain):
                self._unused[phrase].append(name)
            self._settings |= _settings_used(chain)
        except GazecastError:  # The import reports it, and what it would have used is unknown.
            self._all_were_read = False

    def unreadable(self) -> dict[str, str]:
        """Files that may well be recordings, and what to do about each."""
        found = {}
        for path in self._stray_files():
            name, suffixes = name_within(self._study.path, path), [own.lower() for own in path.suffixes]
            is_unpacked = path.with_name(path.name.partition(".")[0]).is_dir()
            if set(suffixes) & set(_ARCHIVES) and not is_unpacked:
                found[name] = "only zip archives are read; unpack it, or move it away"
            elif path.suffix.lower() in _OTHER_SHEETS and not any(
                path.stem == own.stem for own in self._files
            ):
                found[name] = "such spreadsheets are not read; save it as .xlsx or .csv, or move it away"
        return found

    def lines(self) -> list[str]:
        """One sentence for each kind of thing that is not used."""
        study, lines = self._study, []
        if strays := [name_within(study.path, path) for path in self._stray_files("recordings")]:
            lines.append(f"Files that are not used: {listed(strays, _MOST_NAMES)}.")
        for phrase, names in self._unused.items():
            first, *others = dict.fromkeys(names)
            where = f"{first} and {len(others):,} more" if others else first
            lines.append(f"{where}: not used: {phrase}.")
        settings = tracking_settings(study)
        if self._all_were_read and (idle := sorted(settings.model_fields_set - self._settings)):
            lines.append(f"[tracking]: not used by any recording: {listed(idle, 20)}.")
        if strangers := [n for n in settings.observers if not any(s.is_called(n) for s in self.sources)]:
            lines.append(
                f"[tracking] observers: not used, since there is no such recording: {listed(strangers)}."
            )
        for keyframe in settings.keyframes:
            if not any(source.is_called(keyframe.recording) for source in self.sources):
                lines.append(
                    f"[tracking] keyframes: not used, since there is no recording '{keyframe.recording}'."
                )
            elif spelled_as(keyframe.object, study.objects) is None:
                lines.append(f"[tracking] keyframes: not used, since there is no mesh '{keyframe.object}'.")
        lines = list(dict.fromkeys(lines))
        alike = defaultdict(list)
        for observer in self.sources[0].everyone if self.sources else ():
            alike[loosely(observer)].append(observer)
        return lines + [
            f"{listed(names)} count as different observers; if they are one, say so under 'observers' in [tracking]."
            for names in alike.values()
            if len(names) > 1
        ]

    def _stray_files(self, *further_folders: str) -> list[Path]:
        entries = (*tracking_settings(self._study).recordings, *further_folders)
        roots = dict.fromkeys(located(self._study.path, entry) for entry in entries)
        roots.pop(self._study.path, None)
        return list(dict.fromkeys(path for root in roots if root.is_dir() for path in self._strays_in(root)))

    def _strays_in(self, path: Path) -> Iterator[Path]:
        if path in self._files:
            return
        if path.is_dir() and not path.is_symlink():
            for entry in visible_entries(path):
                yield from self._strays_in(entry)
        else:
            yield path


def unused_inputs(study: Study, progress: Progress = silent) -> list[str]:
    """Sentences that name what an import would not use. The recordings are read, and nothing is written."""
    if not study.path.is_dir():
        return []
    ledger = Ledger(study)
    if recording_paths(study):
        for source, chain, _ in chains(study, progress):
            ledger.add(source, chain)
    elif not (study.settings.tracking or entry_named(study.path, "recordings").is_dir()):
        return []
    lines = ledger.lines()
    try:
        refuse_overlooked_trials(study)
    except FileError as error:
        lines.append(f"{name_within(study.path, error.path)}: {error.cause}.")
    return lines


def refuse_overlooked_trials(study: Study) -> None:
    """Without the table that the user wrote, the recordings' events would give other trials."""
    if trial_table_path(study):
        return
    for folder in (study.path, entry_named(study.path, "recordings")):
        for entry in visible_entries(folder):
            is_table = entry.is_file() and entry.suffix.lower() in (*TABLE_SUFFIXES, *_OTHER_SHEETS)
            if is_table and entry.name.lower().partition(".")[0] in ("trials", "trial"):
                cause = "it is not read as the table of trials"
                raise FileError(entry, f"{cause}; save it as trials.csv or trials.xlsx in the study's folder")


def _companions(path: Path, chain: Chain | str) -> list[Path]:
    """The files beside a recording that belong to it. `_unused_in` names those that have no effect."""
    files = [*pose_files(path)]
    if "_physio." in path.name:  # A BIDS run, whose reader accounts for its files.
        run = path.name.partition("_recording-")[0].partition("_physio.")[0]
        files += [entry for entry in visible_entries(path.parent) if entry.name.startswith(f"{run}_")]
    if isinstance(chain, Chain):
        files += filter(None, [chain.own_trial_table])
        if video := chain.recording.video:
            files += [part.path for part in video.parts]
            files += [
                entry_named(path.parent, name) for name in (f"{path.stem}_timestamps.npy", *_LENS_FILES)
            ]
    return files


def _unused_in(chain: Chain) -> Iterator[tuple[str, str]]:
    """Each file's name with a phrase for something in it."""
    name, recording = chain.source.name, chain.recording
    if recording.unused:
        yield name, unused_in_words(recording, _MOST_NAMES)
    meshes = {"", *map(plain_name, chain.study.objects)}
    if strangers := [own for own in recording.object_poses if plain_name(own) not in meshes]:
        yield name, f"the poses of {listed(strangers)}, since there is no such mesh"
    if rows := chain.trial_rows:
        if rows.unused:
            yield rows.path.name, unused_in_words(replace(recording, unused=rows.unused), _MOST_NAMES)
        if any(not is_look(event) for event in recording.events):
            yield name, "its own events, since a table gives its trials"
        if chain.own_trial_table and (common := trial_table_path(chain.study)):
            yield name, f"{common.name}, since it has a table of its own"
    origin, schedule = rows.path.name if rows else name, chain.schedule
    if labels := sorted(set(schedule.idle_labels) - {"recording.begin", "recording.end"}):
        yield origin, f"{listed(labels, _MOST_NAMES)}, since no mesh has such a name"
    if uneven := sorted(set(schedule.uneven_fields)):
        yield origin, f"{listed(uneven)} where objects that are shown together differ in it"
    with contextlib.suppress(GazecastError):
        source = head_source(chain)
        if chain.pose_table and not isinstance(source, PoseTable):
            yield name, f"its table of head poses, since pose is '{chain.settings.pose}'"
        if recording.poses and not isinstance(source, PoseColumns):
            yield name, "the head poses in its own columns, since they are taken from elsewhere"


def _settings_used(chain: Chain) -> set[str]:
    recording, has_rig = chain.recording, bool(chain.blocks)
    uses = {
        "trials": chain.own_trial_table is None,
        "trial_s": chain.schedule.uses_default_length,
        "table_clock": chain.trial_rows is not None,
        "eye": not chain.uses_tracker_gaze,
        "limit_deg": has_rig or not chain.uses_tracker_gaze,
        "family": has_rig,
        "marker_mm": has_rig,
        "pose_gap_s": bool(recording.object_poses),
        "post_hoc": recording.tracker.startswith(("Pupil", "Neon")),
        "camera": recording.video is not None or recording.lens is not None,
        "columns": not recording.tracker.startswith(("Pupil", "Neon", "Tobii Glasses")),
    }
    uses["columns_file"] = uses["columns"]
    return {name for name, is_used in uses.items() if is_used} | head_source(chain).settings_used(chain)
