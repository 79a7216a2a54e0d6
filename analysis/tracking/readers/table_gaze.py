"""Gaze, pupil positions and pupil sizes from the columns of a table."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Array, Bools, Floats, divide, length, unit
from gazecast.analysis.core.errors import counted, listed
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import MISSING
from gazecast.analysis.files.tables import Table
from gazecast.analysis.geometry.poses import FACING_STAGE
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.mapping import UnmappedColumns
from gazecast.analysis.tracking.readers.options import Columns, Names
from gazecast.analysis.tracking.readers.table_poses import MM_IN, to_head, to_stage
from gazecast.analysis.tracking.readers.table_rows import folded
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import PupilSize, Samples, as_gaze, directions_of, tidy

_MARKED = "marked as invalid, or low confidence"
_YES = ["true", "valid", "yes", "y", "t", "ok", "good", "tracked", "wahr", "vrai"]
_NO = ["false", "invalid", "no", "n", "f", "bad", "lost", "falsch", "faux"]
# Beyond these, a value is a placeholder such as -9999.
_LARGEST_DEG, _LARGEST_LENGTH = 360, 1e12
# Enough to outvote the samples that a closing lid distorts.
_OFFSET_SAMPLES = 21


class EyeColumns:
    """The eyes' columns in a table that holds only samples."""

    def __init__(
        self, table: Table, columns: Columns, clock: Clock, ticks: Array, min_confidence: float
    ) -> None:
        self._table, self._columns, self._clock, self._ticks = table, columns, clock, ticks
        self._min_confidence = min_confidence

    def gaze(self, notes: list[str]) -> Samples:
        columns = self._columns
        turn = FACING_STAGE @ to_stage(columns) if columns.space == "world" else to_head(columns.axes)
        rays = self._angle_rays() if columns.angles else self._per_eye(columns.direction, 3) @ turn.T
        usable = self._usable(rays)
        seen = usable & (length(rays) > 0)
        origins = None
        if columns.origin:
            places = self._per_eye(columns.origin, 3) @ turn.T * MM_IN[columns.origin_unit]
            placed = _for_eyes(seen, places.shape[1]) & np.isfinite(places).all(axis=-1)
            origins = _both_eyes(places, placed)
        if columns.direction_is_point and origins is not None:
            rays = rays * MM_IN[columns.origin_unit] - origins[:, None]
        if columns.direction:
            rays = unit(rays)
        if seen.shape[1] == 2 and (single := int((seen.sum(axis=1) == 1).sum())):
            notes.append(f"{counted(single, 'sample')} rest on one eye")
        if columns.direction and columns.space == "head" and (rays[seen][:, 2] < 0).sum() > seen.sum() / 2:
            cause = f"with the axes '{columns.axes}', its gaze points behind the head"
            remedy = "give a column mapping whose axes say where x, y and z point"
            if columns.head_rotation:
                raise UnmappedColumns(self._table.path, f"{cause}; {remedy}")
            notes.append(f"{cause}, which is good for fixations but not for mapping them; {remedy}")
        lost = {common.BLINK: self._blinks, _MARKED: usable.sum(axis=1) == 0}
        return as_gaze(tidy(self._clock, self._ticks, _both_eyes(rays, seen), lost, origins))

    def pupils(self) -> dict[str, Samples]:
        if not self._columns.pupil:
            return {}
        places = self._per_eye(self._columns.pupil, 2)
        lost = ~self._usable(places)
        eyes = ("left", "right") if places.shape[1] == 2 else ("only",)
        return {
            eye: tidy(self._clock, self._ticks, places[:, at], {_MARKED: lost[:, at]})
            for at, eye in enumerate(eyes)
        }

    def rough_gaze(self, pupil: Samples) -> Samples:
        centre = np.median(pupil.values[pupil.valid], axis=0) if pupil.valid.any() else 0
        angles = (pupil.values - centre) * [1, 1 if self._columns.y_points == "up" else -1]
        return replace(pupil, values=directions_of(angles * (self._columns.pupil_deg_per_unit or 1)))

    def pupil_size(self) -> PupilSize | None:
        if not self._columns.pupil_size:
            return None
        eyes = self._per_eye(self._columns.pupil_size, 1)
        if self._columns.pupil_size_is_radius:
            eyes = 2 * eyes
        sizes = np.where(self._usable(eyes), eyes[..., 0], np.nan)
        return PupilSize.of_eyes(self._clock, self._ticks, sizes, self._columns.pupil_size_unit)

    def _angle_rays(self) -> Floats:
        columns = self._columns
        signs = [
            -1 if "left" in columns.axes else 1,
            -1 if "down" in (columns.y_points, *columns.axes.split()) else 1,
        ]
        angles = self._per_eye(columns.angles, 2) * signs
        angles = np.degrees(angles) if columns.angle_unit == "rad" else angles
        angles[np.abs(angles).max(axis=-1) > _LARGEST_DEG] = np.nan
        if columns.angle_kind == "tangent":
            across, upward = np.moveaxis(np.tan(np.radians(angles)), -1, 0)
            return np.stack([across, -upward, np.ones_like(across)], axis=-1)
        return directions_of(angles.reshape(-1, 2)).reshape(len(angles), -1, 3)

    def _per_eye(self, names: Names, width: int) -> Floats:
        """Shape (samples, eyes, width)."""
        values = self._table.numbers(*names, allow_missing=True).reshape(len(self._table), -1, width)
        return np.where(np.abs(values) < _LARGEST_LENGTH, values, np.nan)

    def _usable(self, values: Floats) -> Bools:
        """For each sample and eye, whether its flags allow it."""
        usable = np.repeat(~self._blinks[:, None], values.shape[1], axis=1)
        for flags in self._flags:
            usable &= _for_eyes(flags, values.shape[1])
        return usable

    @cached_property
    def _flags(self) -> list[Bools]:
        groups = ((self._columns.valid, self._columns.valid_value), (self._columns.also_valid, ""))
        return [
            np.column_stack([self._good(name, mark) for name in names]) for names, mark in groups if names
        ]

    @cached_property
    def _blinks(self) -> Bools:
        if not self._columns.blink:
            return np.zeros(len(self._table), bool)
        cells = folded(self._table.require(self._columns.blink))
        return ~(cells.is_in([*MISSING, *_NO]) | cells.str.contains(r"^(-1|0)([.,]0*)?$")).to_numpy()

    def _good(self, name: str, mark: str) -> Bools:
        cells = folded(self._table.require(name))
        if mark:
            return cells.str.replace(r"[.,]0+$", "").is_in(mark.lower().split("|")).to_numpy()
        if cells.is_in([*_YES, *_NO]).any():
            return cells.is_in([*_YES, "1"]).to_numpy()
        values = self._table.numbers(name, allow_missing=True)
        if "validity" in column_key(name) and (values > 1).any():
            codes = listed(f"{code:g}" for code in np.unique(values[np.isfinite(values)])[:9])
            raise UnmappedColumns(
                self._table.path,
                f"'{name}' holds the codes {codes}; give a column mapping whose valid_value is the good one",
            )
        return np.asarray((values >= self._min_confidence) & (values > 0))


