"""Corrections of gaze that a user made in Pupil Player or Neon Player."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, angle_deg, length
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.core.parallel import spans
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.tracking.readers.common import damage_named, read_json, unpack
from gazecast.analysis.tracking.readers.pupil_folder import Folder
from gazecast.analysis.tracking.readers.pupil_streams import (
    NEAREST_GAZE_MM,
    PLACE,
    POINT,
    confident,
    norm_rays,
)
from gazecast.analysis.tracking.readers.stock_lenses import STOCK_LENSES
from gazecast.analysis.tracking.recording.lens import Lens

MAPPERS = Path("offline_data", "gaze_mappers.msgpack")
NEON_MAPPER_ENTRIES = 7
"""Neon Player 4 and 5 list a mapper as id, name, frames, offset x, offset y, whether it is on, and status."""
_SAME_PLACE = 0.001
"""As a share of the picture: about a pixel, and a tenth of the smallest step of Player's sliders."""
_FURTHEST_CENTRE = (0.035, 0.075)
"""How far from the picture's middle a lens's axis may lie. Pupil's stock lens has (0.005, 0.052)."""
_SAME_SHIFT, _ENOUGH_SPREAD = 2e-5, 0.02
"""No other lens matches to a fortieth of a pixel across a fiftieth of the picture."""
_ROWS_AT_ONCE, _ROWS_TO_JUDGE = 100_000, 5_000


def apply_manual_correction(
    rows: Floats, lens: Lens | None, min_confidence: float, path: Path, notes: list[str]
) -> None:
    """Turn each 3D point, in place, towards its place in the scene picture where the two disagree.

    Pupil Player's manual correction shifts only the latter, and an export does not say that it did.
    """
    usable = confident(rows, min_confidence) & (np.abs(rows[:, POINT][:, 2]) >= NEAREST_GAZE_MM)
    numbers = np.flatnonzero(usable & np.isfinite(rows).all(axis=1))
    some = rows[numbers[:: len(numbers) // _ROWS_TO_JUDGE + 1]]
    # Scripts that convert other trackers' gaze to this format fill the places with a constant.
    if not len(some) or (not np.ptp(some[:, PLACE], axis=0).any() and np.ptp(some[:, POINT], axis=0).any()):
        return
    if lens is None or lens.size_px is None:
        lens = next((stock for stock in STOCK_LENSES if _was_mapped_with(stock, some)), None)
    if lens is None:
        _refuse_evident_correction(some, path)
        notes.append("without world.intrinsics beside it, a manual correction in Pupil Player may go unseen")
        return
    turns_deg = []
    for span in spans(len(numbers), _ROWS_AT_ONCE):
        own = numbers[span]
        points, moved = _in_front(rows[own]), length(_shifts(rows[own], lens)) > _SAME_PLACE
        rays = norm_rays(rows[own[moved], PLACE], lens, path)
        turns_deg.append(angle_deg(rays, points[moved]))
        rows[own[moved], POINT] = rays / rays[:, 2:] * points[moved, 2:]
    turned_deg = np.concatenate(turns_deg)
    if len(turned_deg := turned_deg[np.isfinite(turned_deg)]):
        notes.append(
            f"{counted(len(turned_deg), '3D gaze point')} were turned by a median of "
            f"{np.median(turned_deg):.1f}° to their places in the scene picture, "
            "to apply the manual correction made in Pupil Player"
        )


def neon_player_offset(folder: Folder) -> Floats:
    """The offset set in Neon Player, as shares of the picture's width and height, to the right and down."""
    if (path := folder.path / ".neon_player" / "settings.json").is_file():
        with damage_named(path):
            state = read_json(path).get("plugin_states", {}).get("GazeDataPlugin", {})
            return _checked([(state.get("offset_x", 0), state.get("offset_y", 0))], folder, path)
    for path in (folder.path / "neon_player" / MAPPERS, folder.path / MAPPERS):
        if path.is_file():
            with damage_named(folder.use(path)):
                mappers = [own for own in unpack(read_bytes(path))["data"] if len(own) == NEON_MAPPER_ENTRIES]
                return _checked([(own[3], -own[4]) for own in mappers] or [(0, 0)], folder, path)
    return np.zeros(2)


def _checked(offsets: list[tuple[float, float]], folder: Folder, path: Path) -> Floats:
    if len(set(offsets)) > 1:
        raise FileError(path, "it gives sections different gaze offsets; open Neon Player's export instead")
    offset = np.array(offsets[0], float)
    if not (np.abs(offset) <= 1).all():
        raise FileError(path, "its gaze offset is larger than the picture")
    if offset.any():
        folder.notes.append(f"Neon Player's gaze offset is applied, from {path.relative_to(folder.path)}")
    return offset


def _in_front(rows: Floats) -> Floats:
    return np.asarray(rows[:, POINT] * np.sign(rows[:, POINT][:, 2:]))


def _shifts(rows: Floats, lens: Lens) -> Floats:
    """How far each place lies from where the lens shows the 3D point, as shares of the picture."""
    places = lens.project(_in_front(rows)) / np.array(lens.size_px) * [1, -1] + [0, 1]
    return np.asarray(rows[:, PLACE] - places)


def _was_mapped_with(lens: Lens, rows: Floats) -> bool:
    """Through the right lens, samples all over the picture have exactly the same shift."""
    shifts = _shifts(rows, lens)
    seen = np.isfinite(shifts).all(axis=1)
    if not seen.any():
        return False
    # A sample's own shift, since the median of two mappers' shifts may be neither.
    same = length(shifts - shifts[seen][seen.sum() // 2]) < _SAME_SHIFT
    return bool(same.mean() > 0.25 and np.ptp(rows[same, PLACE], axis=0).min() > _ENOUGH_SPREAD)


def _refuse_evident_correction(rows: Floats, path: Path) -> None:
    """Without the lens, a correction shows only if it puts the camera's axis where no lens has it."""
    flat = rows[:, POINT][:, :2] / rows[:, POINT][:, 2:]
    central = length(flat) < 0.5  # Within 27° of the axis, two terms describe any lens's bending.
    flat, places = flat[central], rows[central, PLACE]
    squares = length(flat) ** 2
    for axis, furthest in enumerate(_FURTHEST_CENTRE):
        terms = np.column_stack([np.ones(len(flat)), *(flat[:, axis] * squares**n for n in range(3))])
        fit, _, rank, _ = np.linalg.lstsq(terms, places[:, axis], rcond=1e-4)
        exact = rank == len(fit) and np.abs(terms @ fit - places[:, axis]).max() < _SAME_PLACE
        if exact and abs(fit[0] - 0.5) > furthest:
            raise FileError(
                path,
                "its gaze seems to have been corrected in Pupil Player, which leaves the 3D points as they "
                "were; to apply that, copy the recording's world.intrinsics beside it, or name a camera file",
            )
