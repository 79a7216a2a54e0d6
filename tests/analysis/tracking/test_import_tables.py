"""Trial tables and recordings as labs keep them: read as meant, refused, or named."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import polars as pl
import pytest
from tracker_files import write_angles, write_workbook

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking import api
from gazecast.analysis.tracking.importing import quality
from gazecast.analysis.tracking.importing.import_log import read_log
from gazecast.analysis.tracking.importing.importer import import_study, preview_import
from gazecast.analysis.tracking.importing.settings import with_tracking
from gazecast.analysis.tracking.importing.study_links import has_recordings
from gazecast.analysis.tracking.importing.unused import unused_inputs


@pytest.fixture
def lab(chin_rest):
    shutil.rmtree(chin_rest / "recordings")
    (chin_rest / "trials.csv").unlink()
    for name in ("p01", "p02"):
        write_angles(chin_rest / "recordings" / f"{name}.csv")
    return chin_rest


def previewed(folder, *lines):
    (folder / "trials.csv").write_text("\n".join(lines))
    return preview_import(open_study(folder))


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("participant,object,start_s,duration_ms", "1,2000"),
        ("Subject ID,stimulus,start_s,stop_ms", "1,3000"),
        ("observer,object,start_time,end_time", "1,3"),
        ("observer,object,onset,offset", "1,3"),
        ("observer,object,start_ms,end", "1000,3000"),
        ("observer,object,start_ms,end", "1000,3"),
        ("observer,object,start,end_ms", "1000,3000"),
        ("observer,object,onset_ms,duration", "1000,2000"),
        ("observer,object,onset_ms,duration", "1000,2"),
        ("observer,object,StartTime [us],Duration (sec)", "1000000,2"),
        ("observer,object,trial_start,trial_end,duration_s", "1,3,2"),
    ],
)
def test_headers_and_ids_are_read_as_meant(lab, header, times):
    result = previewed(lab, header, f"P01,wall.obj,{times}", f"p2,Door,{times}")
    found = [
        (trial.observer, trial.object, trial.start_s, trial.end_s, trial.factors) for trial in result.trials
    ]
    assert found == [("p01", "wall", 1, 3, {}), ("p02", "door", 1, 3, {})] and not result.problems()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("object,start,end\nwall,1000,3000", "head the column end_s or end_ms"),
        ("object,start\nwall,0\ndoor,1500", "head the column start_ms"),
        ("object,start_s,end_frame\nwall,1,90", "'end_frame' may say when its trials end"),
        ("object,start_s,end_s,duration_s\nwall,0,1,2", "disagree"),
        ("object,start_s,end_s\nwall,2,1", "line 2: by end_s, it ends before it starts"),
        ("vp,object,start_s\np01,wall,0\np02,door,1", "column 'vp' names observers"),
        ("object,condition,start_s\nwall,a,0\nwall,b,0", "with the condition 'a', 'b' at once"),
        ("observer,object,start_s\np02,wall,0", "no row for the observer 'p01'; it names 'p02'"),
        ("object,start_s\nwall_big,0\ndoor big,1", "'wall_big', 'door big' are left out"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(lab, table, cause):
    assert cause in previewed(lab, table).failures["recordings/p01.csv"]


def test_trials_and_factors_reach_every_table(gazecast, lab):
    rows = ["wall;1;0;1;Grasp;0,5;A", "wall.;2,0;1;2;grasp;1,5;A", "wall;1;2;3;grasp;0,5;B"]
    (lab / "trials.csv").write_text(
        "\n".join(["object;Trial;start_s;end_s;condition;Delay;block", *rows, rows[0]])
    )
    (lab / "participants.csv").write_text("observer,group\np01,expert\np02,novice\n")
    gazecast("import", lab)
    written = pl.read_csv(lab / "fixations.csv")
    assert written["trial", "delay", "block"].unique(maintain_order=True).rows() == [
        ("1", 0.5, "A"),
        ("2", 1.5, "A"),
        ("1 (2)", 0.5, "B"),
    ]
    assert len(written) == 12 and written["condition"].n_unique() == 1 and "group" not in written
    assert read_log(open_study(lab)).trials[1].factors == {"delay": "1.5", "block": "A"}
    gazecast(
        "quality", lab, "--by", "trial", "--where", "group=novice", "--where", "block=A", "-o", lab / "q.csv"
    )
    assert pl.read_csv(lab / "q.csv")["observer", "delay", "group"].rows() == [
        ("p02", 0.5, "novice"),
        ("p02", 1.5, "novice"),
    ]
    assert quality.observer_quality(open_study(lab))["group"].to_list() == ["expert", "novice"]
    gazecast("quality", lab, "--exclude", "P01", "--trial", "2")
    gazecast("quality", lab, "--exclude", "p02", "--where", "block=B")
    left_out = map_fixations(open_study(lab)).filter("excluded")["observer", "trial"]
    assert set(left_out.rows()) == {("p01", "2"), ("p02", "1 (2)")}


def test_three_exclusions_at_once_are_all_kept(lab):
    write_angles(lab / "recordings" / "p03.csv")
    (lab / "trials.csv").write_text("object,start_s\nwall,0\n")
    import_study(open_study(lab))
    all_have_opened = Barrier(3, timeout=60)

    def exclude(observer):
        study = open_study(lab)
        all_have_opened.wait()
        quality.excluding(study, [Exclusion(observer=observer)])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(exclude, ["p01", "p02", "p03"]))
    assert len(open_study(lab).settings.exclusions) == 3 and not open_study(lab).included.any()


def test_trials_in_a_workbook(lab):
    write_workbook(
        lab / "Trials.xlsx",
        trials=[["Participant", "Object", "Start (s)"], ["p02", "door", 1.5]],
        notes=[["x"]],
    )
    result = preview_import(open_study(lab))
    assert [(trial.observer, trial.object, trial.start_s) for trial in result.trials] == [
        ("p02", "door", 1.5)
    ]
    assert "sheet 'notes'" in result.unused[0]


def test_files_of_several_people_and_archives(lab):
    folder = lab / "recordings"
    tables = [pl.read_csv(folder / "p01.csv").with_columns(observer=pl.lit(name)) for name in ("anna", "bo")]
    pl.concat(tables).write_csv(folder / "all.csv")
    (inside := lab / "inside").mkdir()
    shutil.move(folder / "p02.csv", inside)
    (inside / "p02_trials.csv").write_text("object,start_s\ndoor,0\n")
    shutil.make_archive(folder / "p02", "zip", inside)
    (lab / "trials.csv").write_text("observer,object,start_s\nAnna,wall,0\nbo,door,1\np01,wall,2\n")
    result = import_study(open_study(lab))
    found = [(trial.observer, trial.object, trial.fixations) for trial in result.trials]
    assert found == [("anna", "wall", 6), ("bo", "door", 4), ("p01", "wall", 2), ("p02", "door", 6)]
    assert not result.problems() and has_recordings(result.study)
    (folder / "all.csv").write_text("damaged")
    assert len(import_study(open_study(lab)).study.fixations) == 18


def test_objects_in_a_table_of_samples_are_used_or_named(lab):
    write_angles(lab / "recordings" / "p01.csv", object=np.repeat(["dor", "wall_big", "door.obj"], 200))
    result = preview_import(open_study(lab))
    assert set(result.study.fixations.object) == {"door"} and len(result.study.fixations) == 2
    assert "'dor', 'wall_big' are left out" in result.remarks["recordings/p01.csv"][0]


def test_a_view_without_the_placement_that_the_others_have_is_refused(lab):
    rules = "".join(f'[[placements]]\nview = "{view}"\n' for view in ("left", "right"))
    (lab / "study.toml").write_text('[tracking]\npose = "fixed"\n' + rules)
    result = previewed(lab, "observer,object,view,start_s", "p01,wall,rigth,0", "p02,wall,Right,0")
    assert list(result.failures) == ["recordings/p01.csv"] and "'rigth'" in result.problems()[0]


def test_the_limit_applies_to_the_trackers_own_gaze(raw):
    result = preview_import(with_tracking(open_study(raw), gaze="tracker", limit_deg=1e-4))
    assert not len(result.study.fixations) and "over the limit" in result.problems()[0]


def test_everything_is_used_or_named(gazecast, lab):
    (lab / "trials.csv").write_text("object,start_s,end_s\nwall,0,3\n")
    assert unused_inputs(open_study(lab)) == []
    (lab / "trials.csv").write_text("object,start_s,end_s,timestamp\nwall,0,3,55\n")
    write_angles(lab / "recordings" / "p01.csv", depth=np.ones(600))
    write_angles(lab / "recordings" / "p1.csv")
    for name in ("notes.docx", "p03_poses.csv"):
        (lab / "recordings" / name).write_text("something")
    with (lab / "study.toml").open("a") as settings:
        settings.write('trial_s = 2\nstage = "flat"\nobservers = { "recordings/p4.csv" = "di" }\n')
    before, lines = sorted(lab.rglob("*")), unused_inputs(open_study(lab))
    assert sorted(lab.rglob("*")) == before
    for name in (
        "notes.docx",
        "p03_poses.csv",
        "'depth'",
        "'timestamp'",
        "'stage', 'trial_s'",
        "p4.csv",
        "'p01', 'p1'",
    ):
        assert sum(name in line for line in lines) == 1, name
    printed = gazecast("import", lab)
    assert all(line in printed for line in lines)


def test_what_could_change_the_result_stops_the_import(gazecast, lab):
    (lab / "trials.ods").write_text("a table")
    with pytest.raises(FileError, match=r"save it as trials\.csv"):
        import_study(open_study(lab))
    (lab / "trials.csv").write_text("object,start_s\nwall,0\n")
    (lab / "recordings" / "p03.rar").write_text("an archive")
    with pytest.raises(SystemExit, match=r"p03\.rar: only zip archives are read"):
        gazecast("import", lab)


def test_a_clash_with_the_participants_writes_nothing(lab):
    (lab / "trials.csv").write_text("object,start_s,group\nwall,0,expert\n")
    (lab / "participants.csv").write_text("observer,group\np01,novice\n")
    with pytest.raises(FileError, match="group of 'p01'"):
        import_study(open_study(lab))
    assert not (lab / "fixations.csv").exists()


def test_a_quaternion_without_w(data, tmp_path):
    folder = shutil.copytree(data / "cases" / "varjo-quaternion-without-w", tmp_path / "case")
    table = map_fixations(import_study(open_study(folder)).study)
    assert set(table["hit"]) == {"direct"} and table["x"][0] == pytest.approx(182, abs=1)


def test_the_public_functions_check_their_arguments(lab):
    recording = api.read_recording(str(lab / "recordings" / "p01.csv"), progress=None)
    assert (
        isinstance(found := api.detect_fixations(api.gaze_of(recording)), api.Detection) and len(found) == 6
    )
    for call in (
        api.detect_fixations,
        api.import_study,
        api.map_samples,
        api.read_recording,
        api.calibrations_in,
    ):
        with pytest.raises(ValueError, match="must be of the type"):
            call(recording)
