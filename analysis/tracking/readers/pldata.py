"""Pupil Core's `.pldata` files: msgpack pairs of a topic and a packed sample, read as a stream.

Only the fields that are declared here are decoded. The rest, most of a gaze sample, is stepped over.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import nan
from pathlib import Path
from typing import TypeAlias

import msgpack
import msgspec
import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.tracking.readers.pupil_streams import GAZE_WIDTH, PUPIL_WIDTH

Packed: TypeAlias = bytes | msgspec.Raw
Point: TypeAlias = tuple[float, float, float]

_NO_POINT = (nan, nan, nan)
_LARGEST_SAMPLE_BYTES = 250_000_000  # A calibration, with all its pupil data, takes a few megabytes.
_READ_BYTES = 1 << 18
_SAMPLES_PER_REPORT = 20_000


class _Gaze(msgspec.Struct, gc=False):
    timestamp: float
    confidence: float
    norm_pos: tuple[float, float]
    gaze_point_3d: Point | None = None


class _Circle(msgspec.Struct, gc=False):
    normal: Point


class _Pupil(msgspec.Struct, gc=False):
    timestamp: float
    confidence: float
    norm_pos: tuple[float, float]
    id: int = 0
    method: str = ""
    diameter: float = nan
    diameter_3d: float = nan
    circle_3d: _Circle | None = None


class _Fixation(msgspec.Struct, gc=False):
    id: int
    timestamp: float
    duration: float


class Reference(msgspec.Struct):
    """A sighting of a calibration's target: in the scene picture, or in a headset's space."""

    timestamp: float
    norm_pos: tuple[float, float] | None = None
    mm_pos: Point | None = None


class Notice(msgspec.Struct):
    """A notification about a calibration. From Pupil Capture 2.0 on, its lists lie in `calib_data`."""

    ref_list: list[Reference] = []
    pupil_list: list[msgspec.Raw] = []
    calib_data: "Notice | None" = None


class Bundle(msgspec.Struct):
    """`pupil_data`, the one file that held every stream before Pupil Capture 1.8."""

    gaze: list[msgspec.Raw] = msgspec.field(default=[], name="gaze_positions")
    pupil: list[msgspec.Raw] = msgspec.field(default=[], name="pupil_positions")
    notify: list[msgspec.Raw] = msgspec.field(default=[], name="notifications")
    annotation: list[msgspec.Raw] = msgspec.field(default=[], name="annotations")
    fixations: list[msgspec.Raw] = []


def packed_samples(
    path: Path, notes: list[str], progress: Progress = silent, topic: str = ""
) -> Iterator[bytes]:
    """The samples whose topic contains this word. Memory does not grow with the file."""
    size, whole_bytes = path.stat().st_size, 0
    with path.open("rb", buffering=0) as file:
        pairs = msgpack.Unpacker(
            file,
            read_size=_READ_BYTES,
            max_buffer_size=_LARGEST_SAMPLE_BYTES,
            max_array_len=2,
            max_map_len=0,
            use_list=False,
        )
        for count, (own_topic, packed) in enumerate(pairs):
            whole_bytes = pairs.tell()
            if not count % _SAMPLES_PER_REPORT:
                limits.check_limit(path, count, limits.TABLE_ROWS, "samples or more")
                progress(whole_bytes / size, f"Reading {path.name}")
            if topic in own_topic:
                yield packed
    if whole_bytes < size:
        notes.append(
            f"{path.name} breaks off {size - whole_bytes:,} bytes before its end; all before was read"
        )


def gaze_rows(samples: Iterable[Packed]) -> Floats:
    """Rows as `pupil_streams.gaze_samples` takes them."""
    decoded = map(msgspec.msgpack.Decoder(_Gaze).decode, samples)
    rows = (
        (gaze.timestamp, gaze.confidence, *gaze.norm_pos, *(gaze.gaze_point_3d or _NO_POINT))
        for gaze in decoded
    )
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, GAZE_WIDTH)


def pupil_rows(samples: Iterable[Packed]) -> Floats:
    """Rows as `pupil_streams.pupil_samples` takes them."""

    def row(pupil: _Pupil) -> tuple[float, ...]:
        is_3d = "3d" in pupil.method
        normal = pupil.circle_3d.normal if pupil.circle_3d else _NO_POINT
        size = pupil.diameter_3d if is_3d else pupil.diameter
        return (pupil.timestamp, pupil.confidence, *pupil.norm_pos, pupil.id, *normal, is_3d, size)

    rows = map(row, map(msgspec.msgpack.Decoder(_Pupil).decode, samples))
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, PUPIL_WIDTH)


def fixation_rows(samples: Iterable[Packed]) -> list[tuple[float, float]]:
    """Each fixation's onset, and its duration in milliseconds. Capture reports it again whenever it grows."""
    reports = map(msgspec.msgpack.Decoder(_Fixation).decode, samples)
    return list({report.id: (report.timestamp, report.duration) for report in reports}.values())
