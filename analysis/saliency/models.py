"""The maps that predict gaze: built-in models and a study's imported ones."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gazecast.analysis import cache
from gazecast.analysis.arrays import Floats
from gazecast.analysis.errors import GazecastError, NotComputable, listed
from gazecast.analysis.gaze.viewing import Viewing, viewing_of
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.progress import Progress, silent
from gazecast.analysis.saliency import baselines
from gazecast.analysis.saliency.lee import SCALES, lee_saliency
from gazecast.analysis.study.map_files import read_levels
from gazecast.analysis.study.study import Study, file_state


@dataclass(frozen=True)
class Model:
    title: str
    compute: Callable[[Viewing, Progress], Floats]
    quantity: str = "saliency"
    signed: bool = False


def _lee_scale(row: int) -> Model:
    return Model(
        f"Lee, scale {SCALES[row]}ε",
        lambda seen, progress: lee_saliency(seen.mesh, progress=progress).scales[row],
    )


BUILT_IN = {
    "lee": Model(
        "Mesh saliency (Lee)", lambda seen, progress: lee_saliency(seen.mesh, progress=progress).saliency
    ),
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
    "centre-bias": Model("Centre bias", lambda seen, _: baselines.centre_bias(seen)),
    "facing": Model("Facing the viewer", lambda seen, _: baselines.facing_viewer(seen)),
    "sideways": Model("Facing sideways", lambda seen, _: baselines.sideways(seen)),
}
OTHER_OBSERVERS = "others"
"""In the permutation test: the heat map of half of the observers, tested on the rest."""
_RESERVED = {
    "gaze",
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
        f"saliency/{name}" if name in BUILT_IN or name in _RESERVED else name: paths
        for name, paths in study.saliency_paths.items()
    }


def model_titles(study: Study) -> dict[str, str]:
    return {name: name for name in imported_models(study)} | {
        name: model.title for name, model in BUILT_IN.items()
    }


def model_of(study: Study, name: str) -> Model | None:
    """A computed model's title and quantity. None for an imported or unknown one."""
    return BUILT_IN.get(name)


def model_note(study: Study, object_name: str, model: str) -> str:
    """What a reader must know about this model's map of this object, if anything."""
    return ""


def check_model(study: Study, model: str) -> None:
    if model not in (known := model_titles(study)):
        raise GazecastError(f"There is no model '{model}'; there are {listed(known, 30)}.")


def saliency_map(
    study: Study,
    object_name: str,
    model: str = "lee",
    views: tuple[str, ...] = (),
    progress: Progress = silent,
) -> Floats:
    """A model's values at the object's welded vertices, for these views or all. NaN is unknown."""
    check_model(study, model)
    object_name, mesh_file = study.object_named(object_name), study.mesh_file(object_name)
    if model in BUILT_IN:
        return BUILT_IN[model].compute(viewing_of(study, object_name, views), progress).astype(float)
    if (path := imported_models(study)[model].get(object_name)) is None:
        raise NotComputable(f"The model '{model}' has no map for '{object_name}'.")
    states = file_state(path), file_state(study.mesh_paths[object_name])
    return cache.remembered(("levels", *states), lambda: read_levels(path, mesh_file))
