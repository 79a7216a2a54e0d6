"""POET (Papadopoulos, Clarke, Keller and Ferrari 2014): five observers' gaze on PASCAL VOC images."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from gazecast.analysis.core.arrays import Floats, groups
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.dpm.dataset import Dataset, Sample
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.images import IMAGE_SUFFIXES
from gazecast.analysis.dpm.voc_model import read_mat
from gazecast.analysis.files.input import entry_named, read_bytes, visible_entries
from gazecast.analysis.files.isolated import read_isolated

_Box = tuple[str, list[float], bool]


def gaze_files(folder: Path) -> dict[str, Path]:
    """The gaze files by class."""
    paths = visible_entries(folder) + visible_entries(entry_named(folder, "etData"))
    matching = (
        path for path in paths if path.suffix.lower() == ".mat" and path.name[:7].lower() == "etdata_"
    )
    return {path.stem[7:]: path for path in matching}


def read_poet(folder: Path, progress: Progress) -> Dataset:
    """An image that stands in several classes' files gets all their gaze, whichever class is to be found."""
    files = gaze_files(folder)
    viewings: dict[str, list[ImageFixations]] = defaultdict(list)
    fallback_boxes: dict[str, list[_Box]] = defaultdict(list)
    gaze = in_threads(
        partial(read_isolated, _read_gaze_file), list(files.values()), progress, "Reading the gaze"
    )
    for label, arrays in zip(files, gaze, strict=True):
        names, rows = arrays["names"].tolist(), arrays["fixations"]
        viewings.update({name: [] for name in names if name not in viewings})
        for own in map(rows.__getitem__, groups(rows[:, 0].astype(int))):
            observers = own[:, 1].astype(int).astype("U4")
            viewings[names[int(own[0, 0])]].append(
                ImageFixations(observers, own[:, 2:4], own[:, 4], own[:, 5])
            )
        for image, *box in arrays["boxes"].tolist():
            fallback_boxes[names[int(image)]].append((label, box, False))

    images, annotations = {}, {}
    for path in _files_below(folder, depth=4):
        if path.suffix.lower() == ".xml":
            annotations[path.stem] = path
        elif path.suffix.lower() in IMAGE_SUFFIXES and not path.parent.name.startswith("Segmentation"):
            prefix, _, rest = path.stem.partition("_")
            images[rest if prefix.isalpha() and rest in viewings else path.stem] = path
    samples = []
    for name in sorted(viewings.keys() & images.keys()):
        found = _read_annotation(annotations[name]) if name in annotations else fallback_boxes[name]
        labels, boxes, difficult = ([box[column] for box in found] for column in range(3))
        samples.append(
            Sample(
                name,
                images[name],
                tuple(map(str, labels)),
                np.array(boxes, float).reshape(-1, 4),
                np.array(difficult, bool),
                ImageFixations.joined(viewings[name]),
            )
        )
    if not samples:
        raise FileError(folder, f"none of the {len(viewings):,} images that its gaze files name is in it")
    return Dataset(
        folder, tuple(samples), tuple(sorted(viewings.keys() - images.keys())), sought=tuple(files)
    )


def _files_below(folder: Path, depth: int) -> Iterator[Path]:
    for entry in visible_entries(folder):
        if not entry.is_dir():
            yield entry
        elif depth:
            yield from _files_below(entry, depth - 1)


def _read_gaze_file(path: Path) -> Arrays:
    """Rows of boxes (image, box) and of fixations (image, observer, x, y, duration, onset)."""
    records = read_mat(path, "etData")
    names, boxes, fixations = [], [np.zeros((0, 5))], [np.zeros((0, 6))]
    try:
        for image, record in enumerate(records.ravel()):
            names.append(str(_field(record, "filename").item()))
            own = _field(record, "gtbb").astype(float).reshape(-1, 4)
            boxes.append(np.column_stack([np.full(len(own), image), own]))
            for observer, trial in enumerate(_field(record, "fixations").ravel(), start=1):
                # Both eyes record the same viewing, so the left only stands in for a missing right.
                eyes = _field(trial, "imgCoord")
                rows = _eye_rows(eyes, "fixR")
                rows = rows if len(rows) else _eye_rows(eyes, "fixL")
                fixations.append(np.column_stack([np.full((len(rows), 2), [image, observer]), rows]))
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise FileError(path, f"it is not laid out as POET's gaze files are ({error})") from error
    return {"names": np.array(names), "boxes": np.concatenate(boxes), "fixations": np.concatenate(fixations)}


def _field(struct: Any, name: str) -> Any:
    return struct[name] if isinstance(struct, np.void) else struct[name].item()


def _eye_rows(eyes: Any, name: str) -> Floats:
    if not eyes.size or name not in eyes.dtype.names or not (eye := _field(eyes, name)).size:
        return np.zeros((0, 4))
    position_px, time_ms = (_field(eye, field).astype(float).reshape(-1, 2) for field in ("pos", "time"))
    rows = np.column_stack([position_px, (time_ms[:, 1] - time_ms[:, 0]) / 1000, time_ms[:, 0] / 1000])
    return np.asarray(rows[np.isfinite(rows).all(axis=1) & (rows[:, 2] > 0)])


def _read_annotation(path: Path) -> list[_Box]:
    content = read_bytes(path)
    try:
        return [
            (
                item.findtext("name", "").strip(),
                [float(item.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax")],
                item.findtext("difficult", "").strip() == "1",
            )
            for item in ElementTree.fromstring(content).findall("object")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise FileError(path, f"it is not a VOC annotation ({error})") from error
