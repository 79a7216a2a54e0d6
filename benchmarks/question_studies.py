"""False positives and power of the tests in docs/questions.md, on simulated studies.

    python benchmarks/question_studies.py regions|whole|overall [STUDIES] [CPU SECONDS] [PATTERN IN THE SETTING'S NAME]

Each study gives one p for each test, so the counts are independent. `regions` has one object and one region a study,
and runs from the places on, without tables. `whole` and `overall` have four objects, and run through the public
functions. The settings take turns until either limit is reached, and the counts are printed now and then.
"""

import dataclasses
import functools
import math
import re
import sys
import time
from collections import defaultdict

import null_studies as made
import numpy as np
from timing import scratch

from gazecast.analysis import api as gc
from gazecast.analysis.core import cache, parallel
from gazecast.analysis.core.arrays import length
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import silent
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.reduction import reduce
from gazecast.analysis.stats import first_look, region_comparison, region_preference
from gazecast.analysis.stats.places import places_in
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.stats.sides import Sides, blurs_deg

OBJECTS = ("bust", "cat", "duck", "pebble")
CELL_MM, REGION_MM = 4.0, 15.0
USUAL = made.Habits(observers=12, fixations=(6, 10), noise_deg=0.5)
FEW_DRAWS = {
    "consistency": {"relabellings": 99},
    "permutation": {"permutations": 99, "surrogates": 99},
    "compare": {"permutations": 99},
}
SETTINGS = {
    "alike": ({}, {}),
    "4 against 15 fixations": ({"fixations": (3, 5)}, {"fixations": (13, 17)}),
    "noise of 0.3° against 1.2°": ({"noise_deg": 0.3}, {"noise_deg": 1.2}),
    "offsets of 0° against 1°": ({}, {"offset_deg": 1.0}),
    "400 against 1200 mm": ({"distance_mm": 400, "noise_deg": 0.7}, {"distance_mm": 1200, "noise_deg": 0.7}),
    "other sides seen": ({"sides_deg": (0, 0, 45)}, {"sides_deg": (0, 45, 45, 90)}),
    "18 against 6 with repeats": ({"observers": 18}, {"observers": 6, "repeats": 3}),
    "own places": ({}, {"observers": 6, "fixations": (25, 35)}),
    **{
        f"power, {count} a side": ({"observers": count, "fixations": (13, 17)},) * 2 for count in (12, 30, 60)
    },
}


@functools.cache
def stage(folder, objects, region=""):
    """A study without gaze, and each object's three spots. The region is round the first, or the 'low' part."""
    folder = folder / "-".join((*objects, region))
    (folder / "meshes").mkdir(parents=True)
    for name in objects:
        mesh = reduce(made.shape(name), CELL_MM).coarse
        (folder / "meshes" / f"{name}.ply").write_bytes(ply_bytes(mesh.vertices, mesh.triangles))
    study = gc.open_study(folder).save_settings({("parameters",): FEW_DRAWS})
    spots = {name: made.spots_on(study, name, np.random.default_rng(0), 3) for name in objects}
    for name in objects if region else ():
        vertices = study.surface(name).mesh.vertices
        inside = vertices[:, 1] < -25 if region == "low" else length(vertices - spots[name][0]) < REGION_MM
        gc.save_regions(study, name, {region: inside})
    return study, spots


def own_places(rng, taste):
    """Each observer gives 70% of their gaze to one place, drawn as the taste would. So the mean taste stays."""

    def returning(candidates, observer):
        pulls = taste(candidates, observer) * np.ones(candidates.shape[:2])
        first = np.unique(observer, return_index=True)[1]
        chosen = [
            rng.choice(own, p=pull / pull.sum())
            for own, pull in zip(candidates[first], pulls[first], strict=True)
        ]
        returns = rng.random(len(observer)) < 0.7
        candidates[returns] = np.array(chosen)[observer[returns], None]
        return pulls

    return returning


def simulated(study, setting, rng, **tastes):
    """Each of the sides `a` and `b` that is given has a taste for each object."""
    parts = []
    for side, taste in tastes.items():
        habits = dataclasses.replace(USUAL, **SETTINGS[setting][side == "b"])
        offsets = rng.normal(size=(habits.observers, 3))
        for name in study.objects:
            own = own_places(rng, taste[name]) if setting == "own places" and side == "b" else taste[name]
            planned = made.schedule(name, habits, rng, side, side)
            parts.append(made.aimed(study, name, planned, own, habits, rng, offsets))
    return study.with_fixations(gc.Fixations.joined(parts))


