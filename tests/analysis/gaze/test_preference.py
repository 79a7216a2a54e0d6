import numpy as np
import polars as pl
import pytest
from even_gaze import around, even_rows
from shapes import joined, look, make_study, mesh_of, sphere

from gazecast.analysis.core.arrays import dot, length, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.gaze.mapping import mapped_gaze
from gazecast.analysis.gaze.preference import preference_map
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.geometry.visibility import visible_vertices
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.state.content import prepare
from gazecast.viewer.state.look import Look

BALL = sphere(50, 5)
NOSED = joined(BALL, (np.add(sphere(12, 3)[0], (0, 0, 63)), sphere(12, 3)[1]))


def test_slanted_faces_get_the_same_share_of_the_heat_as_of_the_hits(tmp_path):
    eye = around([0.0], 250)[0]
    study = make_study(tmp_path, BALL, even_rows(mesh_of(BALL), eye, "a", 2))
    mesh, hits = study.surface("thing").mesh, mapped_gaze(study, "thing").points.point
    # A narrow Gaussian, since a wide one carries heat inward from the outline.
    heat = heat_map(study, "thing", HeatMapParameters(sigma_deg=0.3)).field.as_kind("amount")

    def slanted(points):
        return dot(unit(points), unit(eye - points)) < np.cos(np.radians(70))

    assert heat @ slanted(mesh.vertices) / heat.sum() == pytest.approx(slanted(hits).mean(), abs=0.015)


@pytest.mark.parametrize("only_hits", [True, False])
def test_even_gaze_gives_a_flat_one_though_a_side_was_seen_longer(tmp_path, only_hits):
    mesh, (left, right) = mesh_of(NOSED), around([-50.0, 50.0])
    rows = even_rows(mesh, left, "a", 2.5, 0.4, only_hits=only_hits)
    study = make_study(tmp_path, NOSED, rows + even_rows(mesh, right, "b", 2.5, 0.1, only_hits=only_hits))
    heat, preference = heat_map(study, "thing"), preference_map(study, "thing").values
    x = study.surface("thing").mesh.vertices[:, 0]
    assert heat.field.values[x < -35].mean() > 3 * heat.field.values[x > 35].mean()
    assert np.array_equal(np.isfinite(preference), heat.seen)
    assert np.nanquantile(preference, [0.01, 0.99]) == pytest.approx(1, abs=0.07)
    assert preference[heat.seen] == pytest.approx(1, abs=0.12)  # The lattice shows at the outline.
    assert np.nanmean(preference[x < -35]) == pytest.approx(np.nanmean(preference[x > 35]), abs=0.02)


def test_twice_the_gaze_is_twice_the_preference_and_little_gaze_says_little(tmp_path):
    mesh, eye = mesh_of(BALL), around([0.0])[0]
    even = even_rows(mesh, eye, "a")
    upper = [row.replace("a,thing,a", "b,thing,a") for row in even if float(row.split(",")[-2]) > -0.05]
    study = make_study(tmp_path, BALL, [*even, *upper, look((0, 0, 50), "c")])
    y = study.surface("thing").mesh.vertices[:, 1]
    preference = preference_map(study, "thing", None, Selection(observer=("a", "b"))).values
    assert np.nanmedian(preference[y > 25]) == pytest.approx(4 / 3, abs=0.04)
    assert np.nanmedian(preference[y < -25]) == pytest.approx(2 / 3, abs=0.04)
    single = preference_map(study, "thing", None, Selection(observer="c")).values
    assert np.nanmin(single) > 0.8 and 2 < np.nanmax(single) < 3


def test_the_shadows_beside_the_busts_nose_leave_no_edges(small_demo):
    mesh, viewing = small_demo.surface("bust").mesh, viewing_of(small_demo, "bust")
    heat, preference = heat_map(small_demo, "bust").field.values, preference_map(small_demo, "bust").values
    tails, heads = mesh.triangles[:, :2].T
    shown = sum(share * visible_vertices(mesh, viewpoint) for viewpoint, share in viewing.weighted())
    cosines = mesh.normals @ unit(viewing.eyes - mesh.centre).T
    face = length(mesh.vertices - mesh.vertices[heat.argmax()]) < 30
    cast = (
        face[tails]
        & (shown[tails] > 0.99)
        & (abs(shown[heads] - 0.65) < 0.15)
        & (cosines[heads].min(1) > 0.2)
    )
    assert cast.sum() >= 5

    def step(values):
        return np.median(values[tails[cast]] / values[heads[cast]]) - 1

    assert step(heat) > 0.15 and abs(step(preference)) < step(heat) / 4


def test_preference_is_the_first_map_of_gaze_from_several_sides_only(small_demo):
    def shown(look):
        return prepare(small_demo, "bust", look.changed(panels=look.panels[:1])).panels[0].map

    first = Look.first(small_demo)
    np.testing.assert_array_equal(shown(first).values, preference_map(small_demo, "bust").values)
    for look_ in (first.changed(selection=Selection(view="left")), first.with_dwell(), Look()):
        assert shown(look_).quantity == "s per mm²"


def test_the_command_gives_preference_only_when_asked(small_demo, gazecast, tmp_path):
    for options, field in (
        ([], heat_map(small_demo, "bust").field),
        (["--preference"], preference_map(small_demo, "bust")),
    ):
        gazecast("heatmap", small_demo.path, "--object", "bust", *options, "-o", tmp_path / "map.csv")
        written = pl.read_csv(tmp_path / "map.csv", infer_schema_length=None)["value"].to_numpy()
        np.testing.assert_allclose(written, field.in_file_order(), rtol=1e-4, atol=1e-9)


def test_without_viewpoints_or_hits_there_is_no_preference(tmp_path):
    study = make_study(tmp_path, {"thing": sphere(), "bare": sphere()}, [look((900, 0, 0))])
    with pytest.raises(NotComputable, match="viewpoints"):
        preference_map(study, "bare")
    with pytest.raises(NotComputable, match="lands"):
        preference_map(study, "thing")
