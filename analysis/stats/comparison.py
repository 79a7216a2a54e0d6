"""Where two groups or conditions look differently: a cluster-based permutation test over observers."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide
from gazecast.analysis.core.errors import GazecastError, NotComputable, counted, listed
from gazecast.analysis.core.parallel import kernel, single_threaded_blas, spans
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.names import column_key
from gazecast.analysis.gaze.heatmap import HeatMapParameters, fixation_weights
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.gaze.spreading import ray_density
from gazecast.analysis.geometry.reduction import Reduction, cell_size_for, reduce
from gazecast.analysis.stats.analysis import Analysis, Result, obstacle_in
from gazecast.analysis.stats.cases import CaseParameters
from gazecast.analysis.stats.pvalues import ALPHA, Row, holm, sampled_p, table_of
from gazecast.analysis.study.hit_table import free_name, with_shared_factors
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection, column_of
from gazecast.analysis.study.study import Study

FEWEST_PER_GROUP = 3
_PATCHES = 2500


class ComparisonParameters(CaseParameters, HeatMapParameters):
    """The settings of `compare`."""

    section: ClassVar[str] = "compare"

    by: str = parameter(
        "condition",
        "compare by",
        "The column that the sides differ in: condition, observer, view, trial or any factor.",
    )
    a: Several[str] = parameter((), "side A", "A value of that column on one side; may be repeated.")
    b: Several[str] = parameter((), "side B", "The same for the other side; by default, all the rest.")
    view: Several[str] = parameter((), "views", "Use only this view; may be repeated.")
    start_s: float = parameter(0.0, "from", "Start of the time window.", unit="s", ge=0)
    end_s: float | None = parameter(
        None, "until", "End of the time window; by default, of the trial.", unit="s", gt=0
    )
    threshold_p: float = parameter(
        0.05, "cluster threshold", "Places whose own t-test is below this p form the clusters.", gt=0, le=0.5
    )
    permutations: int = parameter(2000, "permutations", "Random draws behind p.", ge=99, le=1_000_000)

    @property
    def side_titles(self) -> list[str]:
        return [Selection().choosing({self.by: side}).caption() for side in (self.a, self.b)]

    @property
    def title(self) -> str:
        return " − ".join(self.side_titles)

    @property
    def selection(self) -> Selection:
        """What both sides have in common."""
        return super().selection.changed(view=self.view, start_s=self.start_s, end_s=self.end_s)

    def with_sides(self, study: Study) -> "ComparisonParameters":
        """With both sides spelled out. A column with just two values needs neither."""
        by, fixations = column_key(self.by), study.fixations
        common = self.selection.whole_trials.resolved(fixations)
        known = distinct(column_of(fixations, by)[common.takes(fixations) if common.chosen else slice(None)])
        if by in fixations.factors:  # Whoever has no value is on neither side.
            known = [value for value in known if value]
        a, b = (
            Selection().choosing({by: side}).resolved(fixations).chosen.get(by, ())
            for side in (self.a, self.b)
        )
        if not a and len(known) == 2 and len(b) < 2:
            a = tuple(value for value in known if value not in b)[:1]
        b = b or tuple(value for value in known if value not in a)
        if not a or not b or set(a) & set(b):
            raise GazecastError(
                f"Choose two sides, a and b, that share no {by}. The study has {listed(filter(None, known))}. "
                f"It can also be compared by {listed(name for name in columns_to_compare(study) if name != by)}."
            )
        return self.changed(by=by, a=a, b=b)

    def selections(self) -> list[Selection]:
        return [self.selection.choosing({self.by: side}) for side in (self.a, self.b)]


def columns_to_compare(study: Study) -> list[str]:
    """Those with two values or more. The study's own factors come first."""
    columns = study.fixations.factors | {
        name: study.fixations.columns[name] for name in ("condition", "trial", "view", "observer")
    }
    return [name for name, cells in columns.items() if len(np.unique(cells)) > 1]


