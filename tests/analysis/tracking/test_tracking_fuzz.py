"""Damaged tables, workbooks, archives and streams give a result or a message that names the file."""

import gzip
import shutil
import zipfile

import numpy as np
import pytest
import tracker_files as files
from hypothesis import given, settings
from hypothesis import strategies as st

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.tracking.eye.detection import detect_fixations
from gazecast.analysis.tracking.importing.description import describe
from gazecast.analysis.tracking.readers import find_recordings, observers_in, read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions

TOKENS = [
    b"",
    b"\n",
    b",",
    b"\t",
    b";",
    b'"',
    b"(",
    b"-",
    b"e99",
    b"e999",
    b"NaN",
    b"9" * 19,
    b"null",
    b"[]",
    b":",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 0.999), st.integers(0, 12), st.sampled_from(TOKENS) | st.binary(max_size=3)),
    min_size=1,
    max_size=4,
)


def shortened(path):
    path.write_bytes(b"\n".join(path.read_bytes().split(b"\n")[:40]))


def write_dated(folder):
    times = [f"03/04/2031 10:59:{at / 100:09.6f}" for at in range(40)]
    files.write_csv(folder / "a.csv", date=times, x_deg=[1] * 40, y_deg=[2] * 40, object=["owl"] * 40)


def write_zip(folder):
    shortened(files.write_angles(folder / "in" / "a.csv"))
    files.zipped(folder / "in", folder / "a.zip")
    shutil.rmtree(folder / "in")


WRITERS = {
    "pro lab": lambda folder: shortened(files.write_pro_lab(folder / "a.tsv")),
    "varjo": lambda folder: shortened(files.write_varjo_unity(folder / "a.csv")),
    "arett": lambda folder: shortened(files.write_arett(folder / "a.csv")),
    "aria": lambda folder: shortened(files.write_aria(folder / "a.csv")),
    "bids": files.write_bids,
    "tobii 2": files.write_tobii_2,
    "dates": write_dated,
    "zip": write_zip,
    "workbook": lambda folder: files.write_workbook(
        folder / "a.xlsx", a=[["time_s", "x_deg", "y_deg"], *([at / 100, 1, 2] for at in range(20))]
    ),
}


@pytest.fixture(scope="module", params=WRITERS)
def folder(request, tmp_path_factory):
    WRITERS[request.param](own := tmp_path_factory.mktemp("fuzz"))
    assert read_recording(own).gaze.valid.any()
    return own


def edited(content, edits):
    content = bytearray(content)
    for place, length, other in edits:
        at = int(place**2 * len(content))
        content[at : at + length] = other
    return bytes(content)


def damage(path, edits, inside):
    """With `inside`, the packing stays whole, so that the damage reaches the parser behind it."""
    if inside and path.suffix == ".gz":
        path.write_bytes(gzip.compress(edited(gzip.decompress(path.read_bytes()), edits), 1))
    elif inside and path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, edited(part, edits) if "sheet1" in name else part)
    else:
        path.write_bytes(edited(path.read_bytes(), edits))


@settings(max_examples=25)
@given(edits=EDITS, which=st.integers(0, 99), inside=st.booleans())
def test_damage(folder, edits, which, inside):
    own = sorted(file for file in folder.rglob("*") if file.is_file())
    whole = (path := own[which % len(own)]).read_bytes()
    damage(path, edits, inside)
    try:
        for found in find_recordings(folder):
            recording = read_recording(found, ReadOptions(observer=[*observers_in(found), ""][0]))
            assert describe(recording)
            assert np.isfinite(
                detect_fixations(recording.gaze).table["onset_s", "duration_s"].to_numpy()
            ).all()
    except FileError as error:
        assert str(folder) in str(error)
    finally:
        path.write_bytes(whole)
