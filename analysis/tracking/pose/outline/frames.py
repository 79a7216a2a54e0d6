"""A video's frames in any order, decoded ahead on the second core."""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.tracking.pose.outline.view import Frame
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo

_KEPT_BYTES = 300_000_000
_FEWEST_KEPT, _AHEAD = 24, 8


class Frames:
    """Counts from 0 within `numbers`. Going back costs a seek, so it then decodes a whole block."""

    def __init__(self, video: SceneVideo, lens: Lens, numbers: range) -> None:
        timed = np.flatnonzero(np.isfinite(video.time_s))  # A damaged list of times has holes.
        self.lens, self.time_s = lens, np.interp(numbers, timed, video.time_s[timed])
        self._video, self._numbers = video, numbers
        width, height = video.size_px
        self._capacity = max(_FEWEST_KEPT, _KEPT_BYTES // (3 * width * height))
        self._kept: dict[int, Future[Array | None]] = {}
        self._decoder = ThreadPoolExecutor(1)
        self._requested = self._last = 0
        # Only the decoder's thread touches these.
        self._stream: Generator[tuple[int, Array], None, None] | None = None
        self._decoded: tuple[int, Array] | None = None
        self._position = 0

    def __len__(self) -> int:
        return len(self._numbers)

    def __call__(self, index: int) -> Frame | None:
        """None for a frame that the file lacks."""
        if index not in self._kept and index == self._last - 1:
            self._request(index - self._capacity // 2, index + 1)
        self._request(index, index + 1 + (_AHEAD if index > self._last else 0))
        self._last = index
        picture = self._kept[index].result()
        return None if picture is None else Frame(picture, self.lens)

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)
        if self._stream is not None:
            self._stream.close()

    def _request(self, start: int, stop: int) -> None:
        # Frames that are skipped must be decoded anyway, and are wanted if tracking turns back.
        if 0 < start - self._requested < self._capacity // 2:
            start = self._requested
        for index in range(max(0, start), min(stop, len(self))):
            if index not in self._kept:
                self._kept[index] = self._decoder.submit(self._decode, self._numbers[index])
                self._requested = index + 1
        while len(self._kept) > self._capacity:
            del self._kept[max(self._kept, key=lambda index: abs(index - stop))]

    def _decode(self, number: int) -> Array | None:
        if self._stream is None or not 0 <= number - self._position < self._capacity:
            if self._stream is not None:
                self._stream.close()
            self._stream = self._video.frames(range(number, self._numbers.stop), colour=True)
            self._decoded = next(self._stream, None)
        self._position = number
        while self._decoded and self._decoded[0] < number:
            self._decoded = next(self._stream, None)
        # FFmpeg's aligned buffers, kept for long, leave gigabytes of holes that later ones do not fit.
        return self._decoded[1].copy() if self._decoded and self._decoded[0] == number else None
