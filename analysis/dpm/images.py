"""Reading pictures."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.limits import check_limit
from gazecast.analysis.files.input import read_bytes

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MOST_PIXELS = 25_000_000
LEAST_SIDE_PX = 16


def read_image(path: Path | str) -> Array:
    """Read RGB bytes of shape (height, width, 3), upright as a viewer shows them.

    >>> read_image("keys/images/001.png").shape
    """
    content = read_bytes(path := Path(path))
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"]) as image:
            check_limit(path, image.width * image.height, MOST_PIXELS, "pixels")
            if min(image.size) < LEAST_SIDE_PX:
                raise FileError(path, f"a side of it is shorter than {LEAST_SIDE_PX} pixels")
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
                return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
            return np.asarray(image if image.mode == "RGB" else image.convert("RGBA"))[..., :3]
    except FileError:
        raise
    except UnidentifiedImageError as error:
        raise FileError(path, "it is not a JPEG, PNG, BMP, TIFF, WebP or PPM image") from error
    except Exception as error:  # Pillow's decoders raise errors of many types.
        raise FileError(path, f"the image cannot be decoded ({error})") from error
