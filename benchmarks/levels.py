"""False positives and power of the tests at α = 0.05: `levels.py [ROWS] [PATTERN IN THE SETTING'S NAME] [SEED]`.

A simulated study has eight objects with gaze drawn independently on each, and each of its rows is counted. Consistency
and comparisons run through their public functions. The permutation test runs from its samples on, so that one draw of
gaze can meet every shipped model.
"""

import dataclasses
import functools
import itertools
import re
import sys
import time
from collections import defaultdict

import null_studies as made
import numpy as np
from null_studies import NAMES, Habits
from timing import scratch, shared_data

from gazecast.analysis.core import cache
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.saliency.models import BUILT_IN, saliency_field
from gazecast.analysis.stats.cases import cases_of
from gazecast.analysis.stats.comparison import ComparisonParameters, compare
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.map_test import pooled_sample, sample_of, surrogate_test
from gazecast.analysis.stats.permutation import PermutationParameters
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.study import open_study

DRAWS = 199
TRACKED = Habits(noise_deg=0.5)
ALL_ROUND = tuple(range(0, 360, 45))


def stage(folder, habits, kind="plain"):
    views = {one.view for one in habits} - {"still"}
    return made.stimuli(folder, views.pop() if views else kind)


def drawn(study, habits, taste_of, rng, design=None):
    """Objects take the habits in turn. With a `design`, who fixates when and from where comes from that."""
    offsets, parts = rng.normal(size=(100, 3)), []
    for name, own in zip(NAMES, itertools.cycle(habits)):
        planned = made.schedule(name, own, design or rng)
        parts.append(made.aimed(study, name, planned, taste_of(study, name, rng), own, rng, offsets))
    return study.with_fixations(Fixations.joined(parts))


def no_taste(study, name, rng):
    return made.anywhere


def own_spots(study, name, rng):
    return made.near(made.spots_on(study, name, rng, 10, 2))


def three_spots(study, name, rng):
    return made.near(made.spots_on(study, name, rng, 3))


def spots_all_round(study, name, rng):
    return made.near(made.spots_on(study, name, rng, 8, all_round=True), 0.9)


# Each of the following returns a function that draws a study and yields its rows' p-values by name.


def consistency(*habits, taste=no_taste, kind="plain"):
    def run(folder, rng, seed):
        if kind == "osie-flat":
            study = made.relabelled(real_study(kind), rng)
        else:
            study = drawn(stage(folder, habits, kind), habits, taste, rng)
        objects = NAMES if "post" in study.objects else ()
        table = consistency_test(
            study, ConsistencyParameters(object=objects, relabellings=DRAWS, seed=seed)
        ).table
        yield from table.select("p", "p_paper").iter_rows(named=True)

    return run


def comparison(a, b, *, taste=three_spots, paired=False, differing=False, a_has_own=False, kind="plain"):
    def run(folder, rng, seed):
        study, parts = stage(folder, (a, b), kind), []
        for name in NAMES:
            common = taste(study, name, rng)
            for side, habits in zip("ab", (a, b), strict=True):
                planned = made.schedule(name, habits, rng, side, "p" if paired else side)
                own = taste(study, name, rng) if differing else common
                if a_has_own:  # Both sides look anywhere on average, but each of A's observers at one place.
                    own = (
                        made.near(made.spots_on(study, name, rng, a.observers, 1), 0.5)
                        if side == "a"
                        else made.anywhere
                    )
                parts.append(made.aimed(study, name, planned, own, habits, rng, rng.normal(size=(100, 3))))
        parameters = ComparisonParameters(object=NAMES, permutations=DRAWS, seed=seed)
        table = compare(study.with_fixations(Fixations.joined(parts)), parameters).table
        yield from table.unique("object", keep="first").select("p").iter_rows(named=True)

    return run


