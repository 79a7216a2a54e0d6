"""Where two groups or conditions look differently: a cluster-based permutation test over observers."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Texts, divide
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined, listed
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.files.names import column_key
from gazecast.analysis.gaze.heatmap import HeatMapParameters, fixation_weights
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.gaze.spreading import Spreader
from gazecast.analysis.stats.analysis import Analysis, Result, obstacle_in
from gazecast.analysis.stats.balancing import CommonView, Side, balanced, viewing_distance
from gazecast.analysis.stats.cases import CaseParameters
from gazecast.analysis.stats.clusters import patches_of
from gazecast.analysis.stats.confounds import confounding
from gazecast.analysis.stats.contrasts import differing_clusters, dissimilarity, side_maps
from gazecast.analysis.stats.pvalues import ALPHA, Row, finding_in, holm, table_of
from gazecast.analysis.study.by_object import each_object
from gazecast.analysis.study.hit_table import free_name, with_shared_factors
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection, column_of
from gazecast.analysis.study.study import Study

FEWEST_PER_GROUP = 3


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
    most_blur_deg: float = parameter(
        2.0,
        "blur up to",
        "The most error that is added to the sharper side's rays, so that a noisier tracker is no difference. "
        "With 0, gaze that is only more concentrated counts as different.",
        unit="°",
        ge=0,
        le=10,
    )
    permutations: int = parameter(2000, "permutations", "Random draws behind p.", ge=99, le=1_000_000)

    @property
    def side_titles(self) -> list[str]:
        a, b = (Selection().choosing({self.by: side}).caption() for side in (self.a, self.b))
        if a == b and self.a and self.b:  # Such as '5 observers' twice.
            return [f"{a} ({self.a[0]}, …)", f"{b} ({self.b[0]}, …)"]
        return [a, b]

    @property
    def title(self) -> str:
        a, b = self.side_titles
        return f"{a} − {b.removeprefix(f'{self.by} ')}"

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
    """At the surface's vertices: the mean observer's share of gaze per area, in A minus in B, at equal exposure."""
    significant: Bools
    """The vertices in the clusters whose adjusted p is below 0.05."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonResult(Result):
    """`table` has each object's clusters with p < 0.05, or else its strongest."""

    parameters: ComparisonParameters
    by_observer: pl.DataFrame
    """For each object, side and observer: `value`, how much more they overlap with their own side than the other."""


class _Tested(NamedTuple):
    """One object's test."""

    clusters: Floats
    """Rows p, mass, area, and x, y, z of the peak, strongest first. The mass is negative where B looks more."""
    cluster: Floats
    """For each patch, its row of `clusters`, or -1."""
    effect: Floats
    blur_deg: Floats
    fixations: Floats
    people: Texts
    in_a: Bools
    values: Floats


