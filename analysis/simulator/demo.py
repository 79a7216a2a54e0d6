"""The simulated demo study."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import length
from gazecast.analysis.core.output import new_folder
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.simulator.clay import Clay
from gazecast.analysis.simulator.observers import VIEWS, Stimulus, simulate_fixations
from gazecast.analysis.simulator.sculptures import SCULPTURES
from gazecast.analysis.study.fixation_file import write_fixations
from gazecast.analysis.study.settings import PlacementRule, update_settings

CELL_MM = 1.3


def sculpt(name: str, cell_mm: float = CELL_MM) -> Stimulus:
    """One of `SCULPTURES`, in millimetres and centred on the origin, with its planted spots."""
    clay = Clay(cell_mm)
    spots = SCULPTURES[name](clay)
    raw = clay.fire()
    mesh = Mesh((raw.vertices - raw.centre).astype(np.float32), raw.triangles)
    nearest = [int(np.argmin(length(raw.vertices - spot.place))) for spot in spots]
    return Stimulus(
        mesh, mesh.vertices[nearest], np.array([spot[1:] for spot in spots], float).reshape(-1, 2)
    )


def write_demo(
    folder: Path | str,
    *,
    seed: int = 0,
    observers: int = 30,
    objects: Sequence[str] = tuple(SCULPTURES),
    cell_mm: float = CELL_MM,
    progress: Progress = silent,
) -> None:
    """Write a simulated study into a new or empty folder."""
    with new_folder(Path(folder)) as draft:
        stimuli = in_threads(
            lambda name: sculpt(name, cell_mm), objects, portion(progress, 0, 0.8), "Sculpting the demo"
        )
        write_simulated_study(draft, dict(zip(objects, stimuli, strict=True)), observers, seed)


def write_simulated_study(folder: Path, stimuli: dict[str, Stimulus], observers: int, seed: int) -> None:
    (folder / "meshes").mkdir(parents=True)
    for name, (mesh, _, _) in stimuli.items():
        content = ply_bytes(mesh.vertices, mesh.triangles, comment="Made by Gazecast's simulator")
        (folder / "meshes" / f"{name}.ply").write_bytes(content)
    write_fixations(
        folder / "fixations.csv", simulate_fixations(stimuli, observers, np.random.default_rng(seed))
    )
    placements = [
        PlacementRule(view=view, rotation_deg=placed.rotation_deg) for view, placed in VIEWS.items()
    ]
    settings = {"title": "Demo", "simulated": True, "units": "mm", "placements": placements}
    update_settings(folder / "study.toml", {(name,): value for name, value in settings.items()})