def permutation(habits, *, taste=no_taste, kind="plain", bump_width=None):
    """The models' maps are those for the first study's viewpoints, and all studies keep its schedule."""
    maps, parameters = {}, PermutationParameters()

    def run(folder, rng, seed):
        spots = {}

        def planted(study, name, rng):
            spots[name] = made.spots_on(study, name, rng, 3)
            return made.near(spots[name])

        if kind == "osie-flat":
            study = real_study(kind)
        else:
            bare = stage(folder, [habits], kind)
            study = drawn(bare, [habits], planted if bump_width else taste, rng, np.random.default_rng(0))
        for case in cases_of(
            study, [name for name in study.objects if name != "post"], parameters.selection, parameters
        ):
            name, mesh = case.object_name, case.mesh
            if bump_width:
                tested = {"p": made.bumps(mesh, spots[name], bump_width) + 0.1 * made.smooth_map(rng, mesh)}
            else:
                if name not in maps:
                    maps[name] = {} if kind == "osie-flat" else shipped_maps(study, name)
                tested = maps[name] | {"random": made.random_map(rng, mesh)}
            yield p_values(sample_of(case, case.landed, mesh.vertices[:, 0]), tested, rng)

    return run


def pooled(eyes_of, fixations):
    """Pooled gaze that is uniform over the pictures from eyes that the test does not know."""
    maps = {}

    def run(folder, rng, seed):
        study = made.stimuli(folder, "plain")
        for name in NAMES:
            viewing = viewing_of(study, name)
            mesh, dwell = viewing.mesh, made.pooled_dwell(study, name, eyes_of(rng), fixations, rng)
            if name not in maps:
                maps[name] = shipped_maps(study, name)
            sample = pooled_sample(viewing, dwell, mesh.vertices[:, 0])
            yield p_values(sample, maps[name] | {"random": made.random_map(rng, mesh)}, rng)

    return run


def real_pooled(folder, rng, seed):
    study = real_study("sal3d")
    for case in cases_of(study, study.objects, PermutationParameters().selection, PermutationParameters()):
        yield {"random": surrogate_test(sample_of(case, None, made.smooth_map(rng, case.mesh)), DRAWS, rng).p}


def shipped_maps(study, name):
    """And 'slant', which is highest on the outline, where a tracker's error piles gaze up."""
    return {model: saliency_field(study, name, model).values for model in BUILT_IN} | {
        "slant": -saliency_field(study, name, "visibility").values
    }


def p_values(sample, maps, rng):
    return {
        model: surrogate_test(sample._replace(values=values[sample.vertices]), DRAWS, rng).p
        for model, values in maps.items()
        if np.ptp(values[sample.vertices])
    }


@functools.cache
def real_study(name):
    return open_study(shared_data() / name)


def like(**changes):
    return dataclasses.replace(TRACKED, **changes)


