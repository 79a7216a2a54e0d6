import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracker_files import write_workbook

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.tables import read_column, read_table, write_table

CLEAN = "name,onset_s,x\nZoë,0.25,-1200.5\n007,1.125,3\n"
AS_PEOPLE_SAVE_IT = {
    "semicolons and decimal commas": "name;onset_s;x\r\nZoë;0,25;-1200,5\r\n007;1,125;3\r\n",
    "thousands": "name;onset_s;x\nZoë;0,25;-1.200,5\n007;1,125;3\n",
    "quoted": '"name","onset_s","x"\n"Zoë","0,25","-1200,5"\n"007","1,125","3"\n',
    "English thousands": 'name,onset_s,x\nZoë,0.25,"-1,200.5"\n007,1.125,3\n',
    "tabs and case": " Name\tOnset [s]\tX\nZoë\t0.25\t−1200.5\n007\t1.125\t3",
    "title and empty rows": "Study 3, second session\n\nx,name,onset_s,\n,,,\n-1200.5,Zoë,0.25,\n\n3,007,1.125,\n,,,\n",
    "aligned": "name  onset_s   x\n Zoë   0.25  -1200.5\n007   1.125     3\n",
    "separator hint": "sep=;\nname;onset_s;x\nZoë;0.25;-1200.5\n007;1.125;3\n",
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "table.csv", ["name", "onset_s", "x"])
    return table.texts("name").tolist(), table.numbers("onset_s", "x").tolist()


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_variants_read_like_the_clean_file(tmp_path, text):
    assert read(tmp_path, text) == (["Zoë", "007"], [[0.25, -1200.5], [1.125, 3]])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert read(tmp_path, CLEAN, encoding) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("name,onset,x\na,1,2", "lacks 'onset_s'"),
        ("name,onset_s,x,X\na,1,2,3", "more than once"),
        ("name,onset_s,x\n\na,1,2\nb,soon,2", "line 4: onset_s is 'soon'"),
        ("name,onset_s,x\na,1,", "line 2: x has no value"),
        ("name,onset_s,x\na,0,25,2", "more cells than the header"),
        ('name,onset_s,x\na,1,"1,234"', "decimals or thousands"),
        ("name;onset_s;x\na;0,25;990\nb;0,5;1,010", "decimals or thousands"),
        ("name,onset_s,x\na,1,inf", "infinite"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(FileError, match=f"table.csv: .*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    ["0.5\nnan\n2\n", "Value\n0,5\nNaN\n2\n\n", "My map\n\nvalue\n0.5\nNA\n2", ",value\n0,0.5\n1,\n2,2\n"],
)
def test_single_columns(tmp_path, text):
    (tmp_path / "map.txt").write_text(text)
    values = read_column(tmp_path / "map.txt", ["value"]).numbers("value", allow_missing=True)
    np.testing.assert_array_equal(values, [0.5, np.nan, 2])


@given(st.lists(st.text("=+-@'\",;<>$ab1ë.", min_size=1), min_size=1, max_size=4))
def test_ids_survive_writing_and_are_never_formulas(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    write_table(path, pl.DataFrame({"name": names, "x": -1.0}))
    assert read_table(path, ["name", "x"]).texts("name").tolist() == names
    assert not any(cell[0] in "=+-@" for cell in pl.read_csv(path, infer_schema=False)["name"])


@given(st.text('xy,;\t"\n 01.-e', max_size=40))
def test_any_text_gives_numbers_or_a_message(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text("x,y\n" + text)
    try:
        assert np.isfinite(read_table(path, ["x", "y"]).numbers("x", "y")).all()
    except FileError as error:
        assert error.path == path


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "result.csv").write_text("earlier")
    with pytest.raises(FileError, match="No space"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result.csv", "earlier")]


def test_a_workbook_gives_the_sheet_that_has_the_columns(tmp_path):
    rows = [["Trials"], [], [None, "Observer", "x"], [None, 7, 1.234], [None, "a,b", None]]
    path = write_workbook(tmp_path / "a.XLSX", Notes=[["hello"]], Data=rows)
    table = read_table(path, ["observer"])
    assert table.texts("observer").tolist() == ["7", "a,b"] and table.lines.tolist() == [4, 5]
    assert table.numbers("x", allow_missing=True)[0] == 1.234 and table.other_sheets == ("Notes",)
    with pytest.raises(FileError, match="sheets 'One', 'Two'"):
        read_table(write_workbook(path, One=rows, Two=rows), ["observer"])


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_laid_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1"/><c r="XFD1048576"/>')
    with pytest.raises(FileError, match="cells in one sheet"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("text", ['"","x"\n"2",0.5\n"1",7\n', ",0\n2,0.5\n1,7\n", ",value\n2,0.5\n1,7\n"])
def test_the_index_of_r_and_pandas(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    table = read_column(tmp_path / "a.csv", ["value"])
    assert table.index.to_list() == ["2", "1"] and table.numbers("value").tolist() == [0.5, 7]
