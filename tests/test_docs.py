import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from dpm_scenes import write_keys

from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.settings import read_settings

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(f"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))


def test_the_python_page_runs(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    write_keys(tmp_path / "keys")
    (tmp_path / "keys.toml").write_text(blocks("gazedpm-experiments.md", "toml")[0], "utf-8")
    script = "\n".join(blocks("python.md", "python"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert {"figure.pdf", "turn.gif", "report.html"} <= {file.name for file in tmp_path.iterdir()}


def test_the_documented_version_1_settings_open(tmp_path):
    (tmp_path / "study.toml").write_text(blocks("study-format.md", "toml")[0], "utf-8")
    settings = read_settings(tmp_path / "study.toml")
    assert settings.placement("bust", "left").rotation_deg == (0, 35, 0)
    assert settings.exclusions[0].observer == "p07"


def test_the_worked_example_runs(gazecast, tmp_path, monkeypatch):
    write_demo(tmp_path / "lab", scenario="groups", objects=["bust"], observers=6, cell_mm=4)
    (tmp_path / "lab" / "participants.csv").write_text(blocks("worked-example.md", "csv")[0])
    monkeypatch.chdir(tmp_path)
    gazecast("map", "lab", "-o", "mapped.csv")
    found = {}
    exec(blocks("worked-example.md", "python")[0], found)
    own = pl.read_csv("mapped.csv").filter(pl.col("hit") != "miss", observer="p04")
    share = own.filter(pl.col("y") > 15)["duration_s"].sum() / own["duration_s"].sum()
    assert found["head_share"]["novice", "p04"] == pytest.approx(share) and 0 < share < 1


def test_the_api_reference_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run python scripts/api_reference.py"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {file}#{anchor}"
