"""Studies in which nothing is to be found, and studies with a planted effect."""

import dataclasses
from functools import cache

import numpy as np
from timing import shared_data

from gazecast.analysis.core.arrays import length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.reduction import reduce
from gazecast.analysis.geometry.welding import weld
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.study import open_study

EYE = np.array([0.0, 0.0, 700.0])
MM_PER_DEG = 700 * np.radians(1)
OBSERVERS = 10
NAMES = ("bust", "cat", "duck", "elephant", "knot", "pebble", "teapot", "vase")
SIZES = (0.45, 1.2, 0.6, 1.0, 0.8, 0.5, 1.3, 0.9)


@cache
def shape(name):
    return sculpt(name, 2.2).mesh


def uneven(mesh):
    """The same shape with the left half about ten times coarser."""
    coarse = reduce(mesh, 7.0)
    left = coarse.coarse.vertices[coarse.cluster, :1] < 0
    return weld(np.where(left, coarse.coarse.vertices[coarse.cluster], mesh.vertices), mesh.triangles).mesh


def fitted(mesh):
    return Mesh((mesh.vertices - mesh.centre) * 220 / mesh.diagonal, mesh.triangles)


def stimuli(folder, kind):
    """A study without gaze."""
    meshes = {name: shape(name) for name in NAMES}
    if kind == "uneven":
        meshes = {name: uneven(mesh) for name, mesh in meshes.items()}
    elif kind == "sizes":
        meshes = {
            name: Mesh(shape(name).vertices * size, shape(name).triangles)
            for name, size in zip(NAMES, SIZES, strict=True)
        }
    elif kind == "off-centre":
        shifts = np.random.default_rng(0).normal(0, 14, (len(NAMES), 3))
        meshes = {
            name: Mesh(shape(name).vertices + by, shape(name).triangles)
            for name, by in zip(NAMES, shifts, strict=True)
        }
    elif kind == "untidy":
        files = (
            "beetle.obj",
            "chair_model.obj",
            "cube_gears.3mf",
            "suzanne.obj",
            "teapot.obj",
            "demosthenes.obj",
        )
        meshes = {
            file.split(".")[0]: fitted(load_mesh(shared_data() / "meshes" / file).mesh) for file in files
        }
    (folder / kind / "meshes").mkdir(parents=True, exist_ok=True)
    for name, mesh in meshes.items():
        (folder / kind / "meshes" / f"{name}.ply").write_bytes(ply_bytes(mesh.vertices, mesh.triangles))
    return open_study(folder / kind)


@cache
def picture_points(mesh):
    """Points that are uniform over the object's picture."""
    aims = np.random.default_rng(0).uniform(*(1.2 * mesh.bounds), (60_000, 3)) * (1, 1, 0)
    hits = ray_caster(mesh).cast(EYE, unit(aims - EYE))
    return hits.point[hits.triangle >= 0]


def jitter(rng, count, deg):
    return rng.normal(0, deg * MM_PER_DEG, (count, 3)) * (1, 1, 0)


# Each kind of gaze takes the random numbers and a mesh, and returns a function for one observer's targets.


def uniform(rng, mesh):
    return lambda count: rng.choice(picture_points(mesh), count)


def uniform_with_error(rng, mesh):
    return lambda count: rng.choice(picture_points(mesh), count) + jitter(rng, count, 0.64)


def own_clusters(rng, mesh):
    return lambda count: rng.choice(rng.choice(picture_points(mesh), 2), count) + jitter(rng, count, 0.5)


def fixed_centre_bias(rng, mesh):
    return lambda count: jitter(rng, count, 2.0)


def relative_centre_bias(rng, mesh):
    points = picture_points(mesh)
    offsets = length((points - points.mean(axis=0))[:, :2])
    pull = np.exp(-0.5 * (offsets / (0.5 * np.sqrt(np.mean(offsets**2)))) ** 2)
    drawn = iter(rng.choice(points, 200, p=pull / pull.sum()))
    return lambda count: np.array([next(drawn) for _ in range(count)])


def shared_spots(spot_count, share=1.0, chosen=None):
    def gaze(rng, mesh):
        spots = rng.choice(picture_points(mesh), spot_count) if chosen is None else chosen

        def targets(count):
            on_spot = rng.random((count, 1)) < share
            return np.where(on_spot, rng.choice(spots, count), uniform(rng, mesh)(count)) + jitter(
                rng, count, 0.64
            )

        return targets

    return gaze


def with_gaze(study, gaze, rng, objects=None):
    observer, name, onset_s, targets = [], [], [], []
    for object_name in objects or study.objects:
        targets_of = gaze(rng, study.mesh_file(object_name).mesh)
        for person, count in enumerate(rng.integers(3, 6, OBSERVERS)):
            observer += [f"p{person}"] * count
            name += [object_name] * count
            onset_s += list(0.29 * np.arange(count))
            targets.append(targets_of(count))
    blank, onset_s = np.full(len(name), ""), np.array(onset_s)
    rays = np.tile(EYE, (len(name), 1)), unit(np.vstack(targets) - EYE)
    return study.with_fixations(
        Fixations(np.array(observer), np.array(name), blank, blank, blank, onset_s, 0 * onset_s + 0.25, *rays)
    )


def relabelled(study, rng):
    """Each observer's sequences handed to the objects at random."""
    fixations, objects = study.fixations, np.array(study.objects)
    labels = fixations.object.copy()
    for person in np.unique(fixations.observer):
        rows = fixations.observer == person
        labels[rows] = rng.permutation(objects)[np.searchsorted(objects, labels[rows])]
    return study.with_fixations(dataclasses.replace(fixations, object=labels))


def as_conditions(one, other, paired):
    """Two studies as the conditions of one, seen by the same observers or by others."""
    both = Fixations.joined([one.fixations, other.fixations])
    condition = np.repeat(["a", "b"], [len(one.fixations), len(other.fixations)])
    observer = both.observer if paired else np.char.add(condition, both.observer)
    return one.with_fixations(dataclasses.replace(both, condition=condition, observer=observer))


def smooth_map(rng, mesh):
    """A Gaussian random field whose features are 2% to 30% of the diagonal wide."""
    width = mesh.diagonal * np.exp(rng.uniform(np.log(0.02), np.log(0.3)))
    phases = mesh.vertices @ rng.normal(0, 1 / width, (3, 100)) + rng.uniform(0, 2 * np.pi, 100)
    return np.cos(phases.astype(np.float32)).sum(axis=1) / np.sqrt(50)


def skewed_map(rng, mesh):
    return np.exp(2 * smooth_map(rng, mesh))


def sparse_map(rng, mesh):
    """Zero on 80% to 99% of the vertices."""
    field = smooth_map(rng, mesh)
    return np.maximum(field - np.quantile(field, rng.uniform(0.8, 0.99)), 0)


def bumps(mesh, spots, width):
    return sum(np.exp(-0.5 * (length(mesh.vertices - spot) / (width * mesh.diagonal)) ** 2) for spot in spots)


def with_map(study, object_name, values, path):
    np.save(path, study.mesh_file(object_name).in_file_order(values))
    return dataclasses.replace(study, saliency_paths={"map": {object_name: path}})
