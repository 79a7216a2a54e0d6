"""One recording's way from samples to rays on the stage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable, listed
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.geometry.poses import PoseTrack, rotate, to_head
from gazecast.analysis.study.motion import Motion
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye import validation
from gazecast.analysis.tracking.eye.looks import Block, Look, blocks_of, is_look
from gazecast.analysis.tracking.eye.validation import Validated
from gazecast.analysis.tracking.importing.pose_sources import (
    Span,
    TrialPoses,
    Video,
    head_source,
    object_poses,
)
from gazecast.analysis.tracking.importing.sources import Source, sources
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.tracks import own_staging, track_of
from gazecast.analysis.tracking.importing.trial_gaze import TrialGaze
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.pose.markers import RIG_FIRST_ID, Layout
from gazecast.analysis.tracking.pose.shown import Shown
from gazecast.analysis.tracking.recording.model import Samples

if TYPE_CHECKING:
    from gazecast.analysis.tracking.importing.filmed import FilmedTrial
    from gazecast.analysis.tracking.pose.outline.api import LearnedLook


class Chain(Take):
    """Each stage is worked out when first needed."""

    @cached_property
    def looks(self) -> "dict[str, LearnedLook]":
        """The objects' looks that have been learned so far. A study's chains may share them."""
        return {}

    def trial_remarks(self) -> list[str]:
        """Why trials may be missing."""
        objects = listed(self.study.objects)
        if unknown := dict.fromkeys(self.schedule.unknown_objects):
            return [f"its trials with {listed(unknown)} are left out, since meshes/ has only {objects}"]
        if self.trials:
            return []
        if (rows := self.trial_rows) is not None and not rows.events:
            return [f"none of its observer's rows in {rows.path.name} falls within it"]
        labels = listed(dict.fromkeys(event.label for event in self.events if not is_look(event)))
        if rows is not None:
            return [f"none of its rows in {rows.path.name} names a mesh ({objects}); they name {labels}"]
        return [f"there is no trials.csv, and no event names a mesh ({objects}); its events: {labels}"]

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

    def poses(self, spans: Sequence[Span], progress: Progress = silent) -> list[PoseTrack]:
        """The head's poses on the stage during each span."""
        return head_source(self).heads(self, spans, progress) if spans else []

    def staged(
        self, trials: Sequence[Trial], progress: Progress = silent, *, by_outline: bool = True
    ) -> list[tuple[TrialPoses, Shown]]:
        """Where the head and the objects were in each of these numbered trials. `motion.csv` comes first."""
        known = self._known(trials, portion(progress, 0, 0.05))
        rest, gap_s = portion(progress, 0.05, 1), self.settings.pose_gap_s
        if by_outline and isinstance(head_source(self), Video):
            from gazecast.analysis.tracking.importing import filmed

            jobs = self.jobs(trials, portion(rest, 0, 0.2))
            found = [
                filmed.trial_poses(self, job, shown, share)
                for (job, share), (_, shown) in zip(steps(jobs, portion(rest, 0.2, 1)), known, strict=True)
            ]
        else:
            heads = self.poses([(trial.start_s, trial.end_s) for trial in trials], rest)
            found = [TrialPoses(head, {}, gap_s) for head in heads]
        return [
            (replace(poses, objects=logged | poses.objects), _moved(shown, trial, poses.objects, poses.gap_s))
            for trial, poses, (logged, shown) in zip(trials, found, known, strict=True)
        ]

    def jobs(self, trials: Sequence[Trial], progress: Progress = silent) -> "list[FilmedTrial]":
        """The work on the video that `staged` needs, in a form that can be done ahead and elsewhere."""
        if not isinstance(head_source(self), Video):
            return []
        from gazecast.analysis.tracking.importing import filmed

        shown = [shown for _, shown in self._known(trials, silent)]
        return filmed.jobs_for(self, trials, shown, self.looks, progress)

    def _known(self, trials: Sequence[Trial], progress: Progress) -> list[tuple[dict[str, PoseTrack], Shown]]:
        """The objects' poses in the recording's own log, and the objects as placed and moved without the video."""
        staging, known = own_staging(self.study, trials, self.source.observer), []
        for trial, share in steps(trials, progress):
            key = trial.key(self.source.observer)
            given = {name: staging.motion.track_for(name, key) for name in trial.objects}
            logged = object_poses(self, trial, [name for name in given if not given[name]], share)
            meshes = {name: self.study.file_of(name).mesh for name in trial.objects}
            shown = Shown(replace(staging, motion=Motion([*filter(None, given.values())])), key, meshes)
            known.append((logged, _moved(shown, trial, logged, self.settings.pose_gap_s)))
        return known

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
            if validated and (validated.accuracy_deg or 0) > self.settings.limit_deg:
                fault = validated.fault(self.settings.limit_deg)
                raise NotComputable(f"the tracker's gaze failed its validation: {fault} (limit_deg)")
            return self.recording.gaze.between(trial.start_s, trial.end_s)
        if fault := validated.fault(self.settings.limit_deg) if validated else "there is none":
            raise NotComputable(f"its calibration failed: {fault}")
        assert validated is not None and validated.calibration is not None
        pupil, fit = (
            self.recording.pupils[validated.eye].between(trial.start_s, trial.end_s),
            validated.calibration,
        )
        return Samples(pupil.time_s, fit.rays(pupil.values), np.tile(fit.eye, (len(pupil), 1)))

    def stage_gaze(
        self, trial: Trial, gaze: Samples, poses: TrialPoses, shown: Shown
    ) -> tuple[TrialGaze, float]:
        """Head-frame gaze carried to the stage, each sample by its own pose, and the share without a pose."""
        if not gaze.valid.any():
            raise NotComputable("it has no valid gaze" if len(gaze) else "it lies outside the recording")
        time_s, gap_s = gaze.time_s - trial.start_s, poses.gap_s
        rotations, positions = poses.head.at(gaze.time_s, gap_s)
        if (unposed := np.isnan(positions[:, 0])).all():
            raise NotComputable(head_source(self).why_no_head(self))
        for name in shown.meshes:
            if name in poses.objects:
                unposed |= np.isnan(poses.objects[name].at(gaze.time_s, gap_s)[1][:, 0])
            unposed |= ~shown.poses(name, time_s).known
            if unposed.all():
                source = (
                    "the recording"
                    if name in poses.objects
                    else "motion.csv, whose times count from its start,"
                )
                raise NotComputable(f"{source} has no pose of '{name}' during it")
        directions = np.where(unposed[:, None], np.nan, rotate(rotations, gaze.values))
        eyes = positions if gaze.origins is None else positions + rotate(rotations, gaze.origins)
        rays = Samples(time_s, directions, eyes)
        covered = _covered(rays, shown, poses, gaze.time_s, (rotations, positions))
        return TrialGaze.of(rays, shown, covered), float(unposed.mean())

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


