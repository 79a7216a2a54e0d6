"""A figure's settings, which are saved with the study so that it can be made again."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, ValidationError

from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.parameters import Parameters, Record, Several, explain, parameter
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.playback import Hold, Vantage

COLUMN_WIDTHS_MM = {
    "One column": 89.0,
    "Two columns": 180.0,
    "IEEE, one column": 88.9,
    "IEEE, two columns": 181.6,
    "Nature, two columns": 183.0,
    "Elsevier, one column": 90.0,
    "Elsevier, 1½ columns": 140.0,
    "Elsevier, two columns": 190.0,
}
DEFAULT_FONT = "DejaVu Sans"

Side: TypeAlias = Literal["camera", "front", "left", "right", "back", "top", "bottom"]


class Page(Parameters):
    """A figure's size in millimetres, its resolution in dots per inch, and its text's size in points.

    >>> Page(width_mm=89, dpi=600, font_pt=7, background="transparent")
    """

    width_mm: float = parameter(180.0, "width", "Width of the figure.", unit="mm", ge=5, le=2000)
    height_mm: float | None = parameter(
        None, "height", "Height; by default, as the pictures need.", unit="mm", ge=20, le=2400
    )
    dpi: int = parameter(300, "resolution", "Resolution of the pictures.", unit="dpi", ge=30, le=1200)
    font_pt: float = parameter(
        8.0, "font size", "Size of the text. None is set under 6 pt.", unit="pt", ge=4, le=48
    )
    font: str = parameter(DEFAULT_FONT, "font", "An installed font, such as Arial.")
    background: Literal["white", "transparent"] = parameter(
        "white", "background", "What lies behind the figure."
    )
    letters: bool = parameter(True, "panel letters", "Letter the panels a, b, …")
    objects_in: Literal["columns", "rows"] = parameter(
        "columns", "objects in", "How several objects are arranged."
    )
    columns: int | None = parameter(
        None, "columns", "The most pictures side by side; by default, as fit.", ge=1, le=50
    )


VIDEO_SUFFIXES = (".mp4", ".gif")


class Film(Parameters):
    """What a video shows, its pace in seconds of gaze per second, and its size in pixels.

    >>> Film(vantage="outside", hold="object", speed=0.5, width_px=1280)
    """

    turntable: bool = parameter(False, "turntable", "Turn the finished maps once, in place of a replay.")
    vantage: Vantage = parameter(
        "close",
        "vantage",
        "close: at the object. outside: with the eye in sight. eye: through it.",
        words={"close": "at the object", "outside": "with the eye in sight", "eye": "through the eye"},
    )
    hold: Hold = parameter(
        "room",
        "hold still",
        "What stands still in the picture if the object moved.",
        words={"room": "the room", "object": "the object"},
    )
    speed: float = parameter(
        1.0, "speed", "Seconds of gaze per second of a replay.", unit="×", ge=0.02, le=100
    )
    turn_s: float = parameter(
        6.0, "turntable's turn", "How long a turntable's turn takes.", unit="s", ge=0.2, le=600
    )
    fps: int = parameter(25, "frame rate", "Frames per second.", unit="fps", ge=1, le=50)
    width_px: int = parameter(960, "width", "Width of the video.", unit="px", ge=200, le=3840)
    height_px: int = parameter(720, "height", "Height of the video.", unit="px", ge=200, le=2160)


class PlotChoice(Record):
    """A result's plot as a panel: the analysis by its command's name, with that command's options.

    >>> PlotChoice(analysis="consistency", plot="Effects", parameters={"object": ["cat"]})
    """

    analysis: str
    plot: str = ""
    """Its title in the analysis's dock. By default, the first."""
    parameters: dict[str, Any] = Field(default_factory=dict)


class FigureSpec(Record):
    """A figure: objects or scenes by name, the maps that each gets, the sides that they are seen from, and plots.

    >>> look = Look(panels=(MapChoice(name="gaze"), MapChoice(name="lee")))
    >>> FigureSpec(objects=("cat", "shelf"), look=look, page=Page(width_mm=140))
    >>> FigureSpec(objects=("cat",), look=Look(), sides=("front", "left", "back"), headings={"Gaze": "Experts"})
    """

    objects: Annotated[tuple[str, ...], Field(min_length=1)]
    look: Look
    page: Page = Page()
    cameras: dict[str, Camera] = Field(default_factory=dict)
    """By object, in its mesh file's frame and units; for a scene, in its first object's.

    One without a camera is seen from where its observers were.
    """
    sides: Annotated[Several[Side], Field(min_length=1)] = ("camera",)
    """'camera' is the object's among `cameras`. The others follow its up axis."""
    plots: tuple[PlotChoice, ...] = ()
    title: str | None = None
    """Above everything. By default, what all pictures have in common."""
    headings: dict[str, str] = Field(default_factory=dict)
    """Your own words for headings and the colour bars' labels, by the text that they replace. '' removes one."""


def saved_figure(study: Study, name: str) -> FigureSpec:
    if name not in study.settings.figures:
        raise FileError(
            study.path, f"it has no saved figure '{name}'; it has {listed(study.settings.figures)}"
        )
    try:
        return FigureSpec.model_validate(study.settings.figures[name])
    except ValidationError as error:
        raise FileError(study.settings_path, f"[figures.{name}] {explain(error)}") from error


def save_figure_spec(study: Study, name: str, spec: FigureSpec) -> Study:
    saved = spec.model_dump(mode="json", exclude_defaults=True)
    # In full, so that the figure stays the same when the study's parameters change.
    saved["look"]["parameters"] = study.resolve(type(spec.look.parameters), spec.look.parameters).model_dump()
    return study.save_settings({("figures", name): saved})
