"""CAD parts and hollowed prints, as raw vertices and triangles in millimetres."""

import numpy as np
import trimesh
from manifold3d import CrossSection, Manifold
from shapes import look

TURN = trimesh.transformations.euler_matrix(0.4, 0.6, 0, "rxyz")[:3, :3]


def arrays_of(solid):
    made = solid.to_mesh64()
    return np.array(made.vert_properties), np.array(made.tri_verts, int)


def solid_of(shape):
    from manifold3d import Mesh64

    return Manifold(Mesh64(np.array(shape[0], float), np.array(shape[1], np.uint64)))


def cube():
    return Manifold.cube([100] * 3, center=True)


def box():
    return Manifold.cube([120, 70, 30], center=True)


def cylinder(sides=48):
    return Manifold.cylinder(100, 40, quality=sides, center=True).rotate([90, 0, 0])


def bracket():
    """An L with a hole through each leg."""
    outline = CrossSection([[(0, 0), (100, 0), (100, 15), (15, 15), (15, 90), (0, 90)]])
    drill = Manifold.cylinder(60, 10, quality=32, center=True)
    holes = drill.rotate([90, 0, 0]).translate([65, 0, 30]) + drill.rotate([0, 90, 0]).translate([0, 55, 30])
    return (outline.extrude(60) - holes).translate([-45, -40, -30])


def cut(solid, pieces):
    """With every edge in this many pieces, turned so that three sides face the eye."""
    vertices, triangles = arrays_of(solid.refine(pieces) if pieces > 1 else solid)
    return vertices @ TURN.T, triangles


def drain(radius=2.5):
    """Two holes to be drilled from below into the middle of a print."""
    drill = Manifold.cylinder(100, radius, quality=16).rotate([90, 0, 0])
    return drill.translate([12, 0, 0]) + drill.translate([-12, 0, 0])


def gaze_rows(observers=10):
    """Invented fixations around three spots."""
    rng, spots = np.random.default_rng(0), np.array([[-18, 10, 0], [20, -20, 0], [0, 35, 0]])
    return [
        look(rng.choice(spots) + rng.normal(0, 9, 3), f"p{observer}", onset_s=0.3 * step, duration_s=0.25)
        for observer in range(observers)
        for step in range(8)
    ]
