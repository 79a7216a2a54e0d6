"""The consistency test: do observers look at the same places on an object? (Wang et al. 2016, Eq. 5–8)"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, divide
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import kernel, single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, obstacle_in
from gazecast.analysis.stats.cases import Case, WindowParameters, case_table, cases_of
from gazecast.analysis.stats.mocks import Mocks, MockSource, Transfer
from gazecast.analysis.stats.pvalues import Row, finding_in, sampled_p
from gazecast.analysis.study.study import Study

FEWEST_OBSERVERS = 3
# Rays that keep their direction in the room are a fair null only if they land nearly as often as aimed ones.
_WORLD_MOCKS_LAND = 0.7


class ConsistencyParameters(WindowParameters):
    """The settings of `consistency_test`."""

    section: ClassVar[str] = "consistency"

    delta_deg: float = parameter(
        1.0,
        "δ",
        "Two fixations match when they are closer than this, seen from the eye.",
        unit="°",
        gt=0,
        le=30,
    )
    relabellings: int = parameter(10_000, "relabellings", "Random draws behind p.", ge=99, le=10_000_000)


@dataclass(frozen=True, eq=False)
class Pairs:
    """One row's observers against each other. Rows are observer n, and columns observer m."""

    observers: list[str]
    matches: Ints
    """s(n, m): pairs of their fixations that match."""
    mock_matches: Floats
    """s(n, m's mock), or NaN where m has no mock sequence of matching length."""
    mock_source: Ints
    """That mock's origin, as an index into `ConsistencyResult.sources`, or -1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ConsistencyResult(Result):
    parameters: ConsistencyParameters
    pairs: list[Pairs | None]
    """One for each row of the table."""
    cases: list[tuple[str, ...]]
    """The `Case.names` of each row."""
    sources: list[tuple[str, ...]]
    """Those of the cases that mocks came from."""


@single_threaded_blas()
def consistency_test(
    study: Study, parameters: ConsistencyParameters | None = None, progress: Progress = silent
) -> ConsistencyResult:
    """Test whether observers look at the same places, beyond what their gaze on other objects would give.

    The table has a row for each object and view, with `p`, `p_adjusted`, the paper's `p_paper`, and the effect with its
    interval. A row that cannot be tested has a note and no numbers.

    >>> consistency_test(study, ConsistencyParameters(delta_deg=1.5, where="trial=1")).verdict
    """
    parameters = study.resolve(ConsistencyParameters, parameters)
    cases = cases_of(study, study.objects, parameters.selection, parameters, portion(progress, 0, 0.3))
    source = MockSource(study, [case for case in cases if case.gaze is not None], parameters)
    reported = [case for case in cases if case.object_name in parameters.objects_of(study)]
    if not reported:
        raise NotComputable("The chosen objects have no gaze.")
    rows: list[Row] = []
    pairs: list[Pairs | None] = []
    for case, _ in steps(reported, portion(progress, 0.3, 1, "Comparing observers")):
        try:
            numbers, found = _test(case, source, parameters)
        except NotComputable as reason:
            numbers, found = {"note": str(reason)}, None
        rows.append(numbers)
        pairs.append(found)
    table = case_table(
        reported,
        rows,
        **dict.fromkeys(["p", "p_adjusted"], pl.Float64),
        **dict.fromkeys(["wins", "losses", "ties"], pl.Int64),
        **dict.fromkeys(
            ["p_paper", "agreement", "chance", "effect", "effect_low", "effect_high"], pl.Float64
        ),
        **dict.fromkeys(["observers", "unmatched"], pl.Int64),
    )
    shown = "window_s", "delta_deg", "condition", "where", "rule", "cone_deg", "relabellings", "seed"
    return ConsistencyResult(
        parameters=parameters,
        table=table,
        finding=finding_in(table, "Observers agree beyond chance", "Observers do not agree beyond chance"),
        caption=parameters.describe(*shown),
        methods=_methods(parameters),
        obstacle=obstacle_in(table, "p"),
        pairs=pairs,
        cases=[case.names for case in reported],
        sources=[case.names for case in source.cases],
    )


def _methods(used: ConsistencyParameters) -> str:
    return (
        f"Agreement between observers was tested per object and view on the fixations that began in the first "
        f"{used.window_s:g} s, placed {used.methods}. "
        f"Two fixations matched within {used.delta_deg:g}° (Wang et al. 2016). "
        f"The share of matching pairs was compared with {used.relabellings:,} relabellings of the objects within each "
        f"observer (seed {used.seed}), taking the largest p over the ways of carrying gaze between objects, with "
        "Holm's adjustment over the rows. p_paper is the binomial p of Wang et al."
    )


class _Sequences(NamedTuple):
    """Each observer's real sequence followed by their mocks, and how all of them match."""

    first: Ints
    """Each observer's first sequence, which is the real one."""
    choices: Ints
    source: Ints
    lengths: Ints
    matches: Ints


