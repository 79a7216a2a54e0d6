"""The simulated demo study."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from gazecast.analysis.core.arrays import length
from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.core.output import new_folder
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.parameters import Several
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.simulator.clay import Clay
from gazecast.analysis.simulator.observers import VIEWS, Stimulus, simulate_fixations
from gazecast.analysis.simulator.painting import sculpture_bytes
from gazecast.analysis.simulator.scenario_names import SCENARIOS, Scenario
from gazecast.analysis.simulator.scenarios import SIMULATIONS
from gazecast.analysis.simulator.sculptures import SCULPTURES
from gazecast.analysis.study.fixation_file import write_fixations
from gazecast.analysis.study.regions import save_regions
from gazecast.analysis.study.settings import PlacementRule, update_settings
from gazecast.analysis.study.study import Study, open_study

CELL_MM = 1.3
_REGION_RADIUS_MM = 16.0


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
    scenario: Scenario | None = None,
    seed: NonNegativeInt = 0,
    observers: PositiveInt = 30,
    objects: Several[str] | None = None,
    cell_mm: Annotated[float, Field(ge=0.3, le=10)] = CELL_MM,
    progress: Progress = silent,
) -> None:
    """Write a simulated study, in millimetres, into a new or empty folder.

    Without a `scenario`, each of ten sculptures stands still and is seen once. 'turntable', 'walk', 'shelf' and
    'groups' add motion, a scene, repeats and participants. `cell_mm` is the length of the meshes' edges.

    >>> write_demo("shelf", scenario="shelf", observers=12)
    """
    if objects is None:
        objects = SIMULATIONS[scenario][1] if scenario else tuple(SCULPTURES)
    if not objects or set(objects) - set(SCULPTURES):
        raise GazecastError(f"The objects must be some of {listed(SCULPTURES, 20)}, not {listed(objects)}.")
    with new_folder(Path(folder)) as draft:
        sculpted = in_threads(
            lambda name: sculpt(name, cell_mm), objects, portion(progress, 0, 0.8), "Sculpting the demo"
        )
        write_simulated_study(draft, dict(zip(objects, sculpted, strict=True)), observers, seed, scenario)


def write_simulated_study(
    folder: Path, stimuli: dict[str, Stimulus], observers: int, seed: int, scenario: Scenario | None = None
) -> None:
    (folder / "meshes").mkdir(parents=True)
    for name, (mesh, _, _) in stimuli.items():
        (folder / "meshes" / f"{name}.ply").write_bytes(sculpture_bytes(name, mesh))
    rng = np.random.default_rng(seed)
    settings: dict[str, Any] = {
        "title": SCENARIOS[scenario] if scenario else "Demo",
        "simulated": True,
        "units": "mm",
    }
    if scenario:
        made = SIMULATIONS[scenario][0](stimuli, observers, rng)
        made.write_tables(folder, observers, rng)
        settings |= made.settings
    else:
        write_fixations(folder / "fixations.csv", simulate_fixations(stimuli, observers, rng))
        settings["placements"] = [
            PlacementRule(view=view, rotation_deg=own.rotation_deg) for view, own in VIEWS.items()
        ]
    update_settings(folder / "study.toml", {(name,): value for name, value in settings.items()})
    if scenario:
        _paint_spots(open_study(folder), stimuli)


def _paint_spots(study: Study, stimuli: dict[str, Stimulus]) -> None:
    """A region around the spots that draw novices more, and one around those that draw experts more."""
    for name, (_, spots, pulls) in stimuli.items():
        surface = study.surface(name)
        is_near = length(surface.mesh.vertices / surface.scale - spots[:, None]) < _REGION_RADIUS_MM
        kinds = {"details": pulls[:, 0] >= pulls[:, 1], "grips": pulls[:, 0] < pulls[:, 1]}
        regions = {title: is_near[own].sum(axis=0) > 0 for title, own in kinds.items() if own.any()}
        if regions:
            save_regions(study, name, regions)
