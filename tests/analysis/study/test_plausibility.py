"""Slips in a study's tables are refused or named, and unusual studies that are sound are not."""

import shutil

import numpy as np
import polars as pl
import pytest
from shapes import look, make_study, plane, sphere

from gazecast.analysis import api as gc
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.study.plausibility import near_miss

EYES, ONSET = pl.col("^eye_.$"), pl.col("onset_s")


def edited(small_demo, folder, edit):
    shutil.copytree(small_demo.path, folder, dirs_exist_ok=True)
    edit(pl.read_csv(folder / "fixations.csv")).write_csv(folder / "fixations.csv")
    return gc.open_study(folder)


SLIPS = {
    "metres": (lambda rows: rows.with_columns(EYES / 1000), "times 1000, as from m to mm"),
    "centimetres": (lambda rows: rows.with_columns(EYES / 10), "times 10, as from cm to mm"),
    "one in metres": (
        lambda rows: rows.with_columns(pl.when(observer="p03").then(EYES / 1000).otherwise(EYES)),
        "of 'p03'",
    ),
    "a mesh in metres": (lambda rows: rows.with_columns(EYES * 1000), "too far to see it"),
    "onsets in ms": (lambda rows: rows.with_columns(ONSET * 1000), "suggests milliseconds"),
    "durations in ms": (lambda rows: rows.with_columns(pl.col("duration_s") * 1000), "not milliseconds"),
    "since 1970": (lambda rows: rows.with_columns(ONSET + 1.7e9), "since 1970"),
    "one clock": (
        lambda rows: rows.with_columns(ONSET + 6 * (pl.col("object").rank("dense") - 1)),
        "recording's start",
    ),
    "pasted twice": (lambda rows: pl.concat([rows, rows.head(20)]), "lines 2 and .*rows are repeated"),
    "two blocks": (
        lambda rows: pl.concat([rows.with_columns(block=1), rows.with_columns(ONSET + 0.1, block=2)]),
        "column named 'trial', as 'block' seems",
    ),
    "a view": (
        lambda rows: rows.with_columns(pl.col("view").replace("right", "rigth")),
        "'rigth' of 'bust' has no placement, but 'right'",
    ),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_no_number_rests_on_a_slip(small_demo, tmp_path, slip):
    edit, cause = SLIPS[slip]
    study = edited(small_demo, tmp_path, edit)
    for analysis in (gc.map_fixations, gc.consistency_test, lambda study: gc.heat_map(study, "bust")):
        with pytest.raises(FileError, match=f"fixations.csv: .*{cause}"):
            analysis(study)


def test_an_observer_in_two_letter_cases_is_one(small_demo, tmp_path):
    shouted = pl.when(object="cat").then(pl.col("observer").str.to_uppercase()).otherwise("observer")
    study = edited(small_demo, tmp_path, lambda rows: rows.with_columns(observer=shouted))
    assert study.fixations.observer.tolist() == small_demo.fixations.observer.tolist()


def test_someone_in_a_room_or_right_at_a_statue_is_no_slip(tmp_path):
    rng = np.random.default_rng(0)
    for name, eye, targets in (
        ("room", (100, 50, 0), rng.normal(0, 1000, (30, 3))),
        ("statue", (0, 0, 1400), rng.uniform(-500, 500, (30, 3))),
    ):
        rows = [look(target, onset_s=at, eye=np.array(eye)) for at, target in enumerate(targets)]
        assert set(gc.map_fixations(make_study(tmp_path / name, sphere(1000, 3), rows))["hit"]) == {"direct"}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("rigth", "right"),
        ("lfet", "left"),
        ("frnt", "front"),
        ("back", None),
        ("view2", None),
        ("left", None),
    ],
)
def test_near_misses(name, meant):
    assert near_miss(name, ["left", "right", "front", "view1"]) == meant


@pytest.mark.parametrize(
    "name", ["fixation.csv", "participants.xls", "Motion.txt", "study.toml.txt", "fixations (1).csv"]
)
def test_a_table_under_nearly_its_name_is_not_passed_over(tmp_path, name):
    (tmp_path / name).write_text("observer\n")
    with pytest.raises(FileError, match="would not be read"):
        make_study(tmp_path, plane(np.arange(3.0)))


def test_other_files_are_named(tmp_path):
    make_study(tmp_path, plane(np.arange(3.0)))
    for name in ("notes.docx", "meshes/owl.step"):
        (tmp_path / name).write_text("")
    assert naming_slips(gc.open_study(tmp_path)) == ["Not used: 'notes.docx', 'meshes/owl.step'."]


@pytest.mark.parametrize(
    ("header", "first"), [("vertex,value", 0), ('"","x"', 1), (",value", 0), (",0", 0), ("Vertex;Value", 1)]
)
def test_a_maps_index_is_used(tmp_path, header, first):
    make_study(tmp_path, plane(np.linspace(-50, 50, 61)))
    values = np.random.default_rng(0).random(61 * 61).round(5)
    separator = ";" if ";" in header else ","
    rows = [f"{at + first}{separator}{values[at]}" for at in np.argsort(values)]
    (tmp_path / "saliency" / "mine").mkdir(parents=True)
    (tmp_path / "saliency" / "mine" / "thing.csv").write_text("\n".join([header, *rows]))
    assert gc.saliency_field(gc.open_study(tmp_path), "thing", "mine").in_file_order() == pytest.approx(
        values
    )


def test_a_sound_study_can_skip_a_check(tmp_path):
    rows = [look((0, 0, 0), onset_s=at) for at in (8, 9)]
    with pytest.raises(FileError, match=r'skip_checks = \["onsets"\]'):
        gc.map_fixations(make_study(tmp_path, sphere(50, 2), rows))
    assert len(gc.map_fixations(make_study(tmp_path, sphere(50, 2), rows, "skip_checks = ['onsets']"))) == 2


def test_a_world_in_metres_is_refused_wherever_the_object_stands(tmp_path):
    place = np.array([0.2, 1.2, -0.6])
    rows = [
        look(np.add(place, (0.004 * at, 0, 0)), onset_s=at, eye=np.add(place, (0, 0, 0.6))) for at in range(5)
    ]
    study = make_study(tmp_path, sphere(50, 2), rows, f"[[placements]]\ntranslation = {place.tolist()}")
    with pytest.raises(FileError, match="from m to mm"):
        gc.map_fixations(study)
