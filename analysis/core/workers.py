"""Processes that run jobs on this machine, for work whose threads would wait for the interpreter's lock.

They are no children of `multiprocessing`, which would run a user's script again in each of them.
"""

import contextlib
import os
import pickle  # noqa: TID251 (only between a process and its own workers)
import queue
import subprocess
import sys
import threading
from collections.abc import Callable

from gazecast.analysis.core import parallel
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress


class Workers:
    def __init__(self, count: int) -> None:
        # A thread more than a worker's share uses the cores that fall idle as the last jobs end.
        command = [sys.executable, "-P", "-m", __name__, str(parallel.CORES // count + 1)]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self._all = [
            # A session of its own keeps Ctrl+C from it: the parent alone answers that.
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
            for _ in range(count)
        ]
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        for process in self._all:
            self._idle.put(process)

    def run(self, work: Callable[[Progress], Arrays], progress: Progress) -> Arrays:
        """Wait for a worker to do the work, which must be picklable."""
        process = self._idle.get()
        assert process.stdin and process.stdout
        try:
            pickle.dump(work, process.stdin)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), tuple):
                progress(*answer)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise GazecastError(
                "A job's process stopped, perhaps for lack of memory. Finished jobs are kept."
            ) from error
        finally:
            self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return dict(answer)

    def kill(self) -> None:
        for process in self._all:
            process.kill()

    def close(self) -> None:
        """After `kill`, once no `run` is under way."""
        for process in self._all:
            with contextlib.suppress(OSError):
                process.communicate()


def _serve(threads: int) -> None:
    parallel.CORES = threads
    to_parent, talking = sys.stdout.buffer, threading.Lock()

    def send(answer: object) -> None:
        try:
            with talking:
                to_parent.write(pickle.dumps(answer))
                to_parent.flush()
        except OSError:  # The parent was killed.
            os._exit(1)

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work = pickle.load(sys.stdin.buffer)
        try:
            send(work(lambda fraction, message: send((fraction, message))))
        except Exception as error:
            send(error)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
