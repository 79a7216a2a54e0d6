"""Whether regions, or a scene's objects, draw more gaze than their share of what was in view."""

import math
from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Ints, divide
from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, obstacle_in
from gazecast.analysis.stats.answers import answer_table
from gazecast.analysis.stats.comparison import FEWEST_PER_GROUP
from gazecast.analysis.stats.places import (
    NEVER_IN_VIEW,
    NOT_IN_DIALOGS,
    PlaceParameters,
    Places,
    has_places,
    nothing_to_measure,
    place_name,
    places_in,
    places_noun,
)
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.shares import beyond_chance
from gazecast.analysis.study.study import Study

_COLUMNS = "object region scene share low high exposure preference p p_adjusted observers note"


class RegionPreferenceParameters(PlaceParameters):
    """The settings of `region_preference`."""

    section: ClassVar[str] = "region-preference"

    noise_deg: float = parameter(
        1.0,
        "tracker noise",
        "A finding must hold for a tracker with this standard deviation, and for an exact one.",
        unit="°",
        ge=0,
        le=10,
    )


def region_preference(
    study: Study, parameters: RegionPreferenceParameters | None = None, progress: Progress = silent
) -> Result:
    """Test each region's share of dwell against its share of exposure, and likewise each object of a scene.

    `share` is the mean observer's, of their dwell on the object or scene, with its 95% interval in `low` and `high`.
    `exposure` is what gaze spread evenly over the picture would give, and `preference` is their ratio.

    >>> region_preference(study, RegionPreferenceParameters(where="group=expert", end_s=2)).table
    """
    used = study.resolve(RegionPreferenceParameters, parameters)
    rows: list[Row] = []
    members: list[Ints] = []
    for places in places_in(study, used, progress):
        rows += _test(places, used.noise_deg)
        members += [places.rows] * len(places.ids)
    if not rows:
        raise nothing_to_measure(study, used)
    table = answer_table(study, _COLUMNS, rows, members)
    return Result(
        parameters=used,
        table=table,
        finding=_finding(table, places_noun(rows)),
        caption=f"{used.words} · {used.describe('noise_deg', 'seed')}",
        methods="Each observer's share of dwell in a region, or on an object of a scene, was compared with "
        "its share of the picture from that observer's eye, by a t-test over observers whose variance was at least "
        "that of chance, given how often observers returned to places of their own. The larger p of an exact tracker "
        f"and of one with {used.noise_deg:g}° of noise was taken, with Holm's adjustment.",
        obstacle=obstacle_in(table, "p"),
    )


def _test(places: Places, noise_deg: float) -> list[Row]:
    dwell_s = places.dwell_s * places.recorded.landed
    observers = len(np.unique(places.sample.observer[dwell_s > 0]))
    if observers < FEWEST_PER_GROUP:
        note = f"It needs {FEWEST_PER_GROUP} observers whose gaze lands, and has {observers}."
        return [{**ids, "observers": observers, "note": note} for ids in places.ids]
    noisy = places.blurred_exposure(noise_deg) if noise_deg else places.exposure
    rows: list[Row] = []
    for ids, sample, inside, *exposures in zip(
        places.ids, places.samples(dwell_s > 0), places.recorded.inside, places.exposure, noisy, strict=True
    ):
        exact, blurred = (beyond_chance(sample, inside, dwell_s, chance).interval for chance in exposures)
        share, exposure = (
            sample.mean(values, sample.equally(dwell_s)).value for values in (inside, exposures[0])
        )
        found, row = (
            exact.widened([blurred]),
            {**ids, "share": share, "exposure": exposure, "observers": observers},
        )
        if exposure == 0 or math.isnan(found.p):
            rows.append(row | {"note": NEVER_IN_VIEW if exposure == 0 else "All observers are alike."})
            continue
        low, high = np.clip([exposure + found.low, exposure + found.high], 0, 1).tolist()
        rows.append(
            row | {"low": low, "high": high, "p": found.p, "preference": float(divide(share, exposure))}
        )
    return rows


def _finding(table: pl.DataFrame, noun: str) -> str:
    tested = table.drop_nulls("p")
    sure = tested.filter(pl.col("p_adjusted") < ALPHA).sort("preference", descending=True)
    among = counted(len(tested), noun)
    if sure.is_empty():
        return (
            f"Of {among}, none is shown to draw more or less gaze than its exposure (adjusted p < {ALPHA})."
        )
    more, top = (
        int((sure["preference"] > 1).sum()),
        sure.row(0 if sure["preference"][0] > 1 else -1, named=True),
    )
    return (
        f"Of {among}, {more or 'none'} drew more gaze than chance and {len(sure) - more or 'none'} less "
        f"(adjusted p < {ALPHA}). "
        f"{place_name(top)} has {top['share']:.0%} of the dwell and {top['exposure']:.0%} of the picture."
    )


ANALYSIS = Analysis(
    RegionPreferenceParameters,
    region_preference,
    "Does a region, or an object of a scene, draw more gaze than its share of what was in view?",
    plots=(
        Plot(
            "Shares",
            "intervals",
            options={
                "by": "scene,object,region",
                "value": "share",
                "low": "low",
                "high": "high",
                "mark": "exposure",
                "label": "Share of dwell, with its 95% interval",
            },
        ),
    ),
    hidden=NOT_IN_DIALOGS,
    in_report=has_places,
)