class Contrast(NamedTuple):
    difference: Floats
    """At the surface's vertices: the mean observer's share of gaze per area, in A minus in B."""
    significant: Bools
    clusters: Floats
    """Rows p, mass, area, x, y, z of the peak. The mass is negative where B looks more."""
    observers: Ints
    """How many are in A only, in B only, and in both."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonResult(Result):
    """`table` has each object's significant clusters, or else its strongest."""

    parameters: ComparisonParameters


def compare(
    study: Study, parameters: ComparisonParameters | None = None, progress: Progress = silent
) -> ComparisonResult:
    """Find where two sides look differently. They may differ in any factor or participant column.

    The table has a row for each cluster, with its `area` on the object as placed and its peak `x, y, z` in the mesh
    file's frame. `p` holds over the object's whole surface, and `p_adjusted` over the objects too.

    >>> compare(study, ComparisonParameters(by="group", a="expert", b="novice")).verdict
    """
    parameters = study.resolve(ComparisonParameters, parameters).with_sides(study)
    by_object: list[list[dict[str, object]]] = []
    for name, share in steps(parameters.objects_of(study), progress, "Comparing on {}"):
        try:
            found = contrast(study, name, parameters, share)
        except NotComputable as reason:
            by_object.append([{"object": name, "note": str(reason)}])
            continue
        sizes = dict(zip(("only_a", "only_b", "paired"), found.observers.tolist(), strict=True))
        reported = found.clusters[: max(1, int((found.clusters[:, 0] < ALPHA).sum()))].tolist()
        scale = study.surface(name).scale
        rows = [
            {
                "p": p,
                "more_in": "A" if mass > 0 else "B",
                "area": area,
                "x": x / scale,
                "y": y / scale,
                "z": z / scale,
            }
            for p, mass, area, x, y, z in reported
        ]
        by_object.append([{"object": name, **row, **sizes} for row in rows or [{"p": 1.0}]])
    strongest = np.array([rows[0].get("p") for rows in by_object], float)
    # Holm's factor for an object follows from the rank of its strongest cluster.
    factors, floors = (
        np.isfinite(strongest).sum() - np.argsort(np.argsort(strongest, kind="stable")),
        holm(strongest),
    )
    flat: list[Row] = [
        {**row, "over_objects": np.clip(np.array(row.get("p"), float) * factor, floor, 1).item()}
        for rows, factor, floor in zip(by_object, factors, floors, strict=True)
        for row in rows
    ]
    table = table_of(
        flat,
        p=pl.Float64,
        over_objects=pl.Float64,
        more_in=pl.String,
        **dict.fromkeys(["area", "x", "y", "z"], pl.Float64),
        **dict.fromkeys(["only_a", "only_b", "paired"], pl.Int64),
    )
    sides = dict(zip("AB", (", ".join(side) for side in (parameters.a, parameters.b)), strict=True))
    table = table.drop("view").rename({"over_objects": "p_adjusted"})
    table = table.with_columns(
        pl.col("more_in").replace(sides).alias(free_name(parameters.by, table.columns))
    )
    on_a_side = np.any(
        [side.resolved(study.fixations).takes(study.fixations) for side in parameters.selections()], axis=0
    )
    members = [rows[on_a_side[rows]] for rows in map(study.rows_of, table["object"])]
    shown = (
        "view",
        "condition",
        "where",
        "start_s",
        "end_s",
        "sigma_deg",
        "weight",
        "threshold_p",
        "permutations",
        "seed",
    )
    tested = table.drop_nulls("p")
    differing = tested.filter(pl.col("p_adjusted") < ALPHA)["object"].n_unique()
    return ComparisonResult(
        parameters=parameters,
        table=with_shared_factors(table, study.fixations, members),
        finding=f"The two sides look at different places on {differing or 'none'} of "
        f"{counted(tested['object'].n_unique(), 'object')} (adjusted p < {ALPHA}).",
        caption=f"{parameters.title} · {parameters.describe(*shown)}",
        methods=f"Gaze was compared ({parameters.title}) by a cluster-based permutation test over observers, with "
        f"{parameters.permutations:,} permutations (seed {parameters.seed}), clusters of places with "
        f"p < {parameters.threshold_p:g}, and Holm's adjustment over the objects.",
        obstacle=obstacle_in(table, "p"),
    )


