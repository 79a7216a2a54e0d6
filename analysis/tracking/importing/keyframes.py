"""Starts and corrections for the tracking of meshes, as `[[tracking.keyframes]]` in `study.toml`."""

from collections.abc import Callable, Sequence

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.ids import folded
from gazecast.analysis.study.settings import Changes, Settings
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.settings import StoredKeyframe, tracking_settings, with_tracking
from gazecast.analysis.tracking.importing.sources import Source

_Edit = Callable[[list[StoredKeyframe]], list[StoredKeyframe]]


def keyframe_at(
    source: Source, object_name: str, frame: int, rotation: Floats, translation: Floats
) -> StoredKeyframe:
    """From a mesh-to-camera pose as the tracker gives it: a matrix, and a shift in the mesh file's units."""
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_matrix(rotation).as_rotvec()
    return StoredKeyframe(
        recording=source.name,
        object=object_name,
        frame=frame,
        translation=tuple(np.asarray(translation, float).round(6).tolist()),
        rotation=tuple(turn.round(6).tolist()),
    )


def keyframes_of(study: Study, object_name: str, source: Source | None = None) -> list[StoredKeyframe]:
    """The object's keyframes, in all recordings or in one, in the order in which they were added."""
    return [
        keyframe
        for keyframe in tracking_settings(study).keyframes
        if folded(keyframe.object) == folded(object_name)
        and (source is None or source.is_called(keyframe.recording))
    ]


def add_keyframe(study: Study, keyframe: StoredKeyframe, *, save: bool = True) -> Study:
    """The study with this keyframe, which replaces one of the same recording, object and frame."""

    def edit(present: list[StoredKeyframe]) -> list[StoredKeyframe]:
        replaced = [keyframe if _place(old) == _place(keyframe) else old for old in present]
        return replaced if keyframe in replaced else [*replaced, keyframe]

    return _edited(study, edit, save)


def remove_keyframe(study: Study, keyframe: StoredKeyframe, *, save: bool = True) -> Study:
    return _edited(study, lambda present: [old for old in present if _place(old) != _place(keyframe)], save)


def restore_keyframes(
    study: Study, present: Sequence[StoredKeyframe], wanted: Sequence[StoredKeyframe]
) -> Study:
    """Take back an edit, or do it again. Their order counts, since each object's first is its start."""

    def edit(found: list[StoredKeyframe]) -> list[StoredKeyframe]:
        if found != list(present):
            raise FileError(study.settings_path, "its keyframes have been changed since")
        return list(wanted)

    return _edited(study, edit, save=True)


def _edited(study: Study, edit: _Edit, save: bool) -> Study:
    """Only the keyframes are saved. The study keeps whatever other settings it has in memory."""

    def values(settings: Settings) -> list[dict[str, object]] | None:
        present = [StoredKeyframe.model_validate(own) for own in settings.tracking.get("keyframes", ())]
        return [keyframe.model_dump(mode="json") for keyframe in edit(present)] or None

    def changes(saved: Settings) -> Changes:
        return {("tracking", "keyframes"): values(saved)}

    tracking_settings(study)  # It names a fault in the table.
    if save:
        study.save_settings(changes)
    return with_tracking(study, keyframes=values(study.settings))


def _place(keyframe: StoredKeyframe) -> tuple[str, str, int]:
    return keyframe.recording, folded(keyframe.object), keyframe.frame
