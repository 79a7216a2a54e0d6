"""False positives and power of the tests at α = 0.05: `levels.py [STUDIES] [WORD IN THE SETTING'S NAME]`.

Each study is drawn anew and run through the public function. One row of it is counted, in turn.
"""

import itertools
import sys

import null_studies as made
import numpy as np
from timing import scratch, shared_data

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import divide
from gazecast.analysis.stats.comparison import ComparisonParameters, compare
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.study.study import open_study

DRAWS = 999


def consistency(study, gaze):
    def run(rng, name, seed):
        drawn = made.with_gaze(study, gaze, rng) if gaze else made.relabelled(study, rng)
        return consistency_test(drawn, ConsistencyParameters(object=(name,), relabellings=DRAWS, seed=seed))

    return study, run


def permutation(study, gaze, draw_map, path):
    def run(rng, name, seed):
        mesh = study.mesh_file(name).mesh
        if isinstance(draw_map, float):  # The width of bumps that are planted where the gaze goes.
            spots = rng.choice(made.picture_points(mesh), 3)
            values = made.bumps(mesh, spots, draw_map) + 0.1 * made.smooth_map(rng, mesh)
            drawn = made.with_gaze(study, made.shared_spots(3, 0.8, spots), rng, [name])
        else:
            values, drawn = draw_map(rng, mesh), made.with_gaze(study, gaze, rng, [name]) if gaze else study
        parameters = PermutationParameters(
            model="map", object=(name,), permutations=DRAWS, surrogates=DRAWS, seed=seed
        )
        return permutation_test(made.with_map(drawn, name, values, path), parameters)

    return study, run


def comparison(study, paired, planted):
    def run(rng, name, seed):
        same = made.shared_spots(3, 0.8)(rng, study.mesh_file(name).mesh)
        sides = [
            made.with_gaze(study, made.shared_spots(3, 0.8) if planted else lambda *_: same, rng, [name])
            for _ in "ab"
        ]
        parameters = ComparisonParameters(object=(name,), permutations=DRAWS // 5, seed=seed)
        return compare(made.as_conditions(*sides, paired), parameters)

    return study, run


def settings(folder):
    plain, uneven, sizes, off_centre, untidy = (
        made.stimuli(folder, kind) for kind in ("plain", "uneven", "sizes", "off-centre", "untidy")
    )
    osie, sal3d = (open_study(shared_data() / name) for name in ("osie-flat", "sal3d"))
    three, eight, path = made.shared_spots(3), made.shared_spots(8), folder / "map.npy"
    return {
        "consistency, null: clusters of each observer's own": consistency(plain, made.own_clusters),
        "consistency, null: uneven meshes, uniform gaze": consistency(uneven, made.uniform_with_error),
        "consistency, null: differing silhouettes, uniform gaze": consistency(sizes, made.uniform),
        "consistency, null: differing silhouettes, fixed centre bias": consistency(
            sizes, made.fixed_centre_bias
        ),
        "consistency, null: differing silhouettes, relative centre bias": consistency(
            sizes, made.relative_centre_bias
        ),
        "consistency, null: objects off centre, gaze fixed in the room": consistency(
            off_centre, made.fixed_centre_bias
        ),
        "consistency, null: osie-flat relabelled": consistency(osie, None),
        "consistency, power: 80% of fixations on three shared spots": consistency(
            plain, made.shared_spots(3, 0.8)
        ),
        "permutation, null: three clusters, smooth maps": permutation(plain, three, made.smooth_map, path),
        "permutation, null: eight clusters, skewed maps": permutation(plain, eight, made.skewed_map, path),
        "permutation, null: eight clusters, mostly zero maps": permutation(
            plain, eight, made.sparse_map, path
        ),
        "permutation, null: uneven meshes": permutation(uneven, three, made.smooth_map, path),
        "permutation, null: differing silhouettes, uniform gaze": permutation(
            sizes, made.uniform, made.smooth_map, path
        ),
        "permutation, null: open and many-part meshes": permutation(untidy, three, made.smooth_map, path),
        "permutation, null: osie-flat's observers": permutation(osie, None, made.smooth_map, path),
        "permutation, null: sal3d's pooled gaze": permutation(sal3d, None, made.smooth_map, path),
        "permutation, power: 80% on three bumps 4% wide": permutation(plain, None, 0.04, path),
        "permutation, power: 80% on three bumps 8% wide": permutation(plain, None, 0.08, path),
        "permutation, power: 80% on three bumps 16% wide": permutation(plain, None, 0.16, path),
        "comparison, null: two groups of ten": comparison(plain, False, False),
        "comparison, null: ten observers, paired, uneven meshes": comparison(uneven, True, False),
        "comparison, power: each group has three spots of its own": comparison(plain, False, True),
    }


def p_values(study, run, setting):
    """p and p_paper of one study after another. One that cannot be tested, as with a constant map, is skipped."""
    for at in itertools.count():
        name = study.objects[at % len(study.objects)]
        row = run(np.random.default_rng([1, setting, at]), name, at).table.row(0, named=True)
        if row["p"] is not None:
            yield row["p"], row.get("p_paper")


def main(studies=1000, word=""):
    with scratch() as folder:
        cache.cache_folder().touch()  # A file in the folder's place: no result is needed twice.
        for index, (title, (study, run)) in enumerate(settings(folder).items()):
            if word in title:
                p = np.array(list(itertools.islice(p_values(study, run, index), int(studies))), float)
                sound, paper = divide((p <= 0.05).sum(axis=0), np.isfinite(p).sum(axis=0), np.nan)
                print(
                    f"{title:<68} p {sound:6.1%}   p_paper {paper:6.1%}   ({np.isfinite(p[:, 0]).sum()} studies)",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
