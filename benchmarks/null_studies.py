"""Simulated studies in which nothing is to be found, and studies with a planted effect.

Gaze falls on each eye's picture of the object in proportion to a *taste*, which is all that a test should find. The
*habits* are what else differs between real groups and trials.
"""

import dataclasses
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy

from gazecast.analysis.core.arrays import frame_towards, groups, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.reduction import reduce
from gazecast.analysis.geometry.welding import weld
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.study import open_study

NAMES = ("bust", "cat", "duck", "elephant", "knot", "pebble", "teapot", "vase")
SIZES = (0.45, 1.2, 0.6, 1.0, 0.8, 0.5, 1.3, 0.9)
UP = np.array([0.0, 1.0, 0.0])
CELL_MM = 3.0
TRIAL_S = 1.5
STEP_DEG = (
    15  # Eyes stand and turntables stop at multiples of this, so that their pictures are prepared only once.
)
TURNED_DEG = 360
PICTURE_RAYS = 30_000
CANDIDATES = 150
SPOT_MM = 6.0


@dataclass(frozen=True)
class Habits:
    observers: int = 10
    fixations: tuple[int, int] = (3, 5)
    """The fewest and the most in a trial. They fill it, so fewer are longer."""
    noise_deg: float = 0.0
    offset_deg: float = 0.0
    """The spread of each observer's constant error."""
    lost_share: float = 0.0
    distance_mm: float = 700.0
    sides_deg: tuple[int, ...] = (0,)
    """Each observer starts on one of these."""
    walk_deg: float = 0.0
    repeats: int = 1
    view: str = "still"
    """Or 'turning', on a turntable, or 'screened', in a scene behind a post."""


@cache
def shape(name):
    return sculpt(name, CELL_MM).mesh


def uneven(mesh):
    """The same shape with the left half about five times coarser."""
    coarse = reduce(mesh, 7.0)
    left = coarse.coarse.vertices[coarse.cluster, :1] < 0
    return weld(np.where(left, coarse.coarse.vertices[coarse.cluster], mesh.vertices), mesh.triangles).mesh


@cache
def stimuli(folder, kind):
    """A study without gaze. Each object has a turntable and a scene, for the habits that use them."""
    shifts = np.random.default_rng(0).normal(0, 14, (len(NAMES), 3)) * (kind == "off-centre")
    folder = folder / kind
    (folder / "meshes").mkdir(parents=True)
    for name, size, shift in zip(
        NAMES, SIZES if kind == "sizes" else np.ones(len(NAMES)), shifts, strict=True
    ):
        mesh = uneven(shape(name)) if kind == "uneven" else shape(name)
        (folder / "meshes" / f"{name}.ply").write_bytes(
            ply_bytes(mesh.vertices * size + shift, mesh.triangles)
        )
    if kind == "screened":
        post = shape("vase")
        (folder / "meshes" / "post.ply").write_bytes(ply_bytes(post.vertices * (0.4, 1, 0.4), post.triangles))
        scenes = [f"[[scenes]]\nname = 'screened-{name}'\nobjects = ['{name}', 'post']\n" for name in NAMES]
        placement = "[[placements]]\nobject = 'post'\ntranslation = [15, 0, 150]\n"
        (folder / "study.toml").write_text("".join(scenes) + placement)
    if kind == "turning":
        steps = TURNED_DEG // STEP_DEG
        rows = [
            f"{name},turning,{TRIAL_S * (step + end) / steps},0,0,0,0,{np.radians(step * STEP_DEG)},0\n"
            for name in NAMES
            for step in range(steps)
            for end in (0, 1 - 1e-6)
        ]
        header = (
            "object,view,time_s,translation_x,translation_y,translation_z,rotation_x,rotation_y,rotation_z\n"
        )
        (folder / "motion.csv").write_text(header + "".join(rows))
    return open_study(folder)


