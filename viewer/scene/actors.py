"""VTK actors whose data are replaced from arrays. PyVista's checked constructors would halve a replay's frame rate."""

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from gazecast.analysis.core.arrays import Array, Floats, Ints


class Shape:
    """One actor with direct colours. `style` sets VTK properties, as in `opacity=0.3`."""

    def __init__(self, renderer: Any, **style: Any) -> None:
        self._data, self._point_count = vtkPolyData(), 0
        mapper = vtkPolyDataMapper()
        mapper.SetColorModeToDirectScalars()
        mapper.SetInputData(self._data)
        self.actor = vtkActor(mapper=mapper, visibility=False)
        self.style = self.actor.GetProperty()
        for name, value in style.items():
            setattr(self.style, name, value)
        renderer.AddActor(self.actor)

    def set_triangles(self, points: Floats, triangles: Ints, colours: Array) -> None:
        self._replace(points, triangles, self._data.SetPolys)
        self.set_colours(colours)

    def set_points(self, points: Floats, colours: Array) -> None:
        self._replace(points, np.arange(len(points))[:, None], self._data.SetVerts)
        self.set_colours(colours)

    def set_segments(self, starts: Floats, ends: Floats, colours: Array) -> None:
        """Straight lines, with one colour each or one for all."""
        self._replace(
            np.vstack([starts, ends]), np.arange(2 * len(starts)).reshape(2, -1).T, self._data.SetLines
        )
        self.set_colours(np.tile(np.broadcast_to(colours, (len(starts), 3)), (2, 1)))

    def set_normals(self, normals: Floats) -> None:
        self._data.GetPointData().SetNormals(numpy_to_vtk(normals.astype(np.float32, copy=False), deep=True))

    def set_colours(self, colours: Array) -> None:
        """Red, green and blue bytes for each point, or for all."""
        filled = np.ascontiguousarray(np.broadcast_to(colours, (self._point_count, 3)), np.uint8)
        self._data.GetPointData().SetScalars(numpy_to_vtk(filled, deep=True))

    def show(self, visible: bool) -> None:
        self.actor.SetVisibility(visible and self._point_count > 0)

    def _replace(self, points: Floats, cells: Ints, set_cells: Any) -> None:
        self._data.Initialize()
        self._point_count, places, connections = len(points), vtkPoints(), vtkCellArray()
        places.SetData(numpy_to_vtk(points, deep=True))
        connections.SetData(
            cells.shape[1], numpy_to_vtkIdTypeArray(cells.astype(np.int64).ravel(), deep=True)
        )
        self._data.SetPoints(places)
        set_cells(connections)
        self.show(True)


def vtk_matrix(matrix: Floats) -> Any:
    converted = vtkMatrix4x4()
    converted.DeepCopy(matrix.ravel().tolist())
    return converted
