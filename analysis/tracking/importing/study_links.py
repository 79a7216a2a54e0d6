"""What the replay, the sweep and the report take from a study's recordings."""

import contextlib
from typing import TYPE_CHECKING

import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.fixations import TrialKey
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.chain import Chain
from gazecast.analysis.tracking.importing.import_log import FILE_NAME, current_trials
from gazecast.analysis.tracking.importing.importer import assembled
from gazecast.analysis.tracking.importing.quality import observer_quality
from gazecast.analysis.tracking.importing.sources import is_present, sources
from gazecast.analysis.tracking.importing.tracing import trace
from gazecast.analysis.tracking.importing.trials import Trial

if TYPE_CHECKING:
    from gazecast.analysis.tracking.pose.overlay import TrialVideo


def has_recordings(study: Study) -> bool:
    """Whether the study's fixations were imported from recordings that are all still there."""
    names = {record.recording for record in current_trials(study) if record.fixations}
    return bool(names) and all(is_present(study, name) for name in names)


def redetected(study: Study, radius_deg: float, min_duration_s: float, progress: Progress = silent) -> Study:
    """The study with its fixations found again by the paper's detector, in memory only."""
    wanted = FixationParameters(detector="paper", radius_deg=radius_deg, min_duration_s=min_duration_s)
    parameters = study.resolve(FixationParameters, wanted)
    # A sweep calls this for each setting, and only the last step differs.
    key = ("traced", file_state(study.path / FILE_NAME), study.file_states, study.settings.tracking)
    recordings = cache.remembered(
        (*key, study.settings.placements, study.settings.scenes),
        lambda: list(trace(study, progress)),
        50_000_000,
    )
    imported = {record.recording for record in current_trials(study) if record.fixations}
    for name in imported - {traced.source.name for traced in recordings if not traced.failure}:
        cause = next(
            (traced.failure for traced in recordings if traced.source.name == name), "it is not there"
        )
        raise NotComputable(f"Fixations cannot be found again in {name}: {cause}.")
    return assembled(
        study, [traced for traced in recordings if traced.source.name in imported], parameters
    ).study


def trial_video(study: Study, key: TrialKey, progress: Progress = silent) -> "TrialVideo | None":
    """The scene video of an imported trial, or None if it has none."""
    record = next((record for record in current_trials(study) if record.key == key), None)
    source = next((source for source in sources(study) if record and source.name == record.recording), None)
    if record is None or source is None:
        return None
    chain = Chain(study, source)
    if not (chain.recording.video and chain.recording.lens):
        return None
    span, members = (record.start_s, record.end_s), study.scenes.get(key.object, ())
    return video_of(
        chain, Trial(key.object, key.view, key.condition, *span, key.trial, {}, members), progress
    )


def video_of(
    chain: Chain, trial: Trial, progress: Progress = silent, *, with_gaze: bool = True
) -> "TrialVideo":
    """Without gaze it is for judging a placement, so the markers' poses are not refined by the outline."""
    from gazecast.analysis.tracking.pose.overlay import TrialVideo

    (video, lens), rays = chain.camera(), None
    ((poses, shown),) = chain.staged([trial], portion(progress, 0, 0.5), by_outline=with_gaze)
    if with_gaze:
        with contextlib.suppress(GazecastError):  # The video of a failed trial shows what went wrong.
            validated = chain.in_force(chain.calibrations(portion(progress, 0.5, 1)), trial)
            rays = chain.stage_gaze(trial, chain.head_gaze(trial, validated), poses, shown)[0].rays
    span = trial.start_s, trial.end_s - trial.start_s
    return TrialVideo(video, lens, poses.head, *span, shown, poses.gap_s, rays, chain.stage)


def quality_table(study: Study, progress: Progress = silent) -> pl.DataFrame:
    """Accuracy, precision and data loss for each observer."""
    return observer_quality(study)