@cache
def picture_points(study, name, eye, is_screened=False):
    """Points of the object that are uniform over its picture from this eye, in its own frame."""
    mesh, eye = study.surface(name).mesh, np.array(eye)
    across = np.random.default_rng(0).uniform(-0.5, 0.5, (PICTURE_RAYS, 2)) * mesh.diagonal
    rays = unit(mesh.centre - eye + across @ frame_towards(mesh.centre - eye, UP)[:2])
    hits = ray_caster(mesh).cast(eye, rays)
    seen = hits.triangle >= 0
    if is_screened:
        post_eye = study.staging.placement("post", f"screened-{name}", "").to_mesh(eye)
        seen &= ~ray_caster(study.surface("post").mesh).meets(post_eye, rays)
    return hits.point[seen]


# A taste takes candidates of shape (fixations, candidates, 3) and each fixation's observer, and weighs them.


def anywhere(candidates, observer):
    return np.ones(candidates.shape[:2])


def near(spots, share=0.8):
    """For spots of shape (spots, 3), or (observers, spots, 3): this share of gaze where they are in view."""

    def taste(candidates, observer):
        own = spots[observer] if spots.ndim == 3 else spots[None]
        squares = (candidates**2).sum(axis=2)[..., None] + (own**2).sum(axis=2)[:, None]
        squares = squares - 2 * candidates @ own.swapaxes(1, 2)
        pull = np.exp(-squares / (2 * SPOT_MM**2)).sum(axis=2)
        # Three spots fill about a twentieth of a picture.
        return (1 - share) + share * pull * 20 * 3 / own.shape[1]

    return taste


def central(width_mm=None):
    """A bias to the middle of the picture from the front, of this width or else of half the picture's own."""

    def taste(candidates, observer):
        across = candidates[..., :2] - (0 if width_mm else candidates[..., :2].mean(axis=(0, 1)))
        width = width_mm or 0.5 * np.sqrt(np.mean(length(across) ** 2))
        return np.exp(-0.5 * (length(across) / width) ** 2)

    return taste


def spots_on(study, name, rng, *counts, all_round=False):
    """Random places of the picture from the front, or from any side."""
    sides = range(0, 360, 45) if all_round else [0]
    pictures = [picture_points(study, name, tuple(eye_at(side, 700.0).round(3))) for side in sides]
    chosen = [rng.choice(pictures[side]) for side in rng.integers(len(pictures), size=np.prod(counts))]
    return np.reshape(chosen, (*counts, 3))


def eye_at(side_deg, distance_mm):
    turn = np.radians(side_deg)
    return distance_mm * np.stack([np.sin(turn), 0 * turn, np.cos(turn)], axis=-1)


