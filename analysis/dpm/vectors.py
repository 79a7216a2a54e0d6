"""A view's weights, and the features of its placements, as flat vectors whose product is the score.

The order is root, parts, deformation, octave. The bias stands apart.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, groups
from gazecast.analysis.dpm.model import Model, View, mirrored
from gazecast.analysis.dpm.pyramid import Level
from gazecast.analysis.dpm.search import COMPONENT, LEVEL, PARTS, ROOT

IMAGE, GAZE, DEFORMATION, OCTAVE = range(4)


def weight_vector(view: View) -> Floats:
    return np.concatenate([block.ravel() for block in _blocks(view)], dtype=np.float32)


def with_weights(view: View, vector: Floats, bias: float) -> View:
    shapes = [block.shape for block in _blocks(view)]
    pieces = np.split(vector.astype(np.float32), np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
    root, parts, deformation, prior = map(np.reshape, pieces, shapes)
    return replace(view, root=root, parts=parts, deformation=deformation, octave_prior=prior, bias=bias)


def term_of_weights(view: View) -> Ints:
    """`IMAGE`, `GAZE`, `DEFORMATION` or `OCTAVE` for each entry of the vector."""
    channels = np.where(np.arange(len(view.root)) < view.image_channels, IMAGE, GAZE)[:, None, None]
    terms = [channels, channels, np.array(DEFORMATION), np.array(OCTAVE)]
    return np.concatenate(
        [np.broadcast_to(t, b.shape).ravel() for t, b in zip(terms, _blocks(view), strict=True)]
    )


def feature_vectors(model: Model, levels: Mapping[int, Level], placements: Ints, interval: int) -> Floats:
    """One row per placement. All are of one view; those of its mirror image are turned to face its way."""
    view = model.views[placements[0, COMPONENT] // 2]
    ends = np.cumsum([block.size for block in _blocks(view)])
    vectors = np.zeros((len(placements), ends[-1]), np.float32)
    for rows in groups(2 * placements[:, LEVEL] + placements[:, COMPONENT] % 2):
        own = placements[rows]
        component, level = own[0, COMPONENT], own[0, LEVEL]
        facing = mirrored if component % 2 else np.asarray
        vectors[rows, : ends[0]] = facing(levels[level].windows(own[:, ROOT], view.shape)).reshape(
            len(own), -1
        )
        vectors[rows, ends[2] + min(level // interval, 2)] = 1
        if model.part_count:
            corners = own[:, PARTS].reshape(len(own), -1, 2)
            parts = levels[level - interval].windows(corners.reshape(-1, 2), view.parts.shape[2:])
            vectors[rows, ends[0] : ends[1]] = facing(parts).reshape(len(own), -1)
            moves = 2 * own[:, None, ROOT] + model.components[component].anchors - corners
            moves[..., 0] *= -1 if component % 2 else 1
            vectors[rows, ends[1] : ends[2]] = -np.stack([moves**2, moves], axis=-1).reshape(len(own), -1)
    return vectors


def levels_under(model: Model, placements: Ints, interval: int) -> set[int]:
    roots = set(placements[:, LEVEL].tolist())
    return roots | {level - interval for level in roots if model.part_count}


def _blocks(view: View) -> tuple[Floats, ...]:
    return view.root, view.parts, view.deformation, view.octave_prior
