"""Which maps are shown and how: the same for the window and for a figure."""

from typing import Annotated, Self

from pydantic import Field

from gazecast.analysis.core.parameters import Record
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.appearance import Appearance, Limits
from gazecast.viewer.state.map_choice import MapChoice
from gazecast.viewer.state.maps import map_titles

MOST_PANELS = 6


class Look(Record):
    panels: Annotated[tuple[MapChoice, ...], Field(min_length=1, max_length=MOST_PANELS)] = (MapChoice(),)
    selection: Selection = Selection()
    """Holds for every panel, except in what the panel's own selection says."""
    parameters: HeatMapParameters = HeatMapParameters()
    appearance: Appearance = Appearance()
    limits: dict[str, Limits] = Field(default_factory=dict)
    """By the unit under a colour bar, so that they never reach a map of another unit. For saliency, by its title."""

    @classmethod
    def first(cls, study: Study, model: str | None = None) -> Self:
        """Gaze beside Lee's saliency. Where there is no gaze, the shape beside where people will probably look."""
        left, right = ("gaze", "lee") if "gaze" in map_titles(study) else ("shape", "learned")
        panels = MapChoice(name=left, automatic=left == "gaze"), MapChoice(name=model or right)
        return cls(panels=panels, parameters=study.resolve(HeatMapParameters))

    def choice(self, panel: int) -> MapChoice:
        """The panel's map with the selection that really applies to it."""
        own = self.panels[panel]
        return own.changed(selection=self.selection.narrowed(own.selection))

    def with_dwell(self) -> Self:
        """With gaze as dwell wherever that was left open, as a replay needs it to build up heat."""
        return self.changed(panels=tuple(panel.changed(automatic=False) for panel in self.panels))

    def with_panel(self, index: int, choice: MapChoice) -> Self:
        return self.changed(panels=(*self.panels[:index], choice, *self.panels[index + 1 :]))


def panel_grid(count: int) -> tuple[int, int]:
    """Rows and columns for this many panels."""
    return (1, count) if count <= 3 else (2, (count + 1) // 2)
