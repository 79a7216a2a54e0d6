"""The public names of figures, videos and the report."""

from gazecast.analysis.core.checking import checked
from gazecast.viewer.export import figure, report, video
from gazecast.viewer.state.appearance import Appearance, Limits
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.figure_spec import FigureSpec, Film, Page, PlotChoice
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import MapChoice

write_figure = checked(figure.write_figure)
write_video = checked(video.write_video)
write_report = checked(report.write_report)

__all__ = [
    "Appearance",
    "Camera",
    "FigureSpec",
    "Film",
    "Limits",
    "Look",
    "MapChoice",
    "Page",
    "PlotChoice",
    "write_figure",
    "write_report",
    "write_video",
]
