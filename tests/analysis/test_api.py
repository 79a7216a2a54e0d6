"""What the public functions accept, refuse and say about themselves."""

import dataclasses
import inspect
import typing

import numpy as np
import pytest

from gazecast.analysis import api as gc
from gazecast.analysis.core import cache
from gazecast.analysis.dpm import api as dpm
from gazecast.analysis.tracking import api as tracking
from gazecast.viewer import api as draw

MISTAKES = {
    "'parameters' must be of the type HeatMapParameters, not Selection": lambda s: gc.heat_map(
        s, "cat", gc.Selection()
    ),
    "'parameters' must be of the type ScoreParameters": lambda s: gc.score_model(
        s, gc.PermutationParameters()
    ),
    "'study' must be of the type Study, not str": lambda s: gc.consistency_test(str(s.path)),
    "'object_name' must be of the type": lambda s: gc.heat_map(s, ["cat"]),
    "'progress' must be of the type callable": lambda s: gc.map_fixations(s, None, True),
    "sigma_deg: Input should be greater": lambda s: gc.HeatMapParameters(sigma_deg=-1),
    "sigma: unknown name": lambda s: gc.HeatMapParameters(sigma=1),
    "by name": lambda s: gc.Selection("front"),
    "'observers'": lambda s: gc.write_demo(s.path / "new", observers=0),
    "not 'dragon'": lambda s: gc.write_demo(s.path / "new", objects="dragon"),
    "no analysis 'tea'": lambda s: gc.analyse(s, "tea"),
    "one truth value for each": lambda s: gc.save_regions(s, "cat", {"head": np.ones(3, bool)}),
    "'mesh' must be of the type Mesh": lambda s: gc.lee_saliency(s.mesh_file("cat")),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_bad_argument_is_named(small_demo, cause):
    with pytest.raises(gc.GazecastError, match=cause):
        MISTAKES[cause](small_demo)


def test_one_text_serves_for_several_and_none_for_the_default(small_demo):
    plain = gc.heat_map(small_demo, "cat", selection=gc.Selection(view=("front",)))
    assert np.array_equal(
        gc.heat_map(small_demo, "cat", None, gc.Selection(view="front"), None).density, plain.density
    )
    assert np.array_equal(
        *(gc.saliency_map(small_demo, "cat", "facing", views) for views in ("left", ("left",)))
    )


@pytest.mark.parametrize("module", [gc, tracking, dpm, draw])
def test_public_functions_are_checked_and_documented_and_their_results_exported(module):
    exported = {
        value
        for other in (module, gc)
        for value in map(vars(other).get, other.__all__)
        if inspect.isclass(value)
    }
    for function in filter(inspect.isfunction, map(vars(module).get, module.__all__)):
        assert ">>>" in function.__doc__ and hasattr(function, "__wrapped__"), function.__name__
        returned = typing.get_type_hints(function)["return"]
        assert not dataclasses.is_dataclass(returned) or returned in exported, function.__name__


def test_cache_keys_see_all_of_their_content():
    one, other = np.zeros(5000), np.zeros(5000)
    other[2500] = 1
    assert cache.digest([one]) != cache.digest([other]) and cache.digest({"a": (one,)}) != cache.digest(
        {"a": (other,)}
    )
    with pytest.raises(TypeError, match="cannot be part"):
        cache.digest([object()])
