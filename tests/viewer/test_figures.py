import re
import shutil
import zlib

import lxml.etree
import numpy as np
import pytest
from figures import pictures_in
from matplotlib import font_manager
from PIL import Image
from processes import without_display
from PySide6.QtWidgets import QDoubleSpinBox
from shapes import look, make_study, plane, sphere
from textured import write_textured

from gazecast.analysis.study.study import open_study
from gazecast.viewer.api import Appearance, Camera, FigureSpec, Limits, Look, MapChoice, Page, PlotChoice
from gazecast.viewer.qt.export_process import ExportProcess
from gazecast.viewer.state.figure_cameras import filled
from gazecast.viewer.state.fonts import font_families, font_file_for, missing_signs

SAVED_BY_THE_RELEASE = """
[figures.old]
objects = ["weak", "strong"]
[figures.old.look]
panels = [{}, {name = "shape"}]
[figures.old.page]
width_mm = 88.9
dpi = 60
font_pt = 4.0
objects_in = "rows"
[figures.old.cameras.weak]
position = [0.0, 0.0, 600.0]
target = [0.0, 0.0, 0.0]
up = [0.0, 1.0, 0.0]
angle_deg = 20.0
"""


@pytest.fixture(scope="module")
def write():
    """Writes a figure in another process, as the window does: this one may have Qt's OpenGL."""
    from gazecast.viewer.export.figure import write_figure

    process = ExportProcess()
    yield lambda study, path, **spec: process.run(
        write_figure, study, FigureSpec(**{"look": Look(), **spec}), path, progress=lambda *_: None
    )
    process.close()


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    """The same place is looked at four times as long on one as on the other."""
    rows = [
        look((0, 0, 0), f"p{observer}", name, duration_s=duration_s)
        for name, duration_s in (("weak", 0.2), ("strong", 0.8))
        for observer in range(4)
    ]
    shapes = dict.fromkeys(["weak", "strong"], plane(np.linspace(-40, 40, 41)))
    return make_study(tmp_path_factory.mktemp("cards"), shapes, rows, SAVED_BY_THE_RELEASE)


def svg_texts(path):
    """Each text with its size in points, which are the file's units."""
    texts = lxml.etree.parse(path).iter("{*}text")
    return [(one.text, float(re.search(r"([\d.]+)px", one.get("style"))[1])) for one in texts]


def pdf_sizes_pt(path):
    packed = re.findall(rb"stream\n(x\x9c.*?)\nendstream", path.read_bytes(), re.DOTALL)
    return [float(size) for one in packed for size in re.findall(rb"/F\d+ ([\d.]+) Tf", zlib.decompress(one))]


def heat_of(pixels):
    return (pixels[..., 0] - pixels[..., 1] > 60) & (pixels[..., 0] > 110)


