"""The selected fixations as a table, whose chosen row is the scene's and the timeline's too."""

import numpy as np

from gazecast.analysis.study.hits import HIT_NAMES
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.services import Services


class FixationTable(TableView):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._session, self._rows = services.session, np.zeros(0, int)
        self.row_chosen.connect(lambda at: setattr(self._session, "selected_row", int(self._rows[at])))
        self._session.events.content.connect(self._fill)
        self._session.events.selected_row.connect(self._follow_selection)
        self._fill()

    def _fill(self) -> None:
        if content := self._session.content:
            gaze, self._rows = content.gaze, content.gaze.rows
            table = gaze.fixations.to_table().select("observer", "view", "onset_s", "duration_s")
            self.set_table(
                table.with_columns(hit=HIT_NAMES[gaze.points.hit], offset_deg=gaze.points.offset_deg)
            )
            self._follow_selection()

    def _follow_selection(self) -> None:
        self.clearSelection()
        for at in np.flatnonzero(self._rows == self._session.selected_row):
            self.selectRow(int(at))
