"""From a study's recordings to its `fixations.csv`."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gazecast.analysis.core.errors import FileError, NotComputable, counted, listed
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.motion import Motion, Track
from gazecast.analysis.study.settings import Changes, Scene, Settings
from gazecast.analysis.study.staging import Staging
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing import import_log
from gazecast.analysis.tracking.importing.exclusions import carried_over
from gazecast.analysis.tracking.importing.import_log import TrialRecord
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.importing.settings import tracking_settings, trial_table_path
from gazecast.analysis.tracking.importing.tracing import Traced, trace
from gazecast.analysis.tracking.importing.tracks import MOTION_FILE, confined, is_imported, kept_tracks
from gazecast.analysis.tracking.importing.trial_table import rows_of_no_recording
from gazecast.analysis.tracking.importing.unused import Ledger, refuse_overlooked_trials

_GONE = "it was imported before, and is no longer among the recordings"


@dataclass(frozen=True, eq=False)
class Imported:
    """The study as it is after the import, and how each recording and trial fared."""

    study: Study
    trials: list[TrialRecord]
    failures: dict[str, str]
    """Why each of these recordings could not be imported."""
    remarks: dict[str, list[str]]
    additions: list[str] = field(default_factory=list)
    """Sentences on what the study gains besides fixations: scenes and motion, and on what was assumed."""
    unused: list[str] = field(default_factory=list)
    """Sentences that name the files, columns, events and settings that were not used."""
    backup: Path | None = None

    def problems(self, *, with_failures: bool = True) -> list[str]:
        """What was left out, and why."""
        lines = [f"{name}: {cause}" for name, cause in self.failures.items() if with_failures]
        lines += [f"{name}: {remark}" for name, remarks in self.remarks.items() for remark in remarks]
        left_out = Counter((record.recording, record.problem) for record in self.trials if record.problem)
        return lines + [
            f"{name}: {counted(n, 'trial')} left out: {cause}" for (name, cause), n in left_out.items()
        ]


def preview_import(
    study: Study,
    parameters: FixationParameters | None = None,
    progress: Progress = silent,
    *,
    cluster: str = "",
) -> Imported:
    """The import, in memory only. A recording that fails keeps what an earlier import gave it."""
    refuse_overlooked_trials(study)
    ledger = Ledger(study)
    result = assembled(
        study, trace(study, progress, ledger, cluster=cluster), study.resolve(FixationParameters, parameters)
    )
    if (table := trial_table_path(study)) and (strangers := rows_of_no_recording(table, ledger.sources)):
        result.remarks[table.name] = [f"there is no recording of {listed(strangers)}"]
    return dataclasses.replace(result, failures=result.failures | ledger.unreadable(), unused=ledger.lines())


def import_study(
    study: Study,
    parameters: FixationParameters | None = None,
    progress: Progress = silent,
    *,
    replace: bool = False,
    cluster: str = "",
) -> Imported:
    """Import every recording, as `[tracking]` in `study.toml` says, and write `fixations.csv` and `import.json`.

    Rays are on the stage, in millimetres, and times in seconds from each trial's start. Objects' poses in the
    recordings go to `motion.imported.csv`, and new scenes to `study.toml`. A recording that fails does not stop the
    others. A `fixations.csv` that no import wrote is refused; with `replace` it is kept under another name.
    Videos are worked on in parallel, or by the Dask scheduler at the address `cluster`. Finished work is kept.

    >>> result = import_study(open_study("lab"))
    >>> result.study.fixations, result.problems(), result.unused
    """
    refuse_inside_recording(study.path)
    if import_log.is_foreign(study) and not replace:
        raise FileError(
            study.fixations_path,
            "it was not written by an import, or was edited since; "
            "move it away, or pass --replace to keep it under another name",
        )
    result, earlier = (
        preview_import(study, parameters, progress, cluster=cluster),
        import_log.current_trials(study),
    )
    imported = {record.recording for record in result.trials} - result.failures.keys()
    if not (len(result.study.fixations) and imported):
        raise NotComputable("\n  ".join(["Nothing was imported.", *result.problems()[:20]]))
    if import_log.is_foreign(study) and not replace:
        raise FileError(study.fixations_path, "it changed while the import ran, and was left as it is")
    # The fixations of a recording that is gone could not be made again.
    keep = import_log.is_foreign(study) or [_GONE] in result.remarks.values()
    backup = import_log.back_up(study) if keep else None

    def changes(saved: Settings) -> Changes:
        new = [scene for scene in result.study.settings.scenes if scene not in saved.scenes]
        values = {
            "scenes": (*saved.scenes, *new),
            "exclusions": carried_over(saved.exclusions, earlier, result.trials),
            "simulated": saved.simulated or result.study.settings.simulated,
        }
        return {(name,): value for name, value in values.items() if value != getattr(saved, name)}

    def save_settings() -> None:
        # Exclusions of 'repeat 2' must name trials before those conditions are gone.
        if result.study.settings != study.settings or (study.had_repeats and study.settings_path.exists()):
            study.save_settings(changes)

    tracks = list(filter(is_imported, result.study.motion.tracks))
    chosen = study.resolve(FixationParameters, parameters)
    import_log.save(study, result.study.recorded, result.trials, chosen, tracks, save_settings)
    return dataclasses.replace(result, study=open_study(study.path), backup=backup)


def assembled(study: Study, recordings: Iterable[Traced], parameters: FixationParameters) -> Imported:
    """The study with these recordings' fixations, scenes and motion, in memory only."""
    parts: list[Fixations] = []
    records: list[TrialRecord] = []
    tracks: list[Track] = []
    stagings: dict[TrialKey, Staging] = {}
    failures, remarks, simulated = {}, {}, study.settings.simulated
    for traced in recordings:
        simulated |= traced.simulated
        name, (own_parts, own_records) = traced.source.name, traced.fixations(parameters)
        parts += own_parts + [study.recorded[study.recorded.belong_to(record.key)] for record in traced.kept]
        records += own_records + traced.kept
        tracks += traced.tracks + [
            track for record in traced.kept for track in kept_tracks(study, record.key)
        ]
        stagings |= traced.stagings
        remarks[name] = traced.remarks
        if traced.failure:
            kept = "; its fixations from the last import are kept" if traced.kept else ""
            failures[name] = traced.failure + kept
    earlier, present = import_log.current_trials(study), {record.recording for record in records}
    remarks |= {r.recording: [_GONE] for r in earlier if r.fixations and r.recording not in present}
    scenes = {
        key.object: Scene(name=key.object, objects=staging.scenes[key.object])
        for key, staging in stagings.items()
        if key.object in staging.scenes and key.object not in study.scenes
    }
    settings = study.settings.changed(
        scenes=(*study.settings.scenes, *scenes.values()),
        exclusions=carried_over(study.settings.exclusions, earlier, records),
        simulated=simulated,
    )
    own_tracks = [track for track in study.motion.tracks if not is_imported(track)]
    motion = Motion([*confined(tracks, stagings), *own_tracks])
    after = dataclasses.replace(study, settings=settings, motion=motion).with_fixations(
        Fixations.joined(parts)
    )
    after.notes  # noqa: B018  A clash with participants.csv must fail before anything is written.
    additions = [
        f"{listed(scene.objects, 30)} are shown together, so study.toml gains the scene '{name}'."
        for name, scene in scenes.items()
    ]
    if (tracking := tracking_settings(study)).assumes_distance:
        additions.append(
            f"The eyes are assumed to be {tracking.head_mm[2]:g} mm from the mesh's origin. At any other distance, "
            "gaze lands in the wrong place: set head_mm in [tracking]."
        )
    if moving := sorted({track.object for track in tracks}):
        additions.append(
            f"Gaze is mapped onto {listed(moving)} in motion. The poses are kept in {MOTION_FILE}."
        )
    if settings.exclusions != study.settings.exclusions:
        additions.append(
            "Some excluded trials have new names, and their exclusions in study.toml follow them."
        )
    return Imported(after, records, failures, remarks, additions)
