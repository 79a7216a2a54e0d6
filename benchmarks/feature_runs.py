"""What `features.py` runs, each in a process of its own. The working folder holds the input as `study`."""

import faulthandler
import itertools
import os
import shutil
import sys
import time
from collections import ChainMap
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

# By size, the inputs that it has. In a study, heads sway by 20 mm unless it says otherwise.
INPUTS = {
    "usual": {
        "study": {},
        "recordings": {"trial_s": 3.0},
        "images": {},
        "motion": {"objects": 3, "scenario": "turntable", "sway_mm": 0},
        "scene": {"objects": 3, "scenario": "shelf", "sway_mm": 0},
        "scan": {"vertex_count": 50_000},
        "video": {"trial_s": 5.0},
    },
    "small": {"study": {"objects": 3, "observers": 18}},
    "still": {"study": {"sway_mm": 0}},
    "walking": {"study": {"scenario": "walk", "sway_mm": 0}},
    "observers": {"study": {"observers": 300}},
    "objects": {"study": {"objects": 150}},
    "vertices": {"study": {"vertex_count": 500_000}, "scan": {"vertex_count": 500_000}},
    "length": {"recordings": {"trial_s": 30.0}, "video": {"trial_s": 50.0}},
}
OBJECT = "cat-1"


class Feature(NamedTuple):
    call: Callable | None
    """Of the public names and the opened input."""
    command: str
    clicks: Callable | None
    """Of a `User`."""
    input: str = "study"

    def has(self, route):
        return {"python": self.call, "command": self.command, "window": self.clicks}[route] is not None


def analysis(function, command, title):
    return Feature(
        lambda api, study: getattr(api, function)(study), f"{command} study", lambda user: user.menu(title)
    )


def figure(name):
    return Feature(
        lambda api, study: api.write_figure(
            study, api.FigureSpec(objects=(name,), look=api.Look.first(study)), "out.png"
        ),
        f"figure study --object {name} -o out.png",
        lambda user: user.menu("Export figure…"),
    )


HEAT_MAP = Feature(
    lambda api, study: api.heat_map(study, OBJECT),
    f"heatmap study --object {OBJECT} -o out.csv",
    lambda user: user.window.session.show(OBJECT),
)
FEATURES = {
    "heatmap": HEAT_MAP,
    "saliency": Feature(
        lambda api, study: api.saliency_map(study, OBJECT, "learned"),
        f"saliency study/meshes/{OBJECT}.ply --model learned -o out.csv",
        lambda user: user.menu("Feature contributions"),
    ),
    "map": Feature(
        lambda api, study: api.map_fixations(study),
        "map study -o out.csv",
        lambda user: user.menu("Export mapped fixations…"),
    ),
    "regions": analysis("measure_regions", "regions", "Regions of interest"),
    "consistency": analysis("consistency_test", "consistency", "Consistency test…"),
    "permutation": analysis("permutation_test", "permutation", "Permutation test…"),
    "scores": analysis("score_model", "score", "Scores…"),
    "compare": analysis("compare", "compare", "Compare groups…"),
    "sweep": analysis("sweep", "sweep", "Sweep…"),
    "leaderboard": analysis("leaderboard", "leaderboard", "Leaderboard…"),
    "fit": analysis("fit_model", "fit", "Fit a model…"),
    "overall": analysis("whole_study", "overall", "Whole study…"),
    "reliability": analysis("reliability", "reliability", "Reliability…"),
    "time-course": analysis("time_course", "time-course", "Time course…"),
    "region-preference": analysis("region_preference", "region-preference", "Regions against chance…"),
    "compare-regions": analysis("compare_regions", "compare-regions", "Compare regions…"),
    "first-look": analysis("first_look", "first-look", "Time to first look…"),
    "compare-models": analysis("compare_models", "compare-models", "Compare models…"),
    "motion-heatmap": HEAT_MAP._replace(input="motion"),
    "motion-scores": analysis("score_model", "score", "Scores…")._replace(input="motion"),
    "scene-heatmap": HEAT_MAP._replace(input="scene"),
    "scene-dwell": analysis("object_dwell", "dwell", "Dwell on objects…")._replace(input="scene"),
    "figure": figure(OBJECT),
    "scan-figure": figure("bust-0")._replace(input="scan"),
    "video": Feature(
        lambda api, study: api.write_video(study, OBJECT, api.Look(), api.Film(), "out.mp4"),
        f"replay study --object {OBJECT} -o out.mp4",
        lambda user: user.menu("Export video…"),
    ),
    "report": Feature(
        lambda api, study: api.write_report(study, "out.html"),
        "report study -o out.html",
        lambda user: user.menu("Write report…"),
    ),
    "fixations": Feature(
        lambda api, _: api.detect_fixations(api.gaze_of(api.read_recording("study/recordings/p01"))),
        "fixations study/recordings/p01",
        lambda user: user.window.opener.open(Path("study/recordings/p01")),
        "recordings",
    ),
    "calibrate": Feature(
        lambda api, study: api.calibrations_in(study.path),
        "calibrate study",
        lambda user: user.menu("Calibrations"),
        "recordings",
    ),
    "import": analysis("import_study", "import", "Import again")._replace(input="recordings"),
    "track": Feature(
        None,
        "track study/meshes/cat.ply study/recordings/p01/world.mp4 --camera study/recordings/p01/world.intrinsics "
        "-o out.csv",
        None,
        "video",
    ),
    "detect": Feature(
        lambda api, _: api.detect(
            model := api.load_model("cat-plain"), api.picture_for(model, api.read_image("study/photo.png"))
        ),
        "dpm detect cat-plain study/photo.png",
        lambda user: user.menu("Open image…"),
        "images",
    ),
    "filters": Feature(
        lambda api, _: api.save_filters(api.load_model("cat"), Path("out.png")),
        "dpm filters cat -o out.png",
        lambda user: user.menu("Filters"),
        "images",
    ),
}


