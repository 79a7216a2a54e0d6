"""Reading a file in a process of its own, for native parsers that a damaged file can crash or hang."""

import io
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.cache import Arrays, stored
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_bytes

_REFUSED = 3
_PATIENCE_S = 120


def read_isolated(reader: Callable[[Path], Arrays], path: Path) -> Arrays:
    """What a module's function reads from the file. It is stored, so only the first time costs a process."""
    name = f"{reader.__module__}:{reader.__name__}"

    def read() -> Arrays:
        command = [sys.executable, "-P", "-m", __name__, name, str(path)]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each thread would count against the cap.
        try:
            child = subprocess.run(command, capture_output=True, env=environment, timeout=_PATIENCE_S)
        except subprocess.TimeoutExpired as error:
            raise FileError(path, f"it is damaged: reading it took over {_PATIENCE_S} s") from error
        if child.returncode == _REFUSED:
            raise FileError(path, child.stdout.decode())
        if child.returncode:
            raise FileError(path, "it is damaged: its reader could not get through it")
        return dict(np.load(io.BytesIO(child.stdout)))

    return stored((name, read_bytes(path)), read)


def _serve(name: str, path: str) -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = limits.UNPACKED_BYTES if hard == resource.RLIM_INFINITY else min(hard, limits.UNPACKED_BYTES)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    try:
        np.savez(packed := io.BytesIO(), allow_pickle=False, **pkgutil.resolve_name(name)(Path(path)))
    except FileError as error:
        sys.stdout.buffer.write(error.cause.encode())
        sys.exit(_REFUSED)
    sys.stdout.buffer.write(packed.getvalue())


if __name__ == "__main__":
    _serve(*sys.argv[1:])
