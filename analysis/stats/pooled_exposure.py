"""What was in view of gaze that was pooled without its viewpoints."""

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, divide
from gazecast.analysis.gaze.viewing import Viewing, picture_shares
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.analysis.saliency.baselines import eyes_around

_RINGS = {-90: 1, -30: 8, 10: 16, 45: 8, 90: 1}
"""How many eyes stand at each elevation in degrees. Most people look from a little above."""
_DISTANCE = 1.3  # In diagonals.
_NEAR_EYES, _NEAR_ELEVATION_DEG, _NEAR_DISTANCE = 12, 10, 0.6  # As in the hand, or in virtual reality.
_ROUNDS = 60
_LEAST_EVEN_SHARE = 0.002  # No place is ruled out, since the true eyes may have seen it.

ASSUMED_VIEWS_BRIEFLY = (
    f"pooled gaze: {sum(_RINGS.values()) + _NEAR_EYES} assumed viewpoints all round, shares fitted"
)
ASSUMED_VIEWS = (
    f"{sum(_RINGS.values())} viewpoints were assumed all round the object, {_DISTANCE:g} diagonals from its centre at "
    f"elevations of {', '.join(f'{degrees}°' for degrees in _RINGS)}, and {_NEAR_EYES} more at {_NEAR_DISTANCE:g} "
    "diagonals, each with the share of the time that best explains the dwell"
)


def pooled_exposure(viewing: Viewing, dwell: Floats) -> Floats:
    """Each vertex's share of gaze that is uniform over the pictures from the assumed eyes. Unknown dwell is NaN.

    The eyes' shares are those of maximum likelihood (by expectation-maximisation), so that a model gets no credit for
    knowing which side was seen longer. Gaze that is even over the surface is one more candidate.
    """
    mesh, known = viewing.mesh, np.isfinite(dwell)

    def compute() -> cache.Arrays:
        eyes = [eyes_around(viewing, count, degrees, _DISTANCE) for degrees, count in _RINGS.items()]
        eyes.append(eyes_around(viewing, _NEAR_EYES, _NEAR_ELEVATION_DEG, _NEAR_DISTANCE))
        pictures = [picture_shares(mesh, Viewpoint(eye)) for eye in np.vstack(eyes)]
        sources = np.array([*pictures, mesh.vertex_areas], np.float32) * known
        sources = divide(sources, sources.sum(axis=1, keepdims=True)).astype(np.float32)
        looked = np.flatnonzero((dwell > 0) & (sources[-1] > 0))
        at_gaze, shares = sources[:, looked].astype(float), np.full(len(sources), 1 / len(sources))
        for _ in range(_ROUNDS if len(looked) else 0):
            shares *= at_gaze @ (dwell[looked] / (shares @ at_gaze))
            shares /= shares.sum()
            shares[-1] = max(shares[-1], _LEAST_EVEN_SHARE)
        return {"exposure": shares @ sources}

    return cache.stored(("pooled exposure", mesh, viewing.up, dwell), compute)["exposure"]
