"""Where the poses of the head and of the objects come from. To add a source, list it in `POSE_SOURCES`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.pose.pose_table import read_poses

if TYPE_CHECKING:
    from gazecast.analysis.tracking.pose.outline.api import ObjectTrack

Span: TypeAlias = tuple[float, float]


@dataclass(frozen=True, eq=False)
class TrialPoses:
    """Poses on the stage, in millimetres and recording time."""

    head: PoseTrack
    objects: dict[str, PoseTrack]
    """From a mesh, at its placement's scale, to the stage. Other objects follow `motion.csv` or their placement."""
    gap_s: float
    """The longest loss that is bridged."""
    outlines: "dict[str, ObjectTrack]" = field(default_factory=dict)
    """Each object as the scene camera saw it, where it was looked for."""
    error_deg: float | None = None
    remarks: tuple[str, ...] = ()

    @property
    def turn_unknown(self) -> float | None:
        """The share of an object's poses in which it may be turned otherwise; of several, the largest."""
        shares = [own.turn_unknown[own.found].mean() for own in self.outlines.values() if own.found.any()]
        return float(max(shares)) if shares else None


class PoseSource(Protocol):
    """It may give the head's poses, objects' poses, or both. Subclass it for the answers that give nothing."""

    def gives_head(self, take: Take) -> bool:
        """Whether it is the source of this recording's head poses. This must be quick."""
        return False

    def heads(self, take: Take, spans: Sequence[Span], progress: Progress) -> list[PoseTrack]:
        """From the scene camera to the stage, during each span."""
        return []

    def objects(
        self, take: Take, trial: Trial, names: Collection[str], progress: Progress
    ) -> dict[str, PoseTrack]:
        """The poses of those of the trial's objects in `names` that it knows."""
        return {}

    def settings_used(self, take: Take) -> set[str]:
        """The names in `[tracking]` that it heeds when it gives the head's poses."""
        return set()

    def why_no_head(self, take: Take) -> str:
        """The likely cause of a trial without any head pose."""
        return "no pose is known during it"


class ChinRest(PoseSource):
    def gives_head(self, take: Take) -> bool:
        return take.settings.pose == "fixed"

    def heads(self, take: Take, spans: Sequence[Span], progress: Progress) -> list[PoseTrack]:
        require_y_up(take)
        return [PoseTrack.fixed(np.array(take.settings.head_mm))] * len(spans)

    def settings_used(self, take: Take) -> set[str]:
        return {"head_mm"}


class PoseTable(PoseSource):
    def gives_head(self, take: Take) -> bool:
        return take.settings.pose in ("auto", "table") and take.pose_table is not None

    def heads(self, take: Take, spans: Sequence[Span], progress: Progress) -> list[PoseTrack]:
        settings = take.settings
        assert take.pose_table is not None
        side_mm = settings.marker_mm if "marker_mm" in settings.model_fields_set else None
        track = read_poses(
            take.pose_table, take.recording, take.stage, side_mm, settings.table_clock, settings.pose_unit
        )
        return [track] * len(spans)

    def settings_used(self, take: Take) -> set[str]:
        return {"stage", "family", "marker_mm", "table_clock", "pose_unit", "pose_gap_s"}


class PoseColumns(PoseSource):
    """The head's and the objects' columns in a headset's log."""

    def gives_head(self, take: Take) -> bool:
        return take.settings.pose in ("auto", "table") and take.recording.poses is not None

    def heads(self, take: Take, spans: Sequence[Span], progress: Progress) -> list[PoseTrack]:
        assert take.recording.poses is not None
        return [take.recording.poses] * len(spans)

    def objects(
        self, take: Take, trial: Trial, names: Collection[str], progress: Progress
    ) -> dict[str, PoseTrack]:
        logged = {plain_name(name): track for name, track in take.recording.object_poses.items()}
        found = {name: logged[plain_name(name)] for name in names if plain_name(name) in logged}
        if "" in logged and (others := [name for name in names if name not in found]):
            if len(others) > 1:
                raise NotComputable(
                    f"its columns hold one object's pose, but '{trial.object}' is a scene; "
                    "give each object its columns under [objects.NAME] in the mapping"
                )
            found[others[0]] = logged[""]
        return found

    def settings_used(self, take: Take) -> set[str]:
        return {"pose_gap_s"}


class Video(PoseSource):
    """The stage's markers, the objects' own outlines, or both. `filmed.py` follows the outlines."""

    def gives_head(self, take: Take) -> bool:
        return take.settings.pose in ("auto", "markers", "mesh") and take.recording.video is not None

    def heads(self, take: Take, spans: Sequence[Span], progress: Progress) -> list[PoseTrack]:
        """By the markers alone."""
        from gazecast.analysis.tracking.pose.marker_pose import marker_poses

        require_y_up(take)
        if take.settings.pose == "mesh":
            raise NotComputable("places on the stage need its markers, but pose is 'mesh'")
        return marker_poses(*take.camera(), [(take.stage, *span) for span in spans], progress)

    def settings_used(self, take: Take) -> set[str]:
        if take.settings.pose == "mesh":
            return {"pose_gap_s", "keyframes"}
        used = {"stage", "family", "marker_mm", "pose_gap_s", "refine"}
        return used | {"keyframes"} if take.settings.refine or take.settings.pose == "auto" else used

    def why_no_head(self, take: Take) -> str:
        settings = take.settings
        markers = f"the stage's markers ({settings.family}, {settings.stage}) were not found in the video"
        remedy = "give it a start in the import wizard"
        causes = {
            "auto": f"{markers}, nor was the object; {remedy}",
            "mesh": f"the object was not found in the video; {remedy}",
        }
        return causes.get(settings.pose, markers)


POSE_SOURCES: list[PoseSource] = [ChinRest(), PoseTable(), PoseColumns(), Video()]
"""For the head, and for each object, the first that gives poses counts."""


def head_source(take: Take) -> PoseSource:
    for source in POSE_SOURCES:
        if source.gives_head(take):
            return source
    if take.settings.pose == "table":
        cause = "it has no pose table, such as poses.csv or Pupil's head-pose export"
        raise FileError(take.source.path, cause)
    if take.settings.pose == "mesh":
        raise NotComputable("it has no scene video in which to follow the mesh")
    raise NotComputable(
        "it has neither a scene video nor a pose table; for a head on a chin rest, set pose to 'fixed'"
    )


def object_poses(
    take: Take, trial: Trial, names: Collection[str], progress: Progress
) -> dict[str, PoseTrack]:
    found: dict[str, PoseTrack] = {}
    for source in POSE_SOURCES:
        if missing := [name for name in names if name not in found]:
            found |= source.objects(take, trial, missing, progress)
    return found


def plain_name(name: str) -> str:
    """Logs write an object's name without case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def require_y_up(take: Take) -> None:
    if (up := take.study.settings.up) != "y":
        raise GazecastError(
            f"the stage has y up, not {up}; remove 'up', and stand meshes up by their placements"
        )
