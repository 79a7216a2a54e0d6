"""From a file's welded mesh to the analysis mesh: small triangles, the same for every cut of a shape, no cavities."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.geometry.cavities import hidden_triangles
from gazecast.analysis.geometry.cutting import Cut, cut_small, uncut
from gazecast.analysis.geometry.facets import simplest_form
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.overlap import Location, locate, shared_areas


@dataclass(frozen=True, eq=False)
class Refinement:
    """`fine` lies on `coarse`, and is the same object when nothing had to change."""

    coarse: Mesh
    fine: Mesh
    nesting: Cut | None
    """None if the facets were cut anew. Then `fine` may have fewer vertices, and its triangles cross the file's."""

    @property
    def corners(self) -> Ints:
        """For each fine vertex, the coarse triangle's vertices that it lies between."""
        return (self.nesting or self._fine_in_coarse).corners

    @property
    def weights(self) -> Floats:
        return (self.nesting or self._fine_in_coarse).weights

    @cached_property
    def parent(self) -> Ints:
        """For each fine triangle, the coarse one that its middle lies in."""
        if self.nesting:
            return self.nesting.parent
        return locate(self.coarse, self.fine.vertices[self.fine.triangles].mean(axis=1)).triangle

    @cached_property
    def coarse_in_fine(self) -> Location:
        return _vertices_in(self.coarse, self.fine)

    @cached_property
    def shared_areas(self) -> Any:
        """Sparse, with a row for each fine vertex and a column for each coarse one."""
        return shared_areas(self.fine, self._fine_in_coarse, self.coarse, self.coarse_in_fine)

    @cached_property
    def _fine_in_coarse(self) -> Location:
        return _vertices_in(self.fine, self.coarse)


def refine(mesh: Mesh, *, with_cavities: bool = True) -> Refinement:
    """`with_cavities` is for what is seen from within. That fills the view, so it also keeps all of its vertices."""

    def assemble() -> Refinement:
        arrays = cache.stored(("refine", mesh.digest, with_cavities), lambda: _arrays(mesh, with_cavities))
        if "vertices" not in arrays:
            return Refinement(mesh, mesh, uncut(mesh))
        fine = Mesh(arrays["vertices"], arrays["triangles"])
        if arrays["was_hollow"]:
            fine = dataclasses.replace(fine, hollow=mesh)
        if "parent" not in arrays:
            return Refinement(mesh, fine, None)
        return Refinement(mesh, fine, Cut(fine, arrays["corners"], arrays["weights"], arrays["parent"]))

    return cache.remembered(("refinement", mesh.digest, with_cavities), assemble, 100 * len(mesh))


def _arrays(mesh: Mesh, with_cavities: bool) -> cache.Arrays:
    """No vertices if the mesh can stay as it is."""
    simple = None if with_cavities else simplest_form(mesh)
    source = simple or mesh
    cut, was_hollow = cut_small(source), False
    if not with_cavities and (hidden := hidden_triangles(cut.mesh)).any():
        # The outside is cut as the solid's would be, whatever triangles the cavity had.
        outside = uncut(source).only(np.bincount(cut.parent, ~hidden, len(source.triangles)) > 0)
        cavity = cut.only(hidden).mesh
        is_partly_hidden = np.isin(cut.parent[hidden], outside.parent).any()
        if simple_outside := simplest_form(outside.mesh):
            simple, cut = simple_outside, cut_small(simple_outside)
        else:
            cut = cut_small(outside.mesh).after(outside)
        if is_partly_hidden:
            cut = cut.only(~_lies_in(cut.mesh, cavity))
        was_hollow = True
    if cut.mesh is mesh:
        return {"was_hollow": np.array(False)}
    arrays = {
        "vertices": cut.mesh.vertices,
        "triangles": cut.mesh.triangles,
        "was_hollow": np.array(was_hollow),
    }
    return (
        arrays if simple else arrays | {"corners": cut.corners, "weights": cut.weights, "parent": cut.parent}
    )


def _lies_in(mesh: Mesh, part: Mesh) -> Bools:
    """Which triangles have their middle on this part of the same surface."""
    return np.asarray(locate(part, mesh.vertices[mesh.triangles].mean(axis=1)).weights.any(axis=1))


def _vertices_in(mesh: Mesh, other: Mesh) -> Location:
    return Location(**cache.stored(("located", mesh, other), lambda: locate(other, mesh.vertices)._asdict()))
