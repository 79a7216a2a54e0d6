"""Trials, factors and participants."""

import numpy as np
import polars as pl
import pytest
from shapes import HEADER, look, make_study, plane

from gazecast.analysis import api as gc
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.viewer.state.figure_spec import saved_figure

SHEET = plane(np.linspace(-80, 80, 81))
LEFT, RIGHT = (-40, 0, 0), (40, 0, 0)


def study_with(folder, columns, rows, participants="", settings=""):
    make_study(folder, SHEET, settings=settings)
    (folder / "fixations.csv").write_text("\n".join([f"{HEADER},{columns}", *rows]))
    if participants:
        (folder / "participants.csv").write_text(participants)
    return gc.open_study(folder)


def dwell_s(study, **chosen):
    heat = gc.heat_map(study, "thing", selection=gc.Selection(**chosen))
    return heat.density @ study.mesh_file("thing").mesh.vertex_areas


@pytest.fixture
def twice(tmp_path):
    """Two showings of 4 s for each of two people, and a column that changes within a trial."""
    rows = [
        f"{look(target, who, onset_s=at, duration_s=1)},{trial},{light},{at}"
        for who in ("p01", "p02")
        for trial, light, target in (("1", "dim", LEFT), ("2", "bright", RIGHT))
        for at in range(4 if who == "p01" else 2)
    ]
    people = "Study 4\n\nParticipant;Age Group;Height\nP1;Young;1,8\np02;old;NA\np09;young;1,6\n"
    return study_with(tmp_path, "Trial,Light,number", rows, people)


def test_showings_and_people_can_be_selected_by_any_column(twice):
    assert len(twice.fixations.trials()) == 4
    assert dwell_s(twice) == pytest.approx(12)
    assert dwell_s(twice, where="trial=2") == dwell_s(twice, where={"Light": "BRIGHT"}) == pytest.approx(6)
    assert dwell_s(twice, where=["age group=young", "light=dim"]) == pytest.approx(4)
    assert dwell_s(twice, where={"trial": [1, 2], "height": "1.80"}) == pytest.approx(8)
    for clause, cause in (
        ("ligth=dim", "no column 'ligth'"),
        ("light=dark", "no light 'dark'"),
        ("dim", "COLUMN=VALUE"),
    ):
        with pytest.raises(GazecastError, match=cause):
            dwell_s(twice, where=clause)


def test_what_is_not_used_is_named(twice):
    assert any("'number'" in note and "constant" in note for note in twice.notes)
    assert any("'p09'" in note for note in twice.notes)


def test_tables_carry_the_columns(twice, gazecast, tmp_path):
    gc.save_regions(twice, "thing", {"left": twice.surface("thing").mesh.vertices[:, 0] < 0})
    gazecast("map", twice.path, "--where", "trial=1", "-o", tmp_path / "out" / "map.csv")
    table = pl.read_csv(tmp_path / "out" / "map.csv")
    assert table["observer", "trial", "region", "light", "height"].unique(maintain_order=True).rows() == [
        ("p01", 1, "left", "dim", 1.8),
        ("p02", 1, "left", "dim", None),
    ]
    measured = gc.measure_regions(twice).table
    assert measured["trial", "light", "dwell_s"].rows() == [
        (1, "dim", 4),
        (2, "bright", 0),
        (1, "dim", 2),
        (2, "bright", 0),
    ]
    scores = gc.score_model(twice, gc.ScoreParameters(model="centre-bias", where="light=dim")).table
    assert scores["light"].to_list() == ["dim"] and "age_group" not in scores


def test_a_table_of_trials_adds_factors(tmp_path):
    (tmp_path / "trials.csv").write_text(
        "observer,object,trial,start_s,order\np1,thing,1,10,4\np1,thing,2,20,9\n"
    )
    study = study_with(tmp_path, "trial", [f"{look(LEFT)},1", f"{look(RIGHT)},2"])
    assert gc.map_fixations(study)["order"].to_list() == [4, 9]


@pytest.mark.parametrize(
    ("participants", "cause"),
    [
        ("observer,group\np1,a\np1,b\n", "line 3: .*another group"),
        ("observer,group\nanna,a\n", "names 'anna', but the observers are 'p1'"),
        ("observer,light\np1,bright\n", "light of 'p1' is 'bright', but 'dim'"),
        ("name,group\np1,a\n", "lacks 'observer'"),
    ],
)
def test_participants_that_contradict_are_refused(tmp_path, participants, cause):
    with pytest.raises(FileError, match=f"participants.csv: .*{cause}"):
        study_with(tmp_path, "light", [f"{look(LEFT)},dim"], participants)


def test_groups_are_compared_by_a_participant_column(tmp_path, gazecast):
    gc.write_demo(tmp_path / "groups", scenario="groups", objects="teapot", observers=16, cell_mm=3)
    study = gc.open_study(tmp_path / "groups")
    assert gc.compare(study, gc.ComparisonParameters(by="Group")).table["p"].min() < 0.05
    assert gc.analyse(study, "compare", by="light").table["p"].min() > 0.05
    assert "group expert − novice" in gazecast("compare", study.path, "--by", "group", "--where", "trial=1")


def test_repeats_that_were_stored_as_conditions_open_as_trials(tmp_path):
    conditions = ("grasp", "grasp repeat 2", "grasp repeat 3", "", "repeat 2")
    settings = """
        [[exclusions]]
        observer = "p1"
        condition = "grasp repeat 3"
        [[exclusions]]
        observer = "p1"
        condition = ""
        [figures.second]
        objects = ["thing"]
        look.panels = [{selection.condition = ["grasp"]}, {selection.condition = ["grasp repeat 2"]}]
    """
    study = study_with(
        tmp_path, "condition", [f"{look(LEFT, duration_s=1)},{name}" for name in conditions], "", settings
    )
    assert study.fixations.condition.tolist() == ["grasp", "grasp", "grasp", "", ""]
    assert study.fixations.trial.tolist() == ["1", "2", "3", "1", "2"]
    assert dwell_s(study, condition="grasp") == pytest.approx(2)
    for opened in (study, study.save_settings({("title",): "saved"}), gc.open_study(tmp_path)):
        assert opened.included.tolist() == [True, True, False, False, True]
        chosen = [panel.selection.chosen for panel in saved_figure(opened, "second").look.panels]
        assert chosen == [{"condition": ("grasp",), "trial": (trial,)} for trial in "12"]


def test_a_table_of_trials_may_name_the_condition_and_the_mesh_file(tmp_path):
    (tmp_path / "trials.csv").write_text(
        "participant,stimulus,trial,condition,rating\nP01,Thing.ply,7,grasp,4\n"
    )
    study = make_study(tmp_path, SHEET, [look(LEFT), look(LEFT, "p2")])
    assert gc.map_fixations(study)["condition", "rating"].rows() == [("grasp", 4), ("", None)]
    assert any("no row for trials such as p2" in note for note in study.notes)


def test_a_saved_comparison_of_a_showing_with_its_repeat(tmp_path):
    rows = [f"{look(LEFT)},{name}" for name in ("grasp", "grasp repeat 2", "look")]
    study = study_with(
        tmp_path, "condition", rows, "", "[parameters.compare]\na = ['grasp']\nb = ['grasp repeat 2']"
    )
    sides = study.resolve(gc.ComparisonParameters).with_sides(study).selections()
    assert [side.takes(study.fixations).tolist() for side in sides] == [
        [True, False, False],
        [False, True, False],
    ]
