"""The public names of figures, videos and the report."""

from gazecast.viewer.export.figure import write_figure
from gazecast.viewer.export.report import write_report
from gazecast.viewer.export.video import write_video
from gazecast.viewer.state.figure_spec import FigureSpec, Film, Page
from gazecast.viewer.state.look import Appearance, Look
from gazecast.viewer.state.maps import MapChoice

__all__ = [
    "Appearance",
    "FigureSpec",
    "Film",
    "Look",
    "MapChoice",
    "Page",
    "write_figure",
    "write_report",
    "write_video",
]
