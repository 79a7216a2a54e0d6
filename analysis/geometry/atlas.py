"""Several textures and plain colours, packed into the one image that a skin has."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.geometry.readers.paint import (
    Material,
    Wrap,
    as_bytes,
    linear_from_srgb,
    srgb_from_linear,
)

LONGEST_SIDE_PX = 4096  # Every graphics driver takes this size.
_FORMATS = ("PNG", "WEBP", "TIFF", "BMP", "GIF", "TGA", "DDS", "PPM")
_JPEG_START = b"\xff\xd8"
_GUTTER_PX = 4  # Keeps a neighbour's colours from bleeding in.
_MOST_REPEATS = 256  # Across one triangle.
_PERIODS = {"repeat": 1, "mirror": 2}
_OVERHANG = 1e-4  # Rounding puts coordinates this far outside an image.
_FEW_SWATCHES, _MOST_SWATCHES = 4096, 2**18


class Tile(NamedTuple):
    """An image, and the triangles that show it."""

    image: Ints
    triangles: Ints
    uvs: Floats
    """(triangles, 3, 2), from 0 to 1."""


def textured_tile(content: bytes, material: Material, triangles: Ints, uvs: Floats, longest_px: int) -> Tile:
    """The material's image, tinted, and repeated as far as its triangles need. Raises if it is unreadable."""
    uvs = uvs * material.uv_scale + material.uv_offset
    for axis, wrap in enumerate(material.wrap):
        if period := _PERIODS.get(wrap):
            along = uvs[..., axis]
            if along.min() < -_OVERHANG or along.max() > 1 + _OVERHANG:
                along -= period * np.floor(along.min(axis=1, keepdims=True) / period + _OVERHANG)
    uvs = np.clip(uvs, -_MOST_REPEATS, _MOST_REPEATS)
    low = np.array([min(0, uvs[..., axis].min() + _OVERHANG) for axis in range(2)])
    high = np.array([max(1, uvs[..., axis].max() - _OVERHANG) for axis in range(2)])
    most_px = np.where(
        high - low > 1, (longest_px - 2) / (high - low), longest_px
    )  # Each end is rounded outward.
    image = _tinted(_decoded(content, most_px), material.tint)
    size_px = np.array(image.shape[1::-1])
    first_px, last_px = np.floor(low * size_px).astype(int), np.ceil(high * size_px).astype(int)
    columns, rows = (
        _wrapped(np.arange(first_px[axis], last_px[axis]), size_px[axis], material.wrap[axis])
        for axis in range(2)
    )
    if (last_px - first_px != size_px).any():
        image = image[::-1].take(rows[::-1], axis=0).take(columns, axis=1)
    return Tile(image, triangles, np.clip((uvs * size_px - first_px) / (last_px - first_px), 0, 1))


def _decoded(content: bytes, most_px: Floats) -> Ints:
    # Pillow refuses the 16,384 pixels a side that scanners write, though it decodes a JPEG at the size asked for.
    file = io.BytesIO(content)
    image: Image.Image = (
        JpegImageFile(file) if content.startswith(_JPEG_START) else Image.open(file, formats=_FORMATS)
    )
    width, height = np.clip(np.floor(most_px), 1, image.size).astype(int).tolist()
    image.draft("RGB", (width, height))
    if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey to 8.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BOX))


def _tinted(image: Ints, tint: tuple[float, ...]) -> Ints:
    if tint == (1, 1, 1):
        return image
    table = as_bytes(srgb_from_linear(linear_from_srgb(np.arange(256) / 255)[:, None] * tint))
    return np.stack([table[:, channel][image[..., channel]] for channel in range(3)], axis=-1)


def _wrapped(pixels: Ints, size: int, wrap: Wrap) -> Ints:
    if wrap == "clamp":
        return np.clip(pixels, 0, size - 1)
    if wrap == "mirror":
        return np.asarray(np.minimum(pixels % (2 * size), (-1 - pixels) % (2 * size)))
    return pixels % size


