"""Calibrations with the evidence of how good they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, angle_deg, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.tracking.eye.calibration import Calibration, fit_calibration, left_out_rays
from gazecast.analysis.tracking.eye.looks import Block, Look, screen_looks, steady_pair
from gazecast.analysis.tracking.recording.model import Recording, Samples

Targets: TypeAlias = Mapping[Look, Samples]
"""For each look, where its target was in the head frame."""
Pairs: TypeAlias = tuple[Floats, Floats]
"""The eye's values and the targets' places, one row for each look."""

SECOND_PASS, LEFT_OUT = "second pass", "left-out targets"
_NO_RAYS = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Validated:
    """A calibration, or the tracker's own gaze, checked on looks that it was not fitted to."""

    time_s: float
    eye: str
    calibration: Calibration | None
    checked_on: str
    gaze: Floats
    truth: Floats
    """The directions in which the targets were, row by row with `gaze`."""
    problem: str = ""

    @classmethod
    def failed(cls, time_s: float, eye: str, problem: str) -> "Validated":
        return cls(time_s, eye, None, "", _NO_RAYS, _NO_RAYS, problem)

    @property
    def errors_deg(self) -> Floats:
        errors = angle_deg(self.gaze, self.truth)
        return np.asarray(errors[np.isfinite(errors)])

    @property
    def accuracy_deg(self) -> float | None:
        """The median error, so that one look at the wrong target does not condemn a block."""
        return float(np.median(self.errors_deg)) if len(self.errors_deg) else None

    @property
    def model(self) -> str:
        if self.calibration is None:
            return "" if self.problem else "tracker's gaze"
        return self.calibration.model

    def fault(self, limit_deg: float) -> str:
        """Why this cannot be used, or nothing."""
        if self.problem or self.accuracy_deg is None:
            return self.problem or "it has too few targets to be validated"
        over = f"its error of {self.accuracy_deg:.2f}° is over the limit of {limit_deg:g}°"
        return over if self.accuracy_deg > limit_deg else ""


def validate(
    time_s: float, eye: str, first: Pairs, second: Pairs | None = None, *, planar: bool | None = None
) -> Validated:
    """Fit the first pass, and check it on the second or else on left-out targets.

    Once checked, the second pass joins the fit. The stated error is thus an upper bound of the final one.
    """
    try:
        calibration = fit_calibration(*first, planar=planar)
        if second is None or len(second[0]) < 3:
            return Validated(time_s, eye, calibration, LEFT_OUT, *left_out_rays(calibration, *first))
        gaze, truth = calibration.rays(second[0]), unit(second[1] - calibration.eye)
        final = fit_calibration(
            np.vstack([first[0], second[0]]), np.vstack([first[1], second[1]]), planar=planar
        )
    except NotComputable as error:
        return Validated.failed(time_s, eye, str(error))
    return Validated(time_s, eye, final, SECOND_PASS, gaze, truth)


def rig_calibrations(blocks: Sequence[Block], eye: str, pupil: Samples, targets: Targets) -> list[Validated]:
    """One for each block. A block that only validates checks the calibration before it again."""
    results: list[Validated] = []
    for block in blocks:
        first, second = (_pairs(looks, pupil, targets) for looks in (block.calibration, block.validation))
        time_s = block.looks[0].start_s
        if block.calibration:
            results.append(validate(time_s, eye, first, second))
        elif results and (earlier := results[-1].calibration) and len(second[0]) >= 3:
            gaze, truth = earlier.rays(second[0]), unit(second[1] - earlier.eye)
            results.append(
                replace(results[-1], time_s=time_s, checked_on="later pass", gaze=gaze, truth=truth)
            )
    return results


def tracker_checks(blocks: Sequence[Block], gaze: Samples, targets: Targets) -> list[Validated]:
    """The accuracy of the tracker's own gaze on every look of each block."""
    origin = np.zeros(3) if gaze.origins is None else np.nanmedian(gaze.origins, axis=0)
    return [
        Validated(block.looks[0].start_s, "", None, "all targets", unit(rays), unit(places - origin))
        for block in blocks
        for rays, places in [_pairs(block.looks, gaze, targets)]
    ]


def screen_calibrations(recording: Recording) -> list[Validated]:
    """The tracker's own calibrations fitted again, for each eye. A screen's targets have no depth."""
    results = []
    for screen in recording.screen_calibrations:
        if looks := screen_looks(screen.targets):
            for eye, pupil in screen.pupils.items():
                pairs = _pairs(looks, pupil, dict.fromkeys(looks, screen.targets))
                results.append(
                    validate(looks[0].start_s, eye, pairs, planar=None if screen.has_depth else True)
                )
    return results


def best_eyes(results: Sequence[Validated]) -> list[Validated]:
    """Of each block's calibrations, that of the eye with the least error. Lost targets count against an eye."""

    def misfit(result: Validated) -> float:
        return np.inf if result.accuracy_deg is None else result.accuracy_deg / len(result.errors_deg)

    times = sorted({result.time_s for result in results})
    return [min((result for result in results if result.time_s == time_s), key=misfit) for time_s in times]


def calibration_table(results: Sequence[Validated], limit_deg: float) -> pl.DataFrame:
    times = sorted({result.time_s for result in results})
    rows = []
    for result in sorted(results, key=lambda result: result.time_s):
        fit, errors = result.calibration, result.errors_deg
        rows.append(
            (
                *(times.index(result.time_s) + 1, round(result.time_s, 2), result.eye or None, result.model),
                *((len(fit.inliers), int((~fit.inliers).sum())) if fit else (len(errors), None)),
                result.checked_on,
                *((result.accuracy_deg, errors.mean(), errors.max()) if len(errors) else (None,) * 3),
                not result.fault(limit_deg),
                *(fit.eye.round(1).tolist() if fit and not fit.planar else (None,) * 3),
                result.problem or None,
            )
        )
    schema = {"block": int, "time_s": float, "eye": str, "model": str, "looks": int, "outliers": int}
    schema |= {"checked_on": str, "median_deg": float, "mean_deg": float, "worst_deg": float, "passed": bool}
    schema |= {"eye_x": float, "eye_y": float, "eye_z": float, "problem": str}
    return pl.DataFrame(rows, schema, orient="row")


def _pairs(looks: Sequence[Look], eye: Samples, targets: Targets) -> Pairs:
    pairs = [pair for look in looks if (pair := steady_pair(look, eye, targets[look]))]
    values, places = np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs])
    return values.reshape(-1, eye.values.shape[1]), places.reshape(-1, 3)
