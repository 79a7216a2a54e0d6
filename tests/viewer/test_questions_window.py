import numpy as np
import pytest

from gazecast.analysis import api as gc
from gazecast.viewer.export.report import write_report
from gazecast.viewer.state.colours import BLUE, rgb

FEW_DRAWS = {"consistency": {"relabellings": 99}, "permutation": {"permutations": 99, "surrogates": 99}}


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    gc.write_demo(folder, scenario="groups", observers=8, objects=["duck", "teapot"], cell_mm=4)
    return gc.open_study(folder).save_settings({("parameters",): FEW_DRAWS})


def test_each_question_is_answered_from_the_menu_with_a_plot(ui, groups):
    ui.open(groups.path)
    for title, key, words in [
        ("Whole study", "overall", "95% interval"),
        ("Reliability", "reliability", "With 8 observers"),
        ("Time course", "time-course", "After the first"),
        ("Regions against chance", "region-preference", "Of 4 regions"),
        ("Compare regions", "compare-regions", "for group expert"),
        ("Time to first look", "first-look", "found soonest"),
        ("Compare models", "compare-models", "of 2 objects"),
    ]:
        ui.menu("Analysis", title)
        ui.accept()
        dock = ui.window.docks.widget(key)
        assert words in dock.verdict.text()
        drawn = np.abs(ui.pixels(dock.tabs.currentWidget()) - rgb(BLUE)).max(axis=2) < 20
        assert drawn.sum() > 20, title


def test_the_report_answers_them_and_others_when_asked(groups, tmp_path):
    write_report(groups, tmp_path / "report.html", also=["compare-models"])
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in (
        "Obuchowski",
        "Spearman–Brown",
        "pointwise 95%",
        "Welch",
        "Kaplan",
        "paired difference in normal score",
    ):
        assert words in page
    assert "Left out" not in page
