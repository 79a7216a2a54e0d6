"""Studies around a video of objects with known poses, in which exact gaze is planted through those poses."""

import shutil

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation
from tracker_files import write_csv

from gazecast.analysis.core.arrays import angle_deg, dot, length, unit
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.poses import PoseTrack, rotate
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.tracking.pose.outline.files import lone_video

HOLD_S, RATE_HZ = 0.3, 200


def reference(folder, name):
    """A real video's poses from the mesh to the camera."""
    table, time_s = pl.read_csv(folder / f"{name}_poses.csv"), lone_video(folder / "video.mp4")[0].time_s
    translations, turns = (table.select(f"^{part}_.$").to_numpy() for part in ("translation", "rotation"))
    return PoseTrack(time_s[table["frame"].to_numpy()], Rotation.from_rotvec(turns).as_matrix(), translations)


def plant_gaze(path, objects, end_s, seed=0):
    """Write samples that follow one visible spot after another. `objects` maps names to a mesh and its poses."""
    rng, rows, directions = np.random.default_rng(seed), [], [np.array([[0.0, 0.0, 1.0]])]
    time_s = np.arange(int(end_s / HOLD_S) * round(HOLD_S * RATE_HZ)) / RATE_HZ
    for number, own_s in enumerate(time_s.reshape(-1, round(HOLD_S * RATE_HZ))):
        name = list(objects)[number % len(objects)]
        mesh, poses = objects[name]
        rotations, translations = poses.at(own_s, 1.0)
        drawn = rng.choice(len(mesh), 500)
        points, fit = mesh.vertices[drawn], np.ones(len(drawn), bool)
        for row in (0, -1):
            eye = -translations[row] @ rotations[row]
            fit &= (dot(mesh.normals[drawn], unit(eye - points)) > 0.3) & ray_caster(mesh).visible(
                points, eye
            )
        fit &= angle_deg(points @ rotations[0].T + translations[0], directions[-1][-1]) > 2
        directions.append(unit(rotate(rotations, point := points[np.flatnonzero(fit)[0]]) + translations))
        rows.append(
            {"object": name, "onset_s": own_s[0], "duration_s": HOLD_S} | dict(zip("xyz", point, strict=True))
        )
    x, y, z = np.vstack(directions[1:]).T
    write_csv(path, time_s=time_s, x_deg=np.degrees(np.arctan2(x, z)), y_deg=np.degrees(np.arcsin(-y)))
    return pl.DataFrame(rows).with_columns(observer=pl.lit(path.stem))


def real_study(source, folder, names, end_s, settings=""):
    """One observer, who sees these objects of a real video in one trial. Returns what was planted."""
    (folder / "meshes").mkdir(parents=True)
    (folder / "recordings").mkdir()
    shutil.copyfile(source / "video.mp4", folder / "recordings" / "p1.mp4")
    shutil.copyfile(source / "scene_camera.json", folder / "recordings" / "scene_camera.json")
    shutil.copyfile(source / "markers.csv", folder / "markers.csv")
    for name in names:
        shutil.copyfile(source / f"{name}.ply", folder / "meshes" / f"{name}.ply")
    (folder / "trials.csv").write_text(
        "object,start_s,end_s\n" + "".join(f"{name},0,{end_s}\n" for name in names)
    )
    (folder / "study.toml").write_text(f"[tracking]\n{settings}\n")
    objects = {name: (load_mesh(source / f"{name}.ply").mesh, reference(source, name)) for name in names}
    return plant_gaze(folder / "recordings" / "p1.csv", objects, end_s)


def landed(study, planted):
    """Each planted fixation with the `hit` of the one found in its middle, and `off_mm`: infinite unless it landed."""
    found, rows = map_fixations(study), []
    for row in planted.iter_rows(named=True):
        middle_s = row["onset_s"] + row["duration_s"] / 2
        own = found.filter(
            pl.col("observer") == row["observer"],
            (pl.col("object") == row["object"]) | pl.col("scene").is_not_null(),
            pl.col("onset_s") <= middle_s,
            pl.col("onset_s") + pl.col("duration_s") >= middle_s,
        )
        hit, off_mm = own["hit"][0] if len(own) else "none", np.inf
        if hit in ("direct", "cone") and own["object"][0] == row["object"]:
            off_mm = float(length(np.subtract(own.select(*"xyz").row(0), [row[axis] for axis in "xyz"])))
        rows.append(row | {"hit": hit, "off_mm": off_mm})
    return pl.DataFrame(rows)
