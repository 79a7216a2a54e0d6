"""The selected fixations as a table, whose chosen row is the scene's and the timeline's too."""

import numpy as np
import polars as pl
from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.errors import counted, joined
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.study.hit_table import trial_ids, with_factors
from gazecast.analysis.study.hits import HIT_NAMES
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import ShortLabel, column, icon_button, row
from gazecast.viewer.state.content import Content


class FixationTable(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session, self._rows = services, services.session, np.zeros(0, int)
        self.view, self._caption = TableView(), ShortLabel("muted")
        self.export = icon_button("tray-arrow-down", "Export this table…", self._export)
        self.setLayout(column(row(self._caption, self.export, grow=self._caption), self.view, margin=6))
        self.view.row_chosen.connect(lambda at: setattr(self._session, "selected_row", int(self._rows[at])))
        self._session.events.content.connect(self._fill)
        self._session.events.selected_row.connect(self._follow_selection)
        self._fill()

    def _fill(self) -> None:
        if content := self._session.content:
            self._rows = content.gaze.rows
            self.view.set_table(_table_of(content))
            self._caption.setText(
                joined(counted(len(self._rows), "fixation"), content.look.selection.caption())
            )
            self._follow_selection()
        else:
            self._rows = np.zeros(0, int)
            self.view.set_table(pl.DataFrame())
            self._caption.clear()
        self.export.setEnabled(content is not None)

    def _follow_selection(self) -> None:
        self.view.clearSelection()
        for at in np.flatnonzero(self._rows == self._session.selected_row):
            self.view.selectRow(int(at))

    def _export(self) -> None:
        table, name = self.view.table, f"{self._session.object_name}-fixations"
        self._services.export(name, (".csv",), lambda path, _: write_table(path, table))


def _table_of(content: Content) -> pl.DataFrame:
    """`object` is the one that was hit. In a scene it is blank for a miss."""
    fixations, rows, landings = content.study.fixations, content.gaze.rows, content.landings
    taken = np.isin(content.whole_trials.rows, rows)
    in_scene = fixations.object[rows] != content.object_name
    table = trial_ids(fixations, rows).with_columns(
        object=np.where(in_scene, landings.object[taken], content.object_name).astype(str),
        onset_s=fixations.onset_s[rows],
        duration_s=fixations.duration_s[rows],
        hit=HIT_NAMES[landings.hit[taken]],
        offset_deg=landings.offset_deg[taken],
    )
    table = table.with_columns(pl.col("object", "view", "condition").replace("", None)).fill_nan(None)
    return with_factors(table, fixations, rows)
