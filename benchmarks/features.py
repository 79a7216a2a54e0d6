"""Every feature through Python, the command and the window, at the usual size and at ten times each dimension.

Every run is a new process with an empty cache. It gives seconds, peak memory and the window's longest stall.
Python's seconds leave out its start-up, and the window's count from the click. It needs a display.
A first run with `--sizes small` compiles the kernels.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from feature_runs import FEATURES, INPUTS, ROUTES
from timing import empty_cache, process, scratch

from gazecast.analysis.core.folders import user_folder

RUNNER = sys.executable, Path(__file__).with_name("feature_runs.py")


def main(sizes, features, routes, beside, keep):
    for size in sizes:
        for kind in INPUTS[size]:
            if not (own := [name for name in features if FEATURES[name].input == kind]):
                continue
            with scratch() as folder:
                source = made(size, kind, keep or folder)
                for name in own:
                    cells = [
                        cell(route, name, source, folder / "run", beside)
                        for route in routes
                        if FEATURES[name].has(route)
                    ]
                    print(f"{size:<10}{name:<19}{'   '.join(cells)}", flush=True)


def made(size, kind, folder):
    """The input, which is simulated unless an earlier run left it in this folder."""
    if not (source := folder / f"{size}-{kind}").exists():
        shutil.rmtree(draft := folder / "draft", ignore_errors=True)
        process(*RUNNER, "make", size, kind, draft)
        draft.rename(source)
    return source


def cell(route, name, source, folder, beside):
    try:
        took_s, megabytes, stall_s = timed(route, name, source, folder)
        text = f"{route} {took_s:6.1f} s {megabytes:5.0f} MB"
        if route == "window":
            return f"{text}, stall {1000 * stall_s[0]:4.0f} ms"
        if beside:
            environment = os.environ | {"PYTHONPATH": str(beside.resolve() / ".typing")}
            theirs_s = timed(route, name, source, folder, environment)[0]
            return f"{text}, beside {theirs_s:6.1f} s: {theirs_s / took_s:4.1f}×"
        return text
    except RuntimeError:
        return f"{route} FAILED"


def timed(route, name, source, folder, environment=None):
    empty_cache()
    shutil.rmtree(
        user_folder(), ignore_errors=True
    )  # Or the report and the window would repeat earlier runs.
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder / "study")
    whole_s, megabytes, printed = process(*RUNNER, route, name, folder, environment=environment)
    took_s, *stall_s = [whole_s] if route == "command" else map(float, printed.split())
    return took_s, megabytes, stall_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, choices in (("--sizes", INPUTS), ("--features", FEATURES), ("--routes", ROUTES)):
        parser.add_argument(option, nargs="+", choices=choices, default=list(choices))
    parser.add_argument(
        "--beside", type=Path, help="Another checkout, whose Python and command are timed too."
    )
    parser.add_argument(
        "--keep", type=Path, help="A folder that keeps the simulated inputs for the next run."
    )
    main(**vars(parser.parse_args()))
