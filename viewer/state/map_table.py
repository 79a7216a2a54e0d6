"""The maps on show as one tidy table."""

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.study.hit_table import free_name
from gazecast.analysis.study.ids import typed_column
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.state.content import Content

_OWN_COLUMNS = ("vertex", "map", "selection", "value", "unit", "object", "part", "start_s", "end_s")


def map_table(content: Content) -> pl.DataFrame:
    """A row for each view, object and vertex of its file, with a column for whatever a view's gaze is chosen by."""
    shown = [
        (panel, exhibit, content.look.choice(index))
        for index, panel in enumerate(content.panels)
        for exhibit in panel.exhibits
        if exhibit.map.quantity
    ]
    if not shown:
        raise GazecastError("No view shows a map with values.")
    tables, choices = [], []
    for panel, exhibit, choice in shown:
        of_gaze = exhibit.map.gaze is not None or choice.name == "difference"
        selection = choice.selection if of_gaze else Selection()
        columns = {
            "map": exhibit.map.title,
            "selection": panel.caption,
            "value": exhibit.map.field.in_file_order(),
            "unit": exhibit.map.quantity,
            "object": exhibit.name,
            "start_s": selection.start_s if of_gaze else np.nan,
            "end_s": selection.end_s or np.nan,
        }
        tables.append(pl.DataFrame(columns).with_row_index("vertex"))
        choices.append(selection.chosen)
    source = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    chosen_by = [
        typed_column(
            free_name(name, _OWN_COLUMNS), np.array(["; ".join(one.get(name, ())) for one in choices])
        )
        for name in dict.fromkeys(name for one in choices for name in one)
    ]
    table = pl.concat(tables).with_columns(pl.col("start_s", "end_s").fill_nan(None))
    if any(parts := [content.study.choices_for(exhibit.name).part for _, exhibit, _ in shown]):
        chosen_by.append(pl.Series("part", parts))  # Its vertices are counted from 0.
    return table.with_columns(column.gather(source) for column in chosen_by)
