"""The command that follows an object through a video by its mesh."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.tracking.pose.outline.api import Keyframe, Shape, prepare, track_object
from gazecast.analysis.tracking.pose.outline.files import lone_video, pose_table, read_start, undecodable
from gazecast.analysis.tracking.readers.common import read_lens
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.cli.common import RequiredOutput, check_outputs, progress_bar, save_table, say, warn

_SMALLEST_RADIUS_PX = 5


def track(
    mesh: Path, video: Path, /, *, camera: Path, output: RequiredOutput, start: Path | None = None
) -> None:
    """Follow an object through a video, and write its pose in each frame.

    Parameters
    ----------
    mesh
        The object's mesh.
    video
        The scene camera's video.
    camera
        Its lens: a scene_camera.json or a Pupil .intrinsics file.
    start
        A table like the output, whose first pose is about the object's pose. Without it, the object is searched for.
    """
    check_outputs([mesh, video, camera, start], output)
    mesh_file = load_mesh(mesh)
    film, note = lone_video(video)
    warn([*mesh_file.notes, note])
    try:
        lens = read_lens(camera, film.size_px).for_video(film.size_px)
    except FileError:
        raise
    except ValueError as error:
        raise FileError(video, str(error)) from error
    keyframes = []
    if start is not None:
        keyframe, note = read_start(start, film)
        keyframes.append(keyframe)
        warn([note])
    with progress_bar() as progress:
        progress(0.0, "Preparing the mesh")
        shape = prepare(mesh_file.mesh)
        if start is not None:
            _check_start(start, keyframes[0], shape, lens)
        found, _ = track_object(shape, film, lens, keyframes=keyframes, progress=progress)
        damaged = undecodable(film, _runs(found.frame[found.quality == 0]), progress)
    if len(damaged) == len(found):
        raise FileError(video, "it is damaged: none of its frames can be decoded")
    save_table(pose_table(found), output)
    if len(damaged):
        warn([f"{video.name} is damaged: frames {_stretches(damaged)} cannot be decoded, and have no pose."])

    summary = f"A pose in {found.found.sum():,} of {counted(len(found), 'frame')}"
    if found.found.any():
        say(f"{summary}, with an estimated error of {np.nanmedian(found.error_deg):.2f}° (median).")
    else:
        say(f"{summary}.")
        warn(
            ["The object was not found. Check the mesh and the lens, and give a start where it is seen well."]
        )
    if found.unfitted_keyframes.any():
        warn(
            [
                f"The start in {start} does not fit frame {keyframes[0].frame:,}, so the object was searched for."
            ]
        )
    if found.turn_unknown.any():
        frames = _stretches(found.frame[found.turn_unknown])
        warn([f"The object looks the same when turned, so its turn is unknown in frames {frames}."])
    say(f"Wrote {output}")


def _check_start(path: Path, start: Keyframe, shape: Shape, lens: Lens) -> None:
    """Refuse what can only be other axes or other units."""
    centre = shape.inner_pose(start.rotation, start.translation)[:, 3]
    distance = float(np.linalg.norm(centre))
    if centre[2] <= 0:
        raise FileError(path, "it puts the object behind the camera; x is right, y down and z forward")
    too_near = distance < 1.5 and np.linalg.norm(start.translation) < 0.1 * shape.radius
    if too_near or lens.focal_px / distance < _SMALLEST_RADIUS_PX:
        raise FileError(
            path,
            f"it puts a mesh of radius {shape.radius:.3g} at a distance of {distance * shape.radius:.3g}; "
            "give the translation in the mesh's units",
        )


def _runs(frames: Ints) -> list[Ints]:
    return np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1) if len(frames) else []


def _stretches(frames: Ints, most: int = 6) -> str:
    runs = _runs(frames)
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most])
    return named + (" and others" if len(runs) > most else "")
