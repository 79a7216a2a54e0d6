"""A data set from a 3D study: an image per trial, the object's outline as its box, the projected fixations."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from gazecast.analysis.core.arrays import Floats, angle_deg, dot
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.output import new_folder, write_text
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.dpm.boxes import areas, clipped
from gazecast.analysis.dpm.dataset_files import BOX_COLUMNS, SIMULATED_MARK
from gazecast.analysis.dpm.parameters import StudyImageParameters
from gazecast.analysis.dpm.rendering import Shot, rendered_shot
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.study.hits import DIRECT
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.study_links import has_recordings, trial_video

_SAME_SIDE_DEG = 30.0
_Picture = tuple[Shot, Floats]
"""With the place that it was taken from, in the object's frame."""


@dataclass(frozen=True, eq=False)
class _Trial:
    name: str
    """Of its image. It is a number, since ids may hold anything."""
    object_name: str
    mesh: Mesh
    gaze: ObjectGaze
    seed: tuple[int, int]


def write_study_dataset(
    study: Study, folder: Path, parameters: StudyImageParameters | None = None, progress: Progress = silent
) -> None:
    """Write it into a new or empty folder. Each object is a class, and the others are its negatives."""
    parameters = parameters or StudyImageParameters()
    viewed = [name for name in study.objects if study.included[study.rows_of(name)].any()]
    if len(viewed) < 2:
        raise NotComputable("A data set needs fixations on two objects or more: one to find, and the rest.")
    if parameters.source == "frames" and not has_recordings(study):
        raise NotComputable("Scene frames need the recordings that the fixations were imported from.")
    shoot = partial(_scene_frame if parameters.source == "frames" else _rendered, study)
    written: list[tuple[pl.DataFrame, pl.DataFrame]] = []
    with new_folder(folder) as draft:
        (draft / "images").mkdir()
        for name, share in steps(viewed, progress, "Taking pictures of {}"):
            trials = _trials(study, name, viewed.index(name), parameters)
            written += filter(None, in_threads(lambda own: _write(draft, own, shoot(own)), trials, share))
        if not written:
            raise NotComputable("No trial gives a picture that shows its object.")
        for file_name, tables in zip(("boxes.csv", "fixations.csv"), zip(*written, strict=True), strict=True):
            write_table(draft / file_name, pl.concat(tables))
        if study.settings.simulated:
            write_text(draft / SIMULATED_MARK, "These images and fixations come from a simulated study.\n")


def _trials(study: Study, object_name: str, number: int, parameters: StudyImageParameters) -> list[_Trial]:
    gaze, mesh = selected_gaze(study, object_name, Selection()), study.surface(object_name).mesh
    rows = gaze.fixations.trials()
    chosen = np.sort(np.random.default_rng(parameters.seed).permutation(len(rows))[: parameters.trials])
    return [
        _Trial(
            f"object{number + 1:02}-trial{at + 1:03}",
            object_name,
            mesh,
            gaze[rows[at]],
            (parameters.seed, number << 20 | at),
        )
        for at in chosen.tolist()
    ]


def _rendered(study: Study, trial: _Trial) -> _Picture | None:
    """From the eye of the trial's middle fixation: the mean of a walk round an object lies inside it."""
    middle, random = len(trial.gaze) // 2, np.random.default_rng(trial.seed)
    shot = rendered_shot(trial.mesh, trial.gaze.fixations.eye[middle], trial.gaze.up[middle], random)
    return (shot, trial.gaze.fixations.eye[middle]) if shot else None


def _scene_frame(study: Study, trial: _Trial) -> _Picture | None:
    """One frame only, from mid-trial: near copies would land in both halves of the split."""
    video = trial_video(study, study.recorded.key(trial.gaze.rows[0]))
    if video is None:
        return None
    for share in (0.5, 0.3, 0.7):
        image, camera = video.frame(share * video.duration_s)
        pose = video.pose_in_frame(trial.object_name, share * video.duration_s)
        if camera and pose.known[0]:
            break
    else:
        return None
    scale = study.surface(trial.object_name).scale
    shot = Shot(image, lambda points: camera.pixels(pose.to_world(points / scale)) + 0.5)
    return shot, scale * pose.to_object(camera.position)[0]


def _write(folder: Path, trial: _Trial, picture: _Picture | None) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """Save the image, and return its rows of boxes and fixations."""
    if picture is None:
        return None
    shot, camera = picture
    # What was looked at from another side, or on another object of the scene, is not in this picture.
    sides_deg = angle_deg(trial.gaze.fixations.eye - trial.mesh.centre, camera - trial.mesh.centre)
    seen = trial.gaze[(sides_deg <= _SAME_SIDE_DEG) & ~trial.gaze.elsewhere]
    outline, rays = shot.project(trial.mesh.vertices), seen.fixations
    whole = np.concatenate([np.floor(outline.min(axis=0)) + 1, np.ceil(outline.max(axis=0))])
    box = clipped(whole, (len(shot.image), shot.image.shape[1]))
    if not areas(box) > areas(whole) / 2:
        return None
    # A ray that passes the object is followed to where it comes nearest to the centre.
    passing = rays.eye + rays.direction * dot(trial.mesh.centre - rays.eye, rays.direction)[:, None]
    x, y = shot.project(np.where(seen.points.hit[:, None] == DIRECT, seen.points.point, passing)).T
    Image.fromarray(shot.image).save(folder / "images" / f"{trial.name}.jpg", quality=92)
    box_row = {"image": trial.name, "class": trial.object_name} | dict(
        zip(BOX_COLUMNS, map(int, box), strict=True)
    )
    gaze = {"observer": rays.observer, "x": x.round(2), "y": y.round(2)}
    times = {"duration_s": rays.duration_s, "onset_s": rays.onset_s}
    return pl.DataFrame([box_row]), pl.DataFrame({"image": trial.name, **gaze, **times}).drop_nans()