@single_threaded_blas()
def contrast(
    study: Study, object_name: str, parameters: ComparisonParameters, progress: Progress = silent
) -> Contrast:
    """The difference on one object. Each observer counts once on a side, with their gaze scaled to a sum of one."""
    parameters = parameters.with_sides(study)
    mesh, selections = study.surface(object_name).mesh, parameters.selections()
    sides = [selected_gaze(study, object_name, selection, parameters) for selection in selections]
    weights = [
        fixation_weights(gaze, parameters, selection)
        for gaze, selection in zip(sides, selections, strict=True)
    ]
    people = [
        np.unique(gaze.fixations.observer[weight > 0]) for gaze, weight in zip(sides, weights, strict=True)
    ]
    if min(map(len, people)) < FEWEST_PER_GROUP:
        raise NotComputable(
            f"Each side needs {FEWEST_PER_GROUP} observers; there are {len(people[0])} and {len(people[1])}."
        )

    def compute() -> cache.Arrays:
        patches = reduce(mesh, cell_size_for(mesh, _PATCHES))
        areas = patches.gather(mesh.vertex_areas)
        means, seen, maps = np.zeros((2, len(mesh))), np.zeros((2, len(mesh)), bool), []
        members = [(side, person) for side in (0, 1) for person in people[side]]
        for (side, person), _ in steps(members, portion(progress, 0, 0.6)):
            own = sides[side].fixations.observer == person
            density, visible = ray_density(
                mesh, sides[side][own], weights[side][own] / weights[side][own].sum(), parameters.sigma_deg
            )
            means[side] += density / len(people[side])
            seen[side] |= visible
            maps.append(divide(patches.gather(density * mesh.vertex_areas), areas))
        common = seen[0] & seen[1]
        # The root tames the skew of densities, which are near zero for most observers at most places.
        roots = np.sqrt(maps) * (patches.gather(common * mesh.vertex_areas) > 0.5 * areas)
        labels = _relabellings(people, parameters.permutations, parameters.generator(object_name))
        paired = len(np.intersect1d(people[0], people[1]))
        clusters, inside = _test(
            roots,
            labels,
            paired == len(people[0]) == len(people[1]),
            patches,
            areas,
            parameters.threshold_p,
            portion(progress, 0.6, 1),
        )
        return {
            "difference": np.where(common, means[0] - means[1], np.nan),
            "significant": common & inside[patches.cluster],
            "clusters": clusters,
            "observers": np.array([len(people[0]) - paired, len(people[1]) - paired, paired]),
        }

    contents = [
        cache.digest(gaze.fixations.digest, gaze.viewpoint, weight)
        for gaze, weight in zip(sides, weights, strict=True)
    ]
    settings = (
        parameters.sigma_deg,
        parameters.threshold_p,
        parameters.permutations,
        parameters.seed,
        object_name,
    )
    return Contrast(**cache.stored(("contrast", mesh.digest, contents, settings), compute))


def _relabellings(people: list[Floats], count: int, rng: np.random.Generator) -> Bools:
    """Which maps are in A: as observed, then `count` times at random.

    Someone who is on both sides has their two maps swapped or not. The others are shuffled between the sides.
    """
    observed = np.arange(len(people[0]) + len(people[1])) < len(people[0])
    _, in_a, in_b = np.intersect1d(people[0], people[1], return_indices=True)
    in_b = in_b + len(people[0])
    single = np.setdiff1d(np.arange(len(observed)), [*in_a, *in_b])
    labels = np.tile(observed, (count + 1, 1))
    labels[1:, single] = rng.permuted(labels[1:, single], axis=1)
    labels[1:, in_a] = rng.random((count, len(in_a))) < 0.5
    labels[1:, in_b] = ~labels[1:, in_a]
    return labels


