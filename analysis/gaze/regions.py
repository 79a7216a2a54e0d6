"""Painting regions of interest, and measuring gaze in them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, dot, length, unit
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import MappingParameters, map_rays, selected_gaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.study.regions import Regions, load_regions
from gazecast.analysis.study.study import Study

ELSEWHERE = "(elsewhere)"
_TRIAL = dict.fromkeys(["observer", "object", "view", "condition"], pl.String)
_MEASURES = {
    "region": pl.String, "count": pl.Int64, "dwell_s": pl.Float64, "first_fixation_s": pl.Float64,
    "revisits": pl.Int64, "visible_area_share": pl.Float64,
}  # fmt: skip


def brushed(mesh: Mesh, start: Floats, end: Floats, radius: float, eye: Floats) -> Ints:
    """The vertices within `radius` of a stroke that `eye` can see, so that paint never reaches the back."""
    offsets, stroke = mesh.vertices - start, end - start
    along = np.clip(divide(dot(offsets, stroke), float(stroke @ stroke)), 0, 1)
    near = np.flatnonzero(length(offsets - along[:, None] * stroke) <= radius)
    return near[ray_caster(mesh).visible(mesh.vertices[near], eye)]


@dataclass(frozen=True, eq=False)
class RegionResult:
    table: pl.DataFrame
    """One row per trial and region."""
    transitions: pl.DataFrame
    """Per trial, how often gaze went from one region straight to another."""
    caption: str

    @property
    def summary(self) -> pl.DataFrame:
        """Means over trials. The time to the first fixation is the median of those who looked."""
        return self.table.group_by("object", "region", maintain_order=True).agg(
            (pl.col("count") > 0).mean().alias("looked"),
            pl.col("count", "dwell_s", "revisits", "visible_area_share").mean(),
            pl.col("first_fixation_s").median(),
        )

    @property
    def verdict(self) -> str:
        top = self.summary.sort("dwell_s", descending=True).row(0, named=True)
        return (
            f"Of {counted(len(self.summary), 'region')}, '{top['region']}' on {top['object']} holds gaze longest: "
            f"{top['dwell_s']:.2f} s a trial."
        )


def measure_regions(
    study: Study,
    parameters: MappingParameters | None = None,
    selection: Selection | None = None,
    progress: Progress = silent,
) -> RegionResult:
    """For every object with regions. An observer who never looked has a dwell of zero and no first-fixation time."""
    selection, mapping = selection or Selection(), study.resolve(MappingParameters, parameters)
    selection.check(study.fixations)
    measures: list[tuple[object, ...]] = []
    transitions: list[tuple[object, ...]] = []
    for name, _ in steps(study.objects, progress, "Measuring {}"):
        if len(study.rows_of(name)) and (regions := load_regions(study, name)):
            _measure(study, name, regions, mapping, selection, measures, transitions)
    if not measures:
        raise NotComputable(
            "There is nothing to measure until a region is painted on an object with fixations."
        )
    moves = _TRIAL | {"from": pl.String, "to": pl.String, "count": pl.Int64}
    return RegionResult(
        pl.DataFrame(measures, _TRIAL | _MEASURES, orient="row"),
        pl.DataFrame(transitions, moves, orient="row"),
        f"{selection.caption() or 'whole trials'} · {mapping.describe()}",
    )


def _measure(
    study: Study,
    name: str,
    regions: Regions,
    mapping: MappingParameters,
    selection: Selection,
    measures: list[tuple[object, ...]],
    transitions: list[tuple[object, ...]],
) -> None:
    # Whole trials, so that one with no fixation in the time window still has its rows.
    gaze = selected_gaze(study, name, selection.changed(start_s=0, end_s=None), mapping)
    refinement = refine(study.mesh_file(name).mesh)
    mesh, fixations, landed = refinement.fine, gaze.fixations, gaze.points.landed
    vertex, masks = gaze.points.vertex.copy(), np.array(list(regions.values()))
    if mesh is not refinement.coarse:
        eyes = fixations.eye[landed]
        vertex[landed] = map_rays(
            mesh, eyes, unit(gaze.points.point[landed] - eyes), MappingParameters()
        ).vertex
    inside, taken, dwell_s = (
        masks[:, vertex] & landed,
        selection.takes(fixations),
        selection.dwell_s(fixations),
    )
    states = [*regions, ELSEWHERE]
    for trial in fixations.trials():
        ids = [str(getattr(fixations, column)[trial[0]]) for column in _TRIAL]
        seen = mesh.vertex_areas * Viewing.of(mesh, study.settings.up_vector, fixations.eye[trial]).visible()
        rows = trial[taken[trial]]
        for region, mask, hits in zip(regions, masks, inside[:, rows], strict=True):
            first_s = float(fixations.onset_s[rows[hits][0]]) if hits.any() else None
            visits = int((np.diff(hits.astype(int), prepend=0) > 0).sum())
            share = float(divide(seen[mask].sum(), seen.sum()))
            measures.append(
                (
                    *ids,
                    region,
                    int(hits.sum()),
                    float(dwell_s[rows[hits]].sum()),
                    first_s,
                    max(visits - 1, 0),
                    share,
                )
            )
        counts = _transitions(np.vstack([inside[:, rows], ~inside[:, rows].any(axis=0)]))
        transitions += [(*ids, states[a], states[b], int(counts[a, b])) for a, b in np.argwhere(counts)]


def _transitions(states: Bools) -> Ints:
    """From each state that a step leaves to each that it enters."""
    before, after = states[:, :-1], states[:, 1:]
    return np.asarray((before & ~after).astype(int) @ (after & ~before).T.astype(int))
