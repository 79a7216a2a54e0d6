"""A trial's poses from the scene video: by the stage's markers, by the objects' outlines, or by both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.progress import Progress, portion, steps
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.poses import PoseTrack, as_matrices, inverted, is_known
from gazecast.analysis.geometry.upright import axis_vector, upright
from gazecast.analysis.tracking.importing.keyframes import keyframes_of
from gazecast.analysis.tracking.importing.object_tracks import footage_of, study_look
from gazecast.analysis.tracking.importing.pose_sources import Span, TrialPoses, require_y_up
from gazecast.analysis.tracking.importing.stretches import Footage
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.pose import marker_pose, room
from gazecast.analysis.tracking.pose.markers import Layout
from gazecast.analysis.tracking.pose.outline.api import LearnedLook, ObjectTrack
from gazecast.analysis.tracking.pose.shown import Shown
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo

_OUTLINE_GAP_S = 0.15
"""A hand turns an object too freely for a longer loss to be bridged by default."""
_ENOUGH_FOUND = 0.3
"""Of a trial's frames, for an outline to say where an object stands."""
_AT_DEFAULT_RADII = 0.3
_MOST_LOST = 0.1


@dataclass(frozen=True, eq=False)
class Target:
    """An object to follow."""

    name: str
    footage: Footage
    placement: Placement
    is_placed: bool


@dataclass(frozen=True, eq=False)
class FilmedTrial:
    """The work on one trial's video. It is a `Job`."""

    video: SceneVideo
    lens: Lens
    span: Span
    stage: Layout | None
    gap_s: float
    targets: tuple[Target, ...]

    @property
    def folder(self) -> Path:
        return self.video.parts[0].path.parent

    @property
    def frames(self) -> range:
        return self.video.frames_between(*self.span)

    def key(self) -> tuple[object, ...]:
        return "filmed trial", self

    def on_worker(self) -> "FilmedTrial":
        video = SceneVideo(self.video.parts)
        targets = tuple(replace(own, footage=replace(own.footage, video=video)) for own in self.targets)
        return replace(self, video=video, targets=targets)

    def run(self, progress: Progress) -> cache.Arrays:
        """'head' holds the markers' pose in each frame, and '0.quality' and the like each target's track."""
        time_s = self.video.time_s[self.frames]
        arrays, share = {"head": np.full((len(time_s), 4, 4), np.nan)}, 0.2 if self.targets else 1.0
        head = None
        if self.stage is not None:
            wanted = [(self.stage, *self.span)]
            (path,) = marker_pose.marker_poses(self.video, self.lens, wanted, portion(progress, 0, share))
            head = arrays["head"] = as_matrices(*path.at(time_s, self.gap_s))
        for number, (target, part) in enumerate(steps(self.targets, portion(progress, share, 1))):
            track = self._track(target, head, part)
            arrays |= {f"{number}.{name}": column for name, column in track.arrays().items()}
        return arrays

    def _track(self, target: Target, head: Floats | None, progress: Progress) -> ObjectTrack:
        footage, placement = target.footage, target.placement
        # Beside markers, what the study's first trials did not show is not worth a search in each of the others.
        is_sought = not target.is_placed and bool(footage.look.frames or footage.keyframes)
        # A mesh may have been modelled in its place, and a search could not tell a symmetric one's sides apart.
        if head is None or (is_sought and not footage.shape.symmetric):
            return footage.track(self.frames, progress)
        rough = inverted(head) @ as_matrices(placement.rotation, np.array(placement.translation))
        poses = rough[:, :3, :3], rough[:, :3, 3] / placement.scale
        if footage.keyframes or footage.bears_out(self.frames, *poses):
            track = footage.refined(self.frames, *poses, portion(progress, 0, 0.8))
            if not is_sought or _holds_default(track, poses, footage):
                return footage.corrected(track, portion(progress, 0.8, 1))
        return footage.track(self.frames if is_sought else range(0), portion(progress, 0.8, 1))


def shows_markers(take: Take, span: Span) -> bool:
    """Whether the stage's markers give the poses in this span of seconds."""
    if take.settings.pose != "auto":
        return take.settings.pose == "markers"
    video, lens = take.camera()
    return marker_pose.is_in_view(take.stage, video, lens, video.frames_between(*span))


def jobs_for(
    take: Take,
    trials: Sequence[Trial],
    shown: Sequence[Shown],
    looks: dict[str, LearnedLook],
    progress: Progress,
) -> list[FilmedTrial]:
    """One for each trial. `looks` gains those that are needed."""
    require_y_up(take)
    video, lens = take.camera()
    # A worker has another working folder.
    video = SceneVideo(tuple(replace(part, path=part.path.absolute()) for part in video.parts))
    spans = [(trial.start_s, trial.end_s) for trial in trials]
    marked = [span for span in spans if shows_markers(take, span)]
    stage = (
        replace(marker_pose.as_seen(take.stage, video, lens, marked), either_way=False) if marked else None
    )

    def targets(own: Shown, has_markers: bool, share: Progress) -> Iterator[Target]:
        for name in own.meshes:
            if has_markers and (not take.settings.refine or own.staging.moves(name, own.key)):
                continue
            placement = own.staging.placement(name, own.key.object, own.key.view)
            # An entry that gives only a scale says nothing about the place.
            is_placed = bool({"rotation_deg", "translation"} & placement.model_fields_set)
            look = LearnedLook()
            if not (has_markers and is_placed) or keyframes_of(take.study, name):
                if name not in looks:
                    looks[name] = study_look(take.study, name, share)
                look = looks[name]
            yield Target(name, replace(footage_of(take, name, look), video=video), placement, is_placed)

    return [
        FilmedTrial(
            video,
            lens,
            span,
            stage if span in marked else None,
            take.settings.pose_gap_s,
            tuple(targets(own, span in marked, share)),
        )
        for span, (own, share) in zip(spans, steps(shown, progress), strict=True)
    ]


