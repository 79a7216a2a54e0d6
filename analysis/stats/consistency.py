"""The consistency test: do observers look at the same places on an object? (Wang et al. 2016, Eq. 5–8)"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, get_args

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, divide
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import kernel, single_threaded_blas, spans
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, obstacle_in
from gazecast.analysis.stats.cases import (
    ByObserver,
    Case,
    WindowParameters,
    case_table,
    cases_of,
    each_case,
    observer_table,
)
from gazecast.analysis.stats.matching import count_matches
from gazecast.analysis.stats.mocks import Mocks, MockSource, Transfer, places_in_silhouettes
from gazecast.analysis.stats.pvalues import Row, finding_in, jackknife_margin, sampled_p
from gazecast.analysis.stats.sampling import thinned
from gazecast.analysis.study.study import Study

FEWEST_OBSERVERS = 3
# Rays that keep their direction in the room are a fair null only if they land nearly as often as aimed ones.
_WORLD_MOCKS_LAND = 0.7
_DRAWS_AT_ONCE = 2000


class ConsistencyParameters(WindowParameters):
    """The settings of `consistency_test`."""

    section: ClassVar[str] = "consistency"

    delta_deg: float = parameter(
        1.0,
        "match within",
        "Two fixations match when they are closer than this, seen from the eye (δ).",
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
    by_observer: pl.DataFrame
    """For each row and observer: `value`, the share of their pairs with others that match, and its `chance` level."""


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
    cases = cases_of(
        study,
        study.objects,
        parameters.selection,
        parameters,
        portion(progress, 0, 0.4),
        places_in_silhouettes,
    )
    source = MockSource(study, [case for case in cases if case.gaze is not None], parameters)
    reported = [case for case in cases if case.object_name in parameters.objects_of(study)]
    if not reported:
        raise NotComputable("The chosen objects have no gaze.")

    def test(case: Case, _: Progress) -> tuple[Row, Pairs | None, ByObserver]:
        try:
            return _test(case, source, parameters)
        except NotComputable as reason:
            return {"note": str(reason)}, None, {}

    found = each_case(reported, test, portion(progress, 0.4, 1), "Comparing observers")
    rows, pairs, parts = zip(*found, strict=True)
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
        finding=finding_in(
            table,
            "observers agree beyond chance",
            "effect",
            "The share of matching pairs above chance",
            "+z.1%",
        ),
        caption=parameters.describe(*shown),
        methods=_methods(parameters),
        obstacle=obstacle_in(table, "p"),
        pairs=list(pairs),
        cases=[case.names for case in reported],
        sources=[case.names for case in source.cases],
        by_observer=observer_table(reported, parts, value=pl.Float64, chance=pl.Float64),
    )


def _methods(used: ConsistencyParameters) -> str:
    return (
        f"Agreement between observers was tested per object and view on the fixations that began in the first "
        f"{used.window_s:g} s, placed {used.methods}. "
        f"Two fixations matched within {used.delta_deg:g}° (Wang et al. 2016). "
        f"The share of matching pairs was compared with {used.relabellings:,} relabellings of the objects within each "
        f"observer (seed {used.seed}), taking the largest p over the ways of carrying gaze between objects, each "
        "cast from the eyes of the real fixations, with Holm's adjustment over the rows. p_paper is the binomial p of "
        "Wang et al., on the recorded rays."
    )


class _Sequences(NamedTuple):
    """Each observer's real sequence followed by their mocks, and how all of them match."""

    first: Ints
    """Each observer's first sequence, which is the real one."""
    choices: Ints
    source: Ints
    lengths: Ints
    matches: Ints


def _test(case: Case, source: MockSource, parameters: ConsistencyParameters) -> tuple[Row, Pairs, ByObserver]:
    if case.gaze is None:
        raise NotComputable("A pooled map has no single observers to compare.")
    if len(case.landed) == 0:
        raise NotComputable(f"No fixation of the first {parameters.window_s:g} s lands on the object.")
    names = np.unique(case.landed.fixations.observer)
    if len(names) < FEWEST_OBSERVERS:
        raise NotComputable(
            f"It needs {FEWEST_OBSERVERS} observers with a fixation on the object, and has {len(names)}."
        )
    # Each way of carrying is fair to another kind of gaze that ignores the object's features.
    transfers: list[Transfer] = ["aimed", "scaled", "fitted"]
    mocks = {how: source.onto(case, how) for how in get_args(Transfer)}
    # In a scene most of them go elsewhere. Those that land bring a bias to its middle, if most observers have some.
    brings_bias = case.scene and len(np.unique(mocks["world"].observer)) >= _WORLD_MOCKS_LAND * len(names)
    if brings_bias or mocks["world"].landed_share >= _WORLD_MOCKS_LAND * mocks["aimed"].landed_share > 0:
        transfers.append("world")
    rng = parameters.generator(*case.names)
    nulls = [_sequences(case, source, mocks[how], parameters.delta_deg, rng) for how in transfers]
    usable = [null for null in nulls if (null.choices > 1).sum() >= FEWEST_OBSERVERS]
    if not usable:
        raise NotComputable(
            f"Mock sequences need {FEWEST_OBSERVERS} observers who also looked at another object."
        )
    drawn = [_relabelled(null, parameters.relabellings, rng) for null in usable]
    recorded = _sequences(case, source, mocks["recorded"], parameters.delta_deg, rng, for_paper=True)
    trials, pairs = _paper_trials(recorded, names.tolist(), rng)
    real = _real_agreement(usable[0])
    chances = [_chance_agreement(null) for null in usable]
    strictest = int(np.argmax([chance.overall for chance in chances]))
    chance = chances[strictest]
    # A few observers can all have no match, which would give an interval without width.
    margin = jackknife_margin(real.without - chance.without, float(drawn[strictest].std()))
    numbers = {
        "p": max(sampled_p(real.overall, agreements) for agreements in drawn),
        "observers": len(names),
        "agreement": real.overall,
        "chance": chance.overall,
        "effect": real.overall - chance.overall,
        "effect_low": max(real.overall - margin, 0) - chance.overall,
        "effect_high": min(real.overall + margin, 1) - chance.overall,
    }
    return {**numbers, **trials}, pairs, {"observer": names, "value": real.own, "chance": chance.own}


