"""An object's surface as it is drawn: its own colours, a translucent layer on them, and light on both."""

import weakref
from typing import Any

from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import VTK_TYPE_INT32, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkDataObject, vtkImageData, vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkTexture

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.geometry.shells import Shell
from gazecast.analysis.geometry.skin import CLAY

# Colour times opacity is what may be blended across a triangle: a clear corner then lends no colour.
_VERTEX = "vertexColorVSOutput = vec4(scalarColor.rgb * scalarColor.a, scalarColor.a);"
# White light only, so that shading changes a colour's brightness and never its hue. A key light is at the upper
# left, a weak one at the right, and one at the camera darkens the outline, which sets clay off from a white page.
# A faint sheen keeps the shape of a black object, also against the dark theme.
# VTK's own lights would cost a software renderer a power function for each light and pixel.
_FRAGMENT = """
  vec3 bare = mix(vec3({clay}) / 255.0, {own}, ownShare);
  vec3 paint = vertexColorVSOutput.rgb + (1.0 - vertexColorVSOutput.a) * bare;
  vec3 facing = normalVCVSOutput;
  float light = 0.66 * max(dot(facing, vec3(-0.43, 0.55, 0.72)), 0.0)
    + 0.16 * max(dot(facing, vec3(0.85, -0.1, 0.52)), 0.0) + 0.40 * abs(facing.z);
  float gloss = max(dot(facing, vec3(-0.23, 0.30, 0.926)), 0.0);
  gloss *= gloss; gloss *= gloss; gloss *= gloss; gloss *= gloss; gloss *= gloss;
  float rim = 1.0 - abs(facing.z);
  vec3 sheen = (0.09 * gloss + 0.16 * rim * rim * rim) * (1.0 - paint);
  gl_FragData[0] = vec4(mix(paint, paint * light + sheen, shading), 1.0);
"""
_OWN_COLOUR = {0: "vec3(0.0)", 2: "texture(actortexture, tcoordVCVSOutput).rgb", 3: "ownColourVSOutput"}
"""By the columns of a shell's skin."""

# Mipmaps of more would stall a software renderer. A larger texture is drawn only where its pixels can be seen.
_MOST_MIPMAPPED_PIXELS = 1024**2

_textures: weakref.WeakValueDictionary[tuple[str, int], Any] = weakref.WeakValueDictionary()
_geometries: weakref.WeakKeyDictionary[Shell, Any] = weakref.WeakKeyDictionary()


class Hull:
    """One actor for one shell at a time. Its arrays reach the graphics card when it is first drawn."""

    def __init__(self, renderer: Any) -> None:
        self._data, self._mapper = vtkPolyData(), vtkPolyDataMapper()
        self._mapper.SetColorModeToDirectScalars()
        self._mapper.SetInputData(self._data)
        self.actor = vtkActor(mapper=self._mapper, visibility=False, force_opaque=True)
        self.actor.GetProperty().SetInterpolationToPhong()
        self._shaders: Any = self.actor.GetShaderProperty()
        self._look: tuple[float, bool] | None = None
        self.shell: Shell | None = None
        renderer.AddActor(self.actor)

    def set_shell(self, shell: Shell | None) -> None:
        # Data that is filled again keeps its old bounds, by which VTK would take the object to be out of sight.
        self.shell, self._data = shell, vtkPolyData()
        self._mapper.SetInputData(self._data)
        if shell is None:
            self.actor.SetVisibility(False)
            self.actor.SetTexture(None)
            return
        if shell not in _geometries:
            _geometries[shell] = _geometry(shell)
        self._data.ShallowCopy(_geometries[shell])  # Views that share an array upload it once.
        self._write_shaders(shell.skin.shape[1])

    def set_layer(self, layer: Array) -> None:
        """Red, green, blue and opacity bytes for each point."""
        self._data.GetPointData().SetScalars(numpy_to_vtk(layer, deep=True))

    def set_look(self, shading: float, own_colours: bool) -> None:
        if self._look != (shading, own_colours):
            self._look, uniforms = (shading, own_colours), self._shaders.GetFragmentCustomUniforms()
            uniforms.SetUniformf("shading", shading)
            uniforms.SetUniformf("ownShare", float(own_colours))

    def _write_shaders(self, skin_columns: int) -> None:
        self._shaders.ClearAllShaderReplacements()
        self._mapper.RemoveAllVertexAttributeMappings()
        vertex = {"//VTK::Color::Impl": _VERTEX}
        lit = _FRAGMENT.format(clay=", ".join(map(str, CLAY)), own=_OWN_COLOUR[skin_columns])
        fragment = {"//VTK::Light::Impl": lit, "//VTK::TCoord::Impl": ""}
        if skin_columns == 3:
            self._mapper.MapDataArrayToVertexAttribute(
                "ownColour", "own", vtkDataObject.FIELD_ASSOCIATION_POINTS, -1
            )
            vertex["//VTK::Color::Impl"] += "ownColourVSOutput = ownColour / 255.0;"
            vertex["//VTK::Color::Dec"] = "//VTK::Color::Dec\nin vec3 ownColour; out vec3 ownColourVSOutput;"
            fragment["//VTK::Color::Dec"] = "//VTK::Color::Dec\nin vec3 ownColourVSOutput;"
        for mark, code in vertex.items():
            self._shaders.AddVertexShaderReplacement(mark, True, code, False)
        for mark, code in fragment.items():
            self._shaders.AddFragmentShaderReplacement(mark, True, code, False)


def texture_of(pixels: Array, renderer: Any) -> Any:
    """The views of one window share it, for as long as one of them holds it."""
    key = renderer.GetRenderWindow().GetAddressAsString("vtkObject"), id(pixels)
    if (texture := _textures.get(key)) is None:
        image = vtkImageData()
        image.SetDimensions(pixels.shape[1], pixels.shape[0], 1)
        image.GetPointData().SetScalars(numpy_to_vtk(pixels.reshape(-1, 3)))
        # VTK's anisotropic filtering would more than double a software renderer's time.
        texture = _textures[key] = vtkTexture(interpolate=True, maximum_anisotropic_filtering=1)
        texture.SetMipmap(pixels[..., 0].size <= _MOST_MIPMAPPED_PIXELS)
        texture.SetWrap(vtkTexture.ClampToEdge)
        texture.SetInputData(image)
    return texture


def _geometry(shell: Shell) -> Any:
    data, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(shell.points))
    cells.SetData(3, numpy_to_vtk(shell.triangles.ravel(), deep=True, array_type=VTK_TYPE_INT32))
    data.SetPoints(points)
    data.SetPolys(cells)
    data.GetPointData().SetNormals(numpy_to_vtk(shell.normals))
    if shell.skin.shape[1]:
        own = numpy_to_vtk(shell.skin)
        own.SetName("own")
        (data.GetPointData().SetTCoords if shell.skin.shape[1] == 2 else data.GetPointData().AddArray)(own)
    return data