def _test(case: Case, source: MockSource, parameters: ConsistencyParameters) -> tuple[Row, Pairs]:
    if case.gaze is None:
        raise NotComputable("A pooled map has no single observers to compare.")
    real = case.gaze[case.gaze.points.landed]
    if len(real) == 0:
        raise NotComputable(f"No fixation of the first {parameters.window_s:g} s lands on the object.")
    observers, observer = np.unique(source.observer_index(real), return_inverse=True)
    if len(observers) < FEWEST_OBSERVERS:
        raise NotComputable(
            f"It needs {FEWEST_OBSERVERS} observers with a fixation on the object, and has {len(observers)}."
        )
    # Each way of carrying is fair to another kind of gaze that ignores the object's features.
    transfers: list[Transfer] = ["aimed", "scaled", "fitted"]
    if (
        source.onto(case, "world").landed_share
        >= _WORLD_MOCKS_LAND * source.onto(case, "aimed").landed_share
        > 0
    ):
        transfers.append("world")
    nulls = [
        _sequences(real, observer, observers, source.onto(case, how), parameters.delta_deg)
        for how in transfers
    ]
    usable = [null for null in nulls if (null.choices > 1).sum() >= FEWEST_OBSERVERS]
    if not usable:
        raise NotComputable(
            f"Mock sequences need {FEWEST_OBSERVERS} observers who also looked at another object."
        )
    rng = parameters.generator(*case.names)
    trials, pairs = _paper_trials(nulls[0], source.observers[observers].tolist(), rng)
    p = max(_relabelling_p(null, parameters.relabellings, rng) for null in usable)
    effect = min((_effect(null) for null in usable), key=lambda numbers: numbers["effect"])
    return {"p": p, "observers": len(observers), **trials, **effect}, pairs


def _sequences(
    real: ObjectGaze, observer: Ints, observers: Ints, mocks: Mocks, delta_deg: float
) -> _Sequences:
    kept = np.isin(mocks.observer, observers)
    owner = np.concatenate([observer, np.searchsorted(observers, mocks.observer[kept])])
    origin = np.concatenate([np.full(len(real), -1), mocks.source[kept]])
    span = origin.max() + 2
    labels, sequence, lengths = np.unique(owner * span + origin + 1, return_inverse=True, return_counts=True)
    points, eyes = (
        np.vstack([real.points.point, mocks.point[kept]]),
        np.vstack([real.fixations.eye, mocks.eye[kept]]),
    )
    matches = _count_matches(points, eyes, sequence, len(labels), math.cos(math.radians(delta_deg)))
    return _Sequences(
        np.flatnonzero(labels % span == 0), np.bincount(labels // span), labels % span - 1, lengths, matches
    )


def _paper_trials(null: _Sequences, names: list[str], rng: np.random.Generator) -> tuple[Row, Pairs]:
    """For each ordered pair: is n more like m, or like a mock of m's with as many fixations?"""
    count = len(names)
    mock = np.full((count, count), -1)
    for m, (first, choices) in enumerate(zip(null.first, null.choices, strict=True)):
        own = np.arange(first + 1, first + choices)
        if len(fitting := own[null.lengths[own] == null.lengths[first]]):
            mock[:, m] = rng.choice(fitting, count)
    np.fill_diagonal(mock, -1)
    matches = null.matches[np.ix_(null.first, null.first)]
    mock_matches = np.where(mock >= 0, null.matches[null.first[:, None], mock], np.nan)
    wins, losses, ties = (
        int(compare(matches, mock_matches).sum()) for compare in (np.greater, np.less, np.equal)
    )
    trials = {
        "wins": wins,
        "losses": losses,
        "ties": ties,
        "unmatched": count * (count - 1) - wins - losses - ties,
        "p_paper": float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5)) if wins + losses + ties else None,
        "note": None
        if wins + losses + ties
        else "No mock sequence has a matching length, so p_paper is undefined.",
    }
    return trials, Pairs(names, matches, mock_matches, np.where(mock >= 0, null.source[mock], -1))


