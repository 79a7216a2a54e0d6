"""Drawing without a window, for exports."""

import contextlib
import os
from collections.abc import Iterator

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from gazecast.analysis.core.arrays import Array
from gazecast.viewer.display import has_display
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.camera import Camera


class Studio:
    """A view that is photographed and not shown. In the window's process, run it through `window.exporter`."""

    def __init__(self) -> None:
        if not has_display():  # Otherwise VTK first tries X, and warns.
            os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
        self._plotter = pv.Plotter(off_screen=True, lighting="none")
        self._window = self._plotter.render_window
        self._window.SetMultiSamples(0)
        self._window.SetAlphaBitPlanes(True)
        self.view = View(self._plotter.renderer)
        self.view.renderer.SetBackgroundAlpha(0.0)

    def photograph(
        self, camera: Camera, width_px: int, height_px: int, *, also: Array | None = None
    ) -> Array:
        """Rows of red, green, blue and alpha bytes, from the top. The background has alpha zero."""
        self._window.SetSize(width_px, height_px)
        self.view.look_through(camera, width_px, height_px, also)
        self._window.Render()
        pixels = vtkUnsignedCharArray()
        self._window.GetRGBACharPixelData(0, 0, width_px - 1, height_px - 1, 1, pixels)
        return np.array(pv.convert_array(pixels).reshape(height_px, width_px, 4)[::-1])

    def close(self) -> None:
        self._plotter.close()


@contextlib.contextmanager
def studio() -> Iterator[Studio]:
    with contextlib.closing(Studio()) as opened:
        yield opened
