"""Several detectors as one. Trained on few objects, each errs in its own way, and they agree on the objects."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.boxes import survivors

_SAME_OBJECT_OVERLAP = 0.5


def member_weights(count: int) -> Floats:
    """In a model, the first member has half the say, since it alone sees gaze."""
    return np.array([count - 1.0] + [1.0] * (count - 1))


def voted(members: Sequence[tuple[Floats, Floats]], weights: Floats) -> tuple[Ints, Floats, Floats]:
    """From each member's boxes and standard scores in one image, best first: the rows, boxes and scores that win.

    A member's say on a box is the soft maximum of its scores on the same object, so many fair windows count as
    much as one good one. Its lowest score stands in for the windows that it did not report. The members' says are
    averaged by their weights, and so are their boxes.

    Rows count through all members' boxes, and name the first on each object.
    """
    boxes, scores = (np.concatenate(column, dtype=float) for column in zip(*members, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in members)])
    proposals = np.concatenate([start + survivors(boxes[start:end]) for start, end in pairwise(starts)])
    rows, agreed, totals = _pool(boxes, scores, starts, weights, proposals)
    order = np.argsort(-totals, kind="stable")
    order = order[survivors(agreed[order])]
    return rows[order], agreed[order], totals[order]


@kernel
def _pool(
    boxes: Floats, scores: Floats, starts: Ints, weights: Floats, proposals: Ints
) -> tuple[Ints, Floats, Floats]:
    rows = proposals.copy()
    agreed, totals = np.zeros((len(proposals), 4)), np.zeros(len(proposals))
    areas = (boxes[:, 2] - boxes[:, 0] + 1) * (boxes[:, 3] - boxes[:, 1] + 1)
    for at, proposal in enumerate(proposals):
        x1, y1, x2, y2 = boxes[proposal, 0], boxes[proposal, 1], boxes[proposal, 2], boxes[proposal, 3]
        voters, boxes_given = 0.0, 0.0
        for member in range(len(starts) - 1):
            if starts[member] == starts[member + 1]:
                continue
            lowest = scores[starts[member + 1] - 1]
            best, mass = lowest, 0.0
            left, top, right, bottom = 0.0, 0.0, 0.0, 0.0
            for row in range(starts[member], starts[member + 1]):
                width = min(x2, boxes[row, 2]) - max(x1, boxes[row, 0]) + 1
                height = min(y2, boxes[row, 3]) - max(y1, boxes[row, 1]) + 1
                shared = max(width, 0) * max(height, 0)
                if shared > 0 and shared >= _SAME_OBJECT_OVERLAP * (areas[proposal] + areas[row] - shared):
                    rows[at], best = min(rows[at], row), max(best, scores[row])
                    weight = np.exp(scores[row] - best)
                    mass += weight
                    left, right = left + weight * boxes[row, 0], right + weight * boxes[row, 2]
                    top, bottom = top + weight * boxes[row, 1], bottom + weight * boxes[row, 3]
            totals[at] += weights[member] * (best + np.log(mass + np.exp(lowest - best)))
            voters += weights[member]
            if mass > 0:
                agreed[at] += np.array([left, top, right, bottom]) * (weights[member] / mass)
                boxes_given += weights[member]
        totals[at] /= voters
        agreed[at] /= boxes_given
    return rows, agreed, totals
