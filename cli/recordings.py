"""Commands on the samples of a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeAlias

import polars as pl

from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters, detect_fixations
from gazecast.analysis.tracking.importing.description import gaze_of, unused_in_words
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.importing.review import calibrations_in
from gazecast.analysis.tracking.importing.settings import input_paths
from gazecast.analysis.tracking.readers import is_recording, is_source_data, observers_in, read_recording
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.cli.common import (
    FLATTENED,
    Output,
    Plot,
    check_outputs,
    deliver,
    progress_bar,
    say,
    warn,
)

Detection: TypeAlias = Annotated[FixationParameters | None, FLATTENED]


def fixations(
    recording: Path,
    /,
    *,
    output: Output = None,
    parameters: Detection = None,
    columns: Path | None = None,
    observer: str = "",
    camera: Path | None = None,
    min_confidence: float = 0.6,
    plot: Plot = None,
) -> None:
    """Detect fixations in a recording.

    Parameters
    ----------
    recording
        A tracker's folder or file, a zip file of one, or a table with time_s, x_deg and y_deg.
    columns
        A saved mapping that says what a table's columns mean.
    observer
        Only this person, of a file that holds several.
    camera
        A lens file, for a recording that lacks its own.
    min_confidence
        Samples with less confidence are dropped.
    """
    if not 0 <= min_confidence <= 1:
        raise GazecastError("--min-confidence must lie between 0 and 1.")
    check_sources([recording, columns, camera], output, plot)
    mapping = read_columns(columns) if columns else None
    options = ReadOptions(min_confidence=min_confidence, camera=str(camera or ""), columns=mapping)
    with progress_bar() as progress:
        people = [observer] if observer else observers_in(recording, options, progress) or [""]
    if plot and len(people) > 1:
        raise FileError(recording, f"a plot shows one recording; choose --observer among {listed(people)}")
    tables = []
    for person in people:
        with progress_bar() as progress:
            read = read_recording(recording, options.model_copy(update={"observer": person}), progress)
            if observer and read.observer.lower() != observer.partition(" / ")[0].lower():
                raise FileError(recording, f"it names no observer '{observer}'")
            found = detect_fixations(gaze_of(read), meant_detector(parameters))
        title = ", ".join(filter(None, (recording.resolve().name, person)))
        say(f"{title}, {read.duration_s:.1f} s: {found.summary()}")
        for remark in [*read.remarks(), *found.remarks()]:
            say(f"Note: {remark}")
        tables.append(found.table.select(pl.lit(person).alias("observer"), pl.all()))
    if read.unused:
        say(f"Not used: {unused_in_words(read)}")
    deliver(pl.concat(tables) if len(people) > 1 else found.table, output)
    if plot:
        from gazecast.viewer.plots import style, tracking

        style.save_plot(
            tracking.labelled(
                lambda figure: tracking.draw_fixations(figure, found, read.vendor_fixations), read.simulated
            ),
            plot,
            (180, 70),
        )
        say(f"Wrote {plot}")


def calibrate(
    path: Path, /, *, output: Output = None, limit_deg: float | None = None, plot: Plot = None
) -> None:
    """Fit and validate calibrations, for each block and eye.

    Parameters
    ----------
    path
        A study, a recording, or a table with pupil_x, pupil_y and the targets' x, y and z.
    limit_deg
        The largest median error that passes: 1.5° unless the study says otherwise.
    """
    if limit_deg is not None and not 0 < limit_deg <= 90:
        raise GazecastError("--limit-deg must lie between 0 and 90.")
    check_sources([path] if is_recording(path) else input_paths(open_study(path)), output, plot)
    with progress_bar() as progress:
        review = calibrations_in(path, limit_deg, progress)
    if review.simulated:
        say(f"{path.resolve().name}: simulated data")
    warn(f"{name}: {cause}" for name, cause in review.failures.items())
    deliver(review.table, output, most_rows=len(review.table))
    if review.table["model"].is_in(["homography", "affine", "quadratic"]).any():
        say(
            "Note: targets in one plane do not show where the eye is; such a fit holds at their distance only."
        )
    if plot:
        from gazecast.viewer.plots import style, tracking

        style.save_plot(
            tracking.labelled(
                lambda figure: tracking.draw_calibrations(figure, review.titled, review.limit_deg),
                review.simulated,
            ),
            plot,
        )
        say(f"Wrote {plot}")


def meant_detector(parameters: FixationParameters | None) -> FixationParameters | None:
    """Only the paper's detector has a radius, so giving one asks for it."""
    if parameters and parameters.model_fields_set & {"radius_deg", "detector"} == {"radius_deg"}:
        return FixationParameters(**parameters.model_dump(exclude_unset=True), detector="paper")
    return parameters


def check_sources(inputs: Sequence[Path | None], table: Path | None, plot: Path | None = None) -> None:
    """Nothing is written into a recording either."""
    outputs = list(filter(None, (table, plot)))
    for output in outputs:
        refuse_inside_recording(output)
    check_outputs([*inputs, *filter(is_source_data, outputs)], table, plot)
