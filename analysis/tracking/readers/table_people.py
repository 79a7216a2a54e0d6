"""Tables of samples that hold several people, or several recordings of one."""

from collections import Counter

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers.options import Columns

_MOST_RECORDINGS = 5000


def people_of(table: Table, columns: Columns) -> dict[str, tuple[str, Ints]]:
    """Each recording's person and rows, by the name that selects it. Letter case tells no one apart."""
    if not (columns.observer or columns.recording):
        return {}
    cells = pl.DataFrame(
        {"row": np.arange(len(table)), "person": _filled(table, columns.observer)}
        | {"recording": _filled(table, columns.recording)}
    )
    cells = cells.with_columns(pl.col("person").first().over(pl.col("person").str.to_lowercase()))
    groups = cells.group_by("person", "recording", maintain_order=True).agg("row")
    if len(groups) > _MOST_RECORDINGS:
        names = listed(filter(None, (columns.observer, columns.recording)))
        raise FileError(table.path, f"{names} would divide it into {len(groups):,} recordings")
    counts, people = Counter(groups["person"]), {}
    for person, recording, rows in zip(*groups.get_columns(), strict=True):
        name = person if counts[person] == 1 else " / ".join(filter(None, (person, recording)))
        people[name] = person, rows.to_numpy()
    return {} if list(people) == [""] else people


def rows_of(table: Table, columns: Columns, wanted: str) -> tuple[str, Table]:
    """The person that is meant, and the table with only their rows."""
    people = people_of(table, columns)
    if not people:
        return "", table
    chosen = [name for name in people if wanted.lower() in ("", name.lower())]
    if len(chosen) != 1:
        cause = f"it has no '{wanted}'" if wanted else f"it holds {len(people)} recordings"
        raise FileError(table.path, f"{cause}; choose an observer among {listed(people)}")
    person, rows = people[chosen[0]]
    return person, table.rows(rows)


def _filled(table: Table, name: str) -> pl.Series:
    """A column in which an empty cell repeats the one above, as people fill in a spreadsheet."""
    if not name:
        return pl.repeat("", len(table), eager=True)
    cells = table.require(name).str.normalize("NFC").replace("", None)
    return cells.fill_null(strategy="forward").fill_null(strategy="backward").fill_null("")