@single_threaded_blas()
def compare(
    study: Study, parameters: ComparisonParameters | None = None, progress: Progress = silent
) -> ComparisonResult:
    """Find where two sides look differently. They may differ in any factor or participant column.

    The table has a row for each cluster, with its `area` on the object as placed and its peak `x, y, z` in the mesh
    file's frame. `p` holds over the surface that both sides saw, and `p_adjusted` over the objects too. `effect` is
    the object's dissimilarity, from 0 to 1, with its 95% interval.

    >>> compare(study, ComparisonParameters(by="group", a="expert", b="novice")).verdict
    """
    parameters = study.resolve(ComparisonParameters, parameters).with_sides(study)
    tests, notes = _tests(study, parameters.objects_of(study), parameters, progress)
    adjusted = _adjusted(tests)
    rows: list[Row] = []
    for name in parameters.objects_of(study):
        if name in tests:
            rows += _rows(name, tests[name], adjusted[name], study.surface(name).scale)
        else:
            rows.append({"object": name, "note": notes[name]})
    table = table_of(
        rows,
        p=pl.Float64,
        over_objects=pl.Float64,
        more_in=pl.String,
        **dict.fromkeys(["area", "x", "y", "z"], pl.Float64),
        **dict.fromkeys(["only_a", "only_b", "paired"], pl.Int64),
        **dict.fromkeys(["effect", "effect_low", "effect_high", "blur_deg"], pl.Float64),
        fixations=pl.Int64,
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
    shown = "view", "condition", "where", "start_s", "end_s", "sigma_deg", "weight", "most_blur_deg"
    strongest = table.unique("object", keep="first", maintain_order=True)
    finding = finding_in(
        strongest,
        "the two sides look at different places",
        "effect",
        "Their dissimilarity (0 if alike, 1 if no place is shared)",
        "z.2f",
    )
    confounds = confounding(study, parameters.by, parameters.selections(), table)
    return ComparisonResult(
        parameters=parameters,
        table=with_shared_factors(table, study.fixations, members),
        finding=joined(finding + _too_few_observers(strongest), confounds, by="\n"),
        caption=f"{parameters.title} · {parameters.describe(*shown, 'threshold_p', 'permutations', 'seed')}",
        methods=_methods(parameters),
        obstacle=obstacle_in(table, "p"),
        by_observer=_by_observer(tests),
    )


@single_threaded_blas()
def contrast(
    study: Study, object_name: str, parameters: ComparisonParameters, progress: Progress = silent
) -> Contrast:
    """The difference on one object. Its outline is adjusted over all the objects compared, as the verdict is."""
    parameters, object_name = parameters.with_sides(study), study.object_named(object_name)
    names = list(dict.fromkeys([*parameters.objects_of(study), object_name]))
    tests, notes = _tests(study, names, parameters, portion(progress, 0, 0.7))
    if object_name in notes:
        raise NotComputable(notes[object_name])
    mesh, sides = study.surface(object_name).mesh, _sides(study, object_name, parameters)
    common, means = CommonView.of(mesh, sides), []
    for number, (gaze, observer, weights) in enumerate(sides):
        weights = weights * common.share_kept(number, gaze)
        totals = np.bincount(observer, weights)
        shares = divide(weights, totals[observer] * np.count_nonzero(totals))
        means.append(Spreader(mesh, gaze, parameters.sigma_deg).density(shares))
    significant = np.flatnonzero(_adjusted(tests)[object_name] < ALPHA)
    outlined = np.isin(tests[object_name].cluster, significant)[patches_of(mesh).reduction.cluster]
    return Contrast(np.where(common.vertices, means[0] - means[1], np.nan), common.vertices & outlined)


def _too_few_observers(table: pl.DataFrame) -> str:
    """A sentence if the observers allow so few relabellings that even the clearest difference could not pass."""
    sides = table["only_a", "only_b", "paired"].drop_nulls().rows()
    # With sides of one size, a relabelling and its mirror image give the same p.
    smallest = [(2 if a == b else 1) / (math.comb(a + b, a) * 2**paired) for a, b, paired in sides]
    if not sides or len(sides) * min(smallest) < ALPHA:
        return ""
    return f" With so few observers, no difference could have reached an adjusted p below {ALPHA}."


def _methods(used: ComparisonParameters) -> str:
    blur = (
        f" Up to {used.most_blur_deg:g}° of error was added to the sharper side's rays."
        if used.most_blur_deg
        else ""
    )
    return (
        f"Gaze was compared ({used.title}) on the surface that both sides saw, after leaving out fixations at random "
        f"until the sides had the same exposure and the same number per observer.{blur} The test was a cluster-based "
        f"permutation test over observers, with {used.permutations:,} permutations (seed {used.seed}), clusters of "
        f"places with p < {used.threshold_p:g}, and Holm's adjustment over the objects."
    )


def _adjusted(tests: dict[str, _Tested]) -> dict[str, Floats]:
    """Holm's adjustment of each object's clusters. Its factor follows from the rank of the strongest one."""
    strongest = np.array([test.clusters[:, 0].min(initial=1) for test in tests.values()])
    factors = len(tests) - np.argsort(np.argsort(strongest, kind="stable"))
    return {
        name: np.clip(test.clusters[:, 0] * factor, floor, 1)
        for (name, test), factor, floor in zip(tests.items(), factors, holm(strongest), strict=True)
    }


def _rows(name: str, test: _Tested, adjusted: Floats, scale: float) -> list[Row]:
    paired = len(test.people) - len(np.unique(test.people))
    of_object = {
        "object": name,
        "only_a": int(test.in_a.sum()) - paired,
        "only_b": int((~test.in_a).sum()) - paired,
        "paired": paired,
        **dict(zip(("effect", "effect_low", "effect_high"), test.effect.tolist(), strict=True)),
        "blur_deg": float(test.blur_deg),
        "fixations": int(test.fixations),
    }
    reported = test.clusters[: max(1, int((test.clusters[:, 0] < ALPHA).sum()))].tolist()
    clusters = [
        {"p": p, "over_objects": float(adjusted[at]), "more_in": "A" if mass > 0 else "B", "area": area}
        | {axis: value / scale for axis, value in zip("xyz", peak, strict=True)}
        for at, (p, mass, area, *peak) in enumerate(reported)
    ]
    return [{**of_object, **row} for row in clusters or [{"p": 1.0, "over_objects": 1.0}]]


def _by_observer(tests: dict[str, _Tested]) -> pl.DataFrame:
    rows = [
        (name, "", "", str(person), "A" if in_a else "B", float(value))
        for name, test in tests.items()
        for person, in_a, value in zip(test.people, test.in_a, test.values, strict=True)
        if np.isfinite(value)
    ]
    texts = dict.fromkeys(["object", "view", "scene", "observer", "side"], pl.String)
    return pl.DataFrame(rows, pl.Schema({**texts, "value": pl.Float64}), orient="row")


def _tests(
    study: Study, objects: list[str], parameters: ComparisonParameters, progress: Progress
) -> tuple[dict[str, _Tested], dict[str, str]]:
    """Of the objects that can be tested, and why the others cannot."""

    def test(name: str, share: Progress) -> _Tested | str:
        try:
            return _test(study, name, parameters, share)
        except NotComputable as reason:
            return str(reason)

    found = dict(zip(objects, each_object(study, objects, test, progress, "Comparing on {}"), strict=True))
    return (
        {name: one for name, one in found.items() if isinstance(one, _Tested)},
        {name: one for name, one in found.items() if isinstance(one, str)},
    )


def _sides(study: Study, object_name: str, parameters: ComparisonParameters) -> list[Side]:
    sides, sizes = [], []
    for selection in parameters.selections():
        gaze = selected_gaze(study, object_name, selection, parameters)
        weights = fixation_weights(gaze, parameters, selection)
        gaze, weights = gaze[weights > 0], weights[weights > 0]
        people, observer = np.unique(gaze.fixations.observer, return_inverse=True)
        sides.append(Side(gaze, observer, weights))
        sizes.append(len(people))
    if min(sizes) < FEWEST_PER_GROUP:
        raise NotComputable(
            f"Each side needs {FEWEST_PER_GROUP} observers; there are {sizes[0]} and {sizes[1]}."
        )
    return sides


def _test(study: Study, object_name: str, parameters: ComparisonParameters, progress: Progress) -> _Tested:
    mesh = study.surface(object_name).mesh

    def compute() -> cache.Arrays:
        sides, patches = _sides(study, object_name, parameters), patches_of(mesh)
        people = [np.unique(side.gaze.fixations.observer) for side in sides]
        common, rng = CommonView.of(mesh, sides), parameters.generator(object_name)
        sigma = np.radians(parameters.sigma_deg) * max(map(viewing_distance, sides))
        sides, blur_deg = balanced(sides, common, parameters, sigma, parameters.most_blur_deg, rng)
        maps = side_maps(patches, common, sides, list(map(len, people)), sigma)
        blur_sigmas = blur_deg / parameters.sigma_deg
        found = differing_clusters(
            maps, patches, people, parameters.permutations, parameters.threshold_p, blur_sigmas, rng, progress
        )
        numbers = found.number[maps.patches]
        areas = np.bincount(numbers[numbers >= 0], maps.areas[numbers >= 0], len(found.p))
        effect, values = dissimilarity(maps, people)
        return _Tested(
            clusters=np.column_stack(
                [found.p, found.mass, areas, patches.reduction.coarse.vertices[found.peak]]
            ),
            cluster=found.number,
            effect=effect,
            blur_deg=np.array(blur_deg),
            fixations=maps.counts.sum(),
            people=np.concatenate(people),
            in_a=np.arange(len(values)) < len(people[0]),
            values=values,
        )._asdict()

    key = ("contrast", study.fingerprint, object_name, parameters.changed(object=()))
    return _Tested(**cache.stored(key, compute))


ANALYSIS = Analysis(
    ComparisonParameters,
    compare,
    "Where do two groups, conditions, trials or views draw different gaze? Observers on both sides are paired. "
    "Groups are the values of a column that you give the participants.",
    hidden=("pooled_sigma_percent", "equal_observers", "cone_deg", "rule"),
    choices=lambda study: {"by": {name: name for name in columns_to_compare(study) or ["condition"]}},
    in_report=lambda study: "compare" in study.settings.parameters,
)
