import os
import re
import subprocess
import sys
from pathlib import Path

from dpm_scenes import write_keys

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


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
