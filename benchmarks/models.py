"""Time every saliency model from an empty cache, and the leaderboard and the fit.

`python benchmarks/models.py accuracy` instead prints the learned model's reference correlation on sal3d as
the meshes are given, turned, and simplified.
"""

import sys
from functools import partial

import inputs
import numpy as np
import open3d
import scipy
from timing import command, empty_cache, report, scratch, seconds, shared_data

from gazecast.analysis.core.progress import silent
from gazecast.analysis.evaluation.leaderboard import reference_density
from gazecast.analysis.gaze.heatmap import pooled_gaze
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import weld
from gazecast.analysis.saliency.models import BUILT_IN
from gazecast.analysis.stats.metrics import correlation
from gazecast.analysis.study.study import open_study

MODELS = ("learned", "song", "wu", "lee", "curvature", "centre-bias", "facing")


def predict(model, mesh):
    """On a copy, so that nothing derived from the mesh is left from an earlier run."""
    viewing = Viewing.of(Mesh(mesh.vertices, mesh.triangles), np.array([0.0, 1.0, 0.0]))
    return BUILT_IN[model].compute(viewing, silent)


def time_models(folder):
    for count, target in ((100_000, "3 s"), (1_000_000, "at most ten times that of 100,000")):
        path = inputs.mesh_path(folder, count)
        mesh = open_study(path).mesh_file(path.stem).mesh
        for model in MODELS:
            took = seconds(partial(predict, model, mesh), 2, empty_cache)
            report(f"{model}, {len(mesh):,} vertices", took, target=target)
            if count == 100_000 and model in MODELS[:3]:
                empty_cache()
                report("  the whole command", command("saliency", path, "--model", model)[0], target=target)


def time_studies(folder):
    for title, path in (
        ("sal3d", shared_data() / "sal3d"),
        ("15 objects", inputs.study(folder / "study").path),
    ):
        empty_cache()
        report(f"leaderboard, {title}", command("leaderboard", path)[0])
        report("  again", command("leaderboard", path)[0])
        empty_cache()
        report(f"fit, {title}", command("fit", path, "--save-as", folder / f"{title}.npz")[0])


def simplified_prediction(mesh):
    vectors = open3d.utility
    shape = open3d.geometry.TriangleMesh(
        vectors.Vector3dVector(mesh.vertices.copy()), vectors.Vector3iVector(mesh.triangles.copy())
    ).simplify_quadric_decimation(len(mesh.triangles) // 4)
    coarse = weld(np.asarray(shape.vertices), np.asarray(shape.triangles)).mesh
    return predict("learned", coarse)[scipy.spatial.KDTree(coarse.vertices).query(mesh.vertices)[1]]


def turned_prediction(degrees, mesh):
    turn = scipy.spatial.transform.Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    return predict("learned", Mesh(mesh.vertices @ turn.T, mesh.triangles))


def accuracy():
    study = open_study(shared_data() / "sal3d")
    variants = {f"turned by {degrees}°": partial(turned_prediction, degrees) for degrees in (0, 90, 180)}
    for title, variant in (variants | {"a quarter of the triangles": simplified_prediction}).items():
        scores = []
        for name in study.objects:
            mesh = study.mesh_file(name).mesh
            human = reference_density(mesh, pooled_gaze(study, name).welded)
            known = np.isfinite(human)
            scores.append(correlation(variant(mesh)[known], human[known], mesh.vertex_areas[known]))
        print(f"{title:<30}{np.mean(scores):.3f}  (lowest {min(scores):.2f})", flush=True)


if __name__ == "__main__":
    with scratch() as folder:
        if sys.argv[1:] == ["accuracy"]:
            accuracy()
        else:
            time_models(folder)
            time_studies(folder)