def _test(
    maps: Floats,
    labels: Bools,
    all_paired: bool,
    patches: Reduction,
    areas: Floats,
    threshold_p: float,
    progress: Progress,
) -> tuple[Floats, Bools]:
    """The observed clusters, strongest first, and the patches in the significant ones."""
    in_a, in_b = int(labels[0].sum()), int((~labels[0]).sum())
    if all_paired:
        maps, weights, freedom, scale = (
            maps[:in_a] - maps[in_a:],
            (2.0 * labels[:, :in_a] - 1) / in_a,
            in_a - 1,
            in_a * 1.0,
        )
    else:
        maps, weights = maps - maps.mean(axis=0), np.where(labels, 1 / in_a, -1 / in_b)
        freedom, scale = in_a + in_b - 2, in_a * in_b / (in_a + in_b)
    squares, threshold = (maps**2).sum(axis=0), scipy.special.stdtrit(freedom, 1 - threshold_p / 2)
    # A floor under the variance keeps the far tails of the Gaussians from forming clusters.
    floor = 0.02 * squares.max() + 1e-300
    sides = np.sort(
        np.stack([patches.coarse.triangles, np.roll(patches.coarse.triangles, 1, axis=1)], axis=-1)
    )
    edges = np.unique(sides.reshape(-1, 2), axis=0)

    def t_values(rows: slice) -> Floats:
        difference = weights[rows] @ maps
        return np.asarray(
            difference / np.sqrt((np.maximum(squares - scale * difference**2, 0) + floor) / (freedom * scale))
        )

    observed = t_values(slice(0, 1))[0]
    cluster, masses = _clusters(observed, threshold, edges, areas)
    null = np.concatenate(
        [
            _largest_masses(t_values(part), threshold, edges, areas)
            for part, _ in steps(spans(len(labels), 250), progress)
        ]
    )[1:]
    rows, inside = [], np.zeros(len(areas), bool)
    for root in sorted(np.flatnonzero(masses), key=lambda root: -abs(masses[root])):
        members, p = cluster == root, sampled_p(abs(masses[root]), null)
        peak = patches.coarse.vertices[np.argmax(np.abs(observed) * members)]
        rows.append([p, masses[root], areas[members].sum(), *peak])
        inside |= members & (p < ALPHA)
    return np.array(rows).reshape(-1, 6), inside


@kernel
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _clusters(t: Floats, threshold: float, edges: Ints, areas: Floats) -> tuple[Ints, Floats]:
    """Each patch's cluster, named by one of its patches, and under that name the sum of t times area."""
    parent, masses = np.arange(len(t)), np.zeros(len(t))
    for edge in range(len(edges)):
        one, other = edges[edge, 0], edges[edge, 1]
        if min(t[one], t[other]) > threshold or max(t[one], t[other]) < -threshold:
            parent[_root(parent, one)] = _root(parent, other)
    for patch in range(len(t)):
        if abs(t[patch]) > threshold:
            parent[patch] = _root(parent, patch)
            masses[parent[patch]] += t[patch] * areas[patch]
    return parent, masses


@kernel
def _largest_masses(ts: Floats, threshold: float, edges: Ints, areas: Floats) -> Floats:
    return np.array([np.abs(_clusters(t, threshold, edges, areas)[1]).max() for t in ts])


ANALYSIS = Analysis(
    ComparisonParameters,
    compare,
    "Where do two groups, conditions, trials or views draw different gaze? Observers on both sides are paired.",
    hidden=("pooled_sigma_percent", "equal_observers", "cone_deg", "rule"),
    choices=lambda study: {"by": {name: name for name in columns_to_compare(study) or ["condition"]}},
    in_report=lambda study: "compare" in study.settings.parameters,
)
