"""Tiny simulated studies of every kind, and other files that a file dialog may be answered with."""

import shutil
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from shapes import make_study, plane, sphere

from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.simulator.demo import write_simulated_study
from gazecast.analysis.simulator.observers import Stimulus
from gazecast.analysis.simulator.raw import write_raw_study
from gazecast.analysis.simulator.scenario_names import SCENARIOS


def write_studies(folder, *, with_video):
    """Returns their paths. The demo and its scenarios are made small too, where the File menu looks for them."""
    demos = {user_folder() / "demo": None} | {user_folder() / f"demo-{name}": name for name in SCENARIOS}
    for path, scenario in demos.items():
        names = ("ball", "egg", "lens")[: 3 if scenario == "shelf" else 2]
        stimuli = {name: _stimulus(stretch) for name, stretch in zip(names, (1.0, 1.4, 0.6), strict=False)}
        write_simulated_study(path, stimuli, 4, 0, scenario)
    folder.mkdir()
    trimesh.creation.box((60, 40, 30)).export(folder / "box.stl")
    recorded = shutil.copytree(Path(__file__).parents[2] / "stored" / "study-1-repeats", folder / "recorded")
    studies = [*demos, _pooled_and_textured(folder / "pooled"), folder / "box.stl", recorded]
    if with_video:
        studies.append(folder / "filmed")
        write_raw_study(
            studies[-1], observers=1, blocks=[[("cat", "left")]], trial_s=1, frame_rate_hz=5, cell_mm=5
        )
    return studies


def write_other_files(folder):
    folder.mkdir()
    (folder / "empty").mkdir()
    (folder / "broken.ply").write_text("ply\nformat ascii 1.0\nelement vertex 3\n")
    (folder / "labels.csv").write_text("label\n" + "top\nfoot\n" * (len(sphere(subdivisions=2)[0]) // 2))
    (folder / "notes.txt").write_text("Nothing of use.\n")
    Image.effect_noise((96, 64), 60).convert("RGB").save(folder / "picture.png")
    return sorted(folder.iterdir())


def _stimulus(stretch):
    vertices, triangles = sphere(subdivisions=2)
    mesh = Mesh(vertices * [1, stretch, 1], triangles)
    spots = mesh.vertices[np.argsort(-mesh.vertices[:, 2])[[0, 12, 25]]]
    return Stimulus(mesh, spots, np.array([[1, 0.2], [0.2, 1], [0.6, 0.4]]))


def _pooled_and_textured(folder):
    vertices, triangles = sphere(subdivisions=2)
    make_study(folder, {"card": plane(np.linspace(-50, 50, 5))}, settings="simulated = true\n")
    lines = ["mtllib globe.mtl"]
    lines += [f"v {x} {y} {z}\nvt {x / 100 + 0.5} {y / 100 + 0.5}" for x, y, z in vertices]
    for material, half in zip(("land", "sea"), np.array_split(triangles + 1, 2), strict=True):
        lines += [f"o {material}", f"usemtl {material}", *(f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in half)]
    meshes = folder / "meshes"
    (meshes / "globe.obj").write_text("\n".join(lines))
    (meshes / "globe.mtl").write_text("newmtl land\nmap_Kd globe.png\nnewmtl sea\nKd 0.1 0.3 0.8\n")
    Image.effect_noise((32, 32), 60).convert("RGB").save(meshes / "globe.png")
    (folder / "gaze_maps").mkdir()
    np.savetxt(folder / "gaze_maps" / "globe.csv", np.exp(vertices[:, 2] / 15))
    np.savetxt(folder / "gaze_maps" / "card.csv", np.arange(25))
    return folder
