"""False positives of the analyses in docs/questions.md, on whole simulated studies whose sides share one taste.

python benchmarks/question_studies.py [STUDIES] [regions|overall]
"""

import dataclasses
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from null_studies import Habits, aimed, anywhere, near, schedule, spots_on, stimuli

from gazecast.analysis import api as gc
from gazecast.analysis.core.arrays import length

OBJECTS = ("bust", "cat", "duck", "pebble")
USUAL = Habits(observers=12, fixations=(6, 10), noise_deg=0.5)
FEW_DRAWS = {
    "consistency": {"relabellings": 99},
    "permutation": {"permutations": 99, "surrogates": 99},
    "compare": {"permutations": 99},
}
SETTINGS = {
    "alike": ({}, {}),
    "4 against 15 fixations": ({"fixations": (3, 5)}, {"fixations": (13, 17)}),
    "noise 0.3° against 1.2°": ({"noise_deg": 0.3}, {"noise_deg": 1.2}),
    "offsets of 0° against 1°": ({}, {"offset_deg": 1.0}),
    "other sides seen": ({"sides_deg": (0, 0, 45)}, {"sides_deg": (0, 45, 45, 90)}),
    "6 against 18, 3 repeats": ({"observers": 6, "repeats": 3}, {"observers": 18}),
}


def simulated(study, tastes, sides, rng):
    parts = []
    for side, changes, taste in zip("ab", sides, tastes, strict=True):
        habits = dataclasses.replace(USUAL, **changes)
        offsets = rng.normal(size=(habits.observers, 3))
        for name in OBJECTS:
            fixations = schedule(name, habits, rng, side, side)
            parts.append(aimed(study, name, fixations, taste[name], habits, rng, offsets))
    return study.with_fixations(gc.Fixations.joined(parts))


def region_ps(shared, even):
    looks, course = (
        gc.analyse(shared, "first-look", by="condition"),
        gc.analyse(shared, "time-course", model="curvature"),
    )
    compared = gc.analyse(shared, "compare-regions").table
    return {
        "shares": compared["p"],
        "(equal noise)": compared["p_equal_noise"],
        "first look": looks.tests["p"],
        "(in seconds)": looks.tests["p_seconds"],
        "change": course.changes["p"],
        "against exposure": gc.analyse(even, "region-preference", condition="b").table["p"],
    }


def overall_ps(shared, even):
    tests = gc.analyse(even, "overall", of=("consistency", "permutation"), model="facing").table
    return dict(tests["test", "p"].rows()) | {
        "compare": gc.analyse(shared, "overall", of="compare").table["p"]
    }


def main(folder, studies, measure):
    rng, study = np.random.default_rng(0), stimuli(folder)
    study = study.save_settings({("parameters",): FEW_DRAWS})
    spots = {name: spots_on(study, name, rng, 3) for name in OBJECTS}
    for name, own in spots.items():
        vertices = study.surface(name).mesh.vertices
        gc.save_regions(study, name, {"spot": length(vertices - own[0]) < 15, "low": vertices[:, 1] < -25})
    shared, even = {name: near(own) for name, own in spots.items()}, dict.fromkeys(OBJECTS, anywhere)
    doubled = {name: near(own[[0, 0, 0, 1, 2]]) for name, own in spots.items()}
    runs = {name: (sides, shared) for name, sides in SETTINGS.items()} | {
        "power: a spot pulls thrice": (({}, {}), doubled)
    }
    for setting, (sides, second) in runs.items():
        found = defaultdict(list)
        for _ in range(studies):
            pair = simulated(study, (shared, second), sides, rng), simulated(study, (even, even), sides, rng)
            for test, ps in measure(*pair).items():
                ps = np.atleast_1d(np.array(ps, float))
                found[test] += ps[:: 2 if second is doubled and len(ps) == 2 * len(OBJECTS) else 1].tolist()
        rates = (
            f"{test} {np.mean(np.array(ps)[np.isfinite(ps)] < 0.05):.1%} of {np.isfinite(ps).sum()}"
            for test, ps in found.items()
        )
        print(f"{setting}: {', '.join(rates)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GAZECAST_CACHE"] = str(Path(scratch) / "cache")
        main(
            Path(scratch),
            int(sys.argv[1]) if len(sys.argv) > 1 else 100,
            overall_ps if "overall" in sys.argv else region_ps,
        )
