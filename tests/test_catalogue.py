"""One new file and one line in the catalogue give an analysis its command, settings, menu entry and report section."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from shapes import look, make_study, sphere

from gazecast.viewer.display import has_display

ROOT = Path(__file__).parent.parent
IN_THE_WINDOW = """
from PySide6.QtWidgets import QApplication, QDialog
from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.window import Window

application, window = QApplication([]), Window()
window.session.open(open_study("study"))
next(action for action in window.commands.menus["Analysis"].actions() if action.text() == "Fixation length…").trigger()
window.findChild(QDialog).accept()
while window.docks.widget("length") is None:
    application.processEvents()
print(window.docks.widget("length").verdict.text(), list(window.docks.widget("length").plots))
window.close()
"""


@pytest.mark.skipif(not has_display(), reason="needs a display: run scripts/test")
def test_the_example_of_the_architecture_page(tmp_path):
    module, line = re.findall(
        "(?s)```(?:python|text)\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text("utf-8")
    )
    for part in ("analysis", "viewer", "cli", "assets"):
        shutil.copytree(ROOT / part, tmp_path / "gazecast" / part)
    (tmp_path / "gazecast" / "__init__.py").touch()
    (tmp_path / "gazecast" / "analysis" / "stats" / "length.py").write_text(module, "utf-8")
    catalogue = tmp_path / "gazecast" / "analysis" / "core" / "catalogue.py"
    catalogue.write_text(
        catalogue.read_text("utf-8").replace("CATALOGUE = (\n", f"CATALOGUE = (\n{line}"), "utf-8"
    )
    rows = [
        look((0, 0, 0), onset_s=at, duration_s=duration_s) for at, duration_s in enumerate((0.05, 0.2, 0.4))
    ]
    make_study(tmp_path / "study", sphere(50, 2), rows)
    (tmp_path / "study" / "study.toml").write_text("[parameters.length]\nshortest_s = 0.1\n")

    def run(script):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "GAZECAST_HOME": str(tmp_path / "home")}
        done = subprocess.run(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    commands = (
        "length study -o saved.csv --plot length.png",
        "length study --shortest-s 0.3 -o given.csv",
        "report study -o report.html",
    )
    printed = run(
        "from gazecast.cli.app import main\n"
        + "".join(f"main({line.split()})\n" for line in commands)
        + IN_THE_WINDOW
    )
    assert [
        pl.read_csv(tmp_path / name)["mean_s"][0] for name in ("saved.csv", "given.csv")
    ] == pytest.approx([0.3, 0.4])
    assert (tmp_path / "length.png").stat().st_size > 5000
    assert "Fixations last 0.30 s" in (tmp_path / "report.html").read_text("utf-8")
    assert "Fixations last 0.30 s on average. ['Observers']" in printed
