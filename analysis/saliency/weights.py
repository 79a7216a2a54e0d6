"""The learned model's weights and their file. Beside the weights fitted to all objects, it holds for each
object those fitted without it."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.input import check_version, npz_arrays
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.saliency.features import FAMILY_OF, FEATURES
from gazecast.analysis.saliency.identity import SIGNATURE_SIZE, matching, signature_of

FORMAT_VERSION = 1
_MOST_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class Weights:
    overall: Floats
    """One for each of `FEATURES`."""
    signatures: Floats
    """A row for each object whose gaze shaped `overall`."""
    left_out: Floats
    """For each of those, weights that its gaze did not shape."""
    inherited: Bools
    """The objects that only the shipped weights saw, from which the fit started."""
    source: str
    """The data and the settings."""

    def without_front(self) -> "Weights":
        """For an object whose front is unknown: all sides get the same time."""
        kept = FAMILY_OF != "front"
        return replace(self, overall=self.overall * kept, left_out=self.left_out * kept)

    def for_mesh(self, mesh: Mesh) -> tuple[Floats, str]:
        """The weights that may predict this mesh, and what the user must be told about them."""
        row = matching(self.signatures, signature_of(mesh))
        if row is None and mesh.hollow:  # The fit may have seen the object with its cavities.
            row = matching(self.signatures, signature_of(refine(mesh.hollow).fine))
        if row is None:
            return self.overall, ""
        source = "shipped weights, " if self.inherited[row] else ""
        return self.left_out[row], f"{source}fitted without this object"


def write_weights(path: Path, weights: Weights) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, learned_version=FORMAT_VERSION, features=FEATURES, **vars(weights))


def read_weights(path: Path) -> Weights:
    return cache.remembered(("weights", file_state(path)), lambda: _read(path))


def _read(path: Path) -> Weights:
    with npz_arrays(path, "a model that `gazecast fit` wrote", _MOST_BYTES) as arrays:
        check_version(path, int(arrays["learned_version"]), FORMAT_VERSION)
        if arrays["features"].tolist() != FEATURES:
            raise FileError(path, "it was fitted to other features; run `gazecast fit` again")
        count = len(arrays["inherited"])
        shapes = (len(FEATURES),), (count, SIGNATURE_SIZE), (count, len(FEATURES))
        numbers = [arrays[field.name].astype(float) for field in fields(Weights)[:3]]
        inherited, source = arrays["inherited"].astype(bool).reshape(count), str(arrays["source"])
    for array, shape in zip(numbers, shapes, strict=True):
        if array.shape != shape or not math.isfinite(array.sum()):
            raise FileError(path, "its weights are damaged; run `gazecast fit` again")
    return Weights(numbers[0], numbers[1], numbers[2], inherited, source)