def make(size, kind, folder):
    import inputs
    import numpy as np
    from PIL import Image
    from scan import scan_study

    from gazecast.analysis.simulator.hand_held import write_hand_held_study
    from gazecast.analysis.simulator.raw import write_raw_study
    from gazecast.analysis.study.regions import save_regions

    if kind == "recordings":
        write_raw_study(Path(folder), observers=2, **INPUTS[size][kind])
    elif kind == "video":
        write_hand_held_study(Path(folder), observers=1, prints=[("cat", "grey")], **INPUTS[size][kind])
    elif kind == "scan":
        scan_study(Path(folder), **INPUTS[size][kind])
    elif kind == "images":
        inputs.study(Path(folder), 1, 5000, 2)
        grain = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
        Image.fromarray(grain).resize((500, 375)).save(Path(folder) / "photo.png")
    else:
        study = inputs.study(Path(folder), **INPUTS[size][kind])
        if size == "walking":  # Its trials have no conditions to compare.
            with (study.path / "study.toml").open("a") as settings:
                settings.write('\n[parameters.compare]\nby = "group"\n')
        for name in study.objects[:3]:
            save_regions(study, name, {"top": study.surface(name).mesh.vertices[:, 1] > 0})


def python(name):
    more = {
        "recordings": ["analysis.tracking.api"],
        "images": ["analysis.dpm.api", "viewer.export.dpm"],
    }
    modules = [
        import_module(f"gazecast.{own}")
        for own in ("analysis.api", "viewer.api", *more.get(FEATURES[name].input, []))
    ]
    api = SimpleNamespace(**ChainMap(*map(vars, modules)))
    started = time.perf_counter()
    FEATURES[name].call(api, api.open_study("study"))
    print(time.perf_counter() - started)


def command(name):
    script = shutil.which("gazecast", path=Path(sys.executable).parent)
    os.execv(script, [script, *FEATURES[name].command.split()])


class User:
    """Works the window, and takes each dialog's defaults."""

    def __init__(self):
        from PySide6.QtWidgets import QFileDialog
        from window import our_window

        from gazecast.viewer.qt import services

        self.application, self.window = our_window("study")
        services.ask_save_path = lambda _, __, suffixes, *more: Path(f"out{suffixes[0]}")
        answers = iter(["study/photo.png", ""])
        QFileDialog.getOpenFileName = lambda *_, **__: [next(answers)]

    def menu(self, title):
        from PySide6.QtWidgets import QDialog

        next(action for own, action in self.window.commands.actions.items() if own.title == title).trigger()
        self.application.processEvents()
        for dialog in self.window.findChildren(QDialog):
            dialog.export_button.click() if hasattr(dialog, "export_button") else dialog.accept()


def window(name):
    """With STALLS set, it prints where each thread is when the window has stood still for 100 ms."""
    from PySide6.QtCore import QTimer
    from window import settle

    def beat():
        beats.append(time.perf_counter())
        if os.environ.get("STALLS"):
            faulthandler.dump_traceback_later(0.1)

    user, beats, heart = User(), [], QTimer(interval=5)
    heart.timeout.connect(beat)
    heart.start()
    beat()
    FEATURES[name].clicks(user)
    for _ in range(3):
        settle(user.application, user.window)
    beat()
    faulthandler.cancel_dump_traceback_later()
    if user.window.banner.property("role") == "error" and user.window.banner.message:
        sys.exit(user.window.banner.message)
    print(beats[-1] - beats[0], max(after - before for before, after in itertools.pairwise(beats)))
    user.window.close()


ROUTES = {route.__name__: route for route in (python, command, window)}

if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(*sys.argv[2:])
    else:
        os.chdir(sys.argv[3])
        ROUTES[sys.argv[1]](sys.argv[2])
