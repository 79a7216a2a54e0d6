"""What a row of every test stands for: one object in one view."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import MappingParameters, ObjectGaze, mapped_gaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.study.fixations import distinct
from gazecast.analysis.study.study import Study


class CaseParameters(MappingParameters):
    section: ClassVar[str] = "tests"

    object: tuple[str, ...] = parameter((), "objects", "Report only this object; may be repeated.")
    condition: tuple[str, ...] = parameter((), "conditions", "Use only this condition; may be repeated.")
    seed: int = parameter(0, "seed", "Seed of the random numbers.", ge=0)

    def generator(self, *names: str) -> np.random.Generator:
        """Random numbers of a row's own, so that it does not depend on which other rows are computed."""
        return np.random.default_rng([self.seed, int(cache.digest(*names), 16)])

    def objects_of(self, study: Study) -> list[str]:
        chosen = {study.object_named(name) for name in self.object}
        return [name for name in study.objects if name in chosen or not chosen]


class WindowParameters(CaseParameters):
    window_s: float = parameter(
        1.5, "first", "Use the fixations that start this soon after the object appears (t).", unit="s", gt=0
    )

    @property
    def selection(self) -> Selection:
        return Selection(condition=self.condition, end_s=self.window_s)


@dataclass(frozen=True, eq=False)
class Case:
    object_name: str
    view: str
    mesh: Mesh
    placement: Placement
    gaze: ObjectGaze | None
    """The selected fixations, misses included. None for a pooled map."""

    @property
    def label(self) -> str:
        return case_label(self.object_name, self.view)


def case_label(object_name: str, view: str | None) -> str:
    return f"{object_name} · {view}" if view else object_name


def cases_of(
    study: Study,
    objects: list[str],
    selection: Selection,
    mapping: MappingParameters,
    progress: Progress = silent,
) -> list[Case]:
    """Every view of these objects that has fixations, and one case for an object with pooled gaze only."""
    selection.check(study.fixations)
    cases = []
    for name, _ in steps(objects, progress, "Mapping {}"):
        if len(study.rows_of(name)):
            mesh, gaze = study.mesh_file(name).mesh, mapped_gaze(study, name, mapping)
            taken = study.included[gaze.rows] & selection.takes(gaze.fixations)
            for view in distinct(gaze.fixations.view):
                own = gaze[taken & (gaze.fixations.view == view)]
                cases.append(Case(name, view, mesh, study.settings.placement(name, view), own))
        elif name in study.gaze_map_paths:
            cases.append(Case(name, "", study.mesh_file(name).mesh, study.settings.placement(name, ""), None))
    if not cases:
        raise NotComputable(f"{study.path}: there is no gaze to analyse, in fixations.csv or in gaze_maps/.")
    return cases
