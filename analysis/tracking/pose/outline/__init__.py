"""An object's pose from its mesh and the scene video alone. `api` is the way in.

Inside this package the mesh is centred and lengths are in radii of its bounding sphere, so that no
constant depends on the object's size or units. A pose is a 3×4 matrix [R | t] that takes such points to a
camera (x right, y down, z forward). Pixels are those of a `View`, a small pinhole picture aimed at the
object, so that no constant depends on the lens or the resolution either.
"""