FEW, MANY = like(fixations=(2, 4)), like(fixations=(12, 18))
SETTINGS = {
    "consistency: number and length of fixations": consistency(FEW, like(fixations=(7, 11)), taste=own_spots),
    "consistency: noise and offset": consistency(like(noise_deg=0.2), like(noise_deg=1.2, offset_deg=1)),
    "consistency: data loss": consistency(TRACKED, like(lost_share=0.4)),
    "consistency: distance": consistency(like(distance_mm=450), like(distance_mm=1200)),
    "consistency: sides seen": consistency(TRACKED, like(sides_deg=(0, 90, 180))),
    "consistency: walking": consistency(like(walk_deg=180), like(walk_deg=340)),
    "consistency: turning": consistency(like(view="turning")),
    "consistency: occlusion in a scene": consistency(like(view="screened"), TRACKED),
    "consistency: repeats": consistency(TRACKED, like(repeats=2), taste=own_spots),
    "consistency: unequal groups": consistency(like(observers=4), like(observers=14)),
    "consistency: sizes, centre bias": consistency(TRACKED, taste=lambda *_: made.central(), kind="sizes"),
    "consistency: gaze fixed in the room": consistency(
        TRACKED, taste=lambda *_: made.central(25), kind="off-centre"
    ),
    "consistency: osie-flat relabelled": consistency(kind="osie-flat"),
    "consistency: power": consistency(TRACKED, taste=three_spots),
    "permutation: number and length of fixations": permutation(like(observers=30, fixations=(2, 18))),
    "permutation: noise and offset": permutation(like(noise_deg=1, offset_deg=1)),
    "permutation: data loss": permutation(like(lost_share=0.4)),
    "permutation: distance": permutation(like(distance_mm=300)),
    "permutation: sides seen": permutation(Habits(sides_deg=(0, 0, 0, 90, 180))),
    "permutation: walking": permutation(Habits(walk_deg=340)),
    "permutation: turning": permutation(Habits(view="turning")),
    "permutation: occlusion in a scene": permutation(like(view="screened")),
    "permutation: repeats, shared spots": permutation(like(repeats=2), taste=three_spots),
    "permutation: uneven meshes": permutation(TRACKED, kind="uneven"),
    "permutation: osie-flat's observers": permutation(None, kind="osie-flat"),
    "permutation: pooled, all round": pooled(made.all_round, 5000),
    "permutation: pooled, one side": pooled(made.one_side, 5000),
    "permutation: sal3d's pooled gaze": real_pooled,
    "permutation: power, narrow": permutation(TRACKED, bump_width=0.04),
    "permutation: power, broad": permutation(TRACKED, bump_width=0.12),
    "compare: number and length of fixations": comparison(FEW, MANY),
    "compare: noise and offset": comparison(
        like(fixations=(6, 10)), like(fixations=(6, 10), noise_deg=1.2, offset_deg=0.8)
    ),
    "compare: data loss, paired": comparison(MANY, like(fixations=(12, 18), lost_share=0.45), paired=True),
    "compare: distance": comparison(
        like(fixations=(6, 10), distance_mm=450), like(fixations=(6, 10), distance_mm=1200)
    ),
    "compare: sides seen": comparison(MANY, like(fixations=(12, 18), sides_deg=(60,)), taste=spots_all_round),
    "compare: walking": comparison(MANY, like(fixations=(12, 18), walk_deg=340), taste=spots_all_round),
    "compare: turning, paired": comparison(
        MANY, like(fixations=(12, 18), view="turning"), taste=spots_all_round, paired=True
    ),
    "compare: occlusion in a scene": comparison(MANY, like(fixations=(12, 18), view="screened")),
    "compare: repeats": comparison(TRACKED, like(repeats=3)),
    "compare: unequal groups": comparison(like(observers=5), like(observers=20, fixations=(12, 18))),
    "compare: both walk": comparison(
        like(fixations=(12, 18), walk_deg=180), like(fixations=(12, 18), walk_deg=340), taste=spots_all_round
    ),
    "compare: power, sides 45° apart": comparison(
        MANY, like(fixations=(12, 18), sides_deg=(45,)), differing=True
    ),
    "compare: power, walking": comparison(
        like(fixations=(12, 18), walk_deg=340),
        like(fixations=(12, 18), walk_deg=340),
        taste=spots_all_round,
        differing=True,
    ),
    "compare: power": comparison(TRACKED, TRACKED, differing=True),
    "compare: a small group with places of their own": comparison(
        like(observers=5, fixations=(12, 18)), like(observers=25, fixations=(12, 18)), a_has_own=True
    ),
}


def rejections(run, folder, rows, seed):
    """For each name of a p-value, whether each of the first `rows` that could be computed is significant."""
    found, done = defaultdict(list), 0
    for at in itertools.count():
        for row in run(folder, np.random.default_rng([seed, at]), at):
            known = {name: p for name, p in row.items() if p is not None}
            for name, p in known.items():
                found[name].append(p <= ALPHA)
            done += bool(known)
            if done == rows:
                break
        if done == rows:
            break
    return found


def main(rows=1000, pattern="", seed=1):
    with scratch() as folder, single_threaded_blas():
        # No result is needed in another run.
        cache.stored = lambda inputs, compute: cache.remembered(
            inputs, lambda: {name: np.asarray(array) for name, array in compute().items()}
        )
        for index, (title, run) in enumerate(SETTINGS.items()):
            if re.search(pattern, title):
                start = time.process_time()
                found = rejections(run, folder, int(rows), 1000 * int(seed) + index)
                rates = "  ".join(
                    f"{name} {np.mean(own):.1%}" + (f" of {len(own)}" if len(own) < int(rows) else "")
                    for name, own in found.items()
                )
                print(f"{title:<46}{rows} rows, {time.process_time() - start:3.0f} s:  {rates}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
