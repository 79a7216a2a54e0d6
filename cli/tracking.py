"""Commands that take recordings to a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import polars as pl

from gazecast.analysis.core.errors import FileError, GazecastError, counted, listed
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.study.fixations import distinct
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters, detect_fixations
from gazecast.analysis.tracking.importing import quality as measures
from gazecast.analysis.tracking.importing.description import gaze_of
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.importing.review import calibrations_in
from gazecast.analysis.tracking.importing.settings import input_paths
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.analysis.tracking.readers import is_recording, is_source_data, read_recording
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.cli.common import (
    FLATTENED,
    Output,
    Plot,
    RequiredOutput,
    StudyPath,
    check_outputs,
    deliver,
    opened,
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
    camera: Path | None = None,
    min_confidence: float = 0.6,
    plot: Plot = None,
) -> None:
    """Detect fixations in a recording.

    Parameters
    ----------
    recording
        A tracker's folder or file, or a table with time_s, x_deg and y_deg.
    columns
        A saved mapping that says what a table's columns mean.
    camera
        A lens file, for a recording that lacks its own.
    min_confidence
        Samples with less confidence are dropped.
    """
    if not 0 <= min_confidence <= 1:
        raise GazecastError("--min-confidence must lie between 0 and 1.")
    _check_outputs([recording, columns, camera], output, plot)
    mapping = read_columns(columns) if columns else None
    options = ReadOptions(min_confidence=min_confidence, camera=str(camera or ""), columns=mapping)
    with progress_bar() as progress:
        read = read_recording(recording, options, progress)
        found = detect_fixations(gaze_of(read), _meant(parameters))
    say(f"{recording.resolve().name}, {read.duration_s:.1f} s: {found.summary()}")
    for remark in read.remarks():
        say(f"Note: {remark}")
    deliver(found.table, output)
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


def import_(
    study: StudyPath, /, *, output: Output = None, parameters: Detection = None, replace: bool = False
) -> None:
    """Turn a study's recordings into fixations.csv, as [tracking] in its study.toml says.

    The exit status is not zero if a recording failed, though the others are imported.

    Parameters
    ----------
    replace
        Go on although fixations.csv was not written by an import. It is kept under another name.
    """
    before = opened(study, output)
    _check_outputs(input_paths(before), output)
    with progress_bar() as progress:
        result = import_study(before, _meant(parameters), progress, replace=replace)
    after = result.study
    deliver(measures.observer_quality(after), output)
    warn(result.problems(with_failures=False))
    if result.backup:
        say(f"Kept the earlier file as {result.backup}")
    say(f"Wrote {counted(len(after.fixations), 'fixation')} to {after.fixations_path}")
    warn(miss_warning(after, name) for name in distinct(after.fixations.object))
    if result.failures:
        causes = [f"{name}: {cause}" for name, cause in result.failures.items()]
        raise GazecastError(
            "\n  ".join([f"{counted(len(causes), 'recording')} could not be imported:", *causes])
        )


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
    _check_outputs([path] if is_recording(path) else input_paths(open_study(path)), output, plot)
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


def markers(
    *,
    output: RequiredOutput = Path("markers.pdf"),
    family: Family = "tag36h11",
    marker_mm: float = SHEET_MARKER_MM,
    paper: Literal["a4", "a3", "letter", "tabloid"] = "a4",
) -> None:
    """Write the stage sheet and the calibration rig's cards as a true-to-scale PDF.

    Parameters
    ----------
    family
        The kind of marker.
    marker_mm
        The side of each black square. A4 and Letter take up to 40 mm, A3 up to 56 mm.
    paper
        The paper's size.
    """
    from gazecast.viewer.export.marker_sheets import write_marker_sheets

    refuse_inside_recording(output)
    pages = write_marker_sheets(output, family, marker_mm, paper)
    say(f"Wrote {output}: {counted(pages, 'page')}. Print at 100%, and check the ruler.")
    if (family, marker_mm) != ("tag36h11", SHEET_MARKER_MM):
        say(f'In study.toml, under [tracking], set family = "{family}" and marker_mm = {marker_mm:g}.')


def quality(
    study: StudyPath,
    /,
    *,
    output: Output = None,
    by: Literal["observer", "trial"] = "observer",
    exclude: tuple[str, ...] = (),
    include: tuple[str, ...] = (),
    object: str | None = None,
    reason: str = "",
    max_error_deg: float | None = None,
    max_loss: float | None = None,
) -> None:
    """Report accuracy, precision and data loss, and exclude observers or trials from every analysis.

    Parameters
    ----------
    by
        One row for each observer, or for each trial.
    exclude
        An observer to exclude. This is saved in study.toml.
    include
        An observer to take back in.
    object
        Exclude or include only the trials on this object.
    reason
        Why, to be saved with the exclusion.
    max_error_deg
        Exclude the trials whose accuracy is worse.
    max_loss
        Exclude the trials that lost more than this share of their samples, from 0 to 1.
    """
    if not (0 <= (max_loss or 0) <= 1 and (max_error_deg or 0) >= 0):
        raise GazecastError("--max-loss must lie between 0 and 1, and --max-error-deg must not be negative.")
    current = opened(study, output)
    _check_outputs(input_paths(current), output)
    if measures.trial_quality(current).is_empty():
        raise FileError(study, "it has no trials yet; run `gazecast import` first")
    taken_back, left_out = (_rules(current, names, object, reason) for names in (include, exclude))
    if taken_back:
        current = measures.including(current, taken_back)
    if rules := left_out + measures.over_limits(current, max_error_deg, max_loss):
        current = measures.excluding(current, rules)
    table: pl.DataFrame = (
        measures.observer_quality(current) if by == "observer" else measures.trial_quality(current)
    )
    deliver(table, output, most_rows=len(table))


def _meant(parameters: FixationParameters | None) -> FixationParameters | None:
    """Only the paper's detector has a radius, so giving one asks for it."""
    if parameters and parameters.model_fields_set & {"radius_deg", "detector"} == {"radius_deg"}:
        return FixationParameters(**parameters.model_dump(exclude_unset=True), detector="paper")
    return parameters


def _rules(study: Study, observers: tuple[str, ...], object_name: str | None, reason: str) -> list[Exclusion]:
    known = distinct(measures.trial_quality(study)["observer"].to_list())
    if unknown := set(observers) - set(known):
        raise FileError(
            study.path, f"it has no observer {listed(sorted(unknown))}; it has {listed(known, 30)}"
        )
    named = study.object_named(object_name) if object_name else None
    return [Exclusion(observer=observer, object=named, reason=reason) for observer in observers]


def _check_outputs(inputs: Sequence[Path | None], table: Path | None, plot: Path | None = None) -> None:
    """Nothing is written into a recording either."""
    outputs = list(filter(None, (table, plot)))
    for output in outputs:
        refuse_inside_recording(output)
    check_outputs([*inputs, *filter(is_source_data, outputs)], table, plot)
