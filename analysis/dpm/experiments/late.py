"""Late integration (Yun et al. 2013): a classifier rescores a plain DPM's detections with their gaze."""

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, divide
from gazecast.analysis.dpm.boxes import areas, sides
from gazecast.analysis.dpm.pyramid import Picture

_GRID = 4
_RIDGE = 1.0


def gaze_features(picture: Picture, boxes: Floats) -> Floats:
    """Per box and map: the mean inside, outside and in the middle, the peak inside, and the share inside."""
    rows, image_px = [], picture.size[0] * picture.size[1]
    masses = picture.maps.mean(axis=(1, 2)) * image_px
    for box in boxes:
        cells = picture.gaze_in(box[:2] - 1, sides(box) / _GRID, (_GRID, _GRID))
        inside, area_px = cells.mean(axis=(1, 2)), float(areas(box))
        outside = (masses - inside * area_px) / max(image_px - area_px, 0.05 * image_px)
        middle, peak = cells[:, 1:-1, 1:-1].mean(axis=(1, 2)), cells.max(axis=(1, 2))
        rows.append([inside, outside, middle, peak, divide(inside * area_px, masses)])
    return np.reshape(rows, (len(boxes), 5 * len(picture.maps)))


def rescored(training: Floats, is_true: Bools, test: Floats) -> Floats:
    """The test rows' log odds of being true, by logistic regression with a ridge."""
    from scipy.optimize import minimize
    from scipy.special import expit

    centre, spread = training.mean(axis=0), training.std(axis=0)
    inputs, test = (np.insert(divide(own - centre, spread), 0, 1, axis=1) for own in (training, test))
    ridge = _RIDGE * (np.arange(inputs.shape[1]) > 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.einsum("ni,i->n", inputs, weights)
        total = np.logaddexp(0, odds).sum() - odds[is_true].sum() + (ridge * weights**2).sum() / 2
        return total, np.einsum("ni,n->i", inputs, expit(odds) - is_true) + ridge * weights

    return np.asarray(test @ minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="BFGS").x)
