"""One recording's way from samples to rays on the stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, frame_towards, length, unit
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, listed
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.geometry.poses import PoseTrack, rotate, to_head
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye import validation
from gazecast.analysis.tracking.eye.detection import Detection, FixationParameters, detect_fixations
from gazecast.analysis.tracking.eye.looks import Block, Look, blocks_of, is_look
from gazecast.analysis.tracking.eye.validation import Validated
from gazecast.analysis.tracking.importing.settings import Source, TrackingSettings, located, tracking_settings
from gazecast.analysis.tracking.importing.trials import Trial, table_events, trials_of
from gazecast.analysis.tracking.pose.markers import RIG_FIRST_ID, Layout, read_layout
from gazecast.analysis.tracking.pose.pose_table import find_pose_table, read_poses
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, Recording, Samples
from gazecast.analysis.tracking.recording.video import SceneVideo

Span = tuple[float, float]


def kept_recording(path: Path, options: ReadOptions, progress: Progress = silent) -> Recording:
    """The recording, read again only when one of its files has changed."""
    folder = path if path.is_dir() else path.parent
    files = [path, *visible_entries(folder), *folder.glob("offline_data/gaze*"), Path(options.camera)]
    states = [file_state(file) for file in (*files, *folder.glob("offline_data/gaze-mappings/*"))]
    return cache.remembered(
        ("recording", str(path), states, options), lambda: read_recording(path, options, progress)
    )


@dataclass(frozen=True, eq=False)
class TrialGaze:
    """A trial's samples as rays on the stage, with times from the object's appearance."""

    rays: Samples
    steadied: Samples
    """The same directions as seen when facing the object, in which a moving head leaves a fixation still."""
    reach: Floats
    """Each eye's distance from the object, at which rays are averaged."""
    data_loss: float
    pose_loss: float

    def fixations(self, parameters: FixationParameters) -> tuple[Detection, Floats, Floats]:
        """The fixations, with each one's eye and direction on the stage."""
        found = detect_fixations(self.steadied, parameters)
        assert self.rays.origins is not None
        return (
            found,
            found.means(self.rays.origins),
            unit(found.means(self.rays.values * self.reach[:, None])),
        )


