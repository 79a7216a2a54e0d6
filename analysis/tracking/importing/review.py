"""The calibrations of a study, of one recording, or of a table of targets, gathered for review."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, counted
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.study.folder import StudyFiles
from gazecast.analysis.study.settings import Settings
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.eye.calibration import LIMIT_DEG
from gazecast.analysis.tracking.eye.validation import Validated, best_eyes, calibration_table, validate
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.settings import tracking_settings, with_tracking
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.readers import TABLE_SUFFIXES, is_recording


@dataclass(frozen=True, eq=False)
class CalibrationReview:
    """Calibrations by recording, and why some recordings have none."""

    results: dict[str, list[Validated]]
    limit_deg: float
    failures: dict[str, str] = field(default_factory=dict)
    simulated: bool = False

    def verdict(self) -> str:
        best = [result for own in self.results.values() for result in best_eyes(own)]
        errors = [error for result in best if (error := result.accuracy_deg) is not None]
        passed = sum(not result.fault(self.limit_deg) for result in best)
        typical = f"; the median error is {np.median(errors):.2f}°" if errors else ""
        return f"{passed} of {counted(len(best), 'block')} within {self.limit_deg:g}°{typical}"

    @property
    def titled(self) -> dict[str, Validated]:
        """The results in the table's order, each under a short title."""
        results = [r for own in self.results.values() for r in sorted(own, key=lambda result: result.time_s)]
        ids = self.table.select("recording", "block", "eye").rows()
        titles = [", ".join(filter(None, (name, f"block {block}", eye))) for name, block, eye in ids]
        return dict(zip(titles, results, strict=True))

    @property
    def table(self) -> pl.DataFrame:
        return pl.concat(
            calibration_table(own, self.limit_deg).select(pl.lit(name).alias("recording"), pl.all())
            for name, own in self.results.items()
        )


def calibrations_in(
    path: Path | str, limit_deg: float | None = None, progress: Progress = silent
) -> CalibrationReview:
    """Fit and validate the calibrations of a study, of one recording, or of a table of targets.

    The result's `table` has one row for each block and eye, with errors in degrees. `limit_deg` is the median error
    up to which a calibration passes: by default the study's, or 1.5.

    >>> calibrations_in("lab/recordings/p01").table
    """
    if (path := Path(path)).is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        table = read_table(path)
        if "pupil_x" in table and ("z" in table or "target_z" in table):
            return CalibrationReview({path.name: [_from_targets(table)]}, limit_deg or LIMIT_DEG)
    if not is_recording(path):
        return study_calibrations(
            with_tracking(open_study(path), **({"limit_deg": limit_deg} if limit_deg else {})), progress
        )
    alone = Study(path.resolve().parent, Settings(), StudyFiles({}))
    source = Source(path.resolve().name, path, path.resolve().stem)
    try:
        results = _calibrations(chain := Chain(alone, source, progress), progress)
    except NotComputable as error:
        raise FileError(path, str(error)) from error
    return CalibrationReview(
        {source.name: results}, limit_deg or LIMIT_DEG, simulated=chain.recording.simulated
    )


def study_calibrations(study: Study, progress: Progress = silent, *, refit: bool = True) -> CalibrationReview:
    results, failures = {}, {}
    for source, chain, share in chains(study, progress):
        try:
            if isinstance(chain, str):
                raise NotComputable(chain)
            results[source.name.removeprefix("recordings/")] = _calibrations(chain, share, refit)
        except GazecastError as error:
            failures[source.name] = source.cause_of(error)
    if not results:
        causes = [f"{name}: {cause}" for name, cause in failures.items()]
        raise NotComputable("\n  ".join(["No recording has a calibration.", *causes[:20]]))
    return CalibrationReview(results, tracking_settings(study).limit_deg, failures, study.settings.simulated)


def _calibrations(chain: Chain, progress: Progress, refit: bool = True) -> list[Validated]:
    """What the import would use. Where that is the tracker's gaze, unchecked, its own calibration is refitted."""
    if results := chain.calibrations(progress):
        return results
    if not refit:
        raise NotComputable(
            "the tracker's own gaze is used, and there are no looks at the rig to check it on"
        )
    return Chain(with_tracking(chain.study, gaze="calibration"), chain.source).calibrations(progress)


def _from_targets(table: Table) -> Validated:
    """Rows whose `pass` is 2 or 'validation' are the second pass."""
    pupils = table.numbers("pupil_x", "pupil_y")
    targets = table.numbers(*(f"target_{axis}" if "target_z" in table else axis for axis in "xyz"))
    table.refuse(
        np.abs(targets).sum(axis=1) == 0, "the target lies at the scene camera, from which x, y and z count"
    )
    second = np.isin(
        np.char.lower(table.texts("pass", allow_empty=True)), ["2", "validation", "verification"]
    )
    result = validate(0.0, "", (pupils[~second], targets[~second]), (pupils[second], targets[second]))
    if result.problem:
        raise FileError(table.path, result.problem)
    return result
