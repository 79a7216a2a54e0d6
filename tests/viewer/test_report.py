import json

import lxml.html
import pytest
from shapes import look, make_study, sphere

from gazecast.analysis import api as gc
from gazecast.analysis.core.progress import silent
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.stats.runs import runs_of
from gazecast.analysis.tracking.importing.import_log import read_log
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.readers import read_recording
from gazecast.viewer.api import write_report
from gazecast.viewer.export.methods_text import study_methods
from gazecast.viewer.export.report_sections import quality_section


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    gc.write_demo(folder, scenario="groups", observers=14, objects=["duck", "teapot"], cell_mm=5)
    exclusions = [{"observer": "p01", "reason": "slipped"}]
    return gc.open_study(folder).save_settings({("exclusions",): exclusions})


def test_it_opens_with_the_findings_of_all_that_was_run_by_command_or_in_the_window(
    ui, groups, gazecast, tmp_path
):
    before = {path: path.read_bytes() for path in groups.path.rglob("*") if path.is_file()}
    compared = gazecast("compare", groups.path, "--by", "group", "--a", "expert").strip().splitlines()[-1]
    gazecast("compare", groups.path, "--by", "light", "--permutations", 99)
    gazecast("consistency", groups.path)
    gazecast("score", groups.path, "--model", "curvature")
    ui.open(groups.path)
    ui.menu("Analysis", "Sweep")
    ui.accept()
    assert [run.analysis for run in runs_of(groups)] == [
        "sweep",
        "score",
        "consistency",
        "compare",
        "compare",
    ]
    assert before == {path: path.read_bytes() for path in groups.path.rglob("*") if path.is_file()}

    ui.will_save_as(tmp_path / "report.html")
    ui.menu("File", "Write report")
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    titles = [title.partition(",")[0] for title in page.xpath("//h2/text()")]
    assert titles[:3] == ["Findings", "Maps", "Whole study"]
    counts = {"Compare groups": 2, "Sweep": 1, "Consistency test": 1, "Scores": 2, "Leaderboard": 0}
    assert {title: titles.count(title) for title in counts} == counts
    comparisons = page.xpath("//h2[starts-with(text(), 'Compare groups')]/ancestor::section")
    assert "too little evidence" in comparisons[0].text_content()
    assert all(len(one.xpath(".//img[contains(@alt, ' on ')]")) >= 3 for one in comparisons)
    assert "model Curvature" in page.text_content()
    assert compared in page.xpath("//dl")[0].text_content()
    assert {link[1:] for link in page.xpath("//a/@href")} <= set(page.xpath("//@id"))
    is_long = {len(one.xpath(".//tbody/tr")) > 12: one.get("open") is None for one in page.xpath("//details")}
    assert is_long == {True: True, False: False}


def test_methods_count_the_observers_and_say_what_is_not_recorded(groups):
    methods = study_methods(groups)
    assert "13 observers" in methods["Observers"] and "(n = 6)" in methods["Observers"]
    assert (
        "Excluded (slipped)" in methods["Exclusions"] and "1 of 14 observers wholly" in methods["Exclusions"]
    )
    assert "does not record the tracker" in methods["Tracker, rate, calibration and pose"]


def test_methods_give_the_apparatus_of_an_import_and_name_what_an_older_one_lacks(raw):
    study = import_study(gc.open_study(raw)).study
    methods, trials = study_methods(study), read_log(study).trials
    rate_hz = 1 / read_recording(next((raw / "recordings").iterdir())).gaze.interval_s
    assert "Pupil" in methods["Tracker and rate"] and f"{rate_hz:.0f} Hz" in methods["Tracker and rate"]
    assert "markers in the scene video" in methods["Pose"]
    accuracy_deg = sum(trial.accuracy_deg for trial in trials) / len(trials)
    assert (
        "Gaze came from a calibration" in methods["Calibration"]
        and f"{accuracy_deg:.2f}°" in methods["Calibration"]
    )

    log = json.loads((study.path / "import.json").read_text())
    for trial in log["trials"]:
        for name in ("tracker", "rate_hz", "calibration", "pose_source"):
            del trial[name]
    (study.path / "import.json").write_text(json.dumps(log))
    older = study_methods(study)
    assert all("does not record" in older[title] for title in ("Tracker and rate", "Calibration", "Pose"))
    assert f"{accuracy_deg:.2f}°" in older["Calibration"]


def test_names_and_telephone_numbers_stay_out(tmp_path):
    make_study(tmp_path, sphere(subdivisions=2), [look((0, 0, 50), observer) for observer in "abc"])
    (tmp_path / "participants.csv").write_text(
        "observer,name,phone,age,group,trials\na,Ada,5550101,31,x,71\nb,Bo,5550102,42,x,72\nc,Cy,5550103,53,y,73\n"
    )
    study = gc.open_study(tmp_path)
    (table,) = quality_section(study, HeatMapParameters(), silent).tables
    assert table.rows[0][:2] == ["a", "1"] and "x" in table.rows[0]
    assert not {"Ada", "5550101", "31", "71"} & set(table.rows[0])
    observers = study_methods(study)["Observers"]
    assert "31 to 53" in observers and "phone" not in observers

    alone = study.save_settings({("exclusions",): [{"observer": "b"}, {"observer": "c"}]})
    assert "Ada" in gc.score_model(alone).table["name"]
    write_report(alone, tmp_path / "report.html")
    assert ">Ada<" not in (tmp_path / "report.html").read_text("utf-8")
