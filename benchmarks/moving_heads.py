"""Heat maps of observers who stand, walk or sway, beside those of another checkout.

Usage: python benchmarks/moving_heads.py OTHER_CHECKOUT [standing] [walking] [swaying] [command]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import inputs
import numpy as np
from timing import empty_cache, report, scratch, seconds

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.readers.ply import ply_bytes

PER_TRIAL, DISTANCE_MM = 15, 700
HEADER = "observer,object,view,onset_s,duration_s,eye_x,eye_y,eye_z,dir_x,dir_y,dir_z"
# Each checkout runs this. The mesh is read and the rays are landed beforehand; a small study loads the kernels.
TIMED = """
import json, sys, time
from gazecast.analysis import api

def timed(selection):
    wall, cpu = time.perf_counter(), time.process_time()
    api.heat_map(study, "owl", None, selection)
    return time.perf_counter() - wall, time.process_time() - cpu

api.heat_map(api.open_study(sys.argv[2]), "ball")
study = api.open_study(sys.argv[1])
api.map_fixations(study)
api.map_fixations(study, api.MappingParameters(rule="paper"))  # This builds the ray index in both checkouts.
print(json.dumps([timed(None), timed(api.Selection(end_s=2.5))]))
"""
COMMAND = "import sys; from gazecast.cli.app import main; sys.exit(main())"


def eyes_of(kind, observers, rng):
    count = observers * PER_TRIAL
    if kind == "walking":
        turns = np.repeat(rng.uniform(0, 2 * np.pi, observers), PER_TRIAL) + 0.4 * np.arange(count)
        heights = np.repeat(rng.normal(100, 80, observers), PER_TRIAL)
        return np.column_stack([DISTANCE_MM * np.sin(turns), heights, DISTANCE_MM * np.cos(turns)])
    sway_mm = 20 if kind == "swaying" else 0
    return np.add((0, 0, DISTANCE_MM), rng.uniform(-sway_mm, sway_mm, (count, 3)))


def write_study(folder, name, mesh, eyes, rng):
    (folder / "meshes").mkdir(parents=True)
    (folder / "meshes" / f"{name}.ply").write_bytes(ply_bytes(mesh.vertices - mesh.centre, mesh.triangles))
    directions = unit(rng.choice(mesh.vertices, len(eyes)) - mesh.centre - eyes)
    rows = [
        ",".join(map(str, [f"p{row // PER_TRIAL}", name, "front", row % PER_TRIAL / 3, 0.3, *ray]))
        for row, ray in enumerate(np.hstack([eyes, directions]))
    ]
    (folder / "fixations.csv").write_text("\n".join([HEADER, *rows]) + "\n", encoding="utf-8")
    return folder


def run(checkout, *arguments):
    environment = os.environ | {"PYTHONPATH": str(checkout / ".typing")}
    command = [sys.executable, "-c", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def heat_seconds(checkout, study, small):
    """Rows: a first map and another selection. Columns: wall and CPU seconds."""
    empty_cache()
    return np.array(json.loads(run(checkout, TIMED, study, small)))


def command_seconds(checkout, study):
    return seconds(lambda: run(checkout, COMMAND, "heatmap", study, "--object", "owl"), 3, empty_cache)


def main(folder, other, kinds):
    ours, rng = Path(__file__).resolve().parent.parent, np.random.default_rng(0)
    mesh = inputs.sculpture(164_000).mesh
    few_eyes = np.vstack([eyes_of("walking", 7, rng), eyes_of("standing", 1, rng)])
    small = write_study(folder / "small", "ball", inputs.sculpture(20_000).mesh, few_eyes, rng)
    studies = {}
    for kind, observers, target in (("standing", 40, "1×"), ("walking", 40, "50×"), ("swaying", 300, "10×")):
        studies[kind] = write_study(folder / kind, "owl", mesh, eyes_of(kind, observers, rng), rng)
        if kinds and kind not in kinds:
            continue
        mine = np.min([heat_seconds(ours, studies[kind], small) for _ in range(3)], axis=0)
        repeats = 3 if kind == "standing" else 1
        theirs = np.min([heat_seconds(other, studies[kind], small) for _ in range(repeats)], axis=0)
        title = f"Heat map, {observers * PER_TRIAL:,} fixations, {kind}, {len(mesh):,} vertices"
        report(title, mine[0, 0], theirs[0, 0], target)
        report("  in CPU time", mine[0, 1], theirs[0, 1])
        report("  another selection", mine[1, 0], theirs[1, 0], "1×")
        report("  another selection, in CPU time", mine[1, 1], theirs[1, 1])
    if kinds and "command" not in kinds:
        return
    standing = command_seconds(ours, studies["standing"])
    report("The command, standing", standing, command_seconds(other, studies["standing"]), "1×")
    report(
        "The command, walking, beside our standing",
        command_seconds(ours, studies["walking"]),
        standing,
        "0.5×",
    )


if __name__ == "__main__":
    with scratch() as temporary:
        main(temporary, Path(sys.argv[1]).resolve(), sys.argv[2:])
