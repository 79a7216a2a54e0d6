"""Every recording of a study, taken as far as rays on the stage."""

import contextlib
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, counted
from gazecast.analysis.core.jobs import Job, run_jobs
from gazecast.analysis.core.parallel import CORES
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.motion import Track
from gazecast.analysis.study.staging import Staging
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.apparatus import apparatus_of
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.import_log import TrialRecord, current_trials
from gazecast.analysis.tracking.importing.placement_checks import refuse_misplaced
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.tracks import is_imported
from gazecast.analysis.tracking.importing.trial_gaze import TrialGaze
from gazecast.analysis.tracking.importing.trials import Numbering, Trial
from gazecast.analysis.tracking.importing.unused import Ledger

_MOST_VIDEOS = 4
"""At once. Each holds decoded frames, and further threads would wait for the interpreter."""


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
    simulated: bool = False

    def fixations(self, parameters: FixationParameters) -> tuple[list[Fixations], list[TrialRecord]]:
        """Its fixations, and its trials' records completed with what they show."""
        parts, records = [], []
        for record, gaze in self.trials:
            if gaze is not None:
                found, eyes, directions = gaze.fixations(parameters)
                times = found.onset_s.round(6), found.duration_s.round(6)
                rays = eyes.round(5), directions.round(9)
                own = Fixations.of_trial(record.key, *times, *rays, **record.factors)
                parts.append(replace(own, covered=gaze.covers(found)))
                record = record.model_copy(
                    update={"fixations": len(found), "precision_deg": found.precision_deg()}
                )
            records.append(record)
        return parts, records


def trace(
    study: Study,
    progress: Progress = silent,
    ledger: Ledger | None = None,
    *,
    with_pupils: bool = False,
    cluster: str = "",
) -> Iterator[Traced]:
    """Each recording's trials. One that fails does not stop the others."""
    numbering, earlier = Numbering(), current_trials(study)
    waiting = deque((source, chain) for source, chain, _ in chains(study, portion(progress, 0, 0.1)))
    has_worked = _work_on_videos([chain for _, chain in waiting], cluster, portion(progress, 0.1, 0.8))
    names = [source.name for source, _ in waiting]
    for _, share in steps(names, portion(progress, 0.8 if has_worked else 0.1, 1), "Recording {}"):
        source, chain = waiting.popleft()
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


def _work_on_videos(recordings: list[Chain | str], cluster: str, progress: Progress) -> bool:
    """Follow markers and objects in all trials at once. Each chain then finds its results on disk."""
    jobs: list[Job] = []
    for chain, share in steps(recordings, portion(progress, 0, 0.2)):
        if isinstance(chain, Chain):
            with contextlib.suppress(GazecastError):  # It happens again, and is reported, in its turn.
                numbering = Numbering()
                jobs += chain.jobs(
                    [numbering.numbered(own, chain.source.observer) for own in chain.trials], share
                )
    if jobs:

        def report(fraction: float, message: str) -> None:
            progress(0.2 + 0.8 * fraction, f"Following the videos: {message}")

        run_jobs(
            jobs, cluster, report, at_once=min(CORES, _MOST_VIDEOS), tolerated=(FileError, NotComputable)
        )
    return bool(jobs)


def _trace(chain: Chain, trials: list[Trial], progress: Progress, with_pupils: bool) -> Traced:
    source = chain.source
    calibrations = chain.calibrations(portion(progress, 0, 0.3))
    traced = Traced(
        source, "", chain.trial_remarks(), chain.recording.remarks(), simulated=chain.recording.simulated
    )
    remarks: Counter[str] = Counter()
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
            record = record.changed(**apparatus_of(chain, trial, validated, in_head, poses))
            gaze, pose_loss = chain.stage_gaze(trial, in_head, poses, shown)
            record = record.changed(data_loss=in_head.loss(trial.start_s, trial.end_s), pose_loss=pose_loss)
            record = record.changed(pose_error_deg=poses.error_deg, turn_unknown=poses.turn_unknown)
            remarks.update(poses.remarks)
            traced.tracks += filter(is_imported, shown.staging.motion.tracks)
            if with_pupils and (sizes := chain.recording.pupil_size):
                traced.pupil_sizes[shown.key] = sizes.at(in_head.time_s), sizes.unit
        except GazecastError as error:
            record = record.changed(problem=source.cause_of(error))
        traced.trials.append((record, gaze))
        traced.stagings[shown.key] = shown.staging
    traced.remarks += [f"in {counted(count, 'trial')}, {remark}" for remark, count in remarks.items()]
    return traced
