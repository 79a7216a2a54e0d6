"""A second process for exports.

An off-screen OpenGL context cannot safely share a process with Qt's, and Matplotlib would hold the
interpreter, and so the window, for seconds.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from gazecast.analysis.core.errors import Cancelled, GazecastError
from gazecast.analysis.core.progress import Progress

Result = TypeVar("Result")

_POLL_S = 0.4
_WIND_DOWN_S = 10


class _CancelledMeanwhile(Cancelled):
    """While the other process was silent, as it is when it starts or draws."""


class ExportProcess:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None
        self._pipe: Any = None

    def run(self, function: Callable[..., Result], *arguments: object, progress: Progress) -> Result:
        """Call `function(*arguments, progress)` there and wait. Call it from a job, with a module's function."""
        while not self._lock.acquire(timeout=0.1):
            progress(0.0, "Waiting for another export")
        is_left_running = False
        try:
            if self._process is None or not self._process.is_alive():
                self._start()
            self._pipe.send((function, arguments))
            return cast(Result, self._await(progress))
        except _CancelledMeanwhile:
            is_left_running = True
            threading.Thread(target=self._wind_down, name="export", daemon=True).start()
            raise
        except (EOFError, OSError) as error:
            raise GazecastError("The export stopped unexpectedly. Earlier files are unchanged.") from error
        finally:
            if not is_left_running:
                self._lock.release()

    def close(self) -> None:
        if self._lock.acquire(timeout=_WIND_DOWN_S):
            self._lock.release()
        if self._process is not None:
            self._process.terminate()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end,), daemon=True)
        process.start()
        self._process = process
        far_end.close()

    def _await(self, progress: Progress) -> object:
        latest = 0.0, ""
        while True:
            while not self._pipe.poll(_POLL_S):
                try:
                    progress(*latest)
                except Cancelled:
                    raise _CancelledMeanwhile from None
            kind, value = self._pipe.recv()
            if kind == "error":
                raise value
            if kind == "result":
                return value
            try:
                progress(*(latest := value))
                self._pipe.send(True)
            except Cancelled:  # The work ends there, so that it removes its temporary file.
                self._pipe.send(False)

    def _wind_down(self) -> None:
        """Stop the work at its next report. The next export waits for that, but the cancelled job does not."""
        try:
            while self._pipe.recv()[0] == "progress":
                self._pipe.send(False)
        except (EOFError, OSError):
            pass  # The process has gone, and the next export starts another.
        finally:
            self._lock.release()


def _serve(pipe: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # A software renderer needs every core for the window's own frames.
    talking = threading.Lock()

    def progress(fraction: float, message: str) -> None:
        with talking:
            pipe.send(("progress", (fraction, message)))
            if not pipe.recv():
                raise Cancelled

    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(("result", function(*arguments, progress)))
        except GazecastError as error:
            pipe.send(("error", GazecastError(str(error))))
        except Exception as error:
            pipe.send(("error", error))
