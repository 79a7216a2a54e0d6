"""Commands that bring regions into a study, and take them out."""

from typing import Literal

import polars as pl

from gazecast.analysis.core.errors import GazecastError, counted, listed
from gazecast.analysis.study import region_exchange
from gazecast.analysis.study.regions import regions_path
from gazecast.analysis.study.study import Study
from gazecast.cli.common import RequiredOutput, StudyPath, opened, print_table, say, warn


def import_regions(
    study: StudyPath, source: str, /, *, object: str | None = None, replace: bool = False
) -> None:
    """Add regions to an object from its mesh's parts or materials, or from a file of labels.

    Parameters
    ----------
    source
        The word parts or materials, or a file with one label for each vertex or face of the mesh file.
    object
        The object, if the study has several.
    replace
        Replace regions of the same names.
    """
    loaded = opened(study)
    name = _chosen(loaded, object)
    regions, notes = region_exchange.import_regions(loaded, name, source, replace=replace)
    areas = loaded.surface(name).mesh.vertex_areas
    shares = [areas[mask].sum() / areas.sum() for mask in regions.values()]
    print_table(pl.DataFrame({"region": list(regions), "area_share": shares}))
    warn(notes)
    say(f"Saved {counted(len(regions), 'region')} in {regions_path(loaded, name)}")


def export_regions(
    study: StudyPath,
    /,
    *,
    output: RequiredOutput,
    object: str | None = None,
    per: Literal["vertex", "face"] = "vertex",
) -> None:
    """Write an object's regions as a table of labels, in the order of its mesh file.

    Parameters
    ----------
    object
        The object, if the study has several.
    per
        Whether the rows are the mesh file's vertices or its faces.
    """
    loaded = opened(study, output)
    warn(region_exchange.export_regions(loaded, _chosen(loaded, object), output, per=per))
    say(f"Wrote {output}")


def _chosen(study: Study, object_name: str | None) -> str:
    if object_name is None and len(study.objects) > 1:
        raise GazecastError(f"Choose one of {listed(study.objects)} with --object.")
    return study.object_named(object_name or study.objects[0])
