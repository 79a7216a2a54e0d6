"""The paper's null: saliency permuted over the vertices (Wang et al. 2016, Eq. 15)."""

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.parallel import in_threads, kernel, spans
from gazecast.analysis.core.progress import Progress, silent

_DRAWS_PER_TASK = 20_000_000


def permuted_scores(
    values: Floats,
    areas: Floats,
    weights: Floats,
    count: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Floats:
    """Scores Σ weight · s′ of permutations s′ = s[π] · area[π] / area. All areas must be positive.

    Only the fixated vertices need a value, so each permutation draws just that many without replacement.
    """
    fixated = np.flatnonzero(weights)
    masses, factors = values * areas, weights[fixated] / areas[fixated]
    parts = spans(count, max(1, min(25_000, _DRAWS_PER_TASK // len(fixated))))
    tasks = [(part.stop - part.start, np.uint64(rng.integers(2**63))) for part in parts]
    scores = in_threads(lambda task: _draw(masses.copy(), factors, *task), tasks, progress, "Permuting")
    return np.concatenate(scores)


def permuted_map(values: Floats, areas: Floats, rng: np.random.Generator) -> Floats:
    return np.asarray(rng.permutation(values * areas) / areas)


@kernel
def _draw(masses: Floats, factors: Floats, count: int, state: np.uint64) -> Floats:
    """The first steps of a Fisher-Yates shuffle, which is uniform from whatever order the last one left."""
    scores = np.zeros(count)
    for permutation in range(count):
        score = 0.0
        for slot in range(len(factors)):
            # SplitMix64 inline: a call to NumPy's generator would cost several times the rest.
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            other = np.uint64(slot) + (
                ((bits >> np.uint64(26)) * np.uint64(len(masses) - slot)) >> np.uint64(38)
            )
            masses[slot], masses[other] = masses[other], masses[slot]
            score += factors[slot] * masses[slot]
        scores[permutation] = score
    return scores