def schedule(name, habits, rng, condition="", prefix="p"):
    """Who fixates when and from where, with rays that are still to be aimed."""
    trials = habits.observers * habits.repeats
    counts = rng.integers(habits.fixations[0], habits.fixations[1] + 1, trials)
    trial = np.repeat(np.arange(trials), counts)
    slot_s = TRIAL_S / counts[trial]
    onset_s = (np.arange(len(trial)) - (counts.cumsum() - counts)[trial]) * slot_s
    duration_s = slot_s * rng.uniform(0.4, 0.95, len(trial))
    side_deg = rng.choice(habits.sides_deg, trials)[trial] + habits.walk_deg * onset_s / TRIAL_S
    eyes = eye_at(np.round(side_deg / STEP_DEG) * STEP_DEG, habits.distance_mm)
    shown = f"screened-{name}" if habits.view == "screened" else name
    fixations = Fixations(
        np.char.add(prefix, (trial // habits.repeats).astype(str)),
        *(np.full(len(trial), text) for text in (shown, habits.view, condition)),
        (1 + trial % habits.repeats).astype(str),
        onset_s,
        duration_s,
        eyes,
        -unit(eyes),
    )
    # Some observers lose next to nothing, and some twice the mean.
    return fixations[rng.random(len(trial)) >= rng.uniform(0, 2 * habits.lost_share, trials)[trial]]


def aimed(study, name, fixations, taste, habits, rng, offsets):
    """The schedule with its rays. `offsets` holds a standard normal vector for each observer."""
    poses, observer = study.poses(name, fixations), np.char.lstrip(fixations.observer, "pab").astype(int)
    eyes = poses.to_object(fixations.eye).round(3) + 0.0
    candidates = np.empty((len(eyes), 1 if taste is anywhere else CANDIDATES, 3))
    for rows in groups(np.unique(eyes, axis=0, return_inverse=True)[1]):
        points = picture_points(study, name, tuple(eyes[rows[0]]), habits.view == "screened")
        candidates[rows] = points[rng.integers(len(points), size=candidates[rows].shape[:2])]
    pulls = taste(candidates, observer).cumsum(axis=1)
    chosen = (pulls < rng.random((len(eyes), 1)) * pulls[:, -1:]).sum(axis=1)
    rays = unit(poses.to_world(candidates[np.arange(len(eyes)), chosen]) - fixations.eye)
    error_deg = habits.noise_deg * rng.normal(size=rays.shape) + habits.offset_deg * offsets[observer]
    return dataclasses.replace(fixations, direction=unit(rays + np.radians(error_deg)))


@cache
def possible_eyes():
    """Eyes at random distances and heights around an object, and none of them one that the test assumes."""
    rng = np.random.default_rng(0)
    turn, rise = np.radians(np.arange(40) * 9 + 4), np.radians(rng.normal(15, 15, 40))
    directions = np.column_stack([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)])
    return directions * rng.uniform(150, 600, (40, 1))


def all_round(rng):
    """Shares of `possible_eyes`, with the front seen about five times as long as the back."""
    return rng.dirichlet(np.exp(0.8 * unit(possible_eyes())[:, 2]))


def one_side(rng):
    return np.eye(len(possible_eyes()))[rng.integers(-4, 4)]


@cache
def picture_vertices(study, name, eye):
    return scipy.spatial.KDTree(study.surface(name).mesh.vertices).query(picture_points(study, name, eye))[1]


def pooled_dwell(study, name, shares, fixations, rng):
    vertices = [
        rng.choice(picture_vertices(study, name, tuple(eye)), count)
        for eye, count in zip(possible_eyes(), rng.multinomial(fixations, shares), strict=True)
        if count
    ]
    seconds = rng.gamma(4, 0.07, fixations)
    return np.bincount(np.concatenate(vertices), seconds, len(study.surface(name).mesh))


def relabelled(study, rng):
    """Each observer's sequences handed to the objects at random."""
    fixations, objects = study.fixations, np.array(study.objects)
    labels = fixations.object.copy()
    for person in np.unique(fixations.observer):
        rows = fixations.observer == person
        labels[rows] = rng.permutation(objects)[np.searchsorted(objects, labels[rows])]
    return study.with_fixations(dataclasses.replace(fixations, object=labels))


def smooth_map(rng, mesh: Mesh):
    """A Gaussian random field whose features are 2% to 30% of the diagonal wide."""
    width = mesh.diagonal * np.exp(rng.uniform(np.log(0.02), np.log(0.3)))
    phases = mesh.vertices @ rng.normal(0, 1 / width, (3, 50)) + rng.uniform(0, 2 * np.pi, 50)
    return np.cos(phases.astype(np.float32)).sum(axis=1, dtype=float) / 5


def random_map(rng, mesh):
    """Such a field as it is, or skewed, or zero on 80% to 99% of the vertices."""
    field = smooth_map(rng, mesh)
    sparse = np.maximum(field - np.quantile(field, rng.uniform(0.8, 0.99)), 0)
    return (field, np.exp(2 * field), sparse)[rng.integers(3)]


def bumps(mesh, spots, width):
    return sum(np.exp(-0.5 * (length(mesh.vertices - spot) / (width * mesh.diagonal)) ** 2) for spot in spots)
