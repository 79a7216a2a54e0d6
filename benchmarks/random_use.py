"""Works the window at random, and reports each crash, traceback, hang and file that changed unasked.

It needs a display: `xvfb-run -a -s '-screen 0 1366x768x24' python benchmarks/random_use.py --actions 10000 --seed 1`.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

from random_use import use_at_random

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder in which the studies and the log stay")
    options, started_s = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        actions, faults = use_at_random(
            (options.keep or Path(scratch)).resolve(), options.seed, options.actions
        )
    print(*faults, sep="\n\n")
    cpu_s = os.times().children_user + os.times().children_system
    print(f"Seed {options.seed}: {len(actions):,} actions, {len(faults)} different faults")
    print(f"{time.monotonic() - started_s:.0f} s, and {cpu_s:.0f} s of processor time")
    sys.exit(bool(faults))
