"""Meshes whose own colours are known at every point."""

import numpy as np
from PIL import Image

GREEN, BLUE, WHITE, BLACK = (30, 160, 60), (40, 70, 200), (240, 240, 240), (20, 20, 20)


def write_textured(path, shape, uvs, pixels):
    """An OBJ file with its material and picture. `uvs` are for each corner of each triangle."""
    vertices, triangles = shape
    lines = [f"mtllib {path.stem}.mtl", "usemtl paint"]
    lines += [f"v {x} {y} {z}" for x, y, z in vertices.tolist()]
    lines += [f"vt {u} {v}" for u, v in uvs.reshape(-1, 2).tolist()]
    lines += [
        f"f {a}/{3 * at + 1} {b}/{3 * at + 2} {c}/{3 * at + 3}"
        for at, (a, b, c) in enumerate((triangles + 1).tolist())
    ]
    path.write_text("\n".join(lines) + "\n")
    path.with_suffix(".mtl").write_text(f"newmtl paint\nmap_Kd {path.stem}.png\n")
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path.with_suffix(".png"))


def quarters(side_px=64):
    """Green and blue above white and black."""
    return np.array([[GREEN, BLUE], [WHITE, BLACK]]).repeat(side_px // 2, axis=0).repeat(side_px // 2, axis=1)
