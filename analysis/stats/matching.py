"""Which fixations are at the same place (Wang et al. 2016, Eq. 7)."""

import math

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length, unit
from gazecast.analysis.core.parallel import kernel

# The paper's eyes are all at one place. From sides further apart than this, two points on one line of sight are the
# object's front and its back, or the like, so their distance in depth counts too.
SAME_SIDE_DEG = 30.0


def count_matches(points: Floats, eyes: Floats, sequence: Ints, delta_deg: float, rows: int) -> Ints:
    """For every two sequences, the pairs of fixations within δ as seen from the eye of the first.

    Only the leading `rows` fixations serve as a pair's first.
    """
    # About their middle, single precision is exact to a millionth of the object.
    columns = np.vstack([(points - points.mean(axis=0)).T, unit(points - eyes).T]).astype(
        np.float32, order="C"
    )
    distances = length(points[:rows] - eyes[:rows]).astype(np.float32)
    limits = np.array(
        [math.tan(math.radians(delta_deg)) ** 2, math.cos(math.radians(SAME_SIDE_DEG))], np.float32
    )
    return _count(columns, distances, sequence, int(sequence.max()) + 1, *limits)


@kernel
def _count(
    columns: Floats, distances: Floats, sequence: Ints, sequences: int, tangent2: float, same_side: float
) -> Ints:
    matches = np.zeros((sequences, sequences), np.int32)
    xs, ys, zs, us, vs, ws = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
    words = np.zeros(len(xs) // 8 + 1, np.uint64)  # Few pairs match, so they are sought eight at a time.
    close = words.view(np.bool_)
    for one in range(len(distances)):
        px, py, pz, u, v, w = xs[one], ys[one], zs[one], us[one], vs[one], ws[one]
        distance = distances[one]
        for other in range(len(xs)):
            x, y, z = xs[other] - px, ys[other] - py, zs[other] - pz
            depth, apart2 = x * u + y * v + z * w, x * x + y * y + z * z
            along = distance + depth
            if u * us[other] + v * vs[other] + w * ws[other] > same_side:
                apart2 -= depth * depth
            close[other] = apart2 < tangent2 * along * abs(along)
        for word in range(len(words)):
            if words[word]:
                for other in range(8 * word, min(8 * word + 8, len(xs))):
                    matches[sequence[one], sequence[other]] += close[other]
    return matches
