"""What a row of every test stands for: one object in one view, alone or in one scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.mapping import ObjectGaze, mapped_gaze
from gazecast.analysis.gaze.viewing import Viewing, typical, viewing_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.stats.pvalues import Row, table_of
from gazecast.analysis.stats.sampling import viewing_during
from gazecast.analysis.study.by_object import each_object
from gazecast.analysis.study.hit_table import with_shared_factors
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import WHERE_HELP, Selection, Where
from gazecast.analysis.study.study import Study

Found = TypeVar("Found")
ByObserver = Mapping[str, Array]
"""One case's observers under 'observer', and equally long columns about them. Empty if it has none."""


class CaseParameters(MappingParameters):
    section: ClassVar[str] = "tests"

    object: Several[str] = parameter((), "objects", "Report only this object; may be repeated.")
    condition: Several[str] = parameter((), "conditions", "Use only this condition; may be repeated.")
    where: Where = parameter((), "trials with", WHERE_HELP)
    seed: int = parameter(0, "seed", "Seed of the random numbers.", ge=0)

    @property
    def selection(self) -> Selection:
        return Selection(condition=self.condition, where=self.where)

    def generator(self, *names: str) -> np.random.Generator:
        """Random numbers of a row's own, so that it does not depend on which other rows are computed."""
        return np.random.default_rng([self.seed, int(cache.digest(*names), 16)])

    def objects_of(self, study: Study) -> list[str]:
        chosen = {study.object_named(name) for name in self.object}
        return [name for name in study.objects if name in chosen or not chosen]


class WindowParameters(CaseParameters):
    window_s: float = parameter(
        1.5,
        "fixations in the first",
        "Use the fixations that start this soon after the object appears (t).",
        unit="s",
        gt=0,
    )

    @property
    def selection(self) -> Selection:
        return super().selection.changed(end_s=self.window_s)


@dataclass(frozen=True, eq=False)
class Case:
    """It leaves its mesh to the cache, so that a list of cases stays small."""

    study: Study
    object_name: str
    view: str
    scene: str
    """Empty where the object stood alone."""
    selection: Selection
    """What chooses just its fixations."""
    gaze: ObjectGaze | None
    """Those that land on the object or on nothing. None for a pooled map."""

    @property
    def mesh(self) -> Mesh:
        return self.study.surface(self.object_name).mesh

    @property
    def viewing(self) -> Viewing:
        return viewing_of(self.study, self.object_name, self.selection)

    @cached_property
    def landed(self) -> ObjectGaze:
        """Its fixations on the object."""
        assert self.gaze is not None
        return self.gaze[self.gaze.points.landed]

    @property
    def in_view(self) -> Viewing:
        """During `landed`, whereas `viewing` is during the whole trials."""
        if len(self.landed) == 0:
            return Viewing(self.mesh, self.viewing.up)
        key = ("in view", self.study.fingerprint, self.object_name, self.landed.rows)
        return Viewing.remembered(
            key, self.mesh, lambda: viewing_during(self.mesh, typical(self.landed.up), self.landed)
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.object_name, self.view, self.scene) if self.scene else (self.object_name, self.view)

    @property
    def label(self) -> str:
        return joined(*self.names)


def label_of(row: Mapping[str, object]) -> str:
    """The label of the case that a table's row stands for."""
    return joined(*(str(row.get(name) or "") for name in ("object", "view", "scene")))


def cases_of(
    study: Study,
    objects: list[str],
    selection: Selection,
    mapping: MappingParameters,
    progress: Progress = silent,
    prepare: Callable[[Case], object] = lambda case: None,
) -> list[Case]:
    """Every view and scene in which these objects were shown, and one case for an object with pooled gaze only.

    `prepare` gets each case with fixations while its mesh is at hand. A large study's would have to be read again.
    """
    selection = selection.resolved(study.fixations)

    def of_object(name: str, _: Progress) -> list[Case]:
        if len(study.rows_of(name)):
            found = _cases_with_fixations(study, name, selection, mapped_gaze(study, name, mapping))
            for case in found:
                prepare(case)
            return found
        if name in study.files.gaze_maps and not selection.chosen:
            return [Case(study, name, "", "", Selection(), None)]
        return []

    cases = [case for own in each_object(study, objects, of_object, progress, "Mapping {}") for case in own]
    if not cases and selection.chosen:
        raise NotComputable(f"No trial is in the selection ({selection.whole_trials.caption()}).")
    if not cases:
        raise NotComputable(f"{study.path}: there is no gaze to analyse, in fixations.csv or in gaze_maps/.")
    return cases


def each_case(
    cases: Sequence[Case], work: Callable[[Case, Progress], Found], progress: Progress, message: str
) -> list[Found]:
    """`work` for each case, on several objects at once. `{}` in the message stands for the case's label."""
    by_object: dict[str, list[Case]] = {}
    for case in cases:
        by_object.setdefault(case.object_name, []).append(case)
    found: dict[Case, Found] = {}

    def of_object(name: str, whole: Progress) -> None:
        for case, share in steps(by_object[name], whole):
            share = portion(share, 0, 1, message.format(case.label))
            share(0.0, "")
            found[case] = work(case, share)

    if cases:
        each_object(cases[0].study, list(by_object), of_object, progress)
    return [found[case] for case in cases]


def case_table(cases: Sequence[Case], rows: Sequence[Row], **kinds: type[pl.DataType]) -> pl.DataFrame:
    """A row for each case: object, view, these columns, a note, and the factors that its fixations have in common."""
    named = [
        {"object": case.object_name, "view": case.view, **row} for case, row in zip(cases, rows, strict=True)
    ]
    table, study = table_of(named, **kinds), cases[0].study
    if any(case.scene for case in cases):
        table = table.with_columns(scene=pl.Series([case.scene or None for case in cases], dtype=pl.String))
    members = [np.zeros(0, int) if case.gaze is None else case.gaze.rows for case in cases]
    return with_shared_factors(table, study.fixations, members)


def observer_table(
    cases: Sequence[Case], parts: Sequence[ByObserver], **kinds: type[pl.DataType]
) -> pl.DataFrame:
    """A row for each case and observer: object, view, scene, observer and these columns."""
    ids: dict[str, type[pl.DataType]] = dict.fromkeys(["object", "view", "scene", "observer"], pl.String)
    rows = [
        {
            "object": case.object_name,
            "view": case.view,
            "scene": case.scene,
            **dict(zip(part, cells, strict=True)),
        }
        for case, part in zip(cases, parts, strict=True)
        for cells in zip(*(column.tolist() for column in part.values()), strict=True)
    ]
    return pl.DataFrame(rows, pl.Schema({**ids, **kinds})).fill_nan(None)


def _cases_with_fixations(study: Study, name: str, selection: Selection, gaze: ObjectGaze) -> list[Case]:
    fixations, cases = gaze.fixations, []
    in_trials = selection.whole_trials.takes(fixations) if selection.chosen else np.ones(len(gaze), bool)
    counted = study.included[gaze.rows] & selection.takes(fixations) & ~gaze.elsewhere
    for shown in distinct(fixations.object[in_trials]):
        for view in distinct(fixations.view[in_trials & (fixations.object == shown)]):
            scene = shown if shown in study.scenes else ""
            own = selection.choosing(
                {"object": (shown,), "view": (view,)} | ({"scene": (scene,)} if study.scenes else {})
            )
            rows = counted & (fixations.object == shown) & (fixations.view == view)
            cases.append(Case(study, name, view, scene, own, gaze[rows]))
    return cases
