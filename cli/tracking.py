"""Commands that take recordings to a study."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from gazecast.analysis.core.errors import FileError, GazecastError, counted, listed
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.ids import distinct, spelled_as
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing import quality as measures
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.importing.outputs import refuse_inside_recording
from gazecast.analysis.tracking.importing.settings import input_paths
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.cli.common import (
    Output,
    RequiredOutput,
    StudyPath,
    deliver,
    opened,
    progress_bar,
    say,
    warn,
)
from gazecast.cli.recordings import Detection, check_sources, meant_detector


def import_(
    study: StudyPath,
    /,
    *,
    output: Output = None,
    parameters: Detection = None,
    replace: bool = False,
    cluster: str = "",
) -> None:
    """Turn a study's recordings into fixations.csv, as [tracking] in its study.toml says.

    The exit status is not zero if a recording failed, though the others are imported.

    Parameters
    ----------
    replace
        Go on although fixations.csv was not written by an import. It is kept under another name.
    cluster
        The address of a Dask scheduler, whose workers see the recordings at the same paths.
    """
    before = opened(study, output)
    check_sources(input_paths(before), output)
    with progress_bar() as progress:
        result = import_study(before, meant_detector(parameters), progress, replace=replace, cluster=cluster)
    after = result.study
    deliver(measures.observer_quality(after), output)
    warn([*result.problems(with_failures=False), *result.unused])
    warn(note for note in after.notes if note not in before.notes)
    for addition in result.additions:
        say(addition)
    if result.backup:
        say(f"Kept the earlier file as {result.backup}")
    say(f"Wrote {counted(len(after.fixations), 'fixation')} to {after.fixations_path}")
    errors = []
    if causes := [f"{name}: {cause}" for name, cause in result.failures.items()]:
        errors.append("\n  ".join([f"{counted(len(causes), 'recording')} could not be imported:", *causes]))
    try:
        warn(miss_warning(after, name) for name in after.objects if len(after.rows_of(name)))
    except FileError as implausible:
        errors.append(str(implausible))
    if errors:
        raise GazecastError("\n".join(errors))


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
    object: Annotated[str | None, Parameter(name=["--object", "--scene"])] = None,
    trial: str | None = None,
    where: tuple[str, ...] = (),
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
        Only the trials on this object or scene.
    trial
        Only the trials with this name or number.
    where
        Only the trials with COLUMN=VALUE, for any factor or participant column; may be repeated.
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
    check_sources(input_paths(current), output)
    if measures.trial_quality(current).is_empty():
        raise FileError(study, "it has no trials yet; run `gazecast import` first")
    named = {name: value for name, value in {"object": object, "trial": trial}.items() if value is not None}
    selection = Selection(where=where)
    narrowed = selection.choosing({name: (value,) for name, value in named.items()})
    taken_back, left_out = (_rules(current, names, narrowed, reason) for names in (include, exclude))
    if taken_back:
        current = measures.including(current, taken_back)
    if rules := left_out + measures.over_limits(current, max_error_deg, max_loss, narrowed):
        current = measures.excluding(current, rules)
    measure = measures.observer_quality if by == "observer" else measures.trial_quality
    table = measure(current, selection if taken_back or rules else narrowed)
    deliver(table, output, most_rows=len(table))
    warn(measures.turn_warnings(current))


def _rules(study: Study, observers: tuple[str, ...], selection: Selection, reason: str) -> list[Exclusion]:
    """For each observer, one rule if its own fields can say what is selected, and else one for each trial."""
    rules: list[Exclusion] = []
    for name in observers:
        known = distinct(measures.trial_quality(study)["observer"].to_list())
        if (observer := spelled_as(name, known)) is None:
            raise FileError(study.path, f"it has no observer '{name}'; it has {listed(known, 30)}")
        trials = measures.trial_rules(study, selection.choosing({"observer": (observer,)}), reason)
        if not trials:
            raise GazecastError(f"'{observer}' has no trial with {selection.caption()}.")
        if all(column in TRIAL_IDS and len(values) == 1 for column, values in selection.chosen.items()):
            ids = {column: trials[0].named[column] for column in ("observer", *selection.chosen)}
            trials = [Exclusion(**ids, reason=reason)]
        rules += trials
    return rules
