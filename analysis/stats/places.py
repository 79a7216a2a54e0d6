"""Which fixations lie in which places, and how much of each was in view. A place is a region, or a scene's object."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, sum_by, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, steps
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.stats import shares
from gazecast.analysis.stats.answers import chosen_rows, sample_of
from gazecast.analysis.stats.chance_gaze import DRAWS, ViewedGaze
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.returning import MOST_FIXATIONS, Gaps
from gazecast.analysis.stats.visit_results import VisitParameters
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import spelled_as
from gazecast.analysis.study.regions import load_regions, regions_path
from gazecast.analysis.study.study import Study

NOT_IN_DIALOGS = ("observer", "view", "condition", "rule", "cone_deg")
"""`where` and the window's controls give these."""
NEVER_IN_VIEW = "It is empty, or was never in view."


class PlaceParameters(VisitParameters):
    object: Several[str] = parameter((), "objects", "Report only this object or scene; may be repeated.")
    seed: int = parameter(0, "seed", "Seed of the random numbers.", ge=0)

    def generator(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(cache.digest(name), 16)])

    def objects_of(self, study: Study) -> list[str]:
        """The chosen objects, and those of the chosen scenes."""
        chosen: set[str] = set()
        for name in self.object:
            scene = spelled_as(name, study.scenes)
            chosen.update(study.scenes[scene] if scene else [study.object_named(name)])
        return [name for name in study.objects if name in chosen or not chosen]


class Landing(NamedTuple):
    """Chances, which are 0 or 1 for gaze as it was recorded."""

    inside: Floats
    """Of the shape (places, fixations)."""
    landed: Floats
    """On the object, or on any object of the scene."""

    @property
    def inside_if_landed(self) -> Floats:
        return divide(self.inside, self.landed)


class _Part(NamedTuple):
    viewed: ViewedGaze
    masks: Bools
    """For each place, its vertices on this object."""

    def landing(self, vertices: Ints) -> Landing:
        """From several vertices for each fixation."""
        landed = vertices >= 0
        return Landing((self.masks[:, vertices] & landed).mean(axis=2), landed.mean(axis=1))


@dataclass(frozen=True, eq=False)
class Places:
    """An object's regions or a scene's objects, and every fixation of the chosen trials, in their order."""

    study: Study
    parameters: PlaceParameters
    name: str
    """Of the object or the scene."""
    ids: list[Row]
    """Each place's object, and its region or scene."""
    rows: Ints
    trial: Ints
    parts: list[_Part]

    @cached_property
    def fixations(self) -> Fixations:
        return self.study.fixations[self.rows]

    @cached_property
    def sample(self) -> shares.Sample:
        return sample_of(self.study, self.rows)

    @cached_property
    def in_window(self) -> Bools:
        return self.parameters.selection.resolved(self.study.fixations).takes(self.fixations)

    @cached_property
    def dwell_s(self) -> Floats:
        return self.parameters.selection.dwell_s(self.fixations)

    @cached_property
    def recorded(self) -> Landing:
        return _added([part.landing(part.viewed.gaze.points.vertex[:, None]) for part in self.parts])

    @cached_property
    def exposure(self) -> Floats:
        """Of the shape (places, fixations): each place's share of the picture of the object or scene."""
        return _added(self._solid_angles).inside_if_landed

    @property
    def view(self) -> Ints:
        """Each fixation's viewpoint."""
        return self.parts[0].viewed.viewing.stands_for

    @cached_property
    def likeness(self) -> Floats:
        """Of each viewpoint to each other one."""
        viewed = self.parts[0].viewed
        return shares.alike(unit(viewed.viewing.eyes - viewed.mesh.centre))

    def samples(self, chosen: Bools) -> list[shares.Sample]:
        """For each place, `sample` with the correlation that these fixations have in places of its size."""
        rows = np.flatnonzero(chosen & self.in_window & (self.recorded.landed > 0))
        rows = self.parameters.generator(self.name).permutation(rows)[:MOST_FIXATIONS]
        hits = [part.viewed.gaze.points for part in self.parts]
        on_object = np.argmax([one.landed[rows] for one in hits], axis=0)
        points = np.array([one.point[rows] for one in hits])[on_object, np.arange(len(rows))]
        gaps = Gaps.of(points, on_object, self.sample.observer[rows])
        sizes = divide(self.exposure[:, rows].sum(axis=1), len(rows))
        return [replace(self.sample, correlation=gaps.correlation(size)) for size in sizes]

    def blurred(self, noise_deg: float, chosen: Bools) -> Landing:
        """The recorded gaze, with more noise on the chosen fixations."""
        rng, landings = self.parameters.generator(self.name), []
        for part in self.parts:
            gaze = part.viewed.gaze
            vertices = np.repeat(gaze.points.vertex[:, None], DRAWS, axis=1)
            vertices[chosen] = part.viewed.with_noise(
                gaze.fixations.direction[:, None], noise_deg, self.parameters, rng, chosen
            )
            landings.append(part.landing(vertices))
        return _added(landings)

    def blurred_exposure(self, noise_deg: float) -> Floats:
        """As `exposure`, for a noisy tracker, which loses some of the gaze near an outline."""
        rng, landings = self.parameters.generator(self.name), []
        for part, angles in zip(self.parts, self._solid_angles, strict=True):
            viewed = part.viewed
            directions = unit(viewed.mesh.vertices[viewed.anywhere(rng)] - viewed.gaze.fixations.eye[:, None])
            found = part.landing(viewed.with_noise(directions, noise_deg, self.parameters, rng))
            landings.append(Landing(found.inside * angles.landed, found.landed * angles.landed))
        inside, landed = _added(landings)
        count = len(self.likeness)
        by_view = Landing(sum_by(self.view, inside.T, count).T, sum_by(self.view, landed, count))
        return np.asarray(by_view.inside_if_landed[:, self.view])

    @cached_property
    def _solid_angles(self) -> list[Landing]:
        found = []
        for viewed, masks in self.parts:
            inside, whole = [], []
            for viewpoint in viewed.viewing.viewpoints:
                angles = viewed.viewing.solid_angles(viewpoint)
                inside.append([angles[mask].sum(dtype=float) for mask in masks])
                whole.append(angles.sum(dtype=float))
            stands_for = viewed.viewing.stands_for
            found.append(Landing(np.array(inside)[stands_for].T, np.array(whole)[stands_for]))
        return found


