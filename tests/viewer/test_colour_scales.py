import cv2
import numpy as np
import pytest
from shapes import look, make_study, plane

from gazecast.analysis.geometry.skin import CLAY
from gazecast.analysis.geometry.surface import Field
from gazecast.viewer.state.appearance import Appearance, Limits
from gazecast.viewer.state.colours import blended, over, scale_for, tinted
from gazecast.viewer.state.figure_spec import saved_figure
from gazecast.viewer.state.map_choice import SurfaceMap


def map_of(values, **options):
    return SurfaceMap("Map", Field(None, np.array(values, float), "level", "unit"), **options)


@pytest.mark.parametrize("colours", ["heat", "ice"])
def test_on_clay_the_scale_starts_as_clay_and_darkens_as_it_rises(colours):
    bar = scale_for([map_of([0, 1])], Appearance(colours=colours)).table
    lightness = cv2.cvtColor(bar[None] / np.float32(255), cv2.COLOR_RGB2Lab)[0, ::15, 0]
    assert tuple(bar[0]) == CLAY
    assert (np.diff(lightness) < 0.3).all() and lightness[0] - lightness[-1] > 50


def test_each_kind_of_map_is_clear_where_it_says_nothing():
    def opacities(values, appearance=None, **options):
        shown = map_of(values, **options)
        return (scale_for([shown], appearance).layer(shown.values)[:, 3] / 255).round(1).tolist()

    assert opacities([0, 5, 10]) == [0, 0.9, 0.9]
    assert opacities([0.2, 1, 4], chance=1.0) == [0, 0, 0.9]
    assert opacities([-2, 0, 2], signed=True) == [0.9, 0, 0.9]
    assert opacities([0, 5, 7, 10], Appearance(threshold_percent=60, opacity_percent=50)) == [0, 0, 0.5, 0.5]
    assert opacities([0, 10], Appearance(fade=False, opacity_percent=100)) == [1, 1]


@pytest.mark.parametrize(
    ("limits", "signed", "expected"),
    [
        (Limits(high=4), False, (0, 4, True)),
        (Limits(low=2), False, (2, 10, False)),
        (Limits(low=20), False, (20, 40, False)),
        (Limits(high=4), True, (-4, 4, True)),
    ],
)
def test_a_typed_limit_holds_and_the_other_follows(limits, signed, expected):
    scale = scale_for([map_of([0, 10], signed=signed)], limits=limits)
    assert (scale.low, scale.high, scale.clipped) == expected


def test_a_tint_lies_on_top_of_map_and_surface():
    layer, base = np.random.default_rng(0).integers(0, 256, (50, 4), np.uint8), (10, 200, 90)
    drawn = over(tinted(layer, [np.ones(50, bool)], ["#2040ff"]), base)
    assert drawn == pytest.approx((over(layer, base) + np.array([32, 64, 255])) / 2, abs=1.5)


def test_a_figure_saved_before_there_were_layers_opens(tmp_path):
    saved = (
        '[figures.old]\nobjects = ["thing"]\nlook.appearance = {colours = "viridis", shared_scale = false}\n'
    )
    study = make_study(tmp_path, plane([-50, 50]), [look((0, 0, 0))], saved)
    assert saved_figure(study, "old").look.appearance == Appearance(colours="viridis", shared_scale=False)


def test_between_corners_a_clear_one_lends_no_colour():
    corners = np.array([[(200, 0, 0, 200), (0, 255, 0, 0), (0, 0, 200, 200)]], np.uint8)
    assert blended(corners, np.array([[0.25, 0.5, 0.25]])).tolist() == [[100, 0, 100, 100]]