def _for_eyes(flags: Bools, eyes: int) -> Bools:
    """Flags of one or two eyes, for values of this many. A combined value needs one good eye."""
    if flags.shape[1] > eyes:
        return np.asarray(flags.any(axis=1, keepdims=True))
    return np.broadcast_to(flags, (len(flags), eyes))


def _both_eyes(values: Floats, seen: Bools) -> Floats:
    """The eyes' mean. A lone eye is moved by its offset from that mean, or each wink would be a saccade.

    The offset changes with the distance looked at, so it is taken from the samples around the loss.
    """
    if values.shape[1] == 1:
        return np.where(seen, values[:, 0], np.nan)
    both, lone = (np.flatnonzero(seen.sum(axis=1) == count) for count in (2, 1))
    if len(both) and len(lone):
        halves = (values[both, 0] - values[both, 1]) / 2
        steady = [scipy.ndimage.median_filter(axis, _OFFSET_SAMPLES, mode="mirror") for axis in halves.T]
        offsets = np.column_stack([np.interp(lone, both, axis) for axis in steady])
        values = values.copy()
        values[lone] -= np.stack([offsets, -offsets], axis=1)
    return divide(np.where(seen[..., None], values, 0).sum(axis=1), seen.sum(axis=1)[:, None], np.nan)
