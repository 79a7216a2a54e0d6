"""Timing helpers for the benchmarks."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gazecast.analysis.core import cache
from gazecast.analysis.core.folders import cache_folder


def seconds(work, repeats=3, before=lambda: None):
    """The shortest of several runs. `before` is not timed."""
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@contextlib.contextmanager
def scratch():
    """A temporary folder, which also holds the cache and the user's data while the block runs."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAZECAST_HOME"] = f"{folder}/home"
        os.environ["GAZECAST_CACHE"] = f"{folder}/cache"
        yield Path(folder)


def empty_cache():
    """Forget every result. Compiled kernels stay."""
    cache.forget()
    for entry in cache_folder().glob("results/*"):
        entry.unlink()


def process(*arguments, environment=None):
    """A program's seconds, peak megabytes and output. The peak is never below this process's own size."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, arguments)), stdout=subprocess.PIPE, text=True, env=environment
    ) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000, printed


def command(*arguments):
    """Seconds and peak megabytes of one `gazecast` command."""
    return process(Path(sys.executable).with_name("gazecast"), *arguments)[:2]


def report(work, ours, baseline=None, target=""):
    """One line: our seconds, the baseline's, their ratio and the target."""
    versus = f"  baseline {baseline:8.3f} s  {baseline / ours:7.1f}×" if baseline else ""
    print(f"{work:<66}{ours:8.3f} s{versus}{f'  (target: {target})' if target else ''}", flush=True)


def shared_data():
    if "GAZECAST_DATA" not in os.environ:
        sys.exit("Set GAZECAST_DATA to the folder of real data.")
    return Path(os.environ["GAZECAST_DATA"])
