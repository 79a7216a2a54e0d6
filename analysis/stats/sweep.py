"""How stable a test's verdict is when one parameter at a time is varied."""

from typing import Annotated, ClassVar, Literal

import polars as pl
from pydantic import Field, PositiveFloat

from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, obstacle_in
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test, testable_models
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.study.hit_table import free_name
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.study_links import has_recordings, redetected

AXES = {
    "delta_deg": "matching distance (°)",
    "window_s": "time tested (s)",
    "radius_deg": "fixation radius (°)",
    "min_duration_s": "shortest fixation (s)",
}
_PAPER_DETECTOR = {"radius_deg": 0.5, "min_duration_s": 0.1}


class SweepParameters(ConsistencyParameters, PermutationParameters):
    """The settings of `sweep`: those of both tests, and the values to try."""

    section: ClassVar[str] = "sweep"

    test: Literal["consistency", "permutation"] = parameter(
        "consistency", "test", "The test to run again and again."
    )
    deltas_deg: Several[Annotated[float, Field(gt=0, le=30)]] = parameter(
        (0.5, 0.75, 1.0, 1.5, 2.0),
        "matching distances to try",
        "Distances within which fixations match (δ), for the consistency test.",
        unit="°",
    )
    windows_s: Several[PositiveFloat] = parameter(
        (1.0, 1.5, 2.0, 3.0), "times to try", "How much of each trial's start is tested (t).", unit="s"
    )
    radii_deg: Several[PositiveFloat] = parameter(
        (0.35, 0.5, 0.75, 1.0),
        "fixation radii to try",
        "Radii of the paper's fixation detector, if there are recordings.",
        unit="°",
    )
    min_durations_s: Several[PositiveFloat] = parameter(
        (0.06, 0.1, 0.15),
        "shortest fixations to try",
        "Shortest fixations of that detector, if there are recordings.",
        unit="s",
    )


def sweep(study: Study, parameters: SweepParameters | None = None, progress: Progress = silent) -> Result:
    """Run a test again with one parameter changed at a time: δ and t, and ρ and τ where the study has recordings.

    The table has a row for each parameter, value, object and view, with its p-values.

    >>> sweep(study, SweepParameters(deltas_deg=(0.5, 1, 2), windows_s=())).verdict
    """
    chosen = study.resolve(SweepParameters, parameters)
    values = {
        "delta_deg": chosen.deltas_deg if chosen.test == "consistency" else (),
        "window_s": chosen.windows_s,
    }
    if has_recordings(study):
        values |= {"radius_deg": chosen.radii_deg, "min_duration_s": chosen.min_durations_s}
    settings = [(name, value) for name in values for value in sorted(set(values[name]))]
    if not settings:
        raise NotComputable("There are no values to sweep over.")
    tables, tested = [], dict[tuple[str, str], pl.DataFrame]()
    for (name, value), share in steps(settings, progress):
        share = portion(share, 0, 1, f"Testing with {AXES[name]} = {value:g}")
        if name in _PAPER_DETECTOR:
            detector = _PAPER_DETECTOR | {name: value}
            varied, given = (
                redetected(study, detector["radius_deg"], detector["min_duration_s"], share),
                chosen,
            )
        else:
            varied, given = study, chosen.changed(**{name: value})
        test = consistency_test if chosen.test == "consistency" else permutation_test
        # Each parameter's list usually holds the setting that all start from.
        if (key := (varied.fingerprint, given.model_dump_json())) not in tested:
            tested[key] = test(varied, given, share).table
        table = tested[key]
        factors = table.columns[table.columns.index("note") + 1 :]
        tables.append(
            table.select(
                pl.lit(name).alias("parameter"),
                pl.lit(value, pl.Float64).alias("value"),
                *("object", "view", "p", "p_adjusted", "p_paper"),
                (pl.col("p_adjusted") < ALPHA).alias("significant"),
                "note",
                *(
                    pl.col(factor).alias(free_name(factor, ("parameter", "value", "significant")))
                    for factor in factors
                ),
            )
        )
    table = pl.concat(tables, how="diagonal_relaxed")
    own = ["delta_deg"] if chosen.test == "consistency" else ["model", "adjust", "over"]
    start = chosen.describe("test", "window_s", *own, "condition", "where", "seed")
    return Result(
        parameters=chosen,
        table=table,
        finding=_finding(table.drop_nulls("p")),
        caption=f"One parameter at a time, from: {start}",
        obstacle=obstacle_in(table, "p"),
    )


def _finding(tested: pl.DataFrame) -> str:
    share = tested.group_by(pl.col("^(object|view|scene)$")).agg(share=pl.col("significant").mean())["share"]
    settings = tested.n_unique(["parameter", "value"])
    return (
        f"The effect is significant at all {settings} settings in {(share == 1).sum()} of "
        f"{counted(len(share), 'row')}, at some in {share.is_between(0, 1, 'none').sum()}, "
        f"and at none in {(share == 0).sum()}."
    )


def _counts(result: Result) -> list[pl.DataFrame]:
    by_setting = result.table.group_by("parameter", "value", maintain_order=True)
    return [by_setting.agg(tested=pl.col("p").count(), significant=pl.col("significant").sum())]


ANALYSIS = Analysis(
    SweepParameters,
    sweep,
    "Runs a test again with one parameter changed at a time, to show whether its verdict depends on it.",
    plots=(Plot("Verdicts", "sweep"),),
    brief=_counts,
    hidden=(
        "pooled_sigma_percent",
        "sigma_deg",
        "permutations",
        "surrogates",
        "relabellings",
        "object",
        "cone_deg",
        "rule",
    ),
    choices=testable_models,
    in_report=lambda study: False,
)
