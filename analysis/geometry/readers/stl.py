"""STL, through trimesh with its processing turned off."""

import io
import struct

from gazecast.analysis.geometry.readers.bodies import Body, joined
from gazecast.analysis.geometry.readers.polygons import Damaged, Polygons

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_stl(data: bytes) -> Polygons:
    """Three vertices per triangle, as the file lists them."""
    from trimesh.exchange import stl

    announced = struct.unpack_from("<I", data, 80)[0] if len(data) >= _HEADER_BYTES else 0
    binary_bytes = _HEADER_BYTES + _TRIANGLE_BYTES * announced
    if announced and 0 <= len(data) - binary_bytes < _TRIANGLE_BYTES:  # Some programs pad the end.
        loaded = stl.load_stl_binary(io.BytesIO(data[:binary_bytes]))
    elif b"\0" in data[:1000] or b"solid" not in data[:100].lower():
        raise Damaged(
            f"its header announces {announced:,} triangles, which does not fit its {len(data):,} bytes"
        )
    elif b"endsolid" not in data[-1000:].lower().rpartition(b"endfacet")[2]:
        raise Damaged("it is cut short: 'endsolid' is missing")
    else:
        loaded = stl.load_stl_ascii(io.BytesIO(data))
    bodies = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return joined([Body(body["vertices"], body["faces"]) for body in bodies])