def region_ps(folder, setting, at, rng):
    """For power, B's gaze is not drawn to the region's spot; against chance, it is."""
    has_effect, name = "power" in setting, OBJECTS[at % len(OBJECTS)]
    study, spots = stage(folder, (name,), "spot" if has_effect or at // len(OBJECTS) % 2 else "low")
    shared = {name: made.near(spots[name])}
    pair = simulated(
        study, setting, rng, a=shared, b={name: made.near(spots[name][1:])} if has_effect else shared
    )
    used = gc.RegionComparisonParameters(by="condition", a=("a",), b=("b",), seed=at)
    sides = Sides(next(places_in(pair, used, silent)), used, blurs_deg(pair, used))
    alone = simulated(study, setting, rng, b=shared if has_effect else {name: made.anywhere})
    against = gc.RegionPreferenceParameters(seed=at)
    return {
        "compare-regions": region_comparison._test(sides, 0, used.measure)[0]["p"],
        "first-look": first_look._test(sides, 0).get("p"),
        "region-preference": region_preference._test(
            next(places_in(alone, against, silent)), against.noise_deg
        )[0].get("p"),
    }


def whole_ps(folder, setting, at, rng):
    """For power, gaze goes to the spots that model A marks, but only in the first half of the trial."""
    study, spots = stage(folder, OBJECTS)
    shared, even = (
        {name: made.near(own) for name, own in spots.items()},
        dict.fromkeys(OBJECTS, made.anywhere),
    )
    if "power" not in setting:
        alone = changing = simulated(study, setting, rng, b=even)
        models = {}
    else:
        alone, late = (simulated(marked(study), setting, rng, b=taste) for taste in (shared, even))
        halves = [
            one.recorded[(one.recorded.onset_s < made.TRIAL_S / 2 - 0.05) == is_early]
            for one, is_early in ((alone, True), (late, False))
        ]
        changing, models = marked(study).with_fixations(gc.Fixations.joined(halves)), {"a": "spots"}
    summary = gc.analyse(alone, "compare-models", **models).summary
    changes = gc.analyse(
        changing, "time-course", model=models.get("a", "curvature"), step_s=made.TRIAL_S / 2, seed=at
    ).changes
    return {
        "compare-models": summary.filter(score="normal")["p"][0],
        "time-course": changes.filter(measure="agreement")["p"][0],
        "time-course, auc": changes.filter(measure="auc")["p"][0],
    }


def overall_ps(folder, setting, at, rng):
    """For power, gaze goes to the spots that the model marks, and each side has a spot of its own."""
    study, spots = stage(folder, OBJECTS)
    a, b, every = (
        {name: made.near(own[some]) for name, own in spots.items()} for some in ([0], [1], [0, 1, 2])
    )
    if "power" in setting:
        alone, pair = (
            simulated(marked(study), setting, rng, b=every),
            simulated(study, setting, rng, a=a, b=b),
        )
    else:
        alone = simulated(study, setting, rng, b=dict.fromkeys(OBJECTS, made.anywhere))
        pair = simulated(study, setting, rng, a=every, b=every)
    model = "spots" if "power" in setting else "learned"
    tests = gc.analyse(alone, "overall", of=("consistency", "permutation"), model=model, seed=at).table
    return dict(tests["test", "p"].rows()) | dict(
        gc.analyse(pair, "overall", of="compare", seed=at).table["test", "p"].rows()
    )


@functools.cache
def marked(study):
    """With the model 'spots'."""
    (study.path / "saliency" / "spots").mkdir(parents=True)
    for name, own in stage(study.path.parent, OBJECTS)[1].items():
        values = made.bumps(reduce(made.shape(name), CELL_MM).coarse, own, 0.04)
        np.savetxt(study.path / "saliency" / "spots" / f"{name}.txt", values)
    return gc.open_study(study.path)


def main(kind, studies=1000, cpu_s=math.inf, pattern=""):
    measure, found = (
        {"regions": region_ps, "whole": whole_ps, "overall": overall_ps}[kind],
        defaultdict(lambda: defaultdict(list)),
    )
    parallel.CORES = 1  # The jobs are too small to share.
    with scratch() as folder, single_threaded_blas():
        # No result is needed in another run.
        cache.stored = lambda inputs, compute: cache.remembered(
            inputs, lambda: {name: np.asarray(array) for name, array in compute().items()}
        )
        for at in range(int(studies)):
            for index, setting in enumerate(SETTINGS):
                if re.search(pattern, setting):
                    for test, p in measure(folder, setting, at, np.random.default_rng([index, at])).items():
                        found[setting][test] += [] if p is None or math.isnan(p) else [p < ALPHA]
            if (at + 1) % 25 == 0:
                report(found)
            if time.process_time() > float(cpu_s):
                break
    report(found)


def report(found):
    for setting, tests in found.items():
        print(f"{setting}: " + ", ".join(f"{test} {sum(own)} of {len(own)}" for test, own in tests.items()))
    print(f"{time.process_time():.0f} CPU seconds\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
