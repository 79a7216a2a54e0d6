"""Reading a data set: a POET folder, or `images/` with `boxes.csv` and `fixations.csv`."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Ints, groups
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.dpm.dataset import Dataset, Sample
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.images import IMAGE_SUFFIXES
from gazecast.analysis.dpm.poet import gaze_files, read_poet
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.files.tables import Table, read_table

SIMULATED_MARK = "simulated.txt"
BOX_COLUMNS = ("xmin", "ymin", "xmax", "ymax")
_YES, _NO = ["1", "1.0", "1,0", "true", "yes", "y", "x"], ["", "0", "0.0", "0,0", "false", "no", "n"]


def read_dataset(folder: Path | str, progress: Progress = silent) -> Dataset:
    """List a folder's images with their boxes and fixations, in pixels. The images are read when they are needed.

    The folder holds `images/`, `boxes.csv` and `fixations.csv`, or POET's own files.

    >>> read_dataset("keys").box_counts
    """
    if not (folder := Path(folder)).is_dir():
        raise FileError(folder, "it is not a folder")
    if entry_named(folder, "boxes.csv").exists():
        return _read_general(folder)
    if gaze_files(folder):
        return read_poet(folder, progress)
    raise FileError(
        folder, "it is no data set: it has neither boxes.csv nor POET's etData/etData_<class>.mat"
    )


def read_image_fixations(path: Path, image: Path) -> ImageFixations:
    """One image's fixations from a table or a data set. A table with no `image` column is all about it."""
    if path.is_dir():
        samples = read_dataset(path).samples
        names = {_key(image.name), _key(image.name).partition("_")[2]}  # POET puts the class first.
        own = [sample.fixations for sample in samples if _key(sample.name) in names]
        found = own[0] if own else ImageFixations.none()
    else:
        table = read_table(path, ("x", "y", "duration_s"))
        found, seen = _fixations(table)
        if "image" in table:
            rows = _rows_by_image(table, [_key(image.name)])
            found = found[np.intersect1d(rows.get(_key(image.name), seen[:0]), seen)]
        else:
            found = found[seen]
    if not len(found):
        raise FileError(path, f"it has no fixations on the image '{image.stem}'")
    return found


def _read_general(folder: Path) -> Dataset:
    paths = _images(entry_named(folder, "images"))
    table = read_table(entry_named(folder, "boxes.csv"), ("image", "class", *BOX_COLUMNS))
    labels = table.texts("class", allow_empty=True)
    boxes = table.numbers(*BOX_COLUMNS, allow_missing=True)
    # A row may name a negative image and nothing else.
    filled = (labels != "") | ~np.isnan(boxes).all(axis=1)
    table.refuse(filled & (labels == ""), "class is empty")
    table.refuse(filled & np.isnan(boxes).any(axis=1), "a side of the box has no value")
    table.refuse(
        (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1]), "xmax or ymax is less than xmin or ymin"
    )
    flags = np.strings.lower(table.texts("difficult", allow_empty=True))
    table.refuse(~np.isin(flags, _YES + _NO), "difficult is '{}', and must be 0 or 1", "difficult")
    difficult = np.isin(flags, _YES)
    if not filled.any():
        raise FileError(table.path, "it has no boxes")
    box_rows = _rows_by_image(table, paths)
    if not box_rows.keys() & paths.keys():
        cause = f"none of its images ({listed(box_rows, 3)}) is in images/, which has {listed(paths, 3)}"
        raise FileError(table.path, cause)

    fixations, gaze_rows = ImageFixations.none(), {}
    if (gaze_path := entry_named(folder, "fixations.csv")).exists():
        gaze = read_table(gaze_path, ("image", "x", "y", "duration_s"))
        fixations, seen = _fixations(gaze)
        is_seen = np.isin(np.arange(len(gaze)), seen)
        gaze_rows = {key: rows[is_seen[rows]] for key, rows in _rows_by_image(gaze, paths).items()}

    samples, no_rows = [], np.zeros(0, np.int64)
    for key, path in paths.items():
        rows = box_rows.get(key, no_rows)
        rows = rows[filled[rows]]
        own = fixations[gaze_rows.get(key, no_rows)]
        samples.append(
            Sample(path.stem, path, tuple(labels[rows].tolist()), boxes[rows], difficult[rows], own)
        )
    absent = tuple(sorted((box_rows.keys() | gaze_rows.keys()) - paths.keys()))
    return Dataset(folder, tuple(samples), absent, entry_named(folder, SIMULATED_MARK).exists())


def _images(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in visible_entries(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES and paths.setdefault(_key(path.name), path) != path:
            raise FileError(folder, f"'{path.name}' and '{paths[_key(path.name)].name}' have the same name")
    if not paths:
        raise FileError(folder, "there are no images here")
    return paths


def _key(name: str) -> str:
    """An image's name without folder, letter case or suffix."""
    key = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").rpartition("/")[2]
    return key.rpartition(".")[0] if key.endswith(IMAGE_SUFFIXES) else key


def _rows_by_image(table: Table, known: Iterable[str]) -> dict[str, Ints]:
    # A spreadsheet turns 007 into 7. That is undone where just one image can be meant.
    padded: dict[str, list[str]] = {}
    for key in known:
        padded.setdefault(key.lstrip("0") if key.isdigit() else key, []).append(key)

    def resolved(key: str) -> str:
        candidates = padded.get(key.lstrip("0") if key.isdigit() else key, [])
        return candidates[0] if len(candidates) == 1 else key

    names, codes = np.unique(table.texts("image"), return_inverse=True)
    keys, merged = np.unique([resolved(_key(name)) for name in names.tolist()], return_inverse=True)
    return dict(zip(keys.tolist(), groups(merged[codes]), strict=True))


def _fixations(table: Table) -> tuple[ImageFixations, Ints]:
    """Every row, and the rows that have a position and last a while."""
    position_px = table.numbers("x", "y", allow_missing=True)
    duration_s = table.numbers("duration_s", allow_missing=True)
    located = ~np.isnan(position_px).any(axis=1)
    table.refuse(located & np.isnan(duration_s), "duration_s has no value")
    table.refuse(duration_s < 0, "duration_s is negative")
    if located.sum() > 3 and np.quantile(np.abs(position_px[located]), 0.9) <= 1.5:
        raise FileError(table.path, "x and y seem to be fractions of the image; give them in pixels")
    onset_s = table.numbers("onset_s", allow_missing=True) if "onset_s" in table else duration_s * np.nan
    fixations = ImageFixations(table.texts("observer", allow_empty=True), position_px, duration_s, onset_s)
    return fixations, np.flatnonzero(located & (duration_s > 0))
