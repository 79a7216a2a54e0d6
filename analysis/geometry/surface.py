"""The one surface on which an object's maps, scores, tests and regions are computed, and values on it."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, length, sum_by
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.overlap import locate, weighted_means
from gazecast.analysis.geometry.refinement import Refinement, refine

Kind: TypeAlias = Literal["amount", "density", "level"]
"""An amount, such as seconds at a vertex, adds up. A density is an amount per area. A level, such as saliency,
is neither."""

_COARSE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Surface:
    """An object in its own frame: its file's axes, at the size at which it was shown.

    `mesh` is cut so that the file's triangles do not matter, and lacks what nobody could see.
    """

    file: MeshFile
    """Its welded mesh is at this size too. Its `file_vertices` are as the file has them."""
    mesh: Mesh
    scale: float
    """Lengths here per length in the file."""
    units: str
    """The name of the unit of length, if it is known."""
    refinement: Refinement
    """How `mesh` was cut from the file's welded mesh."""

    @staticmethod
    def of(
        file: MeshFile, scale: float = 1.0, units: str = "", *, seen_from_inside: bool = False
    ) -> "Surface":
        refinement = refine(file.mesh, with_cavities=seen_from_inside)
        return Surface(file, refinement.fine, 1.0, units, refinement).resized(scale)

    def resized(self, factor: float) -> "Surface":
        """The same vertices on a print that is this many times as large."""
        if factor == 1:
            return self
        welded = Mesh(factor * self.file.mesh.vertices, self.file.mesh.triangles)
        mesh = dataclasses.replace(self.mesh, vertices=factor * self.mesh.vertices)
        return Surface(
            dataclasses.replace(self.file, mesh=welded),
            mesh,
            factor * self.scale,
            self.units,
            self.refinement,
        )

    @property
    def area_unit(self) -> str:
        return f"{self.units or 'unit'}²"

    @property
    def is_as_welded(self) -> bool:
        """Whether `mesh` has just the file's own vertices and triangles."""
        return self.refinement.fine is self.refinement.coarse

    @cached_property
    def is_coarse(self) -> bool:
        """Whether so much of the file's surface lies in large triangles that its vertices cannot carry a picture."""
        welded = self.file.mesh
        return bool(welded.triangle_areas @ welded.is_large > _COARSE_SHARE * welded.triangle_areas.sum())

    def from_welded(self, values: Floats) -> Floats:
        """Levels or densities at the file's welded vertices, interpolated to those of `mesh`."""
        if self.is_as_welded:
            return values
        if not self.refinement.nesting:
            return weighted_means(self.refinement.shared_areas, values)
        corners, weights = self.refinement.corners, self.refinement.weights
        return dot(np.where(weights > 0, values[corners], 0.0), weights)

    def from_faces(self, values: Floats) -> Floats:
        """Levels or densities on the file's faces, as the mean of the known ones around each vertex."""
        if not self.refinement.nesting and len(self.file.mesh) > len(self.mesh) / 4:
            # Small faces would slip between the middles of the triangles.
            return self.from_welded(self.file.weld_levels(values, per_face=True))
        on_triangles = values[self.file.file_face[self.refinement.parent]]
        known_areas = self.mesh.triangle_areas * np.isfinite(on_triangles)
        totals = self.mesh.share_among_corners(np.nan_to_num(on_triangles) * known_areas)
        return divide(totals, self.mesh.share_among_corners(known_areas), np.nan)

    def nearest_file_vertex(self, triangle: Ints, point: Floats) -> Ints:
        """For points on triangles of `mesh`: the nearest corner of the file's triangle that each lies in."""
        if self.refinement.nesting:
            corners = self.file.mesh.triangles[self.refinement.parent[triangle]]
        else:
            corners = locate(self.file.mesh, np.nan_to_num(point)).corners
        nearest = length(self.file.mesh.vertices[corners] - point[:, None]).argmin(axis=1)
        return np.asarray(self.file.file_vertex[corners[np.arange(len(corners)), nearest]])


@dataclass(frozen=True, eq=False)
class Field:
    """One value for each vertex of a surface's `mesh`. NaN is unknown."""

    surface: Surface
    values: Floats
    kind: Kind
    unit: str = ""

    def as_kind(self, kind: Literal["amount", "density"]) -> Floats:
        """The values of an amount or a density, as either."""
        if self.kind == kind:
            return self.values
        areas = self.surface.mesh.vertex_areas
        return self.values * areas if kind == "amount" else divide(self.values, areas)

    @cached_property
    def welded(self) -> Floats:
        """At the file's welded vertices. Amounts and densities keep their total; a cavity holds zero."""
        surface, count = self.surface, len(self.surface.file.mesh)
        if surface.is_as_welded:
            return self.values
        if not surface.refinement.nesting:
            return self._across_triangles()
        corners, weights = surface.refinement.corners, surface.refinement.weights
        if self.kind == "level":
            vertex, corner = np.nonzero(weights == 1)
            return sum_by(corners[vertex, corner], self.values[vertex], count)

        def gathered(amounts: Floats) -> Floats:
            return sum_by(corners.ravel(), (amounts[:, None] * weights).ravel(), count)

        known = np.isfinite(self.values)
        amounts = gathered(np.where(known, self.as_kind("amount"), 0.0))
        amounts[gathered(1.0 * known) < gathered(1.0 * ~known)] = np.nan
        return amounts if self.kind == "amount" else surface.file.mesh.density(amounts)

    def in_file_order(self) -> Floats:
        """One value for each vertex of the file."""
        return self.surface.file.in_file_order(self.welded)

    def _across_triangles(self) -> Floats:
        refinement, welded = self.surface.refinement, self.surface.file.mesh
        if self.kind == "level":
            return refinement.coarse_in_fine.interpolate(self.values)
        amounts = weighted_means(refinement.shared_areas.T, self.as_kind("density"))
        amounts *= refinement.shared_areas.sum(axis=0) * self.surface.scale**2
        return amounts if self.kind == "amount" else welded.density(amounts)
