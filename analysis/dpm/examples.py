"""The examples that one view is trained on, within a fixed amount of memory.

A negative's record is its image's number followed by its placement. Its vector can be rebuilt from that.
"""

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.dpm import vectors
from gazecast.analysis.dpm.model import View
from gazecast.analysis.dpm.svm import Problem

LEAST_QUADRATIC = 0.001
_DEFORMATION_PENALTY = 10
_WINDOW_COLUMNS = 5  # image, component, level, x and y
_SPARE_NEGATIVES = 300


class Examples:
    """Vectors are stored scaled so that one penalty fits all weights. Negatives reuse freed rows."""

    def __init__(self, view: View, gaze_scale: float, most_positives: int, negative_bytes: int) -> None:
        terms = vectors.term_of_weights(view)
        self.scale = np.array([1, gaze_scale, _DEFORMATION_PENALTY**-0.5, 1], np.float32)[terms]
        self.floor = np.full(len(terms), -np.inf, np.float32)
        quadratic = np.flatnonzero(terms == vectors.DEFORMATION)[::2]
        self.floor[quadratic] = LEAST_QUADRATIC / self.scale[quadratic]
        self.capacity = max(negative_bytes // self.scale.nbytes, 20)
        # The system backs only the rows that get written.
        self._vectors = np.empty((self.capacity + most_positives, len(terms)), np.float32)
        self._rows = np.zeros(0, np.int64)
        self._positive_alphas = np.zeros(0)
        self.records = np.zeros((0, _WINDOW_COLUMNS + 2 * len(view.parts)), np.int64)
        self.alphas = np.zeros(0)

    def set_positives(self, features: list[Floats], cost: float) -> None:
        for row, vector in enumerate(features, start=self.capacity):
            self._vectors[row] = vector * self.scale
        self._positive_alphas = np.full(len(features), min(cost, self.alphas.sum() / len(features)))

    def add_negatives(self, records: Ints, features: Floats) -> None:
        """Add those that are new, as far as there is room."""
        known = {record.tobytes() for record in self.records[self.records[:, 0] == records[0, 0]]}
        new = [at for at, record in enumerate(records) if record.tobytes() not in known]
        is_free = np.ones(self.capacity, bool)
        is_free[self._rows] = False
        rows = np.flatnonzero(is_free)[: len(new)]
        new = new[: len(rows)]
        self._vectors[rows] = features[new] * self.scale
        self._rows = np.concatenate([self._rows, rows])
        self.records = np.concatenate([self.records, records[new]])
        self.alphas = np.concatenate([self.alphas, np.zeros(len(new))])

    def sort(self) -> None:
        """Put the negatives in an order that does not depend on how they came here."""
        self._keep(np.lexsort(self.records.T[::-1]))

    def problem(self, share: float, bias: float) -> Problem:
        self.sort()
        positives = len(self._positive_alphas)
        is_new_window = np.diff(self.records[:, :_WINDOW_COLUMNS], axis=0, prepend=-1).any(axis=1)
        return Problem(
            self._vectors,
            np.concatenate([self._rows, self.capacity + np.arange(positives)]),
            np.repeat([-1.0, 1.0], [len(self._rows), positives]),
            np.cumsum(np.concatenate([is_new_window, np.ones(positives, bool)])),
            np.concatenate([self.alphas, self._positive_alphas]),
            self.floor,
            share,
            bias,
        )

    def take_solution(self, problem: Problem, view: View) -> View:
        """The trained view. Only the support vectors and the negatives nearest to them stay."""
        self.alphas, self._positive_alphas = np.split(problem.alphas, [len(self._rows)])
        hardest = np.lexsort((-problem.scores[: len(self._rows)], self.alphas == 0))
        self._keep(hardest[: min(np.count_nonzero(self.alphas) + _SPARE_NEGATIVES, self.capacity * 3 // 4)])
        self.sort()
        return vectors.with_weights(view, problem.weights * self.scale, problem.bias)

    def _keep(self, chosen: Ints) -> None:
        self._rows, self.records, self.alphas = self._rows[chosen], self.records[chosen], self.alphas[chosen]
