"""What the replay, the sweep and the report take from a study's recordings."""

import contextlib
from typing import TYPE_CHECKING

import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.chain import Chain
from gazecast.analysis.tracking.importing.import_log import FILE_NAME, current_trials
from gazecast.analysis.tracking.importing.importer import fixations_of, trace
from gazecast.analysis.tracking.importing.quality import observer_quality
from gazecast.analysis.tracking.importing.settings import located, sources
from gazecast.analysis.tracking.importing.trials import Trial

if TYPE_CHECKING:
    from gazecast.analysis.tracking.pose.overlay import TrialVideo


def has_recordings(study: Study) -> bool:
    """Whether the study's fixations were imported from recordings that are all still there."""
    names = {record.recording for record in current_trials(study) if record.fixations}
    return bool(names) and all(located(study.path, name).exists() for name in names)


def redetected(study: Study, radius_deg: float, min_duration_s: float, progress: Progress = silent) -> Study:
    """The study with its fixations found again by the paper's detector, in memory only."""
    wanted = FixationParameters(detector="paper", radius_deg=radius_deg, min_duration_s=min_duration_s)
    parameters = study.resolve(FixationParameters, wanted)
    # A sweep calls this for each setting, and only the last step differs.
    key = ("traced", file_state(study.path / FILE_NAME), study.file_states, study.settings.tracking)
    recordings = cache.remembered(
        (*key, study.settings.placements), lambda: list(trace(study, progress)), 50_000_000
    )
    imported = {record.recording for record in current_trials(study) if record.fixations}
    for name in imported - {traced.source.name for traced in recordings if not traced.failure}:
        cause = next(
            (traced.failure for traced in recordings if traced.source.name == name), "it is not there"
        )
        raise NotComputable(f"Fixations cannot be found again in {name}: {cause}.")
    own = [traced for traced in recordings if traced.source.name in imported]
    return study.with_fixations(
        Fixations.joined([part for traced in own for part in fixations_of(traced, parameters)[0]])
    )


def trial_video(study: Study, key: TrialKey, progress: Progress = silent) -> "TrialVideo | None":
    """The scene video of an imported trial, or None if it has none."""
    records, found = current_trials(study), sources(study)
    for record in records:
        if record.key == key:
            for source in found:
                if source.name == record.recording:
                    chain = Chain(
                        study, source, shared=sum(other.observer == key.observer for other in found) > 1
                    )
                    if chain.recording.video and chain.recording.lens:
                        trial = Trial(key.object, key.view, key.condition, record.start_s, record.end_s)
                        return video_of(chain, trial, progress)
    return None


def video_of(
    chain: Chain, trial: Trial, progress: Progress = silent, *, with_gaze: bool = True
) -> "TrialVideo":
    from gazecast.analysis.tracking.pose.overlay import TrialVideo

    study, rays = chain.study, None
    video, lens = chain.camera()
    (poses,) = chain.poses([(trial.start_s, trial.end_s)], portion(progress, 0, 0.5))
    if with_gaze:
        with contextlib.suppress(GazecastError):  # The video of a failed trial shows what went wrong.
            validated = chain.in_force(chain.calibrations(portion(progress, 0.5, 1)), trial)
            rays = chain.stage_gaze(trial, chain.head_gaze(trial, validated), poses).rays
    mesh, placement = study.file_of(trial.object).mesh, study.settings.placement(trial.object, trial.view)
    span = trial.start_s, trial.end_s - trial.start_s
    return TrialVideo(
        video, lens, poses, *span, mesh, placement, chain.settings.pose_gap_s, rays, chain.stage
    )


def quality_table(study: Study, progress: Progress = silent) -> pl.DataFrame:
    """Accuracy, precision and data loss for each observer."""
    return observer_quality(study)
