"""Every feature through Python, the command and the window, at the usual size and at ten times each dimension.

Every run is a new process with an empty cache. It gives seconds, peak memory and the window's longest stall.
Python's seconds leave out its start-up, and the window's count from the click. It needs a display.
"""

import argparse
import shutil
import sys

from feature_runs import FEATURES, INPUTS, ROUTES
from timing import empty_cache, process, scratch


def main(sizes, features, routes):
    runner = [sys.executable, __file__.replace("features.py", "feature_runs.py")]
    for size, inputs in ((size, INPUTS[size]) for size in sizes):
        for kind in inputs:
            if not (own := [name for name in features if FEATURES[name].input == kind]):
                continue
            with scratch() as folder:
                process(*runner, "make", size, kind, folder / "input")
                for name in own:
                    cells = []
                    for route in routes:
                        empty_cache()
                        shutil.rmtree(folder / "run", ignore_errors=True)
                        shutil.copytree(folder / "input", folder / "run" / "study")
                        whole_s, megabytes, printed = process(*runner, route, name, folder / "run")
                        took_s, *stall_s = [whole_s] if route == "command" else map(float, printed.split())
                        stall = "".join(f", stall {1000 * own:4.0f} ms" for own in stall_s)
                        cells.append(f"{route} {took_s:6.1f} s {megabytes:5.0f} MB{stall}")
                    print(f"{size:<10}{name:<13}{'   '.join(cells)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, choices in (("--sizes", INPUTS), ("--features", FEATURES), ("--routes", ROUTES)):
        parser.add_argument(option, nargs="+", choices=choices, default=list(choices))
    main(**vars(parser.parse_args()))