def has_places(study: Study) -> bool:
    painted = (regions_path(study, name).exists() and len(study.rows_of(name)) for name in study.objects)
    return len(study.fixations) > 0 and (bool(study.scenes) or any(painted))


def place_name(row: Row) -> str:
    return (
        f"'{row['region']}' on {row['object']}" if row["region"] else f"'{row['object']}' in {row['scene']}"
    )


def places_noun(rows: list[Row]) -> str:
    kinds = {"region" if row["region"] else "object" for row in rows}
    return kinds.pop() if len(kinds) == 1 else "place"


def places_in(study: Study, used: PlaceParameters, progress: Progress) -> Iterator[Places]:
    """Of each chosen scene, and of each chosen object that has regions."""
    objects, trials = used.objects_of(study), used.selection.whole_trials
    scenes = [
        name for name, members in study.scenes.items() if len(members) > 1 and set(members) <= set(objects)
    ]
    for name, _ in steps([*scenes, *objects], progress, "Measuring {}"):
        if name in scenes:
            members = study.scenes[name]
            ids: list[Row] = [{"object": member, "region": None, "scene": name} for member in members]
            masks = {
                member: np.repeat(own[:, None], len(study.surface(member).mesh), axis=1)
                for member, own in zip(members, np.eye(len(members), dtype=bool), strict=True)
            }
        else:
            regions = load_regions(study, name)
            ids = [{"object": name, "region": title, "scene": None} for title in regions]
            masks = {name: np.array(list(regions.values()))}
        rows = chosen_rows(study, trials, list(masks)) if ids else np.zeros(0, int)
        if name in scenes:
            rows = rows[study.fixations.object[rows] == name]
        if len(rows):
            in_trials = study.fixations[rows].trials()
            rows = rows[np.concatenate(in_trials)]
            trial = np.repeat(np.arange(len(in_trials)), [len(one) for one in in_trials])
            parts = [_Part(_viewed(study, member, rows, used), mask) for member, mask in masks.items()]
            yield Places(study, used, name, ids, rows, trial, parts)


def nothing_to_measure(study: Study, used: PlaceParameters) -> NotComputable:
    if len(study.fixations) == 0:
        return NotComputable(
            "Pooled gaze has no observers to test over. `regions` gives each region's share of its dwell."
        )
    if not has_places(study):
        return NotComputable(
            "Paint a region first (Analysis → Regions of interest), or put objects in a scene."
        )
    chosen = joined(used.selection.caption(), used.describe("object")) or "all"
    return NotComputable(f"No trial of a scene or of an object with regions is in the selection ({chosen}).")


def _viewed(study: Study, name: str, rows: Ints, used: PlaceParameters) -> ViewedGaze:
    gaze = mapped_gaze(study, name, used)
    return ViewedGaze(study.surface(name).mesh, gaze[np.searchsorted(gaze.rows, rows)])


def _added(landings: list[Landing]) -> Landing:
    return Landing(*(np.sum(column, axis=0) for column in zip(*landings, strict=True)))
