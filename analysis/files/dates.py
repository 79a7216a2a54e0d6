"""Dates and times of day as programs and spreadsheets write them."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Bools, Ints

DAY_NS = 86_400 * 10**9
_DATE = r"(?P<first>\d{1,4})[-/.](?P<second>\d{1,2})[-/.](?P<third>\d{1,4})"
_CLOCK = r"(?P<hour>\d{1,2})[-:.](?P<minute>\d\d)[-:.](?P<whole>\d\d)(?:[-.,:](?P<fraction>\d+))?"
_ZONE = r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_MOMENT = rf"(?i)^(?:{_DATE}(?:[t_-]|,? +))?{_CLOCK} *(?P<half>[ap]m)? *{_ZONE}$"
_YEARS = (1900, 2200)


@dataclass(frozen=True, eq=False)
class Moments:
    """Nanoseconds since 1970. Where no zone is given they are counted as if it were UTC."""

    readings: list[Ints]
    """One, or two where day and month could be swapped. The one that spans the least time is first."""
    known: Bools
    has_date: bool
    has_zone: bool


def looks_like_time(cell: str) -> bool:
    """Whether this is a time of day, with or without a date."""
    found = re.fullmatch(_MOMENT, cell)
    return found is not None and (":" in cell or found["first"] is not None)


def holds_times(cells: pl.Series) -> bool:
    filled = cells.filter(cells != "")
    probe = filled.gather_every(max(1, len(filled) // 20))
    return sum(map(looks_like_time, probe)) > len(probe) / 2


def parse_moments(cells: pl.Series) -> Moments:
    """Times without a date run on past midnight."""
    # Spreadsheets and R write midnight as the date alone.
    parts = cells.str.replace(rf"^{_DATE}$", "$0 00:00:00").str.extract_groups(_MOMENT).struct.unnest()

    def number(name: str) -> Ints:
        return parts[name].cast(pl.Int64, strict=False).fill_null(0).to_numpy()

    def equals(name: str, text: str) -> Bools:
        return (parts[name].str.to_lowercase() == text).fill_null(False).to_numpy()

    hour, minute, whole = number("hour"), number("minute"), number("whole")
    known = parts["hour"].is_not_null().to_numpy() & (hour < 24) & (minute < 60) & (whole <= 60)
    hour = np.where(parts["half"].is_not_null(), hour % 12 + 12 * equals("half", "pm"), hour)
    zone_minutes = np.where(equals("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    fraction_ns = parts["fraction"].str.head(9).str.pad_end(9, "0").cast(pl.Int64, strict=False)
    of_day = (3600 * hour + 60 * (minute - zone_minutes) + whole) * 10**9 + fraction_ns.fill_null(
        0
    ).to_numpy()
    has_zone = bool((parts["utc"].is_not_null() | parts["sign"].is_not_null()).any())
    if not (dated := parts["first"].is_not_null().to_numpy()).any():
        of_day[known] += DAY_NS * np.cumsum(np.diff(of_day[known], prepend=of_day[known][:1]) < -DAY_NS // 2)
        return Moments([of_day], known, False, has_zone)
    first, second, third = number("first"), number("second"), number("third")
    if (first > 31).any():
        orders = [(first, second, third)]
    else:
        year = np.where(third < 100, third + 2000, third)
        orders = [(year, second, first), (year, first, second)]
        if not cells.str.contains(r"^\d+[-/]").any():  # With dots, the day always leads.
            orders.pop()
    days = [_days_since_1970(*order) for order in orders]
    most = max(int(real.sum()) for _, real in days)
    days = [(count, real) for count, real in days if real.sum() == most]
    known = known & dated & days[0][1]
    readings = [count * DAY_NS + of_day for count, _ in days]
    if np.array_equal(readings[0], readings[-1]):
        readings = readings[:1]
    readings.sort(key=lambda reading: int(np.ptp(reading[known] // 10**9)) if known.any() else 0)
    return Moments(readings, known, True, has_zone)


def _days_since_1970(year: Ints, month: Ints, day: Ints) -> tuple[Array, Bools]:
    """The days, and which of these dates exist."""
    real = (year >= _YEARS[0]) & (year <= _YEARS[1]) & (month >= 1) & (month <= 12)
    months = np.where(real, 12 * (year - 1970) + month - 1, 0).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    return days.astype(np.int64), real & (days.astype("datetime64[M]") == months)
