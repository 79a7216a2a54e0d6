"""The maps that predict gaze: built-in models, and a study's fitted and imported ones.

The window loads this module at its start, so the larger models are imported when they are used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined, listed
from gazecast.analysis.core.parameters import Several
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.viewing import Viewing, own_upright, viewing_of
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.saliency import baselines
from gazecast.analysis.saliency.lee import EPSILON, SCALES, lee_saliency
from gazecast.analysis.study.map_files import read_levels
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

if TYPE_CHECKING:
    from gazecast.analysis.saliency.weights import Weights

SHIPPED_PATH = Path(str(files("gazecast.assets") / "learned-sal3d.npz"))


@dataclass(frozen=True)
class Model:
    title: str
    compute: Callable[[Viewing, Progress], Floats]
    quantity: str = "saliency"
    signed: bool = False
    is_baseline: bool = False
    weights: Callable[[], "Weights"] | None = None
    """Of a learned model."""
    needs_up: bool = False


def _stored(path: Path, *, with_front: bool = True) -> Callable[[], "Weights"]:
    def read() -> "Weights":
        from gazecast.analysis.saliency.weights import read_weights

        return read_weights(path) if with_front else read_weights(path).without_front()

    return read


def _learned(title: str, weights: Callable[[], "Weights"], part: str = "") -> Model:
    def compute(viewing: Viewing, progress: Progress) -> Floats:
        from gazecast.analysis.saliency.learned import learned_map

        return learned_map(viewing, weights(), part, progress)

    quantity = "log₂ of the change in predicted gaze" if part else "predicted gaze, × mean"
    return Model(title, compute, quantity, signed=bool(part), weights=weights, needs_up=True)


def _song(viewing: Viewing, progress: Progress) -> Floats:
    from gazecast.analysis.saliency.song import spectral_saliency

    return spectral_saliency(viewing.mesh, progress)


def _wu(viewing: Viewing, progress: Progress) -> Floats:
    from gazecast.analysis.saliency.wu import rarity_saliency

    return rarity_saliency(viewing.mesh, progress)


def _lee_scale(row: int) -> Model:
    return Model(
        f"Lee, scale {100 * EPSILON * SCALES[row]:.1f}% of size",
        lambda seen, progress: lee_saliency(seen.mesh, progress=progress).scales[row],
    )


def _baseline(title: str, rule: Callable[[Viewing], Floats], *, needs_up: bool = False) -> Model:
    return Model(title, lambda seen, _: rule(seen), is_baseline=True, needs_up=needs_up)


BUILT_IN = {
    "learned": _learned("Learned model", _stored(SHIPPED_PATH)),
    "learned-round": _learned("Learned, no front", _stored(SHIPPED_PATH, with_front=False)),
    "lee": Model(
        "Mesh saliency (Lee)", lambda seen, progress: lee_saliency(seen.mesh, progress=progress).saliency
    ),
    "song": Model("Spectral saliency after Song et al.", _song),
    "wu": Model("Global rarity after Wu et al.", _wu),
    **{f"lee-{scale}": _lee_scale(row) for row, scale in enumerate(SCALES)},
    "lee-paper": Model(
        "Lee, unweighted",
        lambda seen, progress: lee_saliency(seen.mesh, by_area=False, progress=progress).saliency,
    ),
    "mean-curvature": Model(
        "Mean curvature",
        lambda seen, _: mean_curvature(seen.mesh)[0] * seen.mesh.diagonal,
        "curvature × diagonal",
        signed=True,
    ),
    "curvature": _baseline("Curvature", baselines.curvature),
    "centre-bias": _baseline("Centre bias", baselines.centre_bias),
    "facing": _baseline("Facing the viewer", baselines.facing_viewer),
    "sideways": _baseline("Facing sideways", baselines.sideways, needs_up=True),
    "visibility": _baseline("Visibility alone", baselines.visibility, needs_up=True),
    "visible-curvature": _baseline("Curvature × visibility", baselines.visible_curvature, needs_up=True),
}
OTHER_OBSERVERS = "others"
"""In the permutation test: the heat map of half of the observers, tested on the rest."""
MODEL_WORDS = {name: model.title for name, model in BUILT_IN.items()} | {OTHER_OBSERVERS: "other observers"}
"""What captions call a model."""
RESERVED_NAMES = {
    *BUILT_IN,
    "gaze",
    "preference",
    "pooled",
    "difference",
    "shape",
    "sequence",
    "tested",
    "permuted",
    "surrogate",
    "contrast",
    OTHER_OBSERVERS,
}


def imported_models(study: Study) -> dict[str, dict[str, Path]]:
    """Files by model and object. A folder with a built-in model's name is called 'saliency/<name>'."""
    return {
        f"saliency/{name}" if name in RESERVED_NAMES else name: paths
        for name, paths in study.files.saliency.items()
    }


