import gc
import weakref

import numpy as np
import pytest
from cachetools import LRUCache

from gazecast.analysis.api import score_model
from gazecast.analysis.core import cache
from gazecast.analysis.geometry import refinement
from gazecast.analysis.geometry.clusters import clusters_of


@pytest.fixture(autouse=True)
def empty_memory():
    cache.forget()


def test_large_entries_do_not_push_out_dear_ones(monkeypatch):
    monkeypatch.setattr(cache, "_memory", LRUCache(100_000, getsizeof=lambda entry: entry[1]))
    cheap, dear = cache.remembered(("cheap",), object), cache.remembered(("dear",), object, is_dear=True)
    for number in range(3):
        cache.remembered(("large", number), lambda: np.zeros(6000))
    assert cache.remembered(("cheap",), object) is not cheap
    assert cache.remembered(("dear",), object, is_dear=True) is dear


def test_what_is_computed_in_passing_leaves_and_the_rest_stays():
    earlier = cache.remembered(("earlier",), object)
    with cache.passing():
        brief = cache.remembered(("brief",), object)
        assert (
            cache.remembered(("brief",), object) is brief
            and cache.remembered(("earlier",), object) is earlier
        )
    assert (
        cache.remembered(("brief",), object) is not brief
        and cache.remembered(("earlier",), object) is earlier
    )


def test_no_light_entry_keeps_a_mesh_in_memory(small_demo):
    study = small_demo
    score_model(study)
    mesh = study.surface(study.objects[0]).mesh
    heavy = [weakref.ref(mesh), weakref.ref(clusters_of(mesh).members)]
    for key in [key for key, (_, size_bytes) in cache._memory.items() if size_bytes > mesh.vertices.nbytes]:
        del cache._memory[key]
    del mesh
    gc.collect()
    assert [alive() for alive in heavy] == [None, None]


def test_a_mesh_that_can_stay_as_it_is_is_examined_only_once(small_demo, monkeypatch):
    mesh = refinement.refine(small_demo.file_of("cat").mesh).fine
    assert refinement.refine(mesh).fine.digest == mesh.digest
    cache.forget()
    monkeypatch.setattr(refinement, "cut_small", None)
    assert refinement.refine(mesh).fine is mesh
