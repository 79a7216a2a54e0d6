import shutil

import numpy as np
import pytest

from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.study.factor_edits import new_column, replay, set_for_observers, set_for_trials
from gazecast.analysis.study.fixations import TrialKey
from gazecast.analysis.study.study import open_study

HEADER = "observer,object,onset_s,duration_s,eye_x,eye_y,eye_z,dir_x,dir_y,dir_z"
PEOPLE = ("007", "p2", "=p3")


@pytest.fixture
def folder(tmp_path, small_demo):
    shutil.copytree(small_demo.path / "meshes", tmp_path / "meshes")
    rows = [
        f"{observer},{name},{onset},0.20,0,0,700,0,0,-1,dim"
        for observer in PEOPLE
        for name in ("cat", "bust")
        for onset in (0.1, 0.5)
    ]
    (tmp_path / "fixations.csv").write_text("\n".join([f"{HEADER},Light", *rows, ""]))
    return tmp_path


def values(folder, column):
    fixations = open_study(folder).fixations
    return {fixations.key(row)[:2]: str(fixations.columns[column][row]) for row in range(len(fixations))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_an_edit_changes_no_other_byte_and_can_be_taken_back(folder, encoding):
    path = folder / "participants.csv"
    text = 'Our people\r\n\r\nSubject;Größe;Note\r\n7;1,80;"two;\r\nlines"\r\n\r\nP2;{};=1+1\r\n# gone\r\n'
    path.write_bytes(before := text.format("1,70").encode(encoding))
    edit = set_for_observers(folder, "grösse", ["p2"], "1.65")
    assert path.read_bytes() == text.format("1,65").encode(encoding)
    assert values(folder, "grösse")["p2", "cat"] == "1.65"
    replay(edit.reversed())
    assert path.read_bytes() == before


def test_a_new_column_and_a_new_row_keep_text_as_text(folder):
    path = folder / "participants.csv"
    path.write_text("observer,age\n007,30\np2")
    set_for_observers(folder, "group", ["007", "=p3"], '=SUM(1,2) "x"')
    cell = '"\'=SUM(1,2) ""x"""'
    assert path.read_text() == f"observer,age,group\n007,30,{cell}\np2,,\n'=p3,,{cell}\n"
    assert values(folder, "group")["=p3", "cat"] == '=SUM(1,2) "x"'
    set_for_observers(folder, "age", ["p2"], "-1.5")
    assert "p2,-1.5,\n" in path.read_text()


def test_a_file_is_made_where_there_is_none_and_goes_with_the_undo(folder):
    edit = set_for_observers(folder, "group", ["007"], "expert")
    assert (folder / "participants.csv").read_text() == "observer,group\n007,expert\n'=p3,\np2,\n"
    replay(edit.reversed())
    assert not (folder / "participants.csv").exists()


def test_a_trials_factor_is_written_where_it_stands(folder):
    before, trial = (folder / "fixations.csv").read_text(), TrialKey("p2", "cat")
    set_for_trials(folder, "task", [trial], "grasp")
    assert (folder / "fixations.csv").read_text() == before
    assert [key for key, value in values(folder, "task").items() if value] == [("p2", "cat")]
    set_for_trials(folder, "light", [trial], "bright")
    after = (folder / "fixations.csv").read_text()
    assert after.replace("bright", "dim") == before
    assert [line[:6] for line in after.splitlines() if "bright" in line] == ["p2,cat"] * 2


def test_a_row_that_stands_for_other_trials_too_is_not_changed_for_one(folder):
    (folder / "trials.csv").write_text(text := "stimulus\tsize\ncat.ply\tsmall\nbust.ply\tlarge\n")
    with pytest.raises(FileError, match=r"trials.csv: line 2 stands for 3 trials"):
        set_for_trials(folder, "size", [TrialKey("p2", "cat")], "tiny")
    set_for_trials(folder, "size", [TrialKey(name, "cat") for name in PEOPLE], "tiny")
    assert (folder / "trials.csv").read_text() == text.replace("small", "tiny")


def test_what_cannot_be_saved_whole_is_refused_with_the_reason(folder):
    path = folder / "participants.csv"
    path.write_bytes(before := "observer,name\n007,Zoë\n".encode("windows-1252"))
    with pytest.raises(FileError, match="lacks '李'"):
        set_for_observers(folder, "name", ["007"], "李")
    with pytest.raises(FileError, match="'dim' in the fixations"):
        set_for_observers(folder, "light", ["007"], "bright")
    edit = set_for_observers(folder, "name", ["007"], "Ann")
    path.write_bytes(before + b"p2,Bo\n")
    with pytest.raises(FileError, match="changed elsewhere"):
        replay(edit.reversed())
    path.chmod(0o444)
    with pytest.raises(FileError, match="read-only"):
        set_for_observers(folder, "name", ["007"], "Ann")
    assert path.read_bytes() == before + b"p2,Bo\n"
    (folder / "recordings").mkdir()
    with pytest.raises(FileError, match="Mark trials"):
        set_for_trials(folder, "task", [TrialKey("p2", "cat")], "grasp")
    for name in ("Light", "object", "start_s", "12"):
        with pytest.raises(GazecastError):
            new_column(open_study(folder), name, of_trials=True)


def test_a_workbook_is_left_alone(folder):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for row in (["observer", "group"], ["p2", "a"]):
        book.active.append(row)
    book.save(folder / "participants.xlsx")
    with pytest.raises(FileError, match="workbook"):
        set_for_observers(folder, "group", ["p2"], "b")


def test_edits_at_once_are_all_kept(folder):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: set_for_observers(folder, "code", [name], f"x{name}"), PEOPLE))
    fixations = open_study(folder).fixations
    assert np.array_equal(fixations.factors["code"], "x" + fixations.observer)