def _sequences(
    case: Case,
    source: MockSource,
    mocks: Mocks,
    delta_deg: float,
    rng: np.random.Generator,
    *,
    for_paper: bool = False,
) -> _Sequences:
    real, span = case.landed, len(source.cases) + 1
    observers, observer = np.unique(source.observer_index(real), return_inverse=True)
    mock_labels = np.searchsorted(observers, mocks.observer) * span + mocks.source + 1
    kept = np.ones(len(mock_labels), bool)
    if not for_paper and len(mock_labels):
        # Longer sequences agree more steadily, so a null made of them would be too narrow.
        distinct, mock_sequence = np.unique(mock_labels, return_inverse=True)
        kept = thinned(mock_sequence, (len(real) / len(observers)) / (len(mock_labels) / len(distinct)), rng)
    labels, sequence, lengths = np.unique(
        np.concatenate([observer * span, mock_labels[kept]]), return_inverse=True, return_counts=True
    )
    points = np.vstack([real.points.point, mocks.points.point[kept]])
    eyes = np.vstack([real.fixations.eye, mocks.eye[kept]])
    # The paper's trials never compare a mock with a mock.
    matches = count_matches(points, eyes, sequence, delta_deg, len(real if for_paper else points))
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
        else "No mock sequence has a matching length, so the paper's p is undefined.",
    }
    return trials, Pairs(names, matches, mock_matches, np.where(mock >= 0, null.source[mock], -1))


def _relabelled(null: _Sequences, draws: int, rng: np.random.Generator) -> Floats:
    """The agreement when objects are exchanged within each observer: each contributes any one of their sequences."""
    both_ways, agreements = null.matches + null.matches.T, np.empty(draws)
    for part in spans(draws, _DRAWS_AT_ONCE):
        lots = rng.random((len(agreements[part]), len(null.first)), np.float32)
        agreements[part] = _agreements(both_ways, null.lengths, null.first, null.choices, lots)
    return agreements


class _Agreement(NamedTuple):
    """Matches per pair of fixations of different observers."""

    overall: float
    own: Floats
    """Among the pairs that each observer is in."""
    without: Floats
    """Among the pairs that each observer is not in."""

    @staticmethod
    def of(matches: Floats, pairs: Floats) -> "_Agreement":
        """From the matching pairs, and all pairs, of every two observers."""
        matches, pairs = (counts - np.diag(np.diag(counts)) for counts in (matches, pairs))
        own_matches, own_pairs = (counts.sum(axis=0) + counts.sum(axis=1) for counts in (matches, pairs))
        without = divide(matches.sum() - own_matches, pairs.sum() - own_pairs)
        return _Agreement(float(matches.sum() / pairs.sum()), own_matches / own_pairs, without)


def _real_agreement(null: _Sequences) -> _Agreement:
    lengths = null.lengths[null.first]
    return _Agreement.of(null.matches[np.ix_(null.first, null.first)], np.outer(lengths, lengths))


def _chance_agreement(null: _Sequences) -> _Agreement:
    """Between sequences from different objects. Two from the same one would bring that object's own agreement."""
    differ = null.source[:, None] != null.source

    def by_observer(counts: Ints) -> Floats:
        rows = np.add.reduceat(counts * differ, null.first, axis=1, dtype=np.int64)
        return np.asarray(np.add.reduceat(rows, null.first, axis=0) / np.outer(null.choices, null.choices))

    return _Agreement.of(by_observer(null.matches), by_observer(np.outer(null.lengths, null.lengths)))


@kernel
def _agreements(both_ways: Ints, lengths: Ints, first: Ints, choices: Ints, lots: Floats) -> Floats:
    """Matches per pair of fixations of different observers. A row of `lots`, from 0 to 1, chooses their sequences."""
    draws, observers = lots.shape
    chosen, pairs = np.empty((observers, draws), np.uint32), np.empty(draws)
    for draw in range(draws):
        fixations = same_observer = 0
        for observer in range(observers):
            one = np.uint32(first[observer] + int(lots[draw, observer] * choices[observer]))
            chosen[observer, draw] = one
            fixations += lengths[one]
            same_observer += lengths[one] ** 2
        pairs[draw] = fixations**2 - same_observer
    # Pair by pair over all draws, so that the few entries in use stay in the processor's cache.
    matched, entries, size = np.zeros(draws, np.int32), both_ways.ravel(), np.uint32(len(both_ways))
    for observer in range(observers):
        rows = (chosen[observer] * size).astype(np.uint32)
        for earlier in range(observer):
            columns = chosen[earlier]
            for draw in range(draws):
                matched[draw] += entries[np.uint32(rows[draw] + columns[draw])]
    return matched / pairs


ANALYSIS = Analysis(
    ConsistencyParameters,
    consistency_test,
    "Do observers look at the same places on an object, more than their gaze on other objects would?",
    plots=(Plot("Trials", "trials"), Plot("Effects", "effects")),
    brief=lambda result: [result.table.drop("agreement", "chance")],
)
