"""The decoder for glTF's EXT_meshopt_compression and KHR_meshopt_compression.

It follows the bitstream in appendix A of the Khronos extension, since meshoptimizer's Python binding has no
wheels. Filters for normals and colours are left out, as no reader here needs those.
"""

import numpy as np

from gazecast.analysis.core.arrays import Array, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.readers.polygons import Damaged

_ATTRIBUTE_HEADERS, _TRIANGLE_HEADER, _INDEX_HEADERS = (0xA0, 0xA1), 0xE1, (0xD0, 0xD1)
_SHORTEST_TAIL_BYTES = (32, 24)  # by version
_TRIANGLE_TAIL_BYTES, _INDEX_TAIL_BYTES = 16, 4
_GROUP = 16
# Bits per delta for a group's two header bits. Rows: version 0, then version 1's controls 0 and 1.
_DELTA_BITS = np.array([[0, 2, 4, 8], [0, 1, 2, 4], [1, 2, 4, 8]])
_ALL_ZERO, _LITERAL = 2, 3  # version 1's other controls
# The kernels check their place once per run of bytes, and no run is longer than this.
_PADDING_BYTES = 1024
_FAILED = -1
_DAMAGED = "its meshopt-compressed data are damaged"


def decode(source: Array, count: int, stride: int, mode: str, filter_name: str) -> Array:
    """The `count * stride` bytes that the compressed bytes stand for."""
    padded = np.concatenate([source, np.zeros(_PADDING_BYTES, np.uint8)])
    if mode == "ATTRIBUTES" and padded[0] in _ATTRIBUTE_HEADERS and stride % 4 == 0 and 0 < stride <= 256:
        return _unfiltered(_attributes(padded, len(source), count, stride), filter_name).ravel()
    if count > 3 * len(source) or stride not in (2, 4):
        raise Damaged(_DAMAGED)
    indices = np.zeros(count, np.int64)
    if mode == "TRIANGLES" and padded[0] == _TRIANGLE_HEADER and count % 3 == 0:
        end = len(source) - _TRIANGLE_TAIL_BYTES
        reached = _read_triangles(padded, end, indices.reshape(-1, 3))
    elif mode == "INDICES" and padded[0] in _INDEX_HEADERS:
        end = len(source) - _INDEX_TAIL_BYTES
        reached = _read_indices(padded, end, indices)
    else:
        raise Damaged(_DAMAGED)
    if reached == _FAILED or reached != end:
        raise Damaged(_DAMAGED)
    return indices.astype(f"<u{stride}").view(np.uint8)


