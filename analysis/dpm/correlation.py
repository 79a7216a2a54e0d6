"""Correlating features with filters and with their mirror images, at the price of one of the two.

A flip pairs each weight a with another, b, and so the feature u under a with the feature v under b. The
filter sees a·u + b·v and its mirror image b·u + a·v. Both follow from two products, not four:
½(a + b)(u + v) ± ½(a − b)(u − v).

A level is laid out as one long line per channel, its rows apart by just the filter's width. So SIMD lanes
are never idle at the end of a row, and nothing is computed where a filter sees padding alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.model import image_channels, mirrored_channels

# The sums of this many filters at this many positions fill the registers of AVX-512.
_FILTERS = 4
_POSITIONS = 48


@dataclass(frozen=True)
class FilterBank:
    """Filters of one size, prepared for `responses`."""

    shape: tuple[int, int]
    taps: Ints
    """(pair, u or v, (channel, row, column))."""
    weights: Floats
    """(block of filters, pair, filter, sum or difference)."""
    outside: Floats
    """Each filter's response to padding."""

    @classmethod
    def of(cls, filters: Floats) -> "FilterBank":
        count, channels, height, width = filters.shape
        places = np.arange(channels * height * width).reshape(channels, height, width)
        partners = places[mirrored_channels(channels), :, ::-1]
        u, v = places[places <= partners], partners[places <= partners]
        flat = np.zeros((-(-count // _FILTERS) * _FILTERS, places.size), np.float32)
        flat[:count] = filters.reshape(count, -1)
        a, b = flat[:, u], flat[:, v] * (u != v)
        weights = np.stack([a + b, a - b], axis=-1).reshape(-1, _FILTERS, len(u), 2) / 2
        return cls(
            (height, width),
            np.stack(np.unravel_index(np.column_stack([u, v]), places.shape), axis=-1),
            np.ascontiguousarray(weights.transpose(0, 2, 1, 3)),
            filters[:, image_channels(channels) - 1].sum(axis=(1, 2), dtype=float),
        )

    def responses(self, hog: Floats, gaze: Floats) -> Floats:
        """(2 × filter + facing, row, column), less `outside`, wherever the filter overlaps the features.

        At index 0 the filter's last cell lies on the first feature. Spare filters and rows may follow.
        """
        height, width = self.shape
        rows, stride = hog.shape[1] + height - 1, hog.shape[2] + width - 1
        rows += -(-_POSITIONS // stride)  # The last block of positions runs over the end.
        sheet = np.zeros((len(hog) + len(gaze), rows + height, stride), np.float32)
        inside = sheet[:, height - 1 : height - 1 + hog.shape[1], width - 1 :]
        inside[: len(hog)], inside[len(hog) :] = hog, gaze
        inside[
            len(hog) - 1
        ] = -1  # Truncation is 1 in padding. Taking 1 off everywhere makes padding all zero.
        found = np.empty((2 * _FILTERS * len(self.weights), rows, stride), np.float32)
        _correlate(sheet, self.taps, self.weights, (hog.shape[1] + height - 1) * stride, found)
        return found


@kernel
def _correlate(sheet: Floats, taps: Ints, weights: Floats, positions: int, found: Floats) -> None:
    _, rows, stride = sheet.shape
    offsets = (taps[:, :, 0] * rows + taps[:, :, 1]) * stride + taps[:, :, 2]
    plane = found.shape[1] * stride
    # One block's weights stay in the first cache while a stretch of the sheet stays in the second.
    for stretch in range(0, positions, 16 * _POSITIONS):
        for block in range(len(weights)):
            block_weights = weights[block]
            for start in range(stretch, min(stretch + 16 * _POSITIONS, positions), _POSITIONS):
                _block(
                    sheet, start, offsets, block_weights, found, 2 * _FILTERS * block * plane + start, plane
                )


@intrinsic  # type: ignore[untyped-decorator]
def _block(
    _: Any, sheet: Any, start: Any, offsets: Any, weights: Any, found: Any, at: Any, plane: Any
) -> Any:
    """The inner loop, in explicit vectors: LLVM does not keep so many sums in registers by itself."""
    return types.void(sheet, start, offsets, weights, found, at, plane), _emit_block


def _emit_block(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    triple, _, cpu_features = context.codegen().magic_tuple()
    is_arm = triple.startswith(("aarch64", "arm64"))
    lanes, vectors = (16, 3) if "+avx512f" in cpu_features else (4, 3) if is_arm else (8, 1)
    sheet, offsets, weights, found = (
        context.make_array(signature.args[index])(context, builder, arguments[index])
        for index in (0, 2, 3, 4)
    )
    start, at, plane = arguments[1], arguments[5], arguments[6]
    vector = ir.VectorType(ir.FloatType(), lanes)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
    )

    def address(array: Any, *steps: Any) -> Any:
        pointer = array.data
        for step in steps:
            pointer = builder.gep(pointer, [start.type(step) if isinstance(step, int) else step])
        return pointer

    def vector_at(array: Any, *steps: Any) -> Any:
        return builder.bitcast(address(array, *steps), vector.as_pointer())

    def in_all_lanes(value: Any) -> Any:
        first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))

    for first in range(0, _POSITIONS, lanes * vectors):
        shifts = range(first, first + lanes * vectors, lanes)
        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in shifts] for _ in range(2 * _FILTERS)
        ]
        with cgutils.for_range(builder, builder.extract_value(offsets.shape, 0)) as loop:
            pair = [builder.load(address(offsets, loop.index, loop.index, side)) for side in (0, 1)]
            loaded = [
                [builder.load(vector_at(sheet, start, side, s), align=4) for side in pair] for s in shifts
            ]
            inputs = [[combine(u, v) for u, v in loaded] for combine in (builder.fadd, builder.fsub)]
            row = builder.mul(loop.index, start.type(2 * _FILTERS))
            for index, totals in enumerate(sums):
                weight = in_all_lanes(builder.load(address(weights, row, index)))
                for value, total in zip(inputs[index % 2], totals, strict=True):
                    builder.store(builder.call(multiply_add, [weight, value, builder.load(total)]), total)
        for index in range(2 * _FILTERS):
            combine = builder.fsub if index % 2 else builder.fadd
            for shift, even, odd in zip(shifts, sums[index & ~1], sums[index | 1], strict=True):
                target = vector_at(found, at, builder.mul(plane, start.type(index)), shift)
                builder.store(combine(builder.load(even), builder.load(odd)), target, align=4)