def trial_poses(take: Take, job: FilmedTrial, shown: Shown, progress: Progress) -> TrialPoses:
    """The job's result, from the disk if it has been run, as poses on the stage."""
    time_s, gap_s = job.video.time_s[job.frames], job.gap_s
    if not len(time_s):
        return TrialPoses(PoseTrack.of_matrices(time_s, np.zeros((0, 4, 4))), {}, gap_s)
    arrays = cache.stored(job.key(), lambda: job.run(progress))
    tracks = {target.name: _track_in(arrays, number) for number, target in enumerate(job.targets)}
    remarks = list(_remarks(take, job, tracks))
    if job.stage is not None:
        tracks = {own.name: tracks[own.name] for own in job.targets if _is_of_use(own, tracks[own.name])}
    sightings = {
        own.name: _sighting(take, own, tracks[own.name], shown, time_s - job.span[0])
        for own in job.targets
        if own.name in tracks
    }
    found = None if job.stage is None else room.with_markers(time_s, arrays["head"], sightings)
    if found is None or (len(sightings) == len(shown.meshes) and _loses_much(found, sightings)):
        found = room.without_markers(time_s, sightings)
    if (job.stage is None or found.moves) and "pose_gap_s" not in take.settings.model_fields_set:
        gap_s = _OUTLINE_GAP_S
    objects = {
        name: _as_track(time_s, poses, job.span[0])
        for name, poses in found.objects.items()
        if not shown.staging.moves(name, shown.key)
    }
    head = PoseTrack.of_matrices(time_s, found.head)
    return TrialPoses(head, objects, gap_s, tracks, found.error_deg, tuple(remarks))


def _track_in(arrays: cache.Arrays, number: int) -> ObjectTrack:
    prefix = f"{number}."
    return ObjectTrack(
        **{name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    )


def _is_of_use(target: Target, track: ObjectTrack) -> bool:
    """Beside markers. A few frames of a search may show something else, and would move the object there."""
    return bool(track.found.sum() > (0 if target.is_placed else _ENOUGH_FOUND * len(track)))


def _holds_default(track: ObjectTrack, poses: tuple[Floats, Floats], footage: Footage) -> bool:
    """Whether the object was found where the rough poses have it."""
    apart = footage.radii_apart((track.rotations, track.translations), poses)
    return bool(np.sum(apart < _AT_DEFAULT_RADII) > _ENOUGH_FOUND * len(track))


def _loses_much(found: room.Room, sightings: dict[str, room.Sighting]) -> bool:
    """Whether the markers are often out of view while the objects are in it, as when one is held up."""
    all_seen = np.all([own.found for own in sightings.values()], axis=0)
    return bool((all_seen & ~is_known(found.head)).mean() > _MOST_LOST)


def _sighting(take: Take, target: Target, track: ObjectTrack, shown: Shown, time_s: Floats) -> room.Sighting:
    name, shape, scale = target.name, target.footage.shape, target.placement.scale
    placed = shown.poses(name, time_s)
    return room.Sighting(
        to_camera=as_matrices(track.rotations, scale * track.translations),
        error_deg=track.error_deg,
        placed=as_matrices(placed.rotation, np.where(placed.known[:, None], placed.translation, np.nan)),
        is_placed=target.is_placed or shown.staging.moves(name, shown.key),
        centre=scale * shape.centre,
        radius=scale * shape.radius,
        up=axis_vector(take.study.choices_for(name).up or upright(take.study.file_of(name)).axis),
    )


def _as_track(time_s: Floats, poses: Floats, start_s: float) -> PoseTrack:
    if poses.ndim == 2:
        return PoseTrack(np.array([start_s]), poses[None, :3, :3], poses[None, :3, 3], still=True)
    return PoseTrack.of_matrices(time_s, poses)


def _remarks(take: Take, job: FilmedTrial, tracks: dict[str, ObjectTrack]) -> Iterator[str]:
    """Each continues 'in 3 trials,'."""
    settings = take.settings
    expects_markers = {"stage", "family", "marker_mm"} & settings.model_fields_set or any(
        target.is_placed for target in job.targets
    )
    if job.stage is None and settings.pose == "auto" and expects_markers:
        yield f"no markers ({settings.family}, {settings.stage}) were found, so the pose comes from the mesh"
    for target in job.targets:
        name, track = target.name, tracks[target.name]
        if job.stage is not None and not _is_of_use(target, track):
            if target.is_placed:
                yield f"the outline of '{name}' was not found at its placement, so the markers alone give the pose"
            else:
                yield f"'{name}' has no placement and was not found in the video, so its mesh is taken as it lies"
        elif track.turn_unknown.any():
            yield (
                f"the turn of '{name}' cannot be known: it looks the same in several poses, "
                "so its maps do not say on which of those sides the gaze lay"
            )
        for frame in track.frame[track.unfitted_keyframes]:
            yield f"the keyframe of '{name}' for frame {frame:,} does not fit the picture, and is not used"
