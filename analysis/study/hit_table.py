"""The table of where every fixation landed, and the trials' columns that all tables of results carry."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.study.by_object import each_object
from gazecast.analysis.study.fixations import TRIAL_IDS, Fixations
from gazecast.analysis.study.hits import HIT_NAMES, MISS, Hits, MappingParameters, hits_on
from gazecast.analysis.study.ids import spelled_as, typed_column
from gazecast.analysis.study.regions import load_regions
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

REGION_SEPARATOR = "; "


def map_fixations(
    study: Study,
    parameters: MappingParameters | None = None,
    progress: Progress = silent,
    *,
    selection: Selection | None = None,
) -> pl.DataFrame:
    """Find where each fixation lands: one row for each, in the study's order.

    `object` is the one that was hit, and is blank where a ray misses a whole scene. `hit` is 'direct', 'cone' or
    'miss'. `vertex` counts from 0 in the mesh file's order, and `x, y, z` are in that file's frame and units. `region`
    names the painted regions that hold the point. The trial's factors and the observer's columns follow.

    >>> map_fixations(study, selection=Selection(where="group=expert")).group_by("object").len()
    """
    fixations, count = study.fixations, len(study.fixations)
    if count == 0:
        raise FileError(study.path, "it has no fixations: fixations.csv is absent or empty")
    mapping, taken = study.resolve(MappingParameters, parameters), np.ones(count, bool)
    if selection is not None:
        taken = selection.resolved(fixations).takes(fixations)
    in_scene = np.isin(fixations.object, list(study.scenes))
    target, region = np.where(in_scene, "", fixations.object).astype(object), np.full(count, "", object)
    hit, vertex = np.full(count, MISS), np.full(count, -1)
    point, offset_deg = np.full((count, 3), np.nan), np.full(count, np.nan)
    names = [name for name in study.objects if len(study.rows_of(name))]
    found = each_object(
        study, names, lambda name, _: _landed_on(study, name, mapping), progress, "Mapping {}"
    )
    for name, (rows, hits, points, vertices, regions) in zip(names, found, strict=True):
        target[rows], hit[rows], offset_deg[rows] = name, hits.hit, hits.offset_deg
        point[rows], vertex[rows] = points, vertices
        for title, inside in regions.items():
            region[rows[inside]] += REGION_SEPARATOR + title
    table = (
        fixations.to_table()
        .select(pl.col("^(observer|object|view|condition|onset_s|duration_s)$"))
        .with_columns(
            object=pl.Series(target.astype(str)).replace("", None),
            hit=HIT_NAMES[hit],
            vertex=pl.Series(vertex).replace(-1, None),
            **dict(zip("xyz", point.T, strict=True)),
            offset_deg=offset_deg,
            excluded=~study.included,
            trial=typed_column("trial", fixations.trial),
            scene=typed_column("scene", fixations.factors.get("scene", np.full(count, ""))).cast(pl.String),
            region=pl.Series(region.astype(str)).str.strip_prefix(REGION_SEPARATOR).replace("", None),
        )
        .fill_nan(None)
    )
    named = selection.chosen.get("object", ()) if selection else ()
    if named and not any(spelled_as(name, study.scenes) for name in named):
        taken &= np.isin(target, [spelled_as(name, study.objects, loose=True) or "" for name in named])
    return with_factors(table, fixations, np.arange(count)).filter(taken)


def _landed_on(
    study: Study, name: str, mapping: MappingParameters
) -> tuple[Ints, Hits, Floats, Ints, dict[str, Bools]]:
    """The rows that land on the object, their hits, points and vertices in the file, and those in each region."""
    surface, (hits, _) = study.surface(name), hits_on(study, name, mapping)
    rows, hits = study.rows_of(name)[hits.landed], hits[hits.landed]
    regions = {title: mask[hits.vertex] for title, mask in load_regions(study, name).items()}
    vertices = surface.nearest_file_vertex(hits.triangle, hits.point)
    return rows, hits, hits.point / surface.scale, vertices, regions


def trial_ids(fixations: Fixations, rows: Ints) -> pl.DataFrame:
    """The ids of these fixations' trials."""
    ids = pl.DataFrame(
        {name: getattr(fixations, name)[rows] for name in TRIAL_IDS}, dict.fromkeys(TRIAL_IDS, pl.String)
    )
    return ids.with_columns(typed_column("trial", fixations.trial).gather(rows))


def with_factors(table: pl.DataFrame, fixations: Fixations, rows: Ints) -> pl.DataFrame:
    """A table whose rows each lie within one trial, that of a fixation in `rows`, with the trials' factors."""
    factors = {
        name: cells for name, cells in fixations.factors.items() if name != "scene" or name not in table
    }
    return table.with_columns(
        typed_column(free_name(name, table.columns), cells).gather(rows) for name, cells in factors.items()
    )


def with_shared_factors(table: pl.DataFrame, fixations: Fixations, members: Sequence[Ints]) -> pl.DataFrame:
    """A table whose rows each stand for the fixations in `members`, with the factors that these have in common."""
    columns = []
    for name, cells in ({"condition": fixations.condition} | fixations.factors).items():
        shared = [
            cells[rows[0]] if len(rows) and (cells[rows] == cells[rows[0]]).all() else "" for rows in members
        ]
        if any(shared) and not (name in ("scene", "condition") and name in table):
            columns.append(typed_column(free_name(name, table.columns), np.array(shared, str)))
    return table.with_columns(columns)


def free_name(name: str, taken: Collection[str]) -> str:
    """A factor's name in a table that has these columns of its own."""
    return f"{name}_factor" if name in taken else name
