"""Array types and the few vector operations that every module needs.

Points and directions are rows: shape (n, 3). Frames are right-handed. The *world* frame is that of
`fixations.csv`, the *mesh* frame that of the mesh file, and a placement maps the second to the first.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# The names below document an array's content. NumPy's stubs lose the element type in most
# expressions, so naming it there would only add casts.
Floats: TypeAlias = Array
Ints: TypeAlias = Array
Bools: TypeAlias = Array
Texts: TypeAlias = Array


def dot(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    return np.asarray(np.einsum("...i,...i->...", a, b))


def length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def divide(numerator: Floats | float, denominator: Floats | float, otherwise: float = 0.0) -> Floats:
    """The quotient, and `otherwise` where the denominator is zero."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, otherwise, dtype=float)
    np.divide(numerator, denominator, out=quotient, where=np.not_equal(denominator, 0))
    return quotient


def unit(vectors: Floats) -> Floats:
    """Vectors scaled to length one. A zero vector stays zero."""
    return divide(vectors, length(vectors)[..., None])


def angle_deg(a: Floats, b: Floats) -> Floats:
    """The angle between vectors of any length, accurate near zero too."""
    return np.asarray(np.degrees(np.arctan2(length(np.cross(a, b)), dot(a, b))))


def sum_by(labels: Ints, values: Floats, count: int) -> Floats:
    """Sums of the values, or of their rows, that share a label in 0…count-1."""
    if values.ndim == 1:
        return np.bincount(labels, values, count).astype(float, copy=False)
    return np.column_stack([sum_by(labels, column, count) for column in values.T])


def groups(labels: Ints) -> list[Ints]:
    """The positions that hold each label, for the labels that occur, in their order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def frame_towards(forward: Floats, up: Floats) -> Floats:
    """Rows right, up and forward of someone who looks along `forward`, as upright as can be."""
    forward = unit(forward)
    right = np.cross(forward, up)
    along_up = length(right)[..., None] < 1e-6
    right = unit(np.where(along_up, np.cross(forward, np.roll(up, 1, axis=-1) * [1, -1, 1]), right))
    return np.stack([right, np.cross(right, forward), forward], axis=-2)


def is_constant(values: Floats) -> bool:
    """Whether the values differ by rounding at most."""
    return len(values) == 0 or bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def typical_interval_s(times_s: Floats) -> float:
    """The usual step between sorted times. A trimmed mean suits trackers that deliver in bursts."""
    steps = np.diff(times_s)
    steps = steps[steps > 0]
    if not len(steps):
        return 0.0
    return float(steps[steps <= 2.5 * np.median(steps)].mean())
