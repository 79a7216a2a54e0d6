"""The scene video: frames by number or by time, across the files that it is split into."""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.errors import FileError

SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".h264", ".mjpeg")
_FORMATS = "mov,mp4,matroska,avi,h264,mjpeg,jpeg_pipe"


@dataclass(frozen=True, eq=False)
class VideoPart:
    """One file. Its frame i was taken at `time_s[i]`."""

    path: Path
    time_s: Floats


@dataclass(frozen=True, eq=False)
class SceneVideo:
    parts: tuple[VideoPart, ...]

    @cached_property
    def time_s(self) -> Floats:
        return np.concatenate([part.time_s for part in self.parts])

    @cached_property
    def size_px(self) -> tuple[int, int]:
        return frame_size(self.parts[0].path)

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.time_s, *(_content_digest(part.path) for part in self.parts))

    def frame_at(self, time_s: float) -> int:
        return int(np.nanargmin(np.abs(self.time_s - time_s)))

    def frames_between(self, start_s: float, end_s: float) -> range:
        """The frames of this span, and one more on each side so that all of it can be interpolated."""
        inside = np.flatnonzero((self.time_s >= start_s) & (self.time_s <= end_s))
        if not len(inside):
            return range(0)
        return range(max(0, inside[0] - 1), min(len(self.time_s), inside[-1] + 2))

    def frames(self, numbers: range, *, colour: bool = False) -> Generator[tuple[int, Array], None, None]:
        """Each frame's number and picture, grey or RGB. Frames that the file lacks are passed over."""
        first = 0
        for part in self.parts:
            wanted = range(max(0, numbers.start - first), min(len(part.time_s), numbers.stop - first))
            if wanted:
                for number, picture in _decode(part.path, wanted, colour):
                    yield first + number, picture
            first += len(part.time_s)

    def picture(self, number: int) -> Array:
        """One frame in RGB."""
        return FrameCursor(self).picture(number)


class FrameCursor:
    """Reads RGB frames, and goes on from the last one where that is quicker than seeking."""

    def __init__(self, video: SceneVideo) -> None:
        self._video = video
        self._frames: Iterator[tuple[int, Array]] = iter(())
        self._current: tuple[int, Array] | None = None

    def picture(self, number: int) -> Array:
        if self._current is None or not 0 <= number - self._current[0] <= 15:
            self._frames = self._video.frames(range(number, len(self._video.time_s)), colour=True)
            self._current = next(self._frames, None)
        while self._current and self._current[0] < number:
            self._current = next(self._frames, None)
        if self._current is None:
            raise FileError(self._video.parts[-1].path, f"the video ends before frame {number:,}")
        return self._current[1]


def frame_size(path: Path) -> tuple[int, int]:
    with _opened(path) as (_, stream):
        return int(stream.width), int(stream.height)


def own_times_s(path: Path) -> Floats:
    """The times that a video file gives its frames."""
    with _opened(path) as (_, stream):
        return np.asarray(_stamps(path) * float(stream.time_base))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    import av

    try:
        # Playlist formats would let a file that calls itself a video open other files and addresses.
        options = {"format_whitelist": _FORMATS, "max_pixels": str(limits.VIDEO_PIXELS)}
        with av.open(str(path.absolute()), options=options, metadata_errors="replace") as container:
            if not container.streams.video:
                raise FileError(path, "it holds no video")
            stream = container.streams.video[0]
            # FFmpeg gives no size for frames past `max_pixels`.
            if stream.codec_context is None or not 0 < stream.width * stream.height <= limits.VIDEO_PIXELS:
                limit = f"the limit of {limits.VIDEO_PIXELS:,} pixels"
                raise FileError(path, f"its frames cannot be decoded, or are past {limit}")
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise FileError(path, f"the video cannot be read ({error.strerror})") from error


def _identity(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror})") from error
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content_digest(path: Path) -> str:
    def compute() -> str:
        state = xxhash.xxh3_128()
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                state.update(block)
        return state.hexdigest()

    return cache.remembered(("video digest", *_identity(path)), compute)


def _stamps(path: Path) -> Ints:
    """Presentation stamps in order, without decoding. Empty for a bare stream, which has none."""

    def compute() -> Ints:
        with _opened(path) as (container, stream):
            if container.format.name.split(",")[0] not in ("mov", "matroska"):
                return np.zeros(0, np.int64)
            packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
            return np.unique(np.array([packet.pts for packet in packets if packet.pts is not None], np.int64))

    return cache.remembered(("video stamps", *_identity(path)), compute)


def _decode(path: Path, wanted: range, colour: bool) -> Iterator[tuple[int, Array]]:
    import av

    stamps = _stamps(path)
    if 0 < len(stamps) <= wanted.start:
        return
    with _opened(path) as (container, stream):
        if len(stamps) and wanted.start:
            container.seek(int(stamps[wanted.start]), stream=stream)
        number = -1
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # USB cameras drop bytes: such a frame is only a short loss.
                frames, number = [], number + 1
            for frame in frames:
                number = int(np.searchsorted(stamps, frame.pts)) if len(stamps) else number + 1
                if number >= wanted.stop:
                    return
                if number >= wanted.start:
                    yield number, frame.to_ndarray(format="rgb24") if colour else _grey(frame)


def _grey(frame: Any) -> Array:
    if frame.format.name not in ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"):
        return np.asarray(frame.to_ndarray(format="gray"))
    luma = frame.planes[0]
    return np.frombuffer(luma, np.uint8).reshape(-1, luma.line_size)[: frame.height, : frame.width]
