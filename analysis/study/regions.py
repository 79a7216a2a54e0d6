"""Regions of interest, stored in `regions/<object>.npz`.

The file holds the painted surface's points beside the masks, so it does not depend on how vertices are numbered.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import scipy

from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.input import check_version, npz_arrays
from gazecast.analysis.geometry.surface import Surface
from gazecast.analysis.study.study import Study

FORMAT_VERSION = 1
_SAME_SHAPE = 0.02  # In diagonals: how far a mesh saved again may lie from the one that was painted.

Regions: TypeAlias = dict[str, Bools]
"""By name, which vertices of the object's `surface.mesh` belong to each."""


def regions_path(study: Study, object_name: str) -> Path:
    """The newer of the study's own file and the one kept for a study that cannot be written."""
    places = _places(study, object_name)
    return max(
        (path for path in places if path.exists()),
        key=lambda path: path.stat().st_mtime_ns,
        default=places[0],
    )


def load_regions(study: Study, object_name: str) -> Regions:
    """Read an object's regions: by name, a mask over the n vertices of `study.surface(object_name).mesh`.

    An object without regions gives an empty dictionary.

    >>> areas = study.surface("bust").mesh.vertex_areas
    >>> {name: areas[mask].sum() for name, mask in load_regions(study, "bust").items()}
    """
    if not (path := regions_path(study, object_name)).exists():
        return {}
    surface = study.surface(object_name)
    arrays = cache.remembered(("regions", cache.file_state(path), surface.mesh), lambda: _read(path, surface))
    return dict(arrays)


def save_regions(study: Study, object_name: str, regions: Mapping[str, Bools | Sequence[bool]]) -> Path:
    """Replace an object's regions, each a mask of shape (n,), and return where they were saved.

    A mask is over the vertices of `study.surface(object_name).mesh`, or over those of the mesh file in its own order.
    They go into the study, or into the user's folder if the study cannot be written.

    >>> height_mm = study.surface("bust").mesh.vertices[:, 1]
    >>> save_regions(study, "bust", load_regions(study, "bust") | {"head": height_mm > 0})
    """
    surface = study.surface(object_name)
    points = _points_of(surface)
    masks = [_on_surface(name, np.asarray(mask), surface) for name, mask in regions.items()]
    bits = np.packbits(np.array(masks, bool).reshape(len(regions), len(points)), axis=1)

    def write(path: Path) -> Path:
        with replacing(path) as temporary:
            np.savez(
                temporary,
                version=FORMAT_VERSION,
                names=np.array(list(regions), str),
                points=points,
                masks=bits,
            )
        return path

    places = _places(study, object_name)
    try:
        return write(places[0])
    except FileError:
        return write(places[-1])


def _points_of(surface: Surface) -> Floats:
    """In the file's units, so that regions stay where they are when the placement's scale changes."""
    return surface.refinement.fine.vertices.astype(np.float32)


def _on_surface(name: str, mask: Bools, surface: Surface) -> Bools:
    sizes = len(surface.mesh), len(surface.file.file_vertices)
    if not name.strip() or mask.dtype != bool or mask.shape not in ((size,) for size in sizes):
        raise GazecastError(
            f"The region '{name}' needs a name and one truth value for each of the surface's {sizes[0]:,} vertices; "
            f"it has {mask.dtype} values of the shape {mask.shape}."
        )
    if len(mask) == sizes[0]:
        return mask
    return surface.from_welded(surface.file.weld_levels(1.0 * mask, per_face=False)) > 0.5


def _read(path: Path, surface: Surface) -> Regions:
    own = _points_of(surface)
    with npz_arrays(path, "a regions file", limits.UNPACKED_BYTES) as stored:
        check_version(path, int(stored["version"]), FORMAT_VERSION)
        names, points = stored["names"].tolist(), stored["points"].astype(np.float32).reshape(-1, 3)
        masks = np.unpackbits(stored["masks"], axis=1, count=len(points)).astype(bool)
        regions = dict(zip(map(str, names), masks, strict=True))
        if not regions or np.array_equal(points, own):
            return regions
        distances, nearest = scipy.spatial.cKDTree(points).query(own)
    if np.quantile(distances, 0.95) > _SAME_SHAPE * surface.refinement.fine.diagonal:
        raise FileError(
            path, "its regions were painted on another shape; restore that mesh or move this file away"
        )
    return {name: mask[nearest] for name, mask in regions.items()}


def _places(study: Study, object_name: str) -> list[Path]:
    name = f"{study.object_named(object_name)}.npz"
    spare = user_folder() / "regions" / cache.digest(str(study.path.resolve())) / name
    return [study.path / "regions" / name, spare] if study.path.is_dir() else [spare]
