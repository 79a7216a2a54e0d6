"""Each study feature through Python, the command and the window: `features.py [SIZE…]`. Needs a display.

Every run is a new process with an empty cache. It gives seconds, peak memory and the window's longest stall.
"""

import itertools
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

SIZES = {
    "usual": {},
    "observers": {"observers": 300},
    "objects": {"objects": 150},
    "vertices": {"vertex_count": 500_000},
}
# The Python function, the command with its options, and the menu entry.
FEATURES = {
    "heat map": ("heat_map", ["heatmap", "--object", "bust-0"], None),
    "consistency": ("consistency_test", ["consistency"], "Consistency test…"),
    "permutation": ("permutation_test", ["permutation"], "Permutation test…"),
    "scores": ("score_model", ["score"], "Scores…"),
    "compare": ("compare", ["compare"], "Compare groups…"),
}


def through_python(path, feature):
    from gazecast.analysis import api

    function, started = getattr(api, FEATURES[feature][0]), time.perf_counter()
    function(api.open_study(path), *["bust-0"] * (feature == "heat map"))
    print(
        json.dumps([time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000])
    )


def through_window(path, feature):
    """The heat map is that of the next object, since the first is on screen already."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QDialog
    from window import our_window, settle

    application, window = our_window(path)
    beats, heart = [time.perf_counter()], QTimer(interval=5)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    title = FEATURES[feature][2] or "Next object"
    next(action for command, action in window.commands.actions.items() if command.title == title).trigger()
    application.processEvents()
    for dialog in window.findChildren(QDialog):
        dialog.accept()
    for _ in range(3):
        settle(application, window)
    beats.append(time.perf_counter())
    print(json.dumps([beats[-1] - beats[0], max(b - a for a, b in itertools.pairwise(beats))]))
    window.close()


def main(sizes):
    import inputs
    from timing import command, empty_cache, scratch

    def measured(function, path, feature):
        empty_cache()
        arguments = [sys.executable, __file__, function.__name__, path, feature]
        return json.loads(subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout)

    for size in sizes or SIZES:
        with scratch() as folder:
            path = inputs.study(folder / "study", **SIZES[size]).path
            for feature, (_, (name, *options), _) in FEATURES.items():
                python_s, megabytes = measured(through_python, path, feature)
                empty_cache()
                command_s, _ = command(name, path, *options)
                window_s, stall_s = measured(through_window, path, feature)
                print(
                    f"{size:<10}{feature:<13}Python {python_s:6.1f} s {megabytes:5.0f} MB   "
                    f"command {command_s:6.1f} s   "
                    f"window {window_s:6.1f} s, longest stall {1000 * stall_s:4.0f} ms",
                    flush=True,
                )


if __name__ == "__main__":
    if sys.argv[1:2] and sys.argv[1].startswith("through_"):
        globals()[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
    else:
        main(sys.argv[1:])
