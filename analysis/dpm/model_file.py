"""Models as `.npz` files of plain arrays, and the models that come with Gazecast."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib import resources
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.output import replacing, suffix_among
from gazecast.analysis.dpm.model import COMPACT_CHANNELS, HOG_CHANNELS, MOST_CELLS, Model, Training, View
from gazecast.analysis.dpm.parameters import TrainingParameters
from gazecast.analysis.dpm.voc_model import read_voc_model
from gazecast.analysis.files.input import check_version, npz_arrays
from gazecast.analysis.files.isolated import read_isolated

FORMAT_VERSION = 2
_VERSION_1_SETTINGS = {"members": 1, "hog": "full"}
SHIPPED = ("cat", "dog", "cat-plain", "dog-plain")
_MOST_BYTES = 200_000_000
_VIEW_FIELDS = [field.name for field in fields(View)]


def load_model(source: Path | str) -> Model:
    """Read one of Gazecast's models (`.npz`), one of voc-release5 (`.mat`), or a shipped one by its name.

    >>> load_model("cat")
    """
    path = Path(source)
    if not path.is_file():
        if str(source) not in SHIPPED:
            raise FileError(
                path, f"there is no such file, and the models that come along are {listed(SHIPPED)}"
            )
        path = shipped_path(str(source))
    if path.suffix.lower() == ".mat":
        model = _model_from(read_isolated(_read_voc_arrays, path))
    else:
        with npz_arrays(path, "a Gazecast model", _MOST_BYTES) as arrays:
            check_version(path, json.loads(arrays["about"].item())["version"], FORMAT_VERSION)
            model = _model_from(arrays)
    if fault := _fault(model):
        raise FileError(path, f"the model is damaged: {fault}")
    return model


def shipped_path(name: str) -> Path:
    return Path(str(resources.files("gazecast.assets") / f"dpm-{name}.npz"))


def save_model(path: Path | str, model: Model) -> None:
    """Write a model as `.npz`. An earlier file stays whole if the writing fails.

    >>> save_model("key.npz", train(read_dataset("keys"), "key"))
    """
    suffix_among(path := Path(path), (".npz",))
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **_arrays_of(model))


def _arrays_of(model: Model) -> dict[str, Array]:
    about: dict[str, object] = {"version": FORMAT_VERSION, "class": model.label, "threshold": model.threshold}
    arrays = view_arrays(model.views) | {"box_weights": model.box_weights}
    if training := model.training:
        about["training"] = {
            "parameters": training.parameters.model_dump(),
            "source": training.source,
            "positives": training.positives,
            "images": dict(zip(training.images, training.image_digests, strict=True)),
        }
        arrays |= {"history": training.history, "mean_density": training.mean_density}
        arrays |= {f"density_{view}": density for view, density in enumerate(training.view_densities)}
    for number, member in enumerate(model.others, start=2):
        arrays |= {f"member{number}_{name}": array for name, array in _arrays_of(member).items()}
    return arrays | {"about": np.array(json.dumps(about))}


def view_arrays(views: Sequence[View]) -> dict[str, Array]:
    return {
        f"{name}_{n}": np.asarray(getattr(view, name))
        for n, view in enumerate(views)
        for name in _VIEW_FIELDS
    }


def views_from(arrays: Mapping[str, Array]) -> tuple[View, ...]:
    views = []
    for number in range(sum(name.startswith("root_") for name in arrays)):
        root, parts, anchors, deformation, prior, bias = (arrays[f"{name}_{number}"] for name in _VIEW_FIELDS)
        root, parts, deformation, prior = (
            own.astype(np.float32) for own in (root, parts, deformation, prior)
        )
        views.append(View(root, parts, anchors.astype(np.int64), deformation, prior, float(bias.item())))
    return tuple(views)


def _read_voc_arrays(path: Path) -> dict[str, Array]:
    return _arrays_of(read_voc_model(path))


def _model_from(arrays: Mapping[str, Array]) -> Model:
    about = json.loads(arrays["about"].item())
    views, training = views_from(arrays), None
    if record := about.get("training"):
        training = Training(
            TrainingParameters(**_VERSION_1_SETTINGS | record["parameters"]),
            str(record["source"]),
            tuple(record["images"]),
            tuple(map(str, record["images"].values())),
            int(record["positives"]),
            arrays["history"].astype(float).reshape(-1, 4),
            arrays["mean_density"].astype(float),
            tuple(arrays[f"density_{view}"].astype(float) for view in range(len(views))),
        )
    box_weights = arrays["box_weights"].astype(float)
    prefixes = sorted(name.removesuffix("about") for name in arrays if re.fullmatch(r"member\d_about", name))
    others = tuple(
        _model_from({name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)})
        for prefix in prefixes
    )
    return Model(str(about["class"]), views, float(about["threshold"]), box_weights, training, others)


def _fault(model: Model) -> str:
    """What is wrong with a model, if anything. The compiled loops trust these shapes."""
    if not 1 <= len(model.views) <= 16 or any(v.root.ndim != 3 or v.parts.ndim != 4 for v in model.views):
        return "it needs 1 to 16 root filters, each with its parts"
    count, channels, *part_shape = model.views[0].parts.shape
    for view in model.views:
        shapes = view.parts.shape, view.anchors.shape, view.deformation.shape, view.octave_prior.shape
        if (
            shapes != ((count, len(view.root), *part_shape), (count, 2), (count, 4), (3,))
            or len(view.root) != channels
        ):
            return "its arrays do not fit together"
        if not all(1 <= cells <= MOST_CELLS for cells in (*view.shape, *part_shape)) or count > 32:
            return f"a filter must have 1 to {MOST_CELLS} cells a side, and a root at most 32 parts"
        if (view.anchors < 0).any() or (
            view.anchors > 2 * np.array(view.shape[::-1]) - part_shape[::-1]
        ).any():
            return "a part is anchored outside its root"
        if not all(
            np.isfinite(values).all() for values in (*vars(view).values(), model.box_weights, model.threshold)
        ):
            return "a weight is not finite"
    image_channels = COMPACT_CHANNELS if model.parameters.hog == "compact" else HOG_CHANNELS
    if (
        model.views[0].image_channels != image_channels
        or not 0 <= model.gaze_channels <= HOG_CHANNELS
        or model.parameters.gaze != (model.gaze_channels > 0)
    ):
        return f"its filters have {channels} channels"
    if model.box_weights.shape not in ((0, 0, 4), (2 * len(model.views), 2 * count + 3, 4)):
        return "its box prediction does not fit its parts"
    densities = (model.training.mean_density, *model.training.view_densities) if model.training else ()
    if any(density.ndim != 3 or len(density) != model.gaze_channels for density in densities):
        return "its mean densities do not fit its gaze channels"
    for member in model.others:
        if fault := _fault(member):
            return fault
        if (
            member.others
            or (member.parameters.hog, member.part_count) != (model.parameters.hog, count)
            or member.gaze_channels not in (0, model.gaze_channels)
        ):
            return "its members do not fit together"
    if model.parameters.members != len(model.members):
        return f"it should have {model.parameters.members} members and has {len(model.members)}"
    return ""
