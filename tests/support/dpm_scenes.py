"""Small simulated data sets, and random models."""

import cv2
import numpy as np
import polars as pl
from PIL import Image

from gazecast.analysis.dpm.model import Model, View
from gazecast.analysis.dpm.parameters import TrainingParameters

QUICK = TrainingParameters(clusters=1, parts=3, members=1)
QUICK_OPTIONS = ("--clusters", 1, "--parts", 3, "--members", 1)


def write_keys(folder, count=32, seed=0):
    """Every image shows a key, facing either way. It counts as one only where people look at its ring.

    So only gaze tells positives from negatives.
    """
    random, boxes, fixations = np.random.default_rng(seed), [], []
    (folder / "images").mkdir(parents=True)
    for number in range(count):
        name, image = f"{number:03}", cv2.resize(random.uniform(60, 150, (9, 12, 3)), (176, 128))
        left, top, faces_left = (
            int(random.integers(8, 90)),
            int(random.integers(8, 70)),
            random.random() < 0.5,
        )
        ring = np.array([left + (24 if faces_left else 54), top + 24])
        cv2.circle(image, ring.tolist(), 20, (240, 230, 200), 6)
        cv2.line(image, ring.tolist(), (left + (76 if faces_left else 2), top + 40), (240, 230, 200), 7)
        Image.fromarray(image.astype(np.uint8)).save(folder / "images" / f"{name}.png")
        if number % 2:
            boxes.append((name, "key", left + 1, top + 1, left + 78, top + 48))
        else:
            ring = np.array([170 if left < 50 else 5, 120 if top < 40 else 8])
        for observer in "abc":
            fixations.append((name, observer, *(ring + random.normal(0, 3, 2)).round(1), 0.25))
    pl.DataFrame(boxes, ["image", "class", "xmin", "ymin", "xmax", "ymax"], orient="row").write_csv(
        folder / "boxes.csv"
    )
    pl.DataFrame(fixations, ["image", "observer", "x", "y", "duration_s"], orient="row").write_csv(
        folder / "fixations.csv"
    )
    return folder


def random_model(random, shapes=((4, 7), (6, 4)), parts=2, gaze_channels=1, image_channels=32):
    def weights(*shape):
        return random.normal(0, 0.02, shape).astype(np.float32)

    channels = image_channels + gaze_channels
    views = [
        View(
            weights(channels, *shape),
            weights(parts, channels, 6, 6),
            random.integers(0, 2 * np.array(shape[::-1]) - 5, (parts, 2)),
            weights(parts, 4) * 0.2 + np.float32([0.015, 0, 0.015, 0]),
            weights(3),
            float(random.normal()),
        )
        for shape in shapes
    ]
    return Model("thing", tuple(views))


def random_image(random, height, width):
    return cv2.resize(random.uniform(0, 255, (height // 4, width // 4, 3)), (width, height)).astype(np.uint8)
