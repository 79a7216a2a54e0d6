"""Coverage and false positives of the estimates behind docs/questions.md, on simulated arrays.

python benchmarks/question_levels.py [RUNS]
"""

import sys

import numpy as np

from gazecast.analysis.stats import shares
from gazecast.analysis.stats.crossed import observer_mean, over_both

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000


def coverage(rng, observers, objects, spreads, missing=0.0, pairs=False, skewed=False):
    """Whether the crossed interval, and those over one sample alone, hold the true mean."""
    draw = (lambda size: rng.exponential(size=size) - 1) if skewed else rng.standard_normal
    of_observer, of_object, noise = spreads
    values = (
        of_observer * draw((observers, 1)) + of_object * draw(objects) + noise * draw((observers, objects))
    )
    if pairs:
        luck = np.triu(rng.standard_normal((objects, observers, observers)), 1)
        both = (values.T[:, :, None] + values.T[:, None, :]) / 2 + luck + luck.transpose(0, 2, 1)
        values = (both * ~np.eye(observers, dtype=bool)).sum(axis=2).T / (observers - 1)
    values[rng.random(values.shape) < missing] = np.nan
    estimates = [observer_mean(column, of_pairs=pairs) for column in values.T if np.isfinite(column).any()]
    seen = values[np.isfinite(values).any(axis=1)]
    found = (
        over_both(estimates),
        observer_mean(np.array([one.value for one in estimates])).interval,
        observer_mean(np.nanmean(seen, axis=1)).interval,
    )
    return [one.low <= 0 <= one.high for one in found]


def fixations(
    rng, sizes, counts, paired=False, repeats=1, arcs=((0, 0), (0, 0)), exposure=0.1, pull=(3, 3), stay=0.3
):
    """A place whose odds are `pull` times those of its exposure. A rival draws gaze away on one side of the object."""
    parts = []
    taste = rng.normal(0, 0.5, sum(sizes))
    for side in (0, 1):
        for person in range(sizes[side]):
            observer = person if paired or side == 0 else sizes[0] + person
            for _ in range(repeats):
                count = 1 + rng.poisson(counts[side] - 1)
                angle = np.linspace(*arcs[side], count)[:: rng.choice([-1, 1])]
                exposed = exposure * np.cos(np.radians(angle)).clip(0)
                liking = 1.0 if pull[side] == 1 else pull[side] * np.exp(taste[observer])
                rival = np.where((angle > 40) & (pull[side] != 1), 3, 1)
                odds = liking / rival * exposed / (1 - exposed)
                inside = rng.random(count) < odds / (1 + odds)
                for at in np.flatnonzero(rng.random(count) < stay):  # A second look at the same spot.
                    inside[at] = inside[max(at - 1, 0)]
                ids = np.tile([[observer], [side], [len(parts)]], count)
                parts.append(np.vstack([ids, inside, rng.gamma(4, 0.08, count), exposed, angle]))
    return np.hstack(parts)


def rejections(rng, **setting):
    """Whether the sides' shares differ, their first looks differ, and A's share differs from exposure."""
    observer, side, trial, inside, dwell, exposure, angle = fixations(rng, **setting)
    sample, in_a = shares.Sample(observer.astype(int), int(observer.max()) + 1), side == 0
    angles, view = np.unique(np.radians(5 * np.round(angle / 5)), return_inverse=True)
    likeness = shares.alike(np.column_stack([np.cos(angles), np.sin(angles)]))
    equal = sample.equally(dwell * in_a) + sample.equally(dwell * ~in_a)
    unseen, step = shares.not_yet_seen(inside, trial.astype(int))
    found = [
        shares.share_difference([sample] * 2, inside, weights, exposure, in_a)
        for weights in (
            shares.balanced(equal, in_a, view, likeness),
            shares.balanced(unseen, in_a, view, likeness, step),
        )
    ]
    found.append(shares.beyond_chance(sample, inside, dwell * in_a, exposure))
    return [one.interval.p < 0.05 for one in found]


def main():
    rng = np.random.default_rng(0)
    print("coverage, %: crossed | objects alone | observers alone")
    for name, setting in {
        "30 x 16, all vary": (30, 16, (1, 1, 1)),
        "30 x 16, noise only": (30, 16, (0, 0, 1)),
        "10 x 16, observers vary": (10, 16, (1, 0, 1)),
        "30 x 4, objects vary": (30, 4, (0, 1, 1)),
        "6 x 3, all vary": (6, 3, (1, 1, 1)),
        "15 x 15, half missing": (15, 15, (1, 0.5, 1), 0.5),
        "15 x 15, of pairs": (15, 15, (1, 0.3, 1), 0, True),
        "15 x 15, skewed": (15, 15, (1, 1, 1), 0, False, True),
    }.items():
        print(f"{name:34}", (100 * np.mean([coverage(rng, *setting) for _ in range(RUNS)], axis=0)).round(1))
    print("p < 0.05, %: share | first look | against exposure (a null only where it says 'no pull')")
    alike, few = {"sizes": (15, 15), "counts": (10, 10)}, {"sizes": (6, 24), "counts": (4, 15)}
    for name, setting in {
        "alike": alike,
        "4 against 15 fixations": alike | {"counts": (4, 15)},
        "and 6 against 24 observers": few,
        "and a rare place, no pull": few | {"exposure": 0.03, "pull": (1, 1)},
        "and a common place, no pull": few | {"exposure": 0.2, "pull": (1, 1)},
        "15 observers, 3%, no pull": alike | {"exposure": 0.03, "pull": (1, 1)},
        "15 observers, 10%, no pull": alike | {"pull": (1, 1)},
        "paired, 4 against 15": alike | {"counts": (4, 15), "paired": True},
        "4 repeats": {"sizes": (8, 8), "counts": (5, 10), "repeats": 4},
        "other sides seen": alike | {"arcs": ((-30, 60), (0, 150))},
        "other sides seen, no pull": alike | {"arcs": ((-30, 60), (0, 150)), "pull": (1, 1)},
        "power: odds 3 against 9": alike | {"pull": (3, 9)},
    }.items():
        print(
            f"{name:34}", (100 * np.mean([rejections(rng, **setting) for _ in range(RUNS)], axis=0)).round(1)
        )


if __name__ == "__main__":
    main()
