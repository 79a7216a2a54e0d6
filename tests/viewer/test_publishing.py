import base64
import hashlib
import re

import av
import lxml.html
import numpy as np
import pytest
from PIL import Image
from processes import without_display
from shapes import look, make_study, plane

from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.stats.consistency import consistency_test
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.state.content import prepare
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.playback import Playback

AWKWARD = ["<b>x</b>", "=1+1", "$a_b$", "../x", "Zoë"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0)
    objects = ["$a_b$", "<i>Zoë"]
    rows = [
        look(rng.normal(0, 20, 3), id, name, "<v>", 0.3 * at)
        for id in AWKWARD
        for name in objects
        for at in range(4)
    ]
    settings = "title = '<script>x</script>'\n[parameters.consistency]\ndelta_deg = 1.7\n"
    return make_study(folder, dict.fromkeys(objects, plane(np.linspace(-80, 80, 41))), rows, settings)


@pytest.mark.parametrize("weight", ["duration", "count"])
def test_the_replays_heat_is_the_heat_map_until_then(small_demo, weight):
    parameters = HeatMapParameters(weight=weight, cone_deg=0)
    content = prepare(small_demo, "cat", Look(parameters=parameters))
    playback, everywhere = Playback(content, 0), np.arange(len(content.surface.mesh))
    for time_s in (0.7005, 3.0005, 1.2005):
        playback.seek(time_s)
        heat = heat_map(small_demo, "cat", parameters, Selection(end_s=time_s))
        expected = content.panels[0].scale.layer(heat.field.values).astype(int)
        assert np.quantile(np.abs(playback.layer(everywhere) - expected)[heat.seen], 0.999) <= 3


def test_the_report_is_whole_escaped_and_says_what_it_used(awkward, tmp_path):
    without_display(awkward.path, cwd=tmp_path)
    page = lxml.html.fromstring(next(tmp_path.glob("*.html")).read_text("utf-8"))
    text = page.text_content()
    assert not page.xpath("//script | //b | //i | //link")
    assert all(source.startswith("data:image/") for source in page.xpath("//img/@src"))
    assert all(id in page.xpath("//td/text()") for id in AWKWARD)
    assert consistency_test(awkward).verdict in text and "within 1.7°" in text and "seed 0" in text
    assert text.count("Left out. The map is constant") == 2
    assert hashlib.sha256(awkward.fixations_path.read_bytes()).hexdigest() in text
    assert str(awkward.path) not in text
    assert b">$a_b$<" in base64.b64decode(page.xpath("//img[@alt='Trials']/@src")[0].split(",")[1])


def test_figures_have_their_size_and_vector_text(awkward, tmp_path):
    def figure(name, *options):
        objects = "--object", "$a_b$", "--object", "<i>Zoë"
        without_display(
            "figure",
            awkward.path,
            *objects,
            "--width-mm",
            "127",
            "--height-mm",
            "127",
            "--dpi",
            "80",
            *options,
            "-o",
            name,
            cwd=tmp_path,
        )
        return tmp_path / name

    svg = figure("f.svg").read_text("utf-8")
    assert 'width="360pt"' in svg and {"$a_b$", "&lt;i&gt;Zoë", "a", "Gaze"} <= set(
        re.findall(">([^<]+)</text>", svg)
    )
    assert b"/FontFile2" in figure("f.pdf").read_bytes()
    with Image.open(figure("f.tif", "--background", "transparent")) as picture:
        assert (
            picture.size == (400, 400)
            and picture.getpixel((1, 1))[3] == 0
            and picture.getpixel((110, 100))[3] == 255
        )


def test_videos_have_their_frames_and_move(small_demo, tmp_path):
    options = "--object", "cat", "--fps", "5", "--width-px", "321", "--height-px", "300"
    without_display(
        "replay", small_demo.path, *options, "--end-s", "2", "--speed", "1", "-o", "r.mp4", cwd=tmp_path
    )
    with av.open(tmp_path / "r.mp4") as video:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]).astype(int)
    assert frames.shape == (10, 300, 320, 3)
    warm = ((frames[..., 0] - frames[..., 2]) > 25)[:, :230].sum(axis=(1, 2))
    assert warm[0] == 0 and warm[-1] > 50
    without_display(
        "replay", small_demo.path, *options, "--turntable", "--turn-s", "1", "-o", "t.gif", cwd=tmp_path
    )
    with Image.open(tmp_path / "t.gif") as gif:
        assert gif.n_frames == 5