def _relabelling_p(null: _Sequences, draws: int, rng: np.random.Generator) -> float:
    """Objects are exchanged within each observer: each contributes any one of their sequences."""
    agreements = [
        _agreements(
            null.matches,
            null.lengths,
            null.first + rng.integers(null.choices, size=(min(draws - done, 10_000), len(null.first))),
        )
        for done in range(0, draws, 10_000)
    ]
    return sampled_p(_agreements(null.matches, null.lengths, null.first[None])[0], np.concatenate(agreements))


def _effect(null: _Sequences) -> dict[str, float]:
    """Agreement above its mean under relabelling, with a 95% jackknife interval over observers."""

    def with_each_left_out(matches: Floats, lengths: Floats) -> tuple[float, Floats]:
        matches = matches - np.diag(np.diag(matches))
        pairs = lengths.sum() ** 2 - (lengths**2).sum()
        own_matches, own_pairs = (
            matches.sum(axis=0) + matches.sum(axis=1),
            2 * lengths * (lengths.sum() - lengths),
        )
        return matches.sum() / pairs, divide(matches.sum() - own_matches, pairs - own_pairs)

    summed = np.add.reduceat(
        np.add.reduceat(null.matches, null.first, axis=0, dtype=np.int64), null.first, axis=1
    )
    agreement, agreements = with_each_left_out(
        null.matches[np.ix_(null.first, null.first)], null.lengths[null.first]
    )
    chance, chances = with_each_left_out(
        summed / np.outer(null.choices, null.choices),
        np.add.reduceat(null.lengths, null.first) / null.choices,
    )
    freedom, effect = len(null.first) - 1, agreement - chance
    margin = scipy.special.stdtrit(freedom, 0.975) * np.sqrt(freedom * np.var(agreements - chances))
    return {
        "agreement": agreement,
        "chance": chance,
        "effect": effect,
        "effect_low": effect - margin,
        "effect_high": effect + margin,
    }


@kernel
def _count_matches(points: Floats, eyes: Floats, sequence: Ints, sequences: int, cosine: float) -> Ints:
    """Equation 7 for every two sequences, seen from the eye of the first."""
    matches = np.zeros((sequences, sequences), np.int32)
    xs, ys, zs = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    close = np.empty(len(points), np.bool_)
    for one in range(len(points)):
        ex, ey, ez = eyes[one, 0], eyes[one, 1], eyes[one, 2]
        ax, ay, az = xs[one] - ex, ys[one] - ey, zs[one] - ez
        limit = cosine * cosine * (ax * ax + ay * ay + az * az)
        for other in range(len(points)):
            x, y, z = xs[other] - ex, ys[other] - ey, zs[other] - ez
            along = ax * x + ay * y + az * z
            close[other] = along * abs(along) > limit * (x * x + y * y + z * z)
        for other in range(len(points)):
            matches[sequence[one], sequence[other]] += close[other]
    return matches


@kernel
def _agreements(matches: Ints, lengths: Ints, chosen: Ints) -> Floats:
    """For each row of chosen sequences: matches per pair of fixations of different observers."""
    agreements = np.empty(len(chosen))
    for draw in range(len(chosen)):
        matched = fixations = same_observer = 0
        for one in chosen[draw]:
            for other in chosen[draw]:
                matched += matches[one, other]
            matched -= matches[one, one]
            fixations += lengths[one]
            same_observer += lengths[one] ** 2
        agreements[draw] = matched / (fixations**2 - same_observer)
    return agreements


ANALYSIS = Analysis(
    ConsistencyParameters,
    consistency_test,
    "Do observers look at the same places on an object, more than their gaze on other objects would?",
    plots=(Plot("Trials", "trials"), Plot("Effects", "effects")),
    brief=lambda result: [result.table.drop("agreement", "chance")],
)