def computed_models(study: Study) -> dict[str, Model]:
    """The fitted models and the built-in ones. A fitted one whose name is taken is called 'models/<name>'."""
    fitted = {
        f"models/{name}" if name in RESERVED_NAMES or name in study.files.saliency else name: path
        for name, path in study.files.fitted_models.items()
    }
    return {name: _learned(name, _stored(path)) for name, path in fitted.items()} | BUILT_IN


def model_titles(study: Study) -> dict[str, str]:
    return {name: name for name in imported_models(study)} | {
        name: model.title for name, model in computed_models(study).items()
    }


def model_of(study: Study, name: str) -> Model | None:
    """A computed model, or one part's contribution to a learned one, as in 'learned:curvature'."""
    models, (whole, _, part) = computed_models(study), name.rpartition(":")
    if name not in model_titles(study) and whole in models and (weights := models[whole].weights):
        from gazecast.analysis.saliency.learned import PART_TITLES

        if part in PART_TITLES:
            return _learned(f"{PART_TITLES[part]} in {models[whole].title}", weights, part)
    return models.get(name)


def model_note(study: Study, object_name: str, model: str) -> str:
    """What a reader must know about this model's map of this object, if anything."""
    if (found := model_of(study, model)) is None:
        return ""
    left_out = found.weights().for_mesh(study.surface(object_name).mesh)[1] if found.weights else ""
    upright = own_upright(study, object_name) if found.needs_up else None
    return joined(left_out, upright.note if upright else "", by="; ")


def check_model(study: Study, model: str) -> None:
    if model not in (known := model_titles(study)):
        raise GazecastError(f"There is no model '{model}'; there are {listed(known, 30)}.")


def saliency_field(
    study: Study,
    object_name: str,
    model: str = "lee",
    selection: Selection | None = None,
    progress: Progress = silent,
) -> Field:
    """Compute a model's map on the object's surface, as it was seen in the trials of a selection or in all.

    `model` is a built-in model, a fitted one or a folder under `saliency/`. On a shape that a learned model was fitted
    to, this is the prediction that left that shape out.

    >>> saliency_field(study, "cat", "learned", Selection(view="front")).in_file_order()
    """
    object_name, surface = study.object_named(object_name), study.surface(object_name)
    if computed := model_of(study, model):
        values = computed.compute(viewing_of(study, object_name, selection), progress)
        return Field(surface, values.astype(float), "level", computed.quantity)
    check_model(study, model)
    if (path := imported_models(study)[model].get(object_name)) is None:
        raise NotComputable(f"The model '{model}' has no map for '{object_name}'.")
    key = ("levels", cache.file_state(path), study.fingerprint, object_name)
    levels = cache.remembered(key, lambda: read_levels(path, surface).values)
    return Field(surface, levels, "level", "saliency")


def saliency_map(
    study: Study,
    object_name: str,
    model: str = "lee",
    views: Several[str] = (),
    progress: Progress = silent,
) -> Floats:
    """Compute a model's map for these views or all: shape (n,), over the vertices of `study.mesh_file(name).mesh`.

    NaN is unknown. `saliency_field` gives the map on the surface that it was computed on.

    >>> study.mesh_file("cat").in_file_order(saliency_map(study, "cat", "lee"))
    """
    return saliency_field(study, object_name, model, Selection(view=views), progress).welded
