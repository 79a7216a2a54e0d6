"""VTK actors whose data are replaced in place."""

from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from gazecast.analysis.arrays import Array, Floats, Ints
from gazecast.analysis.geometry.shells import Shell


class Shape:
    """One actor with direct colours. `style` sets VTK properties, as in `opacity=0.3`."""

    def __init__(self, renderer: Any, **style: Any) -> None:
        self._data = pv.PolyData()
        self._mapper = vtkPolyDataMapper(color_mode=2)  # Direct colours.
        self._mapper.SetInputData(self._data)
        self.actor = vtkActor(mapper=self._mapper, visibility=False)
        self.style = self.actor.GetProperty()
        for name, value in style.items():
            setattr(self.style, name, value)
        renderer.AddActor(self.actor)

    def set_shell(self, shell: Shell) -> None:
        self._replace(pv.PolyData.from_regular_faces(shell.points, shell.triangles))
        self.set_normals(shell.normals)

    def set_normals(self, normals: Floats) -> None:
        if self._data.n_points:
            self._data.point_data.active_normals = normals

    def set_triangles(self, points: Floats, triangles: Ints, colours: Array) -> None:
        self._replace(
            pv.PolyData.from_regular_faces(points, triangles) if len(triangles) else pv.PolyData(), colours
        )

    def set_points(self, points: Floats, colours: Array) -> None:
        self._replace(pv.PolyData(points) if len(points) else pv.PolyData(), colours)

    def set_segments(self, starts: Floats, ends: Floats, colours: Array) -> None:
        """Straight lines, with one colour each or one for all."""
        count = len(starts)
        lines = np.column_stack([np.full(count, 2), np.arange(count), count + np.arange(count)]).ravel()
        data = pv.PolyData(np.vstack([starts, ends]), lines=lines) if count else pv.PolyData()
        self._replace(data, np.tile(np.broadcast_to(colours, (count, 3)), (2, 1)))

    def set_colours(self, colours: Array) -> None:
        """Red, green and blue bytes for each point, or for all."""
        if self._data.n_points:
            filled = np.array(np.broadcast_to(colours, (self._data.n_points, 3)), np.uint8, order="C")
            self._data.GetPointData().SetScalars(pv.convert_array(filled, "colours"))

    def show(self, visible: bool) -> None:
        self.actor.SetVisibility(visible and self._data.n_points > 0)

    def _replace(self, data: Any, colours: Array | None = None) -> None:
        self._data = data
        self._mapper.SetInputData(data)
        if colours is not None:
            self.set_colours(colours)
        self.show(True)
