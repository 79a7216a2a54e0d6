"""How stable a test's verdict is when one parameter at a time is varied."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import polars as pl
from pydantic import Field, PositiveFloat

from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.stats.result import NOTHING
from gazecast.analysis.study.study import Study

AXES = {
    "delta_deg": "δ (°)",
    "window_s": "t (s)",
    "radius_deg": "ρ (°)",
    "min_duration_s": "τ (s)",
}
_PAPER_DETECTOR = {"radius_deg": 0.5, "min_duration_s": 0.1}


class SweepParameters(ConsistencyParameters, PermutationParameters):
    section: ClassVar[str] = "sweep"

    test: Literal["consistency", "permutation"] = parameter(
        "consistency", "test", "The test to run again and again."
    )
    deltas_deg: tuple[Annotated[float, Field(gt=0, le=30)], ...] = parameter(
        (0.5, 0.75, 1.0, 1.5, 2.0), "values of δ", "Values of δ, for the consistency test.", unit="°"
    )
    windows_s: tuple[PositiveFloat, ...] = parameter(
        (1.0, 1.5, 2.0, 3.0), "values of t", "Values of t.", unit="s"
    )
    radii_deg: tuple[PositiveFloat, ...] = parameter(
        (0.35, 0.5, 0.75, 1.0),
        "values of ρ",
        "Radii of the paper's fixation detector, if there are recordings.",
        unit="°",
    )
    min_durations_s: tuple[PositiveFloat, ...] = parameter(
        (0.06, 0.1, 0.15),
        "values of τ",
        "Shortest fixations of that detector, if there are recordings.",
        unit="s",
    )


@dataclass(frozen=True, eq=False)
class SweepResult:
    parameters: SweepParameters
    table: pl.DataFrame
    """One row per parameter, value, object and view."""

    @property
    def caption(self) -> str:
        own = ["delta_deg"] if self.parameters.test == "consistency" else ["model", "adjust", "over"]
        start = self.parameters.describe("test", "window_s", *own, "condition", "seed")
        return f"One parameter at a time, from: {start}"

    @property
    def verdict(self) -> str:
        tested = self.table.filter(pl.col("p").is_not_null())
        if len(tested) == 0:
            return f"{NOTHING} {self.table['note'][0]}"
        share = tested.group_by("object", "view").agg(share=pl.col("significant").mean())["share"]
        settings = tested.n_unique(["parameter", "value"])
        return (
            f"Of {counted(len(share), 'row')}, {(share == 1).sum()} are significant at all {settings} settings, "
            f"{(share == 0).sum()} at none, and {share.is_between(0, 1, 'none').sum()} at some."
        )


def sweep(
    study: Study, parameters: SweepParameters | None = None, progress: Progress = silent
) -> SweepResult:
    from gazecast.analysis.tracking.importing.study_links import has_recordings, redetected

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
    tables = []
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
        table = (consistency_test if chosen.test == "consistency" else permutation_test)(
            varied, given, share
        ).table
        tables.append(
            table.select(
                pl.lit(name).alias("parameter"),
                pl.lit(value, pl.Float64).alias("value"),
                "object",
                "view",
                "p",
                "p_adjusted",
                "p_paper",
                (pl.col("p_adjusted") < ALPHA).alias("significant"),
                "note",
            )
        )
    return SweepResult(chosen, pl.concat(tables))