def test_a_shared_scale_is_shared_across_objects_and_has_one_bar(cards, write, tmp_path):
    def middles(shared):
        shown = Look(appearance=Appearance(shared_scale=shared, shading_percent=0))
        for name in ("f.png", "f.svg"):
            write(
                cards, tmp_path / name, objects=("weak", "strong"), look=shown, page=Page(width_mm=89, dpi=90)
            )
        bars = sum("per" in text for text, _ in svg_texts(tmp_path / "f.svg"))
        return bars, [one[len(one) // 2, one.shape[1] // 2] for one in pictures_in(tmp_path / "f.png")]

    bars, (weak, strong) = middles(True)
    assert bars == 1 and weak[1] > strong[1] + 100
    bars, (weak, strong) = middles(False)
    assert bars == 2 and np.abs(weak - strong).max() < 10


@pytest.mark.parametrize(("up", "front"), [("y", (0, 0, 1)), ("z", (0, -1, 0))])
def test_sides_follow_the_up_axis_and_fill_their_cells(write, tmp_path, up, front):
    upwards = np.eye(3)["xyz".index(up)]
    spot = (np.array(front) + upwards - np.cross(upwards, front)) / np.sqrt(
        3
    )  # In front, above, on the left.
    study = make_study(tmp_path / "study", sphere(), [look(50 * spot, eye=700 * spot)], f'up = "{up}"')
    sides, page = ("front", "left", "top", "back"), Page(width_mm=120, dpi=90)
    write(study, tmp_path / "f.png", objects=("thing",), sides=sides, page=page)
    *seen, back = pictures_in(tmp_path / "f.png")
    places = [np.argwhere(heat_of(one)).mean(axis=0) / one.shape[:2] for one in seen]
    assert np.array(places) == pytest.approx(np.array([[0.21, 0.21], [0.21, 0.79], [0.79, 0.21]]), abs=0.06)
    assert not heat_of(back).any()
    assert sum(one.shape[1] for one in (*seen, back)) > 0.88 * 120 / 25.4 * 90


def test_a_plot_says_whose_trials_it_has(cards, write, tmp_path):
    plots = [
        PlotChoice(analysis="score", parameters={"model": "centre-bias", "where": where})
        for where in ([], ["view=front"])
    ]
    shown = Look(selection={"observer": "p1"})
    write(cards, tmp_path / "f.svg", objects=("weak",), look=shown, plots=plots, page=Page(dpi=30))
    titles = [text for text, _ in svg_texts(tmp_path / "f.svg") if text.startswith("Scores")]
    assert titles == ["Scores · all trials", "Scores · front"]


def test_a_close_up_stays_one():
    wide = Camera(position=(0, 0, 500), target=(0, 0, 0), up=(0, 1, 0), angle_deg=60)
    points = plane(np.linspace(-50, 50, 5))[0] + [30, 0, 0]
    assert np.abs(filled(wide, points).project(points)).max() == pytest.approx(0.96, abs=0.01)
    assert filled(wide.zoomed(40), points).angle_deg == pytest.approx(wide.zoomed(40).angle_deg, rel=0.05)


def test_headings_are_said_once_and_no_text_is_under_6_pt(small_demo, write, tmp_path):
    spec = {
        "objects": ("bust", "cat", "teapot"),
        "look": Look(panels=(MapChoice(), MapChoice(name="lee"))),
        "page": Page(width_mm=89, dpi=40, font_pt=6.5),
        "plots": [PlotChoice(analysis="consistency", plot="effects", parameters={"object": ["cat"]})],
        "title": "$x_1$ & <b>",
        "headings": {"Gaze": "Experts", "cat": "", "dog": "Dog"},
    }
    (note,) = write(small_demo, tmp_path / "f.svg", **spec)
    assert "no heading 'dog'" in note
    texts, sizes_pt = zip(*svg_texts(tmp_path / "f.svg"), strict=True)
    for once in (
        "$x_1$ & <b>",
        "bust",
        "teapot",
        "Experts",
        "saliency",
        "Consistency test",
        "cat · left",
        *"abcdefg",
    ):
        assert texts.count(once) == 1, once
    assert "cat" not in texts and "Gaze" not in texts
    write(small_demo, tmp_path / "f.pdf", **spec)
    assert min(sizes_pt) == min(pdf_sizes_pt(tmp_path / "f.pdf")) == 6


def test_text_that_cannot_fit_is_refused_with_a_remedy(cards, write, tmp_path):
    spec = {"objects": ("weak", "strong"), "page": Page(width_mm=50, dpi=40)}
    (note,) = write(cards, tmp_path / "f.svg", **spec, headings={"weak": "Unappetisingly"})
    assert "does not fit at 8 pt" in note
    with pytest.raises(ValueError, match=r"'Donaudampf\w+' does not fit into \d+ mm, even at 6 pt.*wider"):
        write(cards, tmp_path / "g.svg", **spec, headings={"weak": "Donaudampfschifffahrt"})
    with pytest.raises(ValueError, match=r"at least \d+ mm taller"):
        write(
            cards, tmp_path / "g.svg", objects=("weak", "strong"), page=Page(height_mm=20, objects_in="rows")
        )
    assert not (tmp_path / "g.svg").exists()


def test_a_figure_of_the_release_is_made_again_and_takes_the_new_options(cards, tmp_path):
    options = "--name", "old", "--side", "camera", "--side", "top", "--heading", "Gaze · Top=From above"
    ran = without_display("figure", cards.path, *options, "-o", "f.svg", cwd=tmp_path)
    texts = dict(svg_texts(tmp_path / "f.svg"))
    assert {"weak", "strong", "Shape only", "From above"} <= texts.keys() and min(texts.values()) == 6
    assert 'width="252pt"' in (tmp_path / "f.svg").read_text() and "set at 6 pt" in ran.stderr


def test_the_textured_skull_from_three_sides_in_one_column(ui, data, tmp_path):
    folder = shutil.copytree(data / "coloured" / "skull", tmp_path / "skull", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    ui.open(folder)
    ui.menu("File", "Export figure")
    dialog = ui.dialog()
    dialog.maps.boxes[1].click()
    for side in ("Front", "Left", "Top"):
        next(box for box in dialog.sides.boxes if box.text() == side).click()
    ui.choose(dialog.presets, 89.0)
    assert dialog.measures.text().startswith("89 × ") and list(dialog.texts.fields)[:3] == [
        "Front",
        "Left",
        "Top",
    ]
    dialog.texts.fields["Top"].end(False)
    ui.qtbot.keyClicks(dialog.texts.fields["Top"], " view")
    dialog.findChild(QDoubleSpinBox, "width_mm").setValue(12)
    ui.wait()
    assert "wider" in dialog.banner.message and not dialog.export_button.isEnabled()
    ui.choose(dialog.presets, 89.0)
    assert heat_of(ui.pixels(dialog.preview)).mean() > 0.003
    ui.will_save_as(tmp_path / "skull.png")
    dialog.export_button.click()
    ui.wait()

    with Image.open(tmp_path / "skull.png") as figure:
        assert figure.width == int(89 / 25.4 * 300)
    pictures = pictures_in(tmp_path / "skull.png")
    assert len(pictures) == 3 and sum(one.shape[1] for one in pictures) > 0.88 * figure.width
    for one in pictures:
        red, green, blue = np.moveaxis(one, 2, 0)
        is_bone = (
            (red - blue > 25) & (red - green < 45) & (red < 200) & (blue > 50)
        )  # Clay is light and grey.
        assert is_bone.mean() > 0.15 and heat_of(one).mean() > 0.01
    (saved,) = open_study(folder).settings.figures.values()
    assert saved["sides"] == ["front", "left", "top"] and saved["headings"] == {"Top": "Top view"}


def test_a_results_plot_is_offered_as_a_panel(ui, small_demo):
    ui.open(small_demo.path)
    ui.menu("Analysis", "Consistency test")
    ui.accept()
    ui.menu("File", "Export figure")
    dialog = ui.dialog()

    def blue_pixels():
        return (np.abs(ui.pixels(dialog.preview) - (0, 114, 178)).max(axis=2) < 20).sum()

    assert blue_pixels() == 0
    next(box for box in dialog.plots.boxes if box.text() == "Consistency test: Trials").click()
    ui.wait()
    assert blue_pixels() > 1000
    dialog.reject()


def test_objects_far_apart_are_drawn_each_time(write, tmp_path):
    vertices, triangles = sphere(subdivisions=2)
    study = make_study(
        tmp_path / "study", {"near": (vertices, triangles), "far": (vertices + 5000, triangles)}
    )
    shown, page = Look(panels=(MapChoice(name="shape"),) * 2), Page(width_mm=60, dpi=60, letters=False)
    write(study, tmp_path / "f.png", objects=("near", "far"), look=shown, page=page)
    pixels = np.asarray(Image.open(tmp_path / "f.png").convert("L"))
    quarters = [one for half in np.array_split(pixels, 2) for one in np.array_split(half, 2, axis=1)]
    assert min((one < 248).mean() for one in quarters) > 0.3


def test_what_a_figure_lacks_is_named(write, tmp_path):
    card = plane(np.linspace(-40, 40, 2))
    study = make_study(tmp_path / "study", card, [look((0, 0, 0))], 'units = "mm"')
    (study.path / "meshes" / "thing.ply").unlink()
    write_textured(study.path / "meshes" / "thing.obj", card, card[0][card[1], :2], np.zeros((2, 2, 3)))
    (study.path / "meshes" / "thing.png").unlink()
    shown = Look(limits={"s per mm2": Limits(high=1)})
    texture, sign, limits = write(
        open_study(study.path),
        tmp_path / "f.png",
        objects=("thing",),
        look=shown,
        title="𓀀 é",
        page=Page(dpi=30),
    )
    assert "'thing.png' is missing" in texture
    assert "'𓀀'" in sign and "é" not in sign
    assert "'s per mm2' have no effect" in limits


def test_names_in_a_scene_are_not_printed_over_each_other(write, tmp_path):
    settings = """
        scenes = [{name = "pair", objects = ["one", "two"]}]
        placements = [{object = "one", translation = [-60, 0, 0]}, {object = "two", translation = [60, 0, 0]}]
    """
    balls = dict.fromkeys(["one", "two"], sphere(subdivisions=2))
    study = make_study(tmp_path / "study", balls, [look((60, 0, 0), object="pair")], settings)
    for side, names in {"front": {"one", "two"}, "left": {"one"}, "right": {"two"}}.items():
        write(study, tmp_path / "f.svg", objects=("pair",), sides=side, page=Page(width_mm=60, dpi=40))
        assert {text for text, _ in svg_texts(tmp_path / "f.svg")} & set(balls) == names


def test_a_text_takes_a_font_that_has_its_signs():
    if missing_signs("猫", font_families("DejaVu Sans")):
        pytest.skip("no font for Chinese is installed")
    assert missing_signs("猫 é", ["DejaVu Sans"]) == ["猫"]
    assert font_manager.get_font(font_file_for("猫")).get_char_index(ord("猫"))
    assert font_file_for("chat é").name == "DejaVuSans.ttf"


def test_a_view_from_above_is_not_turned_by_filling_it():
    above = Camera(position=(0, 500, 0.5), target=(0, 0, 0), up=(0, 1, 0), angle_deg=40)
    points = plane(np.linspace(-20, 80, 5), np.linspace(-10, 10, 5))[0][:, [0, 2, 1]]
    close = filled(above, points)
    assert close.frame[0] == pytest.approx([1, 0, 0], abs=0.1)
    assert (np.abs(close.project(points)) <= [close.aspect, 1]).all()
