"""Several detectors as one. Trained on few objects, each errs in its own way, and they agree on the objects."""

from collections.abc import Sequence

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.dpm.boxes import overlaps, survivors
from gazecast.analysis.dpm.dataset import Sample
from gazecast.analysis.dpm.experiments.jobs import judged, rows_by_image, standard_scores

_SAME_OBJECT_OVERLAP = 0.5


def voted(results: Sequence[Arrays], test: Sequence[Sample], label: str) -> Arrays:
    """From several jobs' results on the same images, one of the same form."""
    voters = [(found["boxes"], standard_scores(found), rows_by_image(found, len(test))) for found in results]
    by_image = [
        _agreed(
            [(boxes[rows[at]], scores[rows[at]], scores.min(initial=0)) for boxes, scores, rows in voters]
        )
        for at in range(len(test))
    ]
    return judged(by_image, test, label)


def _agreed(voters: Sequence[tuple[Floats, Floats, float]]) -> tuple[Floats, Floats]:
    """Each voter adds its best score on the same object, or else its lowest. The boxes are averaged."""
    candidates = np.concatenate([boxes for boxes, _, _ in voters])
    totals, corners, counts = np.zeros(len(candidates)), np.zeros_like(candidates), np.zeros(len(candidates))
    for boxes, scores, lowest_anywhere in voters:
        if not len(boxes):
            totals += lowest_anywhere
            continue
        same = overlaps(candidates[:, None], boxes) >= _SAME_OBJECT_OVERLAP
        best, agrees = same.argmax(axis=1), same.max(axis=1)
        totals += np.where(agrees, scores[best], scores.min())
        corners += agrees[:, None] * boxes[best]
        counts += agrees
    order = np.argsort(-totals, kind="stable")
    boxes = corners[order] / counts[order, None]
    kept = survivors(boxes)
    return boxes[kept], totals[order][kept]
