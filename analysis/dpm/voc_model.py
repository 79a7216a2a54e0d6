"""The star models of voc-release5 (Girshick, Felzenszwalb and McAllester), from their `.mat` files."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.limits import UNPACKED_BYTES
from gazecast.analysis.dpm.model import CELL_PX, HOG_CHANNELS, Model, View, mirrored
from gazecast.analysis.files.input import read_bytes


def read_mat(path: Path, variable: str, **options: bool) -> Any:
    """SciPy's parser can crash on a damaged file, so call this only through `read_isolated`."""
    from scipy.io import loadmat

    content = read_bytes(path)
    try:
        variables = loadmat(io.BytesIO(content), variable_names=[variable], **options)
    except MemoryError as error:
        raise FileError(path, f"unpacked, it is past the limit of {UNPACKED_BYTES:,} bytes") from error
    except Exception as error:  # SciPy's parser raises errors of many types.
        raise FileError(path, f"it is not a readable MATLAB file of version 7 or older ({error})") from error
    if variable not in variables:
        raise FileError(path, f"it has no variable '{variable}'")
    return variables[variable]


def read_voc_model(path: Path) -> Model:
    source = read_mat(path, "model", squeeze_me=True, struct_as_record=False)
    try:
        if source.type != "M":
            raise ValueError("it is a grammar model")
        if source.sbin != CELL_PX or source.features.extra_octave or source.features.dim != HOG_CHANNELS:
            raise ValueError("its features are not the standard ones")
        components = [_component(source, rule) for rule in np.atleast_1d(source.rules[source.start - 1])]
        views = components[::2]
        if len(components) % 2 or not all(map(_is_mirror_image, views, components[1::2])):
            raise ValueError("its components are not pairs of mirror images")
        boxes = [np.column_stack([b.x1, b.y1, b.x2, b.y2]) for b in getattr(source, "bboxpred", [])]
        box_weights = np.array(boxes, float) if boxes else np.zeros((0, 0, 4))
        return Model(str(getattr(source, "class")), tuple(views), float(source.thresh), box_weights)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise FileError(path, f"it is not a star model of voc-release5 ({error})") from error


def _component(source: Any, rule: Any) -> View:
    def weights(holder: Any) -> Floats:
        return np.atleast_1d(np.asarray(source.blocks[holder.blocklabel - 1].w, float))

    filters, costs = [], []
    bias = weights(rule.offset)[0]
    for symbol in np.atleast_1d(rule.rhs):
        move = source.rules[symbol - 1]
        stored = source.filters[source.symbols[move.rhs - 1].filter - 1]
        cells = weights(stored).reshape(*stored.size, HOG_CHANNELS, order="F").transpose(2, 0, 1)
        filters.append((mirrored(cells) if stored.flip else cells).astype(np.float32))
        cost = getattr(move, "def")
        costs.append(weights(cost) * [1, -1 if cost.flip else 1, 1, 1])
        bias += weights(move.offset)[0]
    anchors = np.array(list(rule.anchor), np.int64).reshape(-1, 3)
    if anchors[0].any() or (anchors[1:, 2] != 1).any() or np.any(rule.shiftwindow):
        raise ValueError("its parts do not lie one octave below the root")
    parts = np.array(filters[1:]) if filters[1:] else View.of_root(filters[0]).parts
    bias *= source.features.bias
    return View(filters[0], parts, anchors[1:, :2], np.array(costs)[1:], weights(rule.loc), float(bias))


def _is_mirror_image(view: View, other: View) -> bool:
    return all(map(np.array_equal, vars(view.mirror_image()).values(), vars(other).values()))
