"""Times in a user's table, which may count from the recording's start or on the tracker's clock."""

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.recording.model import Recording

_SAME_S = 0.02


def recording_times(table: Table, column: str, recording: Recording, clock: str) -> Floats:
    """A column as recording time. With `clock` 'auto', the reading that falls within the recording counts."""
    if column.endswith("_ns"):
        if recording.clock.tick_s == 1e-9:
            return recording.clock.seconds(table.integers(column))
        return recording.clock.from_tracker_s(table.numbers(column, allow_missing=True) * 1e-9)
    own = table.numbers(column, allow_missing=True) * (1e-3 if column.endswith("_ms") else 1)
    mapped = recording.clock.from_tracker_s(own)
    if clock != "auto" or ("timestamp" in column and abs(recording.clock.start_s) < 1e8):
        return own if clock == "recording" else mapped
    own_share, mapped_share = (
        ((times > -1) & (times < recording.duration_s)).sum() for times in (own, mapped)
    )
    if own_share == mapped_share > 0 and np.nanmax(np.abs(own - mapped)) > _SAME_S:
        raise FileError(
            table.path,
            f"{column} could count from the start of {recording.path.name} or on the tracker's clock, which "
            f"then read {recording.clock.start_s:.3f} s; set table_clock to 'recording' or 'tracker'",
        )
    return mapped if mapped_share >= own_share else own
