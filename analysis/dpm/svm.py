"""The convex step of the latent SVM.

It minimises ½ max‖w‖² over the views, plus C times the summed hinge loss, with a free bias per view.
The maximum equals the largest weighted sum Σ μ‖w‖² with Σ μ = 1. For fixed shares μ each view is an SVM of
its own, solved by coordinate ascent on its dual; the shares then move towards equal norms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import in_threads, kernel
from gazecast.analysis.core.progress import Progress, silent

_LEAST_SHARE = 0.02
_SHARE_TOLERANCE = 0.03
_MOST_SWEEPS = 200


@dataclass(eq=False)
class Problem:
    """One view's examples. `solve` improves `alphas`, `share` and `bias` in place, and fills in the rest."""

    vectors: Floats
    rows: Ints
    """The rows of `vectors` that are examples. The arrays below follow this order."""
    labels: Floats
    windows: Ints
    """Ascending. Examples with one number are placements of one window and pay only the worst one's loss."""
    alphas: Floats
    floor: Floats
    """The least value of each weight."""
    share: float
    bias: float

    def __post_init__(self) -> None:
        self.weights = np.zeros(len(self.floor), np.float32)
        self.scores = np.zeros(len(self.rows))

    @property
    def norm(self) -> float:
        return float(np.sqrt(np.square(self.weights, dtype=float).sum()))

    def hinge_loss(self, label: int) -> float:
        worst = np.zeros(self.windows.max() + 1)
        np.maximum.at(worst, self.windows, (1 - self.labels * self.scores) * (self.labels == label))
        return float(worst.sum())


def solve(
    problems: Sequence[Problem], cost: float, tolerance: float, coupled: bool, progress: Progress = silent
) -> tuple[float, float, float]:
    """The objective's terms: the regulariser and the losses on positives and on negatives.

    `tolerance` is in units of score. Views that are not `coupled` each pay for their own norm.
    """

    def improve(problem: Problem) -> None:
        gain = 1 / problem.share if coupled else 1.0
        starts, ends = (np.searchsorted(problem.windows, problem.windows, side) for side in ("left", "right"))
        problem.bias = _ascend(
            problem.vectors, problem.rows, problem.labels, starts, ends, problem.alphas, problem.floor,
            gain, cost, tolerance, problem.bias, problem.weights, problem.scores,
        )  # fmt: skip

    for _ in range(30):
        in_threads(improve, problems, lambda fraction, message: progress(0.0, message))
        norms = np.array([problem.norm for problem in problems]) + 1e-9
        shares = np.array([problem.share for problem in problems])
        if not coupled or np.all((norms > (1 - _SHARE_TOLERANCE) * norms.max()) | (shares <= _LEAST_SHARE)):
            break
        shares *= norms**1.5
        for problem, share in zip(problems, np.maximum(shares / shares.sum(), _LEAST_SHARE), strict=True):
            problem.share = float(share)
    positive, negative = (cost * sum(problem.hinge_loss(label) for problem in problems) for label in (1, -1))
    return float((np.max if coupled else np.sum)(norms**2) / 2), positive, negative


@kernel
def _score(vector: Floats, centre: Floats, free: Floats, floor: Floats) -> float:
    total = np.float32(0)
    for at in range(len(vector)):
        total += (free[at] if free[at] > floor[at] else floor[at]) * (vector[at] - centre[at])
    return float(total)


@kernel
def _add(target: Floats, factor: float, vector: Floats, centre: Floats) -> None:
    single = np.float32(factor)
    for at in range(len(target)):
        target[at] += single * (vector[at] - centre[at])


@kernel
def _distance_squared(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for at in range(len(a)):
        total += (a[at] - b[at]) * (a[at] - b[at])
    return float(total)


@kernel
def _ascend(
    vectors: Floats, rows: Ints, labels: Floats, starts: Ints, ends: Ints, alphas: Floats, floor: Floats,
    gain: float, cost: float, tolerance: float, bias: float, weights: Floats, scores: Floats,
) -> float:  # fmt: skip
    """Fill in the weights and scores, and return the bias.

    A free bias lets the features be centred, which removes the large mean that all HOG vectors share and
    that would slow the ascent down. It also demands Σ α·label = 0, which an augmented Lagrangian enforces.
    """
    count, zeros = len(rows), np.zeros_like(floor)
    centre, free = np.zeros_like(floor), np.zeros_like(floor)
    positives = np.flatnonzero(labels > 0)
    for row in rows[positives]:
        _add(centre, 1 / len(positives), vectors[row], zeros)
    curvature = np.empty(count)
    for example in range(count):
        curvature[example] = gain * _distance_squared(vectors[rows[example]], centre)
        if alphas[example] > 0:
            _add(free, gain * alphas[example] * labels[example], vectors[rows[example]], centre)
    stiffness = 0.1 * curvature.mean() + 1e-6
    imbalance = np.sum(alphas * labels)
    offset = bias + _score(centre, zeros, free, floor) - stiffness * imbalance

    active, order, state = np.ones(count, np.bool_), np.arange(count), 1
    for sweep in range(_MOST_SWEEPS):
        for at in range(count - 1, 0, -1):  # A shuffle of its own: numba's generator differs by thread.
            state = state * 48271 % 2147483647
            order[at], order[state % (at + 1)] = order[state % (at + 1)], order[at]
        is_full, worst = active.all(), 0.0
        for at in range(count):
            example = int(order[at])
            if not active[example]:
                continue
            vector, label, alpha = vectors[rows[example]], labels[example], alphas[example]
            violation = 1 - label * (_score(vector, centre, free, floor) + offset + stiffness * imbalance)
            room = cost - alphas[starts[example] : ends[example]].sum()
            if violation > 0 and room < 1e-9 * cost:
                # The window's budget is spent, so take from its other placements where they gain less.
                for other in range(starts[example], ends[example]):
                    if other != example and alphas[other] > 0:
                        rival = vectors[rows[other]]
                        lead = label * _score(rival, vector, free, floor)
                        if lead > 0:
                            step = min(alphas[other], lead / (gain * _distance_squared(vector, rival)))
                            _add(free, gain * step * label, vector, rival)
                            alphas[other] -= step
                            alphas[example] += step
                            worst = max(worst, lead)
                active[example] = alpha < cost or violation < 5 * tolerance
            elif violation < 0 and alpha == 0:
                active[example] = violation > -tolerance
            else:
                step = min(max(violation / (curvature[example] + stiffness), -alpha), room)
                _add(free, gain * step * label, vector, centre)
                alphas[example] += step
                imbalance += step * label
                worst = max(worst, abs(violation))
        offset += 0.5 * stiffness * imbalance
        settled = max(worst, abs(stiffness * imbalance)) < tolerance
        if settled and is_full:
            break
        if settled or sweep % 8 == 3:
            active[:] = True
    weights[:] = np.maximum(free, floor)
    bias = offset + stiffness * imbalance - _score(centre, zeros, free, floor)
    for example in range(count):
        scores[example] = _score(vectors[rows[example]], zeros, free, floor) + bias
    return float(bias)
