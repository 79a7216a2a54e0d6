"""Benchmark inputs of any size, made by the simulator."""

import dataclasses

import numpy as np

from gazecast.analysis.core.arrays import length, unit
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.welding import weld
from gazecast.analysis.simulator.demo import sculpt, write_simulated_study
from gazecast.analysis.simulator.observers import Stimulus
from gazecast.analysis.simulator.sculptures import SCULPTURES
from gazecast.analysis.study.fixation_file import write_fixations
from gazecast.analysis.study.study import open_study


def sculpture(vertex_count, name="owl"):
    """A demo sculpture with about this many vertices. Large ones are subdivided."""
    import igl

    rounds = int(max(0, np.ceil(np.log(vertex_count / 110_000) / np.log(4))))
    cell_mm = 3.0 * np.sqrt(len(sculpt(name, 3.0).mesh) / (vertex_count / 4**rounds))
    mesh, spots, pulls = sculpt(name, cell_mm)
    if rounds:
        mesh = weld(*igl.loop(np.array(mesh.vertices), mesh.triangles.astype(np.int64), rounds)).mesh
        spots = mesh.vertices[[np.argmin(np.linalg.norm(mesh.vertices - spot, axis=1)) for spot in spots]]
    return Stimulus(mesh, spots, pulls)


def mesh_path(folder, vertex_count):
    mesh = sculpture(vertex_count).mesh
    path = folder / f"owl-{vertex_count}.ply"
    path.write_bytes(ply_bytes(mesh.vertices.astype(np.float32), mesh.triangles))
    return path


def study(folder, objects=15, vertex_count=50_000, observers=30, sway_mm=20.0, scenario=None):
    """Past ten objects, the sculptures come again at other resolutions."""
    names = list(SCULPTURES)
    stimuli = {
        f"{names[at % len(names)]}-{at}": sculpture(vertex_count + 97 * at, names[at % len(names)])
        for at in range(objects)
    }
    write_simulated_study(folder, stimuli, observers, seed=0, scenario=scenario)
    if sway_mm:
        write_fixations(folder / "fixations.csv", swaying(open_study(folder).recorded, sway_mm))
    return open_study(folder)


def swaying(fixations, sway_mm):
    """The same places, looked at from an eye that is up to this far off along each axis, anew in each fixation."""
    places = fixations.eye + length(fixations.eye)[:, None] * fixations.direction
    eyes = fixations.eye + np.random.default_rng(0).uniform(-sway_mm, sway_mm, places.shape).round(2)
    return dataclasses.replace(fixations, eye=eyes, direction=unit(places - eyes).round(7))
