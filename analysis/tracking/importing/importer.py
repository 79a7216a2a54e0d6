"""From a study's recordings to its `fixations.csv`."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, counted, listed
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing import import_log
from gazecast.analysis.tracking.importing.chain import Chain, TrialGaze
from gazecast.analysis.tracking.importing.import_log import TrialRecord
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.importing.settings import Source, located, sources, tracking_settings
from gazecast.analysis.tracking.importing.trials import Trial, numbered, observers_in

_GONE = "it was imported before, and is no longer among the recordings"


@dataclass(eq=False)
class Traced:
    """A recording taken as far as rays on the stage. `failure` says why it could not be."""

    source: Source
    failure: str = ""
    remarks: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    trials: list[tuple[TrialRecord, TrialGaze | None]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Imported:
    """The study as it is after the import, and how each recording and trial fared."""

    study: Study
    trials: list[TrialRecord]
    failures: dict[str, str]
    remarks: dict[str, list[str]]
    backup: Path | None = None

    def problems(self, *, with_failures: bool = True) -> list[str]:
        """What was left out, and why."""
        lines = [f"{name}: {cause}" for name, cause in self.failures.items() if with_failures]
        lines += [f"{name}: {remark}" for name, remarks in self.remarks.items() for remark in remarks]
        left_out = Counter((record.recording, record.problem) for record in self.trials if record.problem)
        return lines + [
            f"{name}: {counted(n, 'trial')} left out: {cause}" for (name, cause), n in left_out.items()
        ]


def chains(study: Study, progress: Progress = silent) -> Iterator[tuple[Source, Chain | str, Progress]]:
    """Each recording's chain, or why it cannot be read, with the rest of its share of the progress."""
    found = sources(study)
    if not found:
        raise FileError(
            study.path, "it has no recordings: put them in recordings/, or name them in [tracking]"
        )
    counts = Counter(source.observer for source in found)
    for done, source in enumerate(found):
        share = portion(progress, done / len(found), (done + 1) / len(found), f"Recording {source.name}")
        share(0.0, "")
        chain: Chain | str
        try:
            chain = Chain(study, source, portion(share, 0, 0.1), shared=counts[source.observer] > 1)
        except GazecastError as error:
            chain = cause_of(error, source)
        yield source, chain, portion(share, 0.1, 1)


def cause_of(error: GazecastError, source: Source) -> str:
    """The message without the recording's own path, which stands beside it."""
    if not isinstance(error, FileError):
        return str(error)
    return error.cause if error.path == source.path else f"{error.path.name}: {error.cause}"


def trace(study: Study, progress: Progress = silent) -> Iterator[Traced]:
    """Each recording's trials as rays on the stage. One that fails does not stop the others."""
    shown: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for source, chain, share in chains(study, progress):
        try:
            if isinstance(chain, str):
                raise NotComputable(chain)
            traced = _trace(chain, numbered(chain.trials, shown[source.observer]), share)
        except GazecastError as error:
            traced = Traced(source, cause_of(error, source))
        yield traced


def fixations_of(traced: Traced, parameters: FixationParameters) -> tuple[list[Fixations], list[TrialRecord]]:
    """The recording's fixations, and its trials' records completed with what they show."""
    parts, records = [], []
    for record, gaze in traced.trials:
        if gaze is not None:
            found, eyes, directions = gaze.fixations(parameters)
            times = found.onset_s.round(6), found.duration_s.round(6)
            parts.append(Fixations.of_trial(record.key, *times, eyes.round(5), directions.round(9)))
            record = record.model_copy(
                update={"fixations": len(found), "precision_deg": found.precision_deg()}
            )
        records.append(record)
    return parts, records


def preview_import(
    study: Study, parameters: FixationParameters | None = None, progress: Progress = silent
) -> Imported:
    """The import, in memory only. A recording that fails keeps what an earlier import gave it."""
    parameters = study.resolve(FixationParameters, parameters)
    earlier = import_log.current_trials(study)
    parts: list[Fixations] = []
    records: list[TrialRecord] = []
    failures, remarks = {}, {}
    for traced in trace(study, progress):
        own, own_records = fixations_of(traced, parameters)
        name = traced.source.name
        remarks[name] = traced.remarks
        if traced.failure:
            failures[name] = traced.failure
            # A drive that is unplugged must not take its observers out of the study.
            if own_records := [r for r in earlier if PurePosixPath(r.recording).is_relative_to(name)]:
                own = [study.recorded[study.recorded.belong_to(record.key)] for record in own_records]
                failures[name] += "; its fixations from the last import are kept"
        parts += own
        records += own_records
    present = {record.recording for record in records}
    for name in dict.fromkeys(r.recording for r in earlier if r.fixations and r.recording not in present):
        remarks[name] = [_GONE]
    table = located(study.path, tracking_settings(study).trials or "trials.csv")
    if strangers := observers_in(table) - {source.observer.lower() for source in sources(study)}:
        remarks[table.name] = [f"there is no recording of {listed(sorted(strangers))}"]
    return Imported(study.with_fixations(Fixations.joined(parts)), records, failures, remarks)


def import_study(
    study: Study,
    parameters: FixationParameters | None = None,
    progress: Progress = silent,
    *,
    replace: bool = False,
) -> Imported:
    """Import every recording and write `fixations.csv`.

    A `fixations.csv` that no import wrote is refused. With `replace` it is kept under another name.
    """
    refuse_inside_recording(study.path)
    if import_log.is_foreign(study) and not replace:
        raise FileError(
            study.fixations_path,
            "it was not written by an import, or was edited since; "
            "move it away, or pass --replace to keep it under another name",
        )
    result = preview_import(study, parameters, progress)
    if not len(result.study.fixations) or all(source.name in result.failures for source in sources(study)):
        raise NotComputable("\n  ".join(["Nothing was imported.", *result.problems()[:20]]))
    chosen = study.resolve(FixationParameters, parameters)
    if import_log.is_foreign(study) and not replace:
        raise FileError(study.fixations_path, "it changed while the import ran, and was left as it is")
    # The fixations of a recording that is gone could not be made again.
    keep = import_log.is_foreign(study) or [_GONE] in result.remarks.values()
    backup = import_log.back_up(study) if keep else None
    if study.had_repeats and study.settings_path.exists():
        study.save_settings(
            {}
        )  # Its exclusions must name trials before the conditions that they name are gone.
    import_log.save(study, result.study.recorded, result.trials, chosen)
    return dataclasses.replace(result, study=open_study(study.path), backup=backup)


def _trace(chain: Chain, trials: list[Trial], progress: Progress) -> Traced:
    if not trials:
        raise NotComputable("; ".join(chain.trial_remarks()))
    calibrations = chain.calibrations(portion(progress, 0, 0.3))
    poses = chain.poses([(trial.start_s, trial.end_s) for trial in trials], portion(progress, 0.3, 1))
    traced = Traced(chain.source, "", chain.trial_remarks(), chain.recording.remarks())
    for trial, track in zip(trials, poses, strict=True):
        validated = chain.in_force(calibrations, trial)
        values = dataclasses.asdict(trial)
        values["accuracy_deg"] = validated.accuracy_deg if validated else None
        gaze = None
        try:
            gaze = chain.stage_gaze(trial, chain.head_gaze(trial, validated), track)
            values |= {"data_loss": gaze.data_loss, "pose_loss": gaze.pose_loss}
        except GazecastError as error:
            values["problem"] = cause_of(error, chain.source)
        traced.trials.append(
            (TrialRecord(observer=chain.source.observer, recording=chain.source.name, **values), gaze)
        )
    return traced
