"""Two models of saliency in images, as stand-ins for gaze. Maps are small, cover the image and span 0…1."""

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, divide

_GBVS_SIDE = 32
_GBVS_HALVINGS = (2, 3, 4)
_ACTIVATION_SIGMA, _CONCENTRATION_SIGMA, _FINAL_SIGMA = 0.15, 0.06, 0.02  # of the map's side
_BORDER_CELLS = 4
_OPPONENT_COLOURS = np.array([[0.3, 0.59, 0.11], [1, -1, 0], [-0.5, -0.5, 1]], np.float32)

_BMS_SIDE_PX = 300
_THRESHOLD_STEP = 8
_OPENING_PX, _DILATION_PX, _FINAL_DILATION_PX, _BLUR_PX = 3, 3, 11, 10


def gbvs(image: Array) -> Floats:
    """Graph-based visual saliency (Harel, Koch and Perona 2006), from colour, intensity and orientation.

    Both Markov chains are reversible, so their equilibria have a closed form and need no iteration.
    """
    size = _fitted(image, _GBVS_SIDE)
    cells = np.indices(size[::-1]).reshape(2, -1).T
    squared_distances = np.square(cells[:, None] - cells).sum(axis=2)
    wide, narrow = (
        np.exp(-squared_distances / (2 * (share * np.mean(size)) ** 2)).astype(np.float32)
        for share in (_ACTIVATION_SIGMA, _CONCENTRATION_SIGMA)
    )

    def conspicuity(feature: Floats) -> Floats:
        values = cv2.resize(feature, size, interpolation=cv2.INTER_AREA).ravel()
        activation = np.einsum("ij,ij->i", np.abs(values[:, None] - values), wide) * (np.ptp(values) > 1e-5)
        concentrated = activation * np.einsum("ij,j->i", narrow, activation)
        return divide(concentrated, concentrated.sum())

    channels = [np.mean([conspicuity(own) for own in maps], axis=0) for maps in _gbvs_features(image)]
    rows, columns = (
        np.minimum(np.arange(n) + 1, n - np.arange(n)).clip(0, _BORDER_CELLS) for n in size[::-1]
    )
    total = np.sum(channels, axis=0).reshape(size[::-1]) * np.outer(rows, columns)
    return _stretched(cv2.GaussianBlur(total, (0, 0), _FINAL_SIGMA * _GBVS_SIDE))


def bms(image: Array) -> Floats:
    """Boolean map saliency (Zhang and Sclaroff 2013): how often a region is surrounded, over all thresholds."""
    small = cv2.resize(image, _fitted(image, _BMS_SIDE_PX), interpolation=cv2.INTER_AREA)
    total = np.zeros(small.shape[:2], np.float32)
    for channel in cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2Lab)):
        for threshold in range(int(channel.min()), int(channel.max()), _THRESHOLD_STEP):
            for figure in (channel > threshold, channel <= threshold):
                opened = cv2.morphologyEx(figure.view(np.uint8), cv2.MORPH_OPEN, _square(_OPENING_PX))
                attention = cv2.dilate(_surrounded(opened), _square(_DILATION_PX))
                if count := cv2.countNonZero(attention):
                    total += attention * np.float32(count**-0.5)
    blurred = cv2.GaussianBlur(cv2.dilate(total, _square(_FINAL_DILATION_PX)), (0, 0), _BLUR_PX)
    return _stretched(blurred[1::3, 1::3] if min(blurred.shape) > 3 else blurred)


def _gbvs_features(image: Array) -> tuple[list[Floats], list[Floats], list[Floats]]:
    """The maps of colour, of intensity and of orientation, at each scale."""
    colour: list[Floats] = []
    intensity: list[Floats] = []
    orientation: list[Floats] = []
    level: Floats = image.astype(np.float32) / 255
    for halvings in range(1, _GBVS_HALVINGS[-1] + 1):
        level = cv2.pyrDown(level)
        if halvings in _GBVS_HALVINGS:
            colour += cv2.split(cv2.transform(level, _OPPONENT_COLOURS))
            intensity.append(level.max(axis=2))
            for angle in np.radians([0, 45, 90, 135]):
                gabors = (
                    cv2.getGaborKernel((25, 25), 2, angle, np.pi, 0.5, phase) for phase in (0, np.pi / 2)
                )
                responses = [cv2.filter2D(intensity[-1], -1, own - own.mean()) for own in gabors]
                orientation.append(np.abs(responses).sum(axis=0))
    return colour, intensity, orientation


def _surrounded(figure: Array) -> Array:
    """The regions of ones that do not touch the border."""
    framed = np.pad(figure, 1, constant_values=1)
    cv2.floodFill(framed, None, (0, 0), (0,), flags=8)
    return framed[1:-1, 1:-1]


def _square(side_px: int) -> Array:
    return np.ones((side_px, side_px), np.uint8)


def _fitted(image: Array, longer_side: int) -> tuple[int, int]:
    """Width and height."""
    height, width = (max(round(side * longer_side / max(image.shape[:2])), 1) for side in image.shape[:2])
    return width, height


def _stretched(values: Array) -> Floats:
    return divide(values - values.min(), np.ptp(values)).astype(np.float32)