def _attributes(padded: Array, size: int, count: int, stride: int) -> Array:
    """Rows of bytes. Each four columns are a channel, stored as changes from one row to the next."""
    version = int(padded[0]) & 1
    tail_bytes = stride + version * stride // 4
    end = size - max(tail_bytes, _SHORTEST_TAIL_BYTES[version])
    rows = np.zeros((count + _GROUP, stride), np.uint8)  # The last group may run past the last row.
    if end < 1 or _read_deltas(padded, end, version, count, rows) != end:
        raise Damaged(_DAMAGED)
    rows, tail = rows[:count], padded[size - tail_bytes : size]
    for channel in range(stride // 4):
        columns = slice(4 * channel, 4 * channel + 4)
        rotation, kind = divmod(int(tail[stride + channel]), 16) if version else (0, 0)
        if kind > 2:
            raise Damaged(_DAMAGED)
        word = np.dtype(f"<u{2**kind}")
        deltas, baseline = rows[:, columns].view(word), tail[columns].view(word)
        if kind == 2:
            rotated = (deltas >> rotation) | (deltas << (32 - rotation) % 32)
            deltas[:] = baseline ^ np.bitwise_xor.accumulate(rotated)
        else:
            deltas[:] = baseline + np.cumsum((deltas >> 1) ^ -(deltas & 1), axis=0, dtype=word)
    return rows


def _unfiltered(rows: Array, filter_name: str) -> Array:
    if filter_name == "NONE":
        return rows
    if filter_name == "EXPONENTIAL":
        words = rows.view("<i4")
        return np.asarray(np.ldexp((words << 8 >> 8).astype("<f4"), words >> 24).view(np.uint8))
    if filter_name == "QUATERNION" and rows.shape[1] == 8:
        # Three components are stored. The fourth word holds their range and the place of the largest one.
        words = rows.view("<i2")
        small = words[:, :3] / (words[:, 3:] | 3) / np.sqrt(2)
        largest = np.sqrt(np.maximum(0, 1 - (small**2).sum(axis=1)))
        places = (words[:, 3:] + np.arange(4)) % 4
        np.put_along_axis(words, places, np.rint(32767 * np.column_stack([largest, small])), axis=1)
        return rows
    raise Damaged(f"its shape is stored with the meshopt filter '{filter_name}', which is not meant for it")


@kernel
def _read_deltas(source: Array, end: int, version: int, count: int, rows: Array) -> int:
    """Fills `rows`, block by block and column by column, and returns the place after the last block."""
    stride = rows.shape[1]
    block_rows = min(8192 // stride // _GROUP * _GROUP, 256)
    at = 1
    for first in range(0, count, block_rows):
        row_count = min(block_rows, count - first)
        group_count = (row_count + _GROUP - 1) // _GROUP
        controls = at
        at += version * stride // 4
        for column in range(stride):
            if at > end:
                return _FAILED
            control = _two_bits(source, controls, column) if version else 0
            if control == _LITERAL:
                for row in range(row_count):
                    rows[first + row, column] = source[at + row]
                at += row_count
            elif control != _ALL_ZERO:
                headers = at
                at += (group_count + 3) // 4
                for group in range(group_count):
                    bits = _DELTA_BITS[version + control, _two_bits(source, headers, group)]
                    at = _read_group(source, at, bits, rows[first + _GROUP * group :, column])
    return at


@kernel
def _two_bits(source: Array, start: int, index: int) -> int:
    return int(source[start + index // 4] >> 2 * (index % 4) & 3)


@kernel
def _read_group(source: Array, start: int, bits: int, deltas: Array) -> int:
    """Sixteen packed deltas. One with all its bits set stands for a whole byte after the group."""
    at = start + 2 * bits
    if bits == 0:
        return at
    all_set = (1 << bits) - 1
    for index in range(_GROUP):
        bit = index * bits % 8
        delta = source[start + index * bits // 8] >> (bit if bits == 1 else 8 - bits - bit) & all_set
        if delta == all_set and bits < 8:
            delta = source[at]
            at += 1
        deltas[index] = delta
    return at


@kernel
def _read_number(source: Array, at: int) -> tuple[int, int]:
    """A number of up to five bytes, seven bits in each, and the place after it."""
    number = 0
    for shift in range(0, 35, 7):
        number |= (source[at] & 127) << shift
        at += 1
        if source[at - 1] < 128:
            break
    return number, at


@kernel
def _signed(zigzag: int) -> int:
    return (zigzag >> 1) ^ -(zigzag & 1)


@kernel
def _read_indices(source: Array, end: int, indices: Ints) -> int:
    """Each index is a step from one of two running values."""
    running = np.zeros(2, np.int64)
    at = 1
    for place in range(len(indices)):
        if at > end:
            return _FAILED
        number, at = _read_number(source, at)
        running[number & 1] += _signed(number >> 1)
        indices[place] = running[number & 1]
    return at


@kernel
def _read_triangles(source: Array, end: int, triangles: Ints) -> int:
    """One code per triangle says where its corners come from.

    A corner is the next unseen vertex (0), one of the 16 most recent, or a step from the last one that was
    spelled out (15). Most triangles take two corners from one of the 16 most recent edges.
    """
    edges, recent = np.zeros((16, 2), np.int64), np.zeros(16, np.int64)
    origins = np.zeros(3, np.int64)
    edge_count = recent_count = unseen = spelled = 0
    at = 1 + len(triangles)
    for index in range(len(triangles)):
        if at > end:
            return _FAILED
        corners = triangles[index]
        high, low = source[1 + index] >> 4, source[1 + index] & 15
        shares_edge = high < 15
        if shares_edge:
            edge = edges[(edge_count - 1 - high) & 15]
            corners[0], corners[1], origins[2] = edge[0], edge[1], low
        else:
            pair = source[end + low] if low < 14 else source[at]
            if low >= 14:
                at += 1
                if pair == 0:
                    unseen = 0
            origins[0], origins[1], origins[2] = 15 if low == 15 else 0, pair >> 4, pair & 15
        newest = recent_count - 1 if shares_edge else recent_count
        first = 2 if shares_edge else 0
        for corner in range(first, 3):
            origin = origins[corner]
            if origin == 0:
                corners[corner] = unseen
                unseen += 1
            elif origin == 15:
                number, at = _read_number(source, at)
                spelled += _signed(number)
                corners[corner] = spelled
            elif shares_edge and origin >= 13:
                spelled += -1 if origin == 13 else 1
                corners[corner], origins[corner] = spelled, 15
            else:
                corners[corner] = recent[(newest - origin) & 15]
        for corner in range(first, 3):
            if origins[corner] == 0 or origins[corner] == 15:
                recent[recent_count & 15] = corners[corner]
                recent_count += 1
        for side in range(1 if shares_edge else 0, 3):
            edges[edge_count & 15, 0], edges[edge_count & 15, 1] = corners[(side + 1) % 3], corners[side]
            edge_count += 1
    return at