class Chain:
    """A recording within a study. Each stage is worked out when first needed."""

    def __init__(
        self, study: Study, source: Source, progress: Progress = silent, *, shared: bool = False
    ) -> None:
        self.study, self.source, self._shared = study, source, shared
        self.settings: TrackingSettings = tracking_settings(study)
        self.recording = kept_recording(source.path, self.settings.read_options(study.path), progress)

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """A trial table's rows take the place of the recording's own trials, and of its looks if it has any."""
        own = self.source.path.with_name(f"{self.source.path.stem}_trials.csv")
        path = own if own.is_file() else located(self.study.path, self.settings.trials or "trials.csv")
        if not (self.settings.trials or path.is_file()):
            return self.recording.events
        shared = self._shared and path != own
        rows = table_events(path, self.source, self.recording, self.settings.table_clock, shared=shared)
        return rows + (() if any(map(is_look, rows)) else tuple(filter(is_look, self.recording.events)))

    @cached_property
    def _trials(self) -> tuple[list[Trial], list[str]]:
        return trials_of(self.events, self.study.objects, self.settings.trial_s)

    @property
    def trials(self) -> list[Trial]:
        return self._trials[0]

    def trial_remarks(self) -> list[str]:
        """Why trials may be missing."""
        if unknown := self._trials[1]:
            return [f"its trials name {listed(unknown)}, but meshes/ has only {listed(self.study.objects)}"]
        if self.trials:
            return []
        labels = listed(dict.fromkeys(event.label for event in self.events if not is_look(event)))
        return [
            f"no event or row of a trial table names a mesh ({listed(self.study.objects)}); its events: {labels}"
        ]

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks_of(self.events, [trial.start_s for trial in self.trials])

    @cached_property
    def uses_tracker_gaze(self) -> bool:
        recording = self.recording
        has_gaze = bool(recording.gaze and recording.gaze.valid.any() and not recording.gaze_is_rough)
        if self.settings.gaze == "tracker" and not has_gaze:
            raise NotComputable("it has no valid gaze of the tracker's own")
        if self.settings.gaze != "auto":
            return self.settings.gaze == "tracker"
        return has_gaze and not (any(block.calibration for block in self.blocks) and recording.pupils)

    @cached_property
    def stage(self) -> Layout:
        settings = self.settings
        if settings.stage in ("upright", "flat"):
            return Layout.sheet(settings.family, settings.marker_mm, flat=settings.stage == "flat")
        return read_layout(located(self.study.path, settings.stage), settings.family, settings.marker_mm)

    def camera(self) -> tuple[SceneVideo, Lens]:
        """The scene video, and the lens at its resolution."""
        from gazecast.analysis.tracking.pose.marker_pose import video_lens

        video, lens = self.recording.video, self.recording.lens
        if video is None:
            raise NotComputable("it has no scene video in which to find markers")
        if lens is None:
            raise NotComputable(
                "its scene camera's lens is unknown; name a lens file as 'camera' in [tracking]"
            )
        return video, video_lens(video, lens)

    def poses(self, spans: Sequence[Span], progress: Progress = silent) -> list[PoseTrack]:
        """The head's poses on the stage during each span."""
        from gazecast.analysis.tracking.pose.marker_pose import marker_poses

        if (given := self._given_poses) is not None:
            return [given] * len(spans)
        if self.recording.video is None and spans:
            raise NotComputable(
                "it has neither a scene video nor a pose table; for a head on a chin rest, set pose to 'fixed'"
            )
        self._require_y_up()
        return (
            marker_poses(*self.camera(), [(self.stage, *span) for span in spans], progress) if spans else []
        )

    def calibrations(self, progress: Progress = silent) -> list[Validated]:
        """Every calibration of each allowed eye, or the checks of the tracker's own gaze."""
        recording, eye = self.recording, self.settings.eye
        if self.uses_tracker_gaze:
            assert recording.gaze is not None
            try:
                return validation.tracker_checks(self.blocks, recording.gaze, self._targets(progress))
            except NotComputable:  # The gaze is usable without its check.
                return []
        pupils = {
            name: own for name, own in recording.pupils.items() if eye in ("best", name) or name == "only"
        }
        if not pupils:
            raise NotComputable(
                f"it has no valid pupil positions{'' if eye == 'best' else f' of the {eye} eye'}"
            )
        if not any(block.calibration for block in self.blocks):
            results = [result for result in validation.screen_calibrations(recording) if result.eye in pupils]
            if not results:
                raise NotComputable(
                    "it has no calibration: no events such as 'calibration 1', and none of Pupil's own"
                )
            return results
        targets = self._targets(progress)
        return [
            r
            for name, own in pupils.items()
            for r in validation.rig_calibrations(self.blocks, name, own, targets)
        ]

    def in_force(self, calibrations: Sequence[Validated], trial: Trial) -> Validated | None:
        """The last calibration before the trial, or else the first one after it."""
        best = validation.best_eyes(calibrations)
        return next(
            (result for result in reversed(best) if result.time_s <= trial.start_s), best[0] if best else None
        )

    def head_gaze(self, trial: Trial, validated: Validated | None) -> Samples:
        """The trial's gaze in the head frame."""
        if self.uses_tracker_gaze:
            assert self.recording.gaze is not None
            return self.recording.gaze.between(trial.start_s, trial.end_s)
        if fault := validated.fault(self.settings.limit_deg) if validated else "there is none":
            raise NotComputable(f"its calibration failed: {fault}")
        assert validated is not None and validated.calibration is not None
        pupil, fit = (
            self.recording.pupils[validated.eye].between(trial.start_s, trial.end_s),
            validated.calibration,
        )
        return Samples(pupil.time_s, fit.rays(pupil.values), np.tile(fit.eye, (len(pupil), 1)))

    def stage_gaze(self, trial: Trial, gaze: Samples, poses: PoseTrack) -> TrialGaze:
        """Head-frame gaze carried to the stage, each sample by its own pose."""
        if not gaze.valid.any():
            raise NotComputable("it has no valid gaze" if len(gaze) else "it lies outside the recording")
        rotations, positions = poses.at(gaze.time_s, self.settings.pose_gap_s)
        if (unposed := np.isnan(positions[:, 0])).all():
            raise NotComputable(
                "no pose is known during it"
                if self._given_poses is not None
                else f"the stage's markers ({self.settings.family}, {self.settings.stage}) were not found in the video"
            )
        directions = rotate(rotations, gaze.values)
        eyes = positions if gaze.origins is None else positions + rotate(rotations, gaze.origins)
        time_s = gaze.time_s - trial.start_s
        sights = self._sights(trial, eyes)
        # Head-like frames that face the object. Errors in a marker's tilt cancel in them.
        facing = frame_towards(sights, self.study.settings.up_vector) * [[1], [-1], [1]]
        rays, steadied = Samples(time_s, directions, eyes), Samples(time_s, rotate(facing, directions))
        return TrialGaze(
            rays, steadied, length(sights), gaze.loss(trial.start_s, trial.end_s), float(unposed.mean())
        )

    def _sights(self, trial: Trial, eyes: Floats) -> Floats:
        """From each eye to the object's centre. From within the object, such as a room, along -z."""
        mesh = self.study.file_of(trial.object).mesh
        placement = self.study.settings.placement(trial.object, trial.view)
        sights = placement.to_world(mesh.centre) - eyes
        if (length(sights) <= placement.scale * mesh.diagonal / 2).any():
            return np.broadcast_to([0.0, 0.0, -1.0], eyes.shape)
        return np.asarray(sights)

    @cached_property
    def _given_poses(self) -> PoseTrack | None:
        settings = self.settings
        if settings.pose == "fixed":
            self._require_y_up()
            return PoseTrack.fixed(np.array(settings.head_mm))
        if settings.pose == "markers":
            return None
        if path := find_pose_table(self.source.path):
            side_mm = settings.marker_mm if "marker_mm" in settings.model_fields_set else None
            return read_poses(path, self.recording, self.stage, side_mm, settings.table_clock)
        if settings.pose == "table" and self.recording.poses is None:
            raise FileError(
                self.source.path, "it has no pose table, such as poses.csv or Pupil's head-pose export"
            )
        return self.recording.poses

    def _require_y_up(self) -> None:
        if (up := self.study.settings.up) != "y":
            raise GazecastError(
                f"the stage has y up, not {up}; remove 'up', and stand meshes up by their placements"
            )

    def _targets(self, progress: Progress) -> dict[Look, Samples]:
        """Each look's target in the head frame. A rig's marker gives its own place, so the rig needs no measuring."""
        from gazecast.analysis.tracking.pose.marker_pose import marker_poses

        settings, looks = self.settings, [look for block in self.blocks for look in block.looks]
        placed, marked = [look for look in looks if look.place], [look for look in looks if not look.place]
        tracks = self.poses([(look.start_s, look.end_s) for look in placed], portion(progress, 0, 0.5))
        if marked:
            cards = [
                (
                    Layout.single(settings.family, RIG_FIRST_ID - 1 + look.target, settings.marker_mm),
                    look.start_s,
                    look.end_s,
                )
                for look in marked
            ]
            tracks += marker_poses(*self.camera(), cards, portion(progress, 0.5 * bool(placed), 1))
        targets = {}
        for look, track in zip(placed + marked, tracks, strict=True):
            time_s = np.linspace(look.start_s, look.end_s, 50)
            targets[look] = Samples(
                time_s, to_head(*track.at(time_s, 0.2), np.array(look.place or (0.0, 0.0, 0.0)))
            )
        return targets
