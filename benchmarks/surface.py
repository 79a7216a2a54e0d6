"""How far results depend on a file's triangles: each part against its finely cut twins, with the same invented gaze.

python benchmarks/surface.py
"""

import sys
from pathlib import Path

import numpy as np
from timing import scratch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import parts
from shapes import make_study, plane

from gazecast.analysis.gaze.heatmap import heat_map
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.stats.scores import ScoreParameters, score_model
from gazecast.analysis.study.regions import save_regions

TWINS = {
    "cube": [parts.cut(parts.cube(), pieces) for pieces in (1, 4, 16, 64, 128)],
    "box": [parts.cut(parts.box(), pieces) for pieces in (1, 37)],
    "cylinder": [parts.cut(parts.cylinder(), pieces) for pieces in (1, 20)],
    "bracket": [parts.cut(parts.bracket(), pieces) for pieces in (1, 12)],
    "cylinder of 64 and 256 sides": [parts.cut(parts.cylinder(sides), 1) for sides in (64, 256)],
    "flat sheet": [plane(np.linspace(-60, 60, steps)) for steps in (2, 41, 201)],
}


def results(study):
    save_regions(study, "thing", {"top": study.surface("thing").mesh.vertices[:, 1] > 5})
    found = {"peak heat": heat_map(study, "thing").field.values.max()}
    found |= measure_regions(study).table.select("dwell_s", "visible_area_share").mean().row(0, named=True)
    for model in ("lee", "curvature", "learned", "centre-bias"):
        scores = score_model(study, ScoreParameters(model=model)).table.row(0, named=True)
        test = permutation_test(study, PermutationParameters(model=model, permutations=99, surrogates=999))
        numbers = scores | test.table.row(0, named=True)
        names = ("cc", "sim", "nss", "auc", "ceiling_cc", "ceiling_nss", "score", "p")
        found |= {f"{model} {name}": numbers[name] for name in names if numbers[name] is not None}
    return found


with scratch() as folder:
    for part, shapes in TWINS.items():
        first, *others = (
            results(make_study(Path(folder) / f"{part} {at}", shape, parts.gaze_rows()))
            for at, shape in enumerate(shapes)
        )
        print(f"{part}, {', '.join(f'{len(vertices):,}' for vertices, _ in shapes)} vertices:")
        gaps = sorted(
            (abs(other[name] - first[name]) / (abs(first[name]) or 1.0), name, other[name])
            for other in others
            for name in first
        )
        for gap, name, value in gaps[::-1][: max(1, sum(gap > 0.03 for gap, *_ in gaps))]:
            print(f"  {name}: {first[name]:.4g} against {value:.4g}, {gap:.1%}", flush=True)
