"""How the window was left. It is kept as JSON in the user's own folder, never in a study."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, ValidationError

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.output import write_text
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.study.settings import MeshChoices
from gazecast.viewer.state.camera import Camera

Area: TypeAlias = Literal["left", "controls", "right", "bottom", "centre", "apart"]


class OpenDock(Record):
    key: str
    area: Area
    in_front: bool = True
    state: dict[str, Any] = Field(default_factory=dict)
    """What the dock itself needs to open again, such as an analysis's parameters."""


class LeftStudy(Record):
    path: str
    object_name: str = ""
    look: dict[str, Any] = Field(default_factory=dict)
    """Checked when it is used, so that a look of another release does not cost the rest."""
    camera: Camera | None = None
    framed: str = ""
    """A digest of what the camera was for. On a mesh that has changed since, it would point at nothing."""
    mesh_choices: dict[str, MeshChoices] = Field(default_factory=dict)
    """Of a single mesh, which has no settings to keep them in."""


class Workspace(Record):
    version: Literal[1] = 1
    geometry: str = ""
    """Qt's own account of the window's place, in hexadecimal."""
    sizes_px: dict[Area, Annotated[int, Field(ge=0, le=20_000)]] = Field(default_factory=dict)
    docks: tuple[OpenDock, ...] | None = None
    study: LeftStudy | None = None


def workspace_path() -> Path:
    return user_folder() / "workspace.json"


def read_workspace() -> Workspace:
    path = workspace_path()
    try:
        return Workspace.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Workspace()
    except (OSError, ValidationError) as error:
        raise FileError(path, "is damaged, or of a newer Gazecast") from error


def write_workspace(workspace: Workspace) -> None:
    write_text(workspace_path(), workspace.model_dump_json(indent=1))
