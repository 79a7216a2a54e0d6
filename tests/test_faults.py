import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from shapes import look, make_study, plane

from gazecast.analysis.api import fit_model, leaderboard, map_fixations, sweep
from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.errors import Cancelled, FileError
from gazecast.analysis.core.output import new_folder, replacing
from gazecast.analysis.gaze.heatmap import heat_map
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.stats.comparison import compare
from gazecast.analysis.stats.consistency import consistency_test
from gazecast.analysis.stats.permutation import permutation_test
from gazecast.analysis.stats.scores import score_model
from gazecast.analysis.study.regions import save_regions
from gazecast.analysis.study.study import open_study

SHEET = plane(np.linspace(-80, 80, 41))
SAVES = {
    "settings": "study.save_settings({('title',): 'x' * 5000})",
    "regions": "save_regions(study, 'thing', {'new': np.ones(41 * 41, bool)})",
    "dpm": "save_model(study.path / 'out.npz', load_model('cat'))",
    "weights": "write_weights(study.path / 'out.npz', read_weights(SHIPPED_PATH))",
    "import": "import_log.save(study, study.fixations[np.zeros(99, int)], [], FixationParameters())",
    "figure": "save_plot(lambda figure: figure.subplots(), study.path / 'out.png')",
    "pdf": "save_plot(lambda figure: figure.subplots(), study.path / 'out.pdf')",
    "table": "write_table(study.path / 'out.csv', pl.DataFrame({'x': np.arange(9000)}))",
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def saved_with_fault(folder, save, fault):
    study = make_study(folder, SHEET, [look((0, 0, 0))], "title = 'earlier'")
    save_regions(study, "thing", {"earlier": np.ones(41 * 41, bool)})
    for name in ("out.csv", "out.npz", "out.pdf", "out.png"):
        (folder / name).write_text("earlier")
    before = contents(folder)
    script = f"""
import os, resource, signal, sys
import numpy as np, polars as pl
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.saliency.models import SHIPPED_PATH
from gazecast.analysis.saliency.weights import read_weights, write_weights
from gazecast.analysis.tracking.importing import import_log
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.viewer.plots.style import save_plot
from gazecast.analysis.study.regions import save_regions
from gazecast.analysis.study.study import open_study
study = open_study({str(folder)!r})
{fault}
try:
    {save}
except FileError as error:
    sys.exit(str(error))
"""
    ran = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert contents(folder) == before
    return ran


@posix_only
@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_a_kill_during_a_save_loses_nothing(tmp_path, gazecast, save):
    fault = "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)"
    assert saved_with_fault(tmp_path, save, fault).returncode == -signal.SIGKILL
    assert list(tmp_path.rglob(".gazecast-*"))
    gazecast("--version")
    assert not list(tmp_path.rglob(".gazecast-*"))


@posix_only
def test_a_folder_that_a_kill_left_half_made_can_be_made_again(tmp_path):
    script = f"""
import os, pathlib, signal
from gazecast.analysis.core.output import new_folder
with new_folder(pathlib.Path({str(tmp_path)!r})) as draft:
    (draft / "half").write_text("")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with new_folder(tmp_path) as draft:
        (draft / "whole").write_text("")
    assert [path.name for path in tmp_path.iterdir()] == ["whole"]


def test_another_run_leaves_a_write_under_way_alone(tmp_path):
    with replacing(tmp_path / "out.txt") as temporary:
        temporary.write_text("whole")
        subprocess.run(
            [sys.executable, "-c", "from gazecast.cli.app import main; main(['--version'])"], check=True
        )
    assert (tmp_path / "out.txt").read_text() == "whole"


@posix_only
@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_a_full_disk_is_a_message_and_loses_nothing(tmp_path, save):
    message = saved_with_fault(tmp_path, save, "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))").stderr
    assert "cannot be written" in message and ".gazecast-" not in message
    assert not list(tmp_path.rglob(".gazecast-*"))


@posix_only
def test_a_kill_during_a_cache_write_changes_no_result(tmp_path, monkeypatch):
    study = make_study(tmp_path / "study", SHEET, [look((0, 0, 0))])
    expected = heat_map(study, "thing").density
    monkeypatch.setenv("GAZECAST_CACHE", str(tmp_path / "cache"))
    script = f"""
import os, signal, numpy as np
from gazecast.analysis import api
np.lib.format.write_array = lambda file, *_, **__: file.write(b"half") and os.kill(os.getpid(), signal.SIGKILL)
api.heat_map(api.open_study({str(study.path)!r}), "thing")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert list((tmp_path / "cache").rglob(".gazecast-*"))
    cache.forget()
    assert np.array_equal(heat_map(open_study(study.path), "thing").density, expected)


def test_analyses_write_nothing_into_the_study(small_demo, gazecast, tmp_path):
    before = contents(small_demo.path)
    for command in ("info", "map", "consistency", "quality"):
        gazecast(command, small_demo.path)
    assert contents(small_demo.path) == before and not list(small_demo.path.rglob(".*"))


@pytest.mark.parametrize(
    "analysis",
    [consistency_test, permutation_test, score_model, compare, sweep, leaderboard, fit_model, map_fixations],
)
def test_every_analysis_can_be_cancelled(small_demo, analysis):
    reached = []

    def progress(fraction, _):
        reached.append(fraction)
        if fraction > 0.35:
            raise Cancelled

    with pytest.raises(Cancelled):
        analysis(small_demo, progress=progress)
    assert max(reached) < 0.7 and not (small_demo.path / "models").exists()


def test_a_cancelled_demo_leaves_nothing(tmp_path):
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        write_demo(tmp_path / "demo", cell_mm=6, progress=cancel)
    assert not list(tmp_path.iterdir())


def test_two_open_copies_keep_each_others_settings(tmp_path):
    one, other = make_study(tmp_path, SHEET), open_study(tmp_path)
    one.save_settings({("title",): "One"})
    assert other.save_settings({("units",): "mm"}).settings.title == "One"


def test_a_changed_mesh_is_never_answered_from_the_cache(tmp_path):
    near = heat_map(make_study(tmp_path, SHEET, [look((0, 0, 0))]), "thing").density.max()
    status = (tmp_path / "meshes" / "thing.ply").stat()
    study = make_study(tmp_path, plane(np.linspace(-80, 80, 41), z=-700), [look((0, 0, 0))])
    os.utime(tmp_path / "meshes" / "thing.ply", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert heat_map(study, "thing").density.max() == pytest.approx(near / 4, rel=0.01)


@pytest.mark.parametrize("name", ["meshes/thing.ply", "fixations.csv", "study.toml"])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name):
    make_study(tmp_path, SHEET, [look((0, 0, 0))], "units = 'mm'")
    os.truncate(tmp_path / name, limits.FILE_BYTES + 1)
    with pytest.raises(FileError, match="the limit is"):
        open_study(tmp_path).mesh_file("thing")
