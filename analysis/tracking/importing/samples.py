"""Where every gaze sample lands."""

from dataclasses import replace

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.hit_table import free_name, map_fixations
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters, within
from gazecast.analysis.tracking.importing.import_log import TrialRecord, current_trials, read_log
from gazecast.analysis.tracking.importing.importer import assembled
from gazecast.analysis.tracking.importing.tracing import trace
from gazecast.analysis.tracking.importing.tracks import one_row_each
from gazecast.analysis.tracking.importing.unused import refuse_overlooked_trials
from gazecast.analysis.tracking.recording.model import Samples

_OF_THE_HIT = ("vertex", "x", "y", "z", "offset_deg", "region")


def map_samples(
    study: Study,
    parameters: MappingParameters | None = None,
    progress: Progress = silent,
    *,
    selection: Selection | None = None,
) -> pl.DataFrame:
    """Find where each gaze sample of the study's recordings lands: one row for each, trial by trial.

    The columns are those of `map_fixations`, with `time_s` from the trial's start in place of onset and duration.
    `hit` is 'lost' for a sample without gaze or pose. `fixation` counts the trial's fixations from 1, and
    `fixation_onset_s` is that one's `onset_s`; both are blank between fixations. `pupil_mm`, or `pupil_px` in the eye
    camera's pixels, is the pupil's diameter where the tracker has it. Trials that the import leaves out have no rows.

    >>> map_samples(study, selection=Selection(where="group=expert")).group_by("region").agg(pl.mean("pupil_mm"))
    """
    return samples_and_problems(study, parameters, progress, selection)[0]


def samples_and_problems(
    study: Study, parameters: MappingParameters | None, progress: Progress, selection: Selection | None
) -> tuple[pl.DataFrame, list[str]]:
    """The table of `map_samples`, and what it lacks."""
    refuse_overlooked_trials(study)
    detection = read_log(study).detection if current_trials(study) else study.resolve(FixationParameters)
    recordings = list(trace(study, portion(progress, 0, 0.6), with_pupils=True))
    for traced in recordings:
        if any(record.fixations for record in traced.kept):
            raise NotComputable(f"The samples of {traced.source.name} cannot be had: {traced.failure}.")
    imported = assembled(study, recordings, detection)
    study, selection = imported.study, selection or Selection()
    traces = [(traced, record, gaze) for traced in recordings for record, gaze in traced.trials if gaze]
    if not traces:
        raise NotComputable("\n  ".join(["No trial has samples.", *imported.problems()[:20]]))
    trials = study.with_fixations(
        one_row_each({record.key: record.factors for _, record, _ in traces})
    ).fixations
    is_taken = selection.whole_trials.resolved(trials).takes(trials)
    parts, extras = [], []
    for (traced, record, gaze), taken in zip(traces, is_taken, strict=True):
        rays = gaze.rays
        rows = np.flatnonzero(
            (rays.time_s >= selection.start_s) & (rays.time_s < (selection.end_s or np.inf))
        )
        if taken and len(rows) and rays.valid.any():
            parts.append(replace(_as_fixations(record, rays), covered=gaze.covered)[rows])
            own = study.recorded[study.recorded.belong_to(record.key)]
            extras.append(_own_columns(rays, own, traced.pupil_sizes.get(record.key))[rows])
    if not parts:
        raise NotComputable(f"No sample is left by the selection {selection.caption()}.")
    hits = map_fixations(study.with_fixations(Fixations.joined(parts)), parameters, portion(progress, 0.6, 1))
    return _completed(hits, pl.concat(extras, how="diagonal")), imported.problems()


def _as_fixations(record: TrialRecord, rays: Samples) -> Fixations:
    """Rows of no duration. A lost sample borrows a valid one's ray, whose hit is blanked afterwards."""
    assert rays.origins is not None
    rows = np.where(rays.valid, np.arange(len(rays)), rays.valid.argmax())
    times = rays.time_s.round(6), np.zeros(len(rays))
    return Fixations.of_trial(record.key, *times, rays.origins[rows], rays.values[rows], **record.factors)


def _own_columns(rays: Samples, fixations: Fixations, pupil: tuple[Floats, str] | None) -> pl.DataFrame:
    # Onsets and durations are rounded to microseconds.
    onset_s, duration_s = fixations.onset_s - 2e-6, fixations.duration_s + 4e-6
    inside = within(rays.time_s, onset_s, duration_s)
    number = np.where(inside, np.searchsorted(onset_s, rays.time_s), 0)
    columns = {
        "is_valid": rays.valid,
        "fixation": number,
        "fixation_onset_s": np.append(np.nan, fixations.onset_s)[number],
    }
    if pupil:
        columns[f"pupil_{pupil[1] or 'size'}"] = pupil[0]
    return pl.DataFrame(columns).fill_nan(None).with_columns(pl.col("fixation").replace(0, None))


def _completed(hits: pl.DataFrame, extras: pl.DataFrame) -> pl.DataFrame:
    valid, extras = extras["is_valid"], extras.drop("is_valid")
    own = ["time_s", *extras.columns]
    table = hits.rename({name: free_name(name, own) for name in hits.columns}).rename({"onset_s": "time_s"})
    table = table.with_columns(
        pl.when(valid).then(pl.col(_OF_THE_HIT)),
        object=pl.when(pl.col("scene").is_null() | valid).then("object"),
        hit=pl.when(valid).then("hit").otherwise(pl.lit("lost")),
    )
    at = table.columns.index("duration_s")
    return table[:, :at].hstack(extras).hstack(table[:, at + 1 :])
