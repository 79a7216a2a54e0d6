"""Measures of what is drawn."""

import numpy as np


def covered(pixels):
    """Where a view differs from its background."""
    return np.abs(pixels - pixels[0, 0]).sum(axis=2) > 30
