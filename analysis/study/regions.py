"""Regions of interest, stored in `regions/<object>.npz`.

The file holds the painted surface's points beside the masks, so it does not depend on how vertices are numbered.
"""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import scipy

from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.arrays import Bools
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing
from gazecast.analysis.files.input import check_version, npz_arrays
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.study.study import Study

FORMAT_VERSION = 1
_SAME_SHAPE = 0.02  # In diagonals: how far a mesh saved again may lie from the one that was painted.

Regions: TypeAlias = dict[str, Bools]
"""By name, which vertices of `refine(mesh).fine` belong to each."""


def regions_path(study: Study, object_name: str) -> Path:
    """The newer of the study's own file and the one kept for a study that cannot be written."""
    places = _places(study, object_name)
    return max(
        (path for path in places if path.exists()),
        key=lambda path: path.stat().st_mtime_ns,
        default=places[0],
    )


def load_regions(study: Study, object_name: str) -> Regions:
    if not (path := regions_path(study, object_name)).exists():
        return {}
    mesh = refine(study.mesh_file(object_name).mesh).fine
    with npz_arrays(path, "a regions file", limits.UNPACKED_BYTES) as stored:
        check_version(path, int(stored["version"]), FORMAT_VERSION)
        names, points = stored["names"].tolist(), stored["points"].astype(np.float32).reshape(-1, 3)
        masks = np.unpackbits(stored["masks"], axis=1, count=len(points)).astype(bool)
        regions = dict(zip(map(str, names), masks, strict=True))
        if not regions or np.array_equal(points, mesh.vertices.astype(np.float32)):
            return regions
        distances, nearest = scipy.spatial.cKDTree(points).query(mesh.vertices)
    if np.quantile(distances, 0.95) > _SAME_SHAPE * mesh.diagonal:
        raise FileError(
            path, "its regions were painted on another shape; restore that mesh or move this file away"
        )
    return {name: mask[nearest] for name, mask in regions.items()}


def save_regions(study: Study, object_name: str, regions: Regions) -> Path:
    """Returns where they went: into the study, or into the user's folder if the study cannot be written."""
    points = refine(study.mesh_file(object_name).mesh).fine.vertices.astype(np.float32)
    masks = np.packbits(np.array(list(regions.values()), bool).reshape(len(regions), len(points)), axis=1)

    def write(path: Path) -> Path:
        with replacing(path) as temporary:
            np.savez(
                temporary,
                version=FORMAT_VERSION,
                names=np.array(list(regions), str),
                points=points,
                masks=masks,
            )
        return path

    places = _places(study, object_name)
    try:
        return write(places[0])
    except FileError:
        return write(places[-1])


def _places(study: Study, object_name: str) -> list[Path]:
    name = f"{study.object_named(object_name)}.npz"
    spare = cache.user_folder() / "regions" / cache.digest(str(study.path.resolve())) / name
    return [study.path / "regions" / name, spare] if study.path.is_dir() else [spare]