def swatch_tile(colours: Ints, triangles: Ints) -> Tile:
    """A small square for each distinct set of corner colours (triangles, 3, 3), which blends as they do."""
    swatches, swatch = _distinct(colours)
    if len(swatches) > _MOST_SWATCHES:  # Triangles are then so small that one colour each will do.
        means = colours.mean(axis=1, keepdims=True).astype(np.uint8) & 0b11111100 | 0b10
        swatches, swatch = _distinct(np.repeat(means, 3, axis=1))
    side_px = 8 if len(swatches) <= _FEW_SWATCHES else 2
    across = int(np.ceil(np.sqrt(len(swatches))))
    a, b, c = (
        np.resize(swatches, (across, across, 3, 3))
        .astype(np.float32)
        .transpose(2, 0, 1, 3)[:, :, None, :, None]
    )
    steps = np.linspace(0, 1, side_px, dtype=np.float32)
    squares = a + (b - a) * steps[:, None] + (c - a) * steps[:, None, None, None]
    image = as_bytes(squares / 255).reshape(across * side_px, across * side_px, 3)[::-1]
    is_even = (swatches == swatches[:, :1]).all(axis=(1, 2))[swatch, None, None]
    corners_px = np.where(is_even, side_px / 2, 0.5 + (side_px - 1) * np.array([[0, 0], [1, 0], [0, 1]]))
    origins_px = side_px * np.column_stack([swatch % across, swatch // across])
    return Tile(image, triangles, (origins_px[:, None] + corners_px) / len(image))


def _distinct(colours: Ints) -> tuple[Ints, Ints]:
    rows, rank = np.unique(
        np.ascontiguousarray(colours).reshape(-1, 9).view("V9").ravel(), return_inverse=True
    )
    return rows.view(np.uint8).reshape(-1, 3, 3), rank


def packed(textures: list[Tile], swatches: Tile | None, triangle_count: int) -> tuple[Ints, Floats]:
    """One image with every tile, and each triangle's uvs in it. Textures shrink until all fit."""
    tiles = [*textures, swatches] if swatches else textures
    uvs = np.zeros((triangle_count, 3, 2), np.float32)
    if len(tiles) == 1:
        uvs[tiles[0].triangles] = tiles[0].uvs
        return tiles[0].image, uvs
    full_px = np.array([tile.image.shape[1::-1] for tile in tiles])
    for scale in 0.95 ** np.arange(200):
        sizes_px = np.ceil(scale * full_px).astype(int)
        sizes_px[len(textures) :] = full_px[len(textures) :]
        origins_px = np.array([origin for _, origin in sorted(_shelved(sizes_px + 2 * _GUTTER_PX))])
        whole_px = (origins_px + sizes_px + 2 * _GUTTER_PX).max(axis=0)
        if whole_px.max() <= LONGEST_SIDE_PX:
            break
    atlas = np.full((*whole_px[::-1], 3), 128, np.uint8)
    for tile, size_px, origin_px in zip(tiles, sizes_px, origins_px, strict=True):
        image = np.asarray(Image.fromarray(tile.image).resize(tuple(size_px), Image.Resampling.BOX))
        framed = np.pad(image, [(_GUTTER_PX, _GUTTER_PX)] * 2 + [(0, 0)], mode="edge")
        left, bottom = origin_px
        atlas[::-1][bottom : bottom + len(framed), left : left + framed.shape[1]] = framed[::-1]
        uvs[tile.triangles] = (origin_px + _GUTTER_PX + tile.uvs * size_px) / whole_px
    return atlas, uvs


def _shelved(sizes_px: Ints) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each rectangle's number and bottom left corner, when they fill rows from the tallest on."""
    left = bottom = top = 0
    for index in np.argsort(-sizes_px[:, 1], kind="stable").tolist():
        width, height = sizes_px[index]
        if left and left + width > LONGEST_SIDE_PX:
            left, bottom = 0, top
        yield index, (left, bottom)
        left, top = left + width, max(top, bottom + height)
