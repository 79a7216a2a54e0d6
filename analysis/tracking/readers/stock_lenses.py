"""The lenses that Pupil Capture assumes for Pupil Core's scene camera, as Pupil Labs measured them."""

from gazecast.analysis.tracking.recording.lens import Lens

_Numbers = tuple[float, ...]


def _lens(size_px: tuple[int, int], focal_px: _Numbers, centre_px: _Numbers, distortion: _Numbers) -> Lens:
    matrix = [[focal_px[0], 0, centre_px[0]], [0, focal_px[1], centre_px[1]], [0, 0, 1]]
    return Lens.checked(matrix, distortion, size_px, fisheye=size_px == (1920, 1080))


# fmt: off
STOCK_LENSES = (
    _lens((640, 480), (395.607, 395.570), (316.722, 259.207),
          (-0.243049, 0.162350, 0.000163, 0.000083, 0.017860, 0.196928, 0.005777, 0.098923)),
    _lens((1280, 720), (794.331, 793.529), (633.010, 397.369),
          (-0.375863, 0.164333, 0.000122, 0.000134, 0.033437, 0.082352, -0.082258, 0.144634)),
    _lens((1920, 1080), (793.805, 792.310), (953.224, 572.504), (-0.136485, -0.003379, -0.002344, 0.001926)),
    # Those of earlier versions.
    _lens((640, 480), (406.741, 392.273), (332.020, 242.293), (-0.426195, 0.180947, 0.000788, 0.000264, -0.036714)),
    _lens((1280, 720), (829.351, 799.571), (659.929, 373.078), (-0.437385, 0.190571, -0.001252, 0.001872, -0.039219)),
    _lens((1920, 1080), (843.365, 819.104), (983.892, 537.163), (-0.180436, 0.042313, -0.048304, 0.022210)),
)
# fmt: on
