"""The time line that shows how well an object is tracked in each frame."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPolygonF
from PySide6.QtWidgets import QWidget

from gazecast.analysis.tracking.pose.outline.api import ObjectTrack
from gazecast.viewer.qt.tracking.time_line import TimeLine
from gazecast.viewer.qt.widgets import holding, label, row
from gazecast.viewer.state.colours import GREEN, ORANGE

TRACKED, TURN_UNKNOWN, GAP = GREEN, ORANGE, "#c62839"
_KEYFRAME_PX = 6


class QualityLine(TimeLine):
    def __init__(self) -> None:
        super().__init__(68)
        self.setFixedHeight(68)
        self.tracks: Sequence[ObjectTrack] = ()
        self.keyframes_s: Sequence[float] = ()

    def paint_lane(self, painter: QPainter) -> None:
        lane, edges_s = self.lane, self.column_times_s()
        for track in filter(len, self.tracks):
            found = track.found
            # A column stands for the worst of its frames, so that no gap hides in a long recording.
            rows = np.searchsorted((track.time_s[1:] + track.time_s[:-1]) / 2, edges_s)
            for at in np.flatnonzero((edges_s[1:] >= track.time_s[0]) & (edges_s[:-1] <= track.time_s[-1])):
                own = slice(rows[at], rows[at + 1] + 1)
                column = QRectF(lane.left() + at, lane.top(), 1, lane.height())
                if not found[own].all():
                    painter.fillRect(column, QColor(198, 40, 57, 60))
                    painter.fillRect(column, QBrush(QColor(GAP), Qt.BrushStyle.BDiagPattern))
                    continue
                column.setTop(lane.bottom() - lane.height() * max(0.1, track.quality[own].min()))
                painter.fillRect(column, QColor(TURN_UNKNOWN if track.turn_unknown[own].any() else TRACKED))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self.palette().base().color())
        painter.setBrush(self.palette().text())
        for time_s in self.keyframes_s:
            middle = QPointF(self.x_of(time_s), lane.top() + _KEYFRAME_PX + 2)
            ways = (QPointF(1, 0), QPointF(0, 1), QPointF(-1, 0), QPointF(0, -1))
            painter.drawPolygon(QPolygonF([middle + way * _KEYFRAME_PX for way in ways]))


def quality_legend() -> QWidget:
    parts = []
    for sign, colour, meaning in (
        ("■", TRACKED, "tracked (taller is surer)"),
        ("■", TURN_UNKNOWN, "its turn cannot be known"),
        ("▨", GAP, "gap: no pose"),
        ("◆", "", "start or correction"),
    ):
        mark = label(sign)
        mark.setStyleSheet(f"color: {colour}" if colour else "")
        parts += [mark, label(f"{meaning}   ", "muted")]
    return holding(row(*parts, None, label("The wheel zooms", "muted")))
