"""An object's tracks in one recording, as the import will use them, gathered for review."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import GazecastError, counted
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.ids import folded
from gazecast.analysis.study.settings import PlacementRule
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.filmed import shows_markers
from gazecast.analysis.tracking.importing.object_tracks import object_track
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.stretches import runs_of
from gazecast.analysis.tracking.importing.trials import Numbering, Trial
from gazecast.analysis.tracking.pose.outline.api import ObjectTrack


class Subject(NamedTuple):
    """An object in a recording. Without trials, the whole recording is meant."""

    source: Source
    object: str
    trials: tuple[Trial, ...]


class Seen(NamedTuple):
    """One frame of a track."""

    frame: int
    is_found: bool
    rotation: Floats
    translation: Floats
    quality: float
    error_deg: float
    turn_unknown: bool


@dataclass(frozen=True, eq=False)
class Review:
    tracks: tuple[ObjectTrack, ...]
    is_whole_recording: bool
    has_markers: bool = False

    @property
    def found(self) -> float:
        """The share of frames with a pose."""
        return sum(int(own.found.sum()) for own in self.tracks) / max(1, sum(map(len, self.tracks)))

    @cached_property
    def gaps_s(self) -> list[float]:
        """The middle of each stretch without a pose."""
        return [
            float(own.time_s[run[len(run) // 2]]) for own in self.tracks for run in runs_of(~own.found, 1)
        ]

    @property
    def unfitted_frames(self) -> set[int]:
        return {int(frame) for own in self.tracks for frame in own.frame[own.unfitted_keyframes]}

    def at(self, frame: int) -> Seen | None:
        """None where nothing was tracked."""
        for track in self.tracks:
            if len(track) and track.frame[0] <= frame <= track.frame[-1]:
                row = frame - track.frame[0]
                pose = track.rotations[row], track.translations[row]
                fit = track.quality[row], track.error_deg[row], track.turn_unknown[row]
                return Seen(frame, track.found[row], *pose, *fit)
        return None

    def nearest_found(self, frame: int) -> Seen | None:
        frames = [int(own) for track in self.tracks for own in track.frame[track.found]]
        return self.at(min(frames, key=lambda own: abs(own - frame))) if frames else None

    def verdict(self) -> str:
        if not self.tracks:
            return "Its outline is not used in this recording. The Pose page says what gives the pose."
        if not self.found:
            return "The object was not found. Go to a frame that shows it well, and place the mesh there."
        within = "the recording" if self.is_whole_recording else "its trials"
        gaps = f", with {counted(len(self.gaps_s), 'gap')}" if self.gaps_s else ""
        errors_deg = np.concatenate([own.error_deg[own.found] for own in self.tracks])
        text = (
            f"Tracked in {self.found:.0%} of {within}{gaps}. Estimated error: {np.median(errors_deg):.2f}°."
        )
        if any(own.turn_unknown.any() for own in self.tracks):
            text += (
                " Where the strip is orange, it looks the same from several sides, so its turn is unknown."
            )
        return text

    def describe(self, frame: int) -> str:
        if (seen := self.at(frame)) is None:
            return "This frame is in no trial of the object." if self.tracks else ""
        if not seen.is_found:
            return (
                "A gap: only the markers give the pose."
                if self.has_markers
                else "A gap: the object has no pose."
            )
        turn = "; its turn cannot be known" if seen.turn_unknown else ""
        return f"Quality {seen.quality:.0%}, estimated error {seen.error_deg:.2f}°{turn}"


def subjects(study: Study, progress: Progress) -> list[Subject]:
    """Each object of each recording that has a video. Those that are in no trial of the study come last."""
    found, filmed, numbering = [], [], Numbering()
    for source, chain, _ in chains(study, progress):
        if isinstance(chain, str) or chain.recording.video is None:
            continue
        try:
            trials = [numbering.numbered(trial, source.observer) for trial in chain.trials]
        except GazecastError:
            trials = []
        filmed.append(source)
        for name in dict.fromkeys(name for trial in trials for name in trial.objects):
            found.append(Subject(source, name, tuple(trial for trial in trials if name in trial.objects)))
    shown, marked = {own.object for own in found}, {own.source for own in found}
    return found + [
        Subject(source, name, ())
        for source in filmed
        for name in study.objects
        if name not in shown or source not in marked
    ]


def review(study: Study, subject: Subject, progress: Progress) -> Review:
    """The work is kept on disk, so the import does not repeat it."""
    chain = Chain(study, subject.source)
    if not subject.trials:
        return Review((object_track(chain, subject.object, None, progress),), is_whole_recording=True)
    outlines = [poses.outlines.get(subject.object) for poses, _ in chain.staged(subject.trials, progress)]
    tracks = tuple(own for own in outlines if own is not None)
    has_markers = bool(tracks) and all(
        shows_markers(chain, (own.start_s, own.end_s)) for own in subject.trials
    )
    return Review(tracks, is_whole_recording=False, has_markers=has_markers)


def longest_side_mm(study: Study, object_name: str) -> float:
    """Of the box around the real object."""
    placement = next(iter(_rules_of(study, object_name)), study.settings.placement(object_name, ""))
    return placement.scale * _longest_side(study, object_name)


def sized_rules(study: Study, object_name: str, side_mm: float) -> tuple[PlacementRule, ...]:
    """The study's placements, with the scale that gives the object this longest side."""
    scale = float(f"{side_mm / _longest_side(study, object_name):.6g}")
    rules = study.settings.placements
    if own := _rules_of(study, object_name):
        return tuple(rule.model_copy(update={"scale": scale}) if rule in own else rule for rule in rules)
    inherited = study.settings.placement(object_name, "").model_dump(exclude_unset=True)
    return (*rules, PlacementRule.model_validate(inherited | {"object": object_name, "scale": scale}))


def _rules_of(study: Study, object_name: str) -> list[PlacementRule]:
    return [rule for rule in study.settings.placements if folded(rule.object or "") == folded(object_name)]


def _longest_side(study: Study, object_name: str) -> float:
    return float(np.ptp(study.file_of(object_name).mesh.bounds, axis=0).max())
