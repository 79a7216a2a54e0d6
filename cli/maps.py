"""Commands that put gaze and saliency on a mesh."""

from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.core.output import suffix_among
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.saliency.models import check_model
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.cli.common import (
    FLATTENED,
    ObjectName,
    OfTheMesh,
    Output,
    StudyPath,
    deliver,
    opened,
    print_table,
    progress_bar,
    say,
    warn,
)
from gazecast.viewer.state.map_choice import MapChoice
from gazecast.viewer.state.maps import surface_map

_MAP_SUFFIXES = (".csv", ".txt", ".ply", ".glb")


def saliency(
    mesh: Path,
    /,
    *,
    model: str = "lee",
    object: str | None = None,
    options: OfTheMesh = None,
    output: Output = None,
) -> None:
    """Compute a saliency model on a mesh: one value per vertex of the file, or a coloured .ply or .glb.

    Parameters
    ----------
    mesh
        A mesh file, or a study's folder together with --object.
    model
        lee (or a scale, lee-2 to lee-6), learned, song, wu, a baseline such as curvature, or a study's own model.
    object
        The object, if a study is given.
    """
    study = opened(mesh, output, mesh=options)
    check_model(study, model)
    if object is None and len(study.objects) > 1:
        raise GazecastError(f"{mesh} is a study: choose one of {listed(study.objects)} with --object.")
    _deliver_map(study, object or study.objects[0], MapChoice(name=model), None, output)


def map_(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[MappingParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Find where each fixation lands on its object: one row per fixation, in the input's order."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        table = map_fixations(loaded, parameters, progress, selection=selection)
    deliver(table, output)
    say(", ".join(f"{(table['hit'] == kind).sum():,} {kind}" for kind in ("direct", "cone", "miss")))
    warn(miss_warning(loaded, name, parameters) for name in loaded.objects if len(loaded.rows_of(name)))


def heatmap(
    study: StudyPath,
    /,
    *,
    object: ObjectName,
    parameters: Annotated[HeatMapParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
    preference: bool = False,
    output: Output = None,
) -> None:
    """Compute an object's gaze density per area: one value per vertex of the file, or a coloured .ply or .glb.

    Parameters
    ----------
    preference
        Give gaze as a multiple of what each place would get by being in view, as suits gaze from several sides.
    """
    loaded = opened(study, output)
    choice = MapChoice(name="preference" if preference else "gaze", selection=selection or Selection())
    _deliver_map(loaded, object, choice, parameters, output)
    warn([miss_warning(loaded, object, parameters)])


def _deliver_map(
    study: Study,
    object_name: str,
    choice: MapChoice,
    parameters: HeatMapParameters | None,
    output: Path | None,
) -> None:
    suffix = suffix_among(output, _MAP_SUFFIXES) if output else None
    with progress_bar() as progress:
        shown = surface_map(study, object_name, choice, parameters, progress)
    mesh_file = study.mesh_file(object_name)
    values = shown.field.in_file_order()
    notes = mesh_file.notes
    if output and suffix in (".ply", ".glb"):
        from gazecast.analysis.geometry.skin import load_skin
        from gazecast.viewer.export.meshes import write_coloured_mesh

        write_coloured_mesh(output, shown, simulated=study.settings.simulated)
        notes += load_skin(mesh_file).notes
    elif output:
        write_table(output, pl.DataFrame({"value": values}))
    say(f"{shown.title} on {study.object_named(object_name)}: {shown.quantity}, {len(values):,} vertices")
    if shown.caption:
        say(shown.caption)
    for note in notes:
        say(f"Note: {note}")
    highest = _highest(values, 5)
    position = dict(zip("xyz", mesh_file.file_vertices[highest].T, strict=True))
    print_table(pl.DataFrame({"highest at vertex": highest, **position, "value": values[highest]}))
    if output:
        say(f"Wrote {output}")


def _highest(values: Floats, count: int) -> Ints:
    """The positions of the highest values, without sorting all of them."""
    falling = -np.nan_to_num(values, nan=-np.inf)
    last = min(count, len(values)) - 1
    top = np.flatnonzero(falling <= np.partition(falling, last)[last])
    return top[np.argsort(falling[top], kind="stable")[:count]]