def _moved(shown: Shown, trial: Trial, objects: dict[str, PoseTrack], gap_s: float) -> Shown:
    tracks = [track_of(name, poses, trial, shown.key, gap_s) for name, poses in objects.items()]
    motion = Motion([*shown.staging.motion.tracks, *tracks])
    return replace(shown, staging=replace(shown.staging, motion=motion))


def _covered(
    rays: Samples, shown: Shown, poses: TrialPoses, time_s: Floats, head: tuple[Floats, Floats]
) -> Bools:
    """The samples that meet an object where the video shows something in front of it."""
    covered, rows = np.zeros(len(rays), bool), np.flatnonzero(rays.valid)
    if poses.outlines and len(rows):
        assert rays.origins is not None
        owner, depth = shown.cast(rays.time_s[rows], rays.origins[rows], rays.values[rows])
        for place, name in enumerate(shown.meshes):
            if name in poses.outlines and len(own := rows[owner == place]):
                points = rays.origins[own] + depth[owner == place, None] * rays.values[own]
                in_head = to_head(head[0][own], head[1][own], points)
                covered[own] = poses.outlines[name].covered(time_s[own], in_head)
    return covered


def chains(study: Study, progress: Progress = silent) -> Iterator[tuple[Source, Chain | str, Progress]]:
    """Each recording's chain, or why it cannot be read, with the rest of its share of the progress."""
    found, rest = sources(study, portion(progress, 0, 0.05)), portion(progress, 0.05, 1)
    if not found:
        raise FileError(
            study.path, "it has no recordings: put them in recordings/, or name them in [tracking]"
        )
    looks: dict[str, LearnedLook] = {}
    for done, source in enumerate(found):
        share = portion(rest, done / len(found), (done + 1) / len(found), f"Recording {source.name}")
        share(0.0, "")
        chain: Chain | str
        try:
            chain = Chain(study, source, portion(share, 0, 0.1))
            chain.looks = looks
        except GazecastError as error:
            chain = source.cause_of(error)
        yield source, chain, portion(share, 0.1, 1)
