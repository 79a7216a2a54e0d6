"""The speed of the tests and of the report."""

import inputs
import numpy as np
from timing import command, empty_cache, report, scratch, seconds

from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import permutation_test
from gazecast.analysis.stats.shuffling import permuted_scores
from gazecast.analysis.study.study import open_study


def permutations():
    rng = np.random.default_rng(0)
    values, areas = rng.random((2, 100_000)) + 0.1
    for fixations in (38, 113):  # Ten and thirty of the paper's observers.
        fixated = rng.choice(len(values), fixations)
        weights = np.bincount(fixated, minlength=len(values)).astype(float)
        masses = values * areas

        def shuffle(fixated=fixated, masses=masses):
            return [(rng.permutation(masses)[fixated] / areas[fixated]).sum() for _ in range(1000)]

        ours = seconds(lambda weights=weights: permuted_scores(values, areas, weights, 100_000, rng), 5)
        report(
            f"100,000 permutations, 100,000 vertices, {fixations} fixations",
            ours,
            100 * seconds(shuffle, 1),
            "1,000×",
        )


def both_tests(folder):
    path = inputs.study(folder / "study").path

    def both(delta_deg):
        study = open_study(path)
        consistency_test(study, ConsistencyParameters(delta_deg=delta_deg))
        permutation_test(study)

    report("Both tests, 30 × 15 study, cold", seconds(lambda: both(1.0), 2, empty_cache), target="20 s")
    deltas = iter((1.1, 1.2, 1.3))
    report("  after a change of δ", seconds(lambda: both(next(deltas))), target="1 s")
    report(
        "  `gazecast consistency` after a change of δ", command("consistency", path, "--delta-deg", 1.4)[0]
    )


def demo_report(folder):
    write_demo(folder / "demo")
    empty_cache()
    report(
        "The demo's report, cold",
        command("report", folder / "demo", "-o", folder / "report.html")[0],
        target="30 s",
    )


if __name__ == "__main__":
    with scratch() as folder:
        permutations()
        both_tests(folder)
        demo_report(folder)
