"""Choices that affect how a recording is read."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gazecast.analysis.core.parameters import Record

_AXIS_OF = {"right": 0, "left": 0, "up": 1, "down": 1, "forward": 2, "back": 2}


def _checked_axes(text: str) -> str:
    words = text.lower().replace(",", " ").split()
    if sorted(_AXIS_OF.get(word, -1) for word in words) != [0, 1, 2]:
        raise ValueError("say where x, y and z point, such as 'right up forward' or 'left down back'")
    return " ".join(words)


Axes = Annotated[str, AfterValidator(_checked_axes)]
LengthUnit = Literal["mm", "cm", "m"]
Names = tuple[str, ...]
RotationKind = Literal["unity-euler", "xyzw", "wxyz", "xyz", "rotation-vector"]
"""'xyz' is a quaternion whose w was left out, and is taken to be positive."""


def _rotation_width(kind: RotationKind) -> int:
    return 4 if kind in ("xyzw", "wxyz") else 3


class ObjectColumns(Record):
    """The pose of one named object of a scene."""

    position: Names = ()
    rotation: Names = ()


class Columns(Record):
    """What the columns of a table of samples mean. Lists with two eyes give one eye after the other."""

    time: str = ""
    time_unit: Literal["s", "ms", "us", "100ns", "ns"] = "s"
    wall_clock: str = ""
    """A column of dates, or of counts since 1970."""
    start_date: Names = ()
    """The date and time at which `time` was zero, in one column or two."""
    video_time: str = ""
    """A column with each sample's time in the scene video, in `time_unit`."""
    angles: Names = ()
    """Horizontal and vertical gaze angle."""
    angle_unit: Literal["deg", "rad"] = "deg"
    angle_kind: Literal["spherical", "tangent"] = "spherical"
    """Azimuth and elevation, or the angles of the ray's shadows on the level and the upright plane."""
    y_points: Literal["up", "down"] = "up"
    pupil: Names = ()
    """The pupil's x and y in the eye camera's picture, in any unit."""
    pupil_deg_per_unit: float | None = Field(default=None, gt=0)
    """A rough scale, with which fixations can be found before any calibration."""
    direction: Names = ()
    direction_is_point: bool = False
    """Whether `direction` is a point that the ray passes through."""
    origin: Names = ()
    origin_unit: LengthUnit = "mm"
    axes: Axes = "right up back"
    """Where the rays' x, y and z point for the observer. Unity's are 'right up forward': left-handed."""
    space: Literal["head", "world"] = "head"
    valid: Names = ()
    valid_value: str = ""
    """The text that marks a good sample. Without it, a column is a confidence or a flag."""
    also_valid: Names = ()
    """A second confidence or flag that a good sample needs."""
    blink: str = ""
    samples_where: dict[str, str] = Field(default_factory=dict)
    """The text that columns hold in the rows that are samples. '*' is any text."""
    head_position: Names = ()
    head_unit: LengthUnit = "m"
    head_rotation: Names = ()
    head_rotation_kind: RotationKind = "unity-euler"
    head_axes: Axes = "right up forward"
    mirror: Literal["z", "x", "y"] = "z"
    """The axis that is negated to make a left-handed world right-handed."""
    label: str = ""
    """A column that names the object shown, from which trials follow."""
    event: Names = ()
    """A column that names events as they happen, and maybe one with their values."""
    event_separator: str = ""
    """What stands between several events in one cell."""
    observer: str = ""
    """A column that names the person, in a table that may hold several."""
    recording: str = ""
    """A column that tells one person's recordings apart."""
    pupil_size: Names = ()
    """The pupil's diameter."""
    pupil_size_unit: Literal["mm", "px", ""] = ""
    pupil_size_is_radius: bool = False
    object_position: Names = ()
    object_rotation: Names = ()
    """The pose in the world of the object that is being shown."""
    objects: dict[str, ObjectColumns] = Field(default_factory=dict)
    """The poses of several objects, by their meshes' names."""
    object_unit: LengthUnit | None = None
    """Unless given, the unit of the head's position, or of the origin of rays in the world."""
    object_rotation_kind: RotationKind = "unity-euler"

    @property
    def world_axes(self) -> str:
        return self.axes if self.space == "world" else self.head_axes

    @property
    def world_unit(self) -> LengthUnit:
        return self.origin_unit if self.space == "world" else self.head_unit

    @model_validator(mode="after")
    def _complete(self) -> Self:
        object_turns = _rotation_width(self.object_rotation_kind)
        sizes = {"angles": (2, 4), "pupil": (2, 4), "direction": (3, 6), "origin": (3, 6), "valid": (1, 2)}
        poses = {"head_position": (3,), "head_rotation": (_rotation_width(self.head_rotation_kind),)}
        poses |= {"object_position": (3,), "object_rotation": (object_turns,)}
        for name, own in self.objects.items():
            if len(own.position) not in (0, 3) or len(own.rotation) not in (0, object_turns):
                raise ValueError(f"'{name}' needs 3 columns of position and {object_turns} of rotation")
        for name, allowed in (sizes | poses | {"pupil_size": (1, 2), "also_valid": (1, 2)}).items():
            if len(getattr(self, name)) not in (0, *allowed):
                raise ValueError(f"{name} needs {' or '.join(map(str, allowed))} columns")
        if self.angles and self.direction:
            raise ValueError("give angles or direction, not both")
        if self.head_position and not self.head_rotation:
            raise ValueError("head_position needs head_rotation")
        return self


COLUMN_LISTS = tuple(name for name, entry in Columns.model_fields.items() if entry.default == ())
SINGLE_COLUMNS = ("time", "wall_clock", "video_time", "blink", "label", "observer", "recording")


class ReadOptions(Record):
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    post_hoc: bool = True
    """Whether gaze that Pupil Player mapped afterwards takes the place of the recorded gaze."""
    camera: str = ""
    """A lens file that takes the place of the recording's own."""
    columns: Columns | None = None
    observer: str = ""
    """Whom to read from a file that holds several: one of `observers_in`."""
