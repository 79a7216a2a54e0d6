"""Reading an exported figure back."""

import numpy as np
from PIL import Image


def pictures_in(path):
    """The runs of columns that objects fill, each cut to its rows, in a figure of one row."""
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    is_inked = pixels.min(axis=2) < 248

    def runs(flags):
        return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)

    top, bottom = max(runs(is_inked.any(axis=1)), key=np.ptp)
    return [pixels[top:bottom, left:right] for left, right in runs(is_inked[top:bottom].any(axis=0))]
