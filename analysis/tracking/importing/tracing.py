"""Every recording of a study, taken as far as rays on the stage."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.motion import Track
from gazecast.analysis.study.staging import Staging
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.import_log import TrialRecord, current_trials
from gazecast.analysis.tracking.importing.placement_checks import refuse_misplaced
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.tracks import is_imported
from gazecast.analysis.tracking.importing.trial_gaze import TrialGaze
from gazecast.analysis.tracking.importing.trials import Numbering, Trial
from gazecast.analysis.tracking.importing.unused import Ledger


@dataclass(eq=False)
class Traced:
    """One recording. `failure` says why it gave no trials."""

    source: Source
    failure: str = ""
    remarks: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    trials: list[tuple[TrialRecord, TrialGaze | None]] = field(default_factory=list)
    stagings: dict[TrialKey, Staging] = field(default_factory=dict)
    tracks: list[Track] = field(default_factory=list)
    """The objects' motion, as far as the recording gives it."""
    pupil_sizes: dict[TrialKey, tuple[Floats, str]] = field(default_factory=dict)
    """The diameter at each sample, and its unit."""
    kept: list[TrialRecord] = field(default_factory=list)
    """After a failure, its trials of the last import: an unplugged drive must not take observers out of the study."""

    def fixations(self, parameters: FixationParameters) -> tuple[list[Fixations], list[TrialRecord]]:
        """Its fixations, and its trials' records completed with what they show."""
        parts, records = [], []
        for record, gaze in self.trials:
            if gaze is not None:
                found, eyes, directions = gaze.fixations(parameters)
                times = found.onset_s.round(6), found.duration_s.round(6)
                rays = eyes.round(5), directions.round(9)
                parts.append(Fixations.of_trial(record.key, *times, *rays, **record.factors))
                record = record.model_copy(
                    update={"fixations": len(found), "precision_deg": found.precision_deg()}
                )
            records.append(record)
        return parts, records


def trace(
    study: Study, progress: Progress = silent, ledger: Ledger | None = None, *, with_pupils: bool = False
) -> Iterator[Traced]:
    """Each recording's trials. One that fails does not stop the others."""
    numbering, earlier = Numbering(), current_trials(study)
    for source, chain, share in chains(study, progress):
        if ledger:
            ledger.add(source, chain)
        try:
            if isinstance(chain, str):
                raise NotComputable(chain)
            if not chain.trials:
                raise NotComputable("; ".join(chain.trial_remarks()))
            trials = [numbering.numbered(trial, source.observer) for trial in chain.trials]
            traced = _trace(chain, trials, share, with_pupils)
        except GazecastError as error:
            kept = [
                record for record in earlier if PurePosixPath(record.recording).is_relative_to(source.name)
            ]
            numbering.reserve([record.key for record in kept])
            traced = Traced(source, source.cause_of(error), kept=kept)
        yield traced


def _trace(chain: Chain, trials: list[Trial], progress: Progress, with_pupils: bool) -> Traced:
    source = chain.source
    calibrations = chain.calibrations(portion(progress, 0, 0.3))
    traced = Traced(source, "", chain.trial_remarks(), chain.recording.remarks())
    for trial, (poses, shown) in zip(trials, chain.staged(trials, portion(progress, 0.3, 1)), strict=True):
        refuse_misplaced(shown)
        validated, gaze = chain.in_force(calibrations, trial), None
        record = TrialRecord(
            **shown.key._asdict(),
            factors=dict(trial.factors),
            recording=source.name,
            start_s=trial.start_s,
            end_s=trial.end_s,
            accuracy_deg=validated.accuracy_deg if validated else None,
        )
        try:
            in_head = chain.head_gaze(trial, validated)
            gaze, pose_loss = chain.stage_gaze(trial, in_head, poses, shown)
            record = record.changed(data_loss=in_head.loss(trial.start_s, trial.end_s), pose_loss=pose_loss)
            traced.tracks += filter(is_imported, shown.staging.motion.tracks)
            if with_pupils and (sizes := chain.recording.pupil_size):
                traced.pupil_sizes[shown.key] = sizes.at(in_head.time_s), sizes.unit
        except GazecastError as error:
            record = record.changed(problem=source.cause_of(error))
        traced.trials.append((record, gaze))
        traced.stagings[shown.key] = shown.staging
    return traced
