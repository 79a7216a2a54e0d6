"""MP4 and GIF of a replay or a turntable."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.output import replacing, suffix_among
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.viewer.export.composition import video_frame
from gazecast.viewer.scene.offscreen import studio
from gazecast.viewer.scene.replay import ReplayLayer
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import LIGHT
from gazecast.viewer.state.content import Content, prepare
from gazecast.viewer.state.figure_spec import VIDEO_SUFFIXES, Film
from gazecast.viewer.state.fonts import font_file_for
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.playback import Playback, end_of

MOST_FRAMES = 100_000
MOST_GIF_PIXELS = 1_000_000_000  # A GIF's frames are all held in memory.


@single_threaded_blas()
def write_video(
    study: Study,
    object_name: str,
    look: Look,
    film: Film,
    path: Path | str,
    camera: Camera | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Write the replay of an object or a scene, or one turn of its finished maps, as .mp4 or .gif.

    The look gives the maps and the trials, and its time window, in seconds, the part that is replayed. A camera is in
    the object's frame, at the size at which it was shown; without one, the film's vantage gives it. It needs no
    display, and on failure an earlier file stays whole. It returns notes, such as on a missing texture.

    >>> look = Look(selection=Selection(observer="p01", end_s=5))
    >>> write_video(study, "cat", look, Film(vantage="outside", speed=0.5), "replay.mp4")
    """
    path = Path(path)
    is_gif = suffix_among(path, VIDEO_SUFFIXES) == ".gif"
    refuse_as_output(study, path)
    look = look if film.turntable else look.with_dwell()
    content = prepare(study, object_name, look, portion(progress, 0, 0.05), strict=True)
    if not film.turntable and len(content.gaze) == 0:
        raise NotComputable(f"'{object_name}' has no single fixations to replay; a turntable needs none.")
    start_s, end_s = look.selection.start_s, min(look.selection.end_s or np.inf, end_of(content.gaze))
    count = max(2, round((film.turn_s if film.turntable else (end_s - start_s) / film.speed) * film.fps))
    if count > MOST_FRAMES or (is_gif and count * film.width_px * film.height_px > MOST_GIF_PIXELS):
        raise GazecastError(
            f"{count:,} frames are too many; choose a time window, a higher speed or a smaller size."
        )
    frames = _frames(
        content, film, camera, np.linspace(start_s, end_s, count).tolist(), portion(progress, 0.05, 1)
    )
    with replacing(path) as temporary:
        (_write_gif if is_gif else _write_mp4)(frames, film, temporary)
    return content.colour_notes


def _frames(
    content: Content, film: Film, camera: Camera | None, times_s: list[float], progress: Progress
) -> Iterator[Image.Image]:
    backdrop, boxes = _backdrop(content, film)
    font = ImageFont.truetype(font_file_for(content.title + " · 0 s"), max(backdrop.height // 36, 8))
    playbacks = [] if film.turntable else [Playback(content, index) for index in range(len(boxes))]
    with studio() as stage:
        layer = ReplayLayer(stage.view)
        stage.view.set_theme(LIGHT)
        stage.view.renderer.SetUseFXAA(True)
        for at, _ in steps(range(len(times_s)), progress, "Rendering frames"):
            frame = backdrop.copy()
            for index, (left, top, width, height) in enumerate(boxes):
                if at == 0 or len(boxes) > 1:
                    stage.view.show(content, content.panels[index])
                if film.turntable:
                    seen_from, eyes = (camera or content.home).orbited(-360 * at / len(times_s), 0), None
                else:
                    playbacks[index].seek(times_s[at])
                    layer.draw(playbacks[index], film.hold, from_eye=film.vantage == "eye")
                    seen_from = camera or playbacks[0].camera(film.vantage, film.hold)
                    eyes = None if film.vantage == "eye" else content.gaze.fixations.eye
                frame.paste(
                    Image.fromarray(stage.photograph(seen_from, width, height, also=eyes)[..., :3]),
                    (left, top),
                )
            clock = "" if film.turntable else f" · {times_s[at]:.2f} s"
            ImageDraw.Draw(frame).text((8, frame.height - 6), content.title + clock, LIGHT.muted, font, "ld")
            yield frame


def _backdrop(content: Content, film: Film) -> tuple[Image.Image, list[tuple[int, int, int, int]]]:
    """The headings and legends as a figure has them, and each picture's left, top, width and height in pixels."""
    width_px, height_px = film.width_px // 2 * 2, film.height_px // 2 * 2  # Video codecs need even sizes.
    pixels, boxes = video_frame(content, width_px, height_px)
    return Image.fromarray(pixels), boxes


def _write_gif(frames: Iterator[Image.Image], film: Film, path: Path) -> None:
    first, *rest = (frame.quantize(255, Image.Quantize.FASTOCTREE) for frame in frames)
    # A GIF counts hundredths of a second. Rounding the times and not the steps keeps the pace.
    durations = 10 * np.diff(np.round(np.arange(len(rest) + 2) * 100 / film.fps))
    first.save(
        path, "GIF", save_all=True, append_images=rest, duration=durations.tolist(), loop=0, optimize=True
    )


def _write_mp4(frames: Iterator[Image.Image], film: Film, path: Path) -> None:
    import av

    with av.open(str(path), "w", "mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", Fraction(film.fps), options={"crf": "18", "preset": "veryfast"}
        )
        stream.width, stream.height, stream.pix_fmt = (
            film.width_px // 2 * 2,
            film.height_px // 2 * 2,
            "yuv420p",
        )
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        container.mux(stream.encode())
