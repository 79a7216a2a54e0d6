"""How long an analysis can go without noticing a cancel, in CPU seconds of one thread, from an empty cache.

Usage: python benchmarks/cancelling.py STUDY ANALYSIS...

It runs as a job of the window does, and so notices at each report of progress, kernel and cache entry.
"""

import resource
import sys
import threading
import time
import traceback

from timing import empty_cache, scratch

from gazecast.analysis import api
from gazecast.analysis.core.progress import stop_signals


def longest_gap(study, name, **parameters):
    """Its length, and the line of Gazecast that ends it."""
    own, longest = threading.local(), [0.0, ""]

    def notice(*_):
        now_s = time.thread_time()
        if (gap_s := now_s - getattr(own, "noticed_s", now_s)) > longest[0]:
            frames = [frame for frame in traceback.extract_stack() if "gazecast" in frame.filename]
            longest[:] = gap_s, next(frame.name for frame in frames[::-1] if "core" not in frame.filename)
        own.noticed_s = now_s
        return False

    stop_signals.set((notice,))
    notice()
    api.analyse(study, name, notice, **parameters)
    return longest


if __name__ == "__main__":
    with scratch() as folder:
        for analysis in sys.argv[2:]:
            empty_cache()
            started_s, options = (
                time.process_time(),
                {"save_as": folder / "fit.npz"} if analysis == "fit" else {},
            )
            gap_s, place = longest_gap(api.open_study(sys.argv[1]), analysis, **options)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            whole = f"of {time.process_time() - started_s:.1f} s in all; peak so far {peak_mb:.0f} MB"
            print(f"{analysis:<19}{gap_s:5.2f} s before {place}, {whole}", flush=True)
