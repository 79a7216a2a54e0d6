"""Fixations, markers and the whole import, beside pymovements and OpenCV.

    GAZECAST_DATA=... python benchmarks/tracking.py --peer PYTHON [part ...]

PYTHON is an interpreter that has pymovements. The parts are agreement, vendors, detector, tags, poses, chain.
"""

import argparse
import itertools
import json
import subprocess
import time

import cv2
import numpy as np
import polars as pl
from timing import command, empty_cache, report, scratch, seconds, shared_data

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.geometry.poses import to_head
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.simulator.raw import write_raw_study, write_recording
from gazecast.analysis.simulator.raw_session import NO_NOISE, Noise, Session, Shown
from gazecast.analysis.simulator.raw_truth import recovery
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters, cohen_kappa, detect_fixations, within
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.pose.marker_pose import marker_poses, pose_in_picture
from gazecast.analysis.tracking.pose.markers import SQUARE, Layout, dictionary
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Samples, angles_of, directions_of

PAPER = FixationParameters(detector="paper")
REFINEMENTS = ("NONE", "SUBPIX", "CONTOUR", "APRILTAG")
# Runs in the peer's interpreter: for each job, the spans of its fixations and the seconds that they took.
PEER = """
import json, sys, time
import numpy as np
from pymovements.events import idt, ivt
from pymovements.transforms.numpy import pos2vel
results = []
for path, method, threshold, shortest_ms, smoothing in json.load(sys.stdin):
    rows = np.load(path)
    step_ms = round(1000 * np.median(np.diff(rows[:, 0])))
    options = {"timesteps": step_ms * np.arange(len(rows)), "minimum_duration": shortest_ms}
    start = time.perf_counter()
    if method == "idt":
        events = idt(rows[:, 1:], dispersion_threshold=threshold, **options)
    else:
        events = ivt(pos2vel(rows[:, 1:], 1000 / step_ms, smoothing), velocity_threshold=threshold, **options)
    took = time.perf_counter() - start
    edges = [events.frame[edge] for edge in ("onset", "offset")]
    edges = [edge.dt.total_milliseconds() if edge.dtype.is_temporal() else edge for edge in edges]
    results.append(([(int(a) // step_ms, int(b) // step_ms) for a, b in zip(*edges)], took))
print(json.dumps(results))
"""


def ask_peer(python, jobs):
    done = subprocess.run(
        [python, "-c", PEER], input=json.dumps(jobs), text=True, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def agreement(folder, peer):
    paths = sorted((shared_data() / "lund2013").glob("*.csv"))
    tables, gazes = [pl.read_csv(path) for path in paths], [read_recording(path).gaze for path in paths]
    coders = [[table[name].to_numpy() == 1 for table in tables] for name in ("label_mn", "label_ra")]

    def kappas(labels):
        return [cohen_kappa(np.concatenate(labels), np.concatenate(coder)) for coder in coders]

    def show(name, labels):
        means = [np.mean(list(map(cohen_kappa, labels, coder))) for coder in coders]
        print(
            "{:<52}κ with MN {:.3f}, RA {:.3f}; mean of files {:.3f}, {:.3f}".format(
                name, *kappas(labels), *means
            )
        )

    show("Lund: default detector (target: κ ≥ 0.85)", [detect_fixations(gaze).members() for gaze in gazes])
    show("Lund: the paper's detector", [detect_fixations(gaze, PAPER).members() for gaze in gazes])
    show("Lund: coder RA", coders[1])
    if peer:
        for number, table in enumerate(tables):
            np.save(folder / f"{number}.npy", table["time_s", "x_deg", "y_deg"].to_numpy())
        settings = [("idt", *s, "") for s in itertools.product((0.5, 1, 1.5, 2), (40, 100))]
        settings += itertools.product(
            ["ivt"], (15, 20, 25, 30, 40, 50), (20, 40, 60), ("smooth", "neighbors")
        )
        jobs = [
            (str(folder / f"{number}.npy"), *setting) for setting in settings for number in range(len(tables))
        ]
        results, labelled = iter(ask_peer(peer, jobs)), {}
        for setting in settings:
            spans = [np.array(next(results)[0], float).reshape(-1, 2) for _ in tables]
            labelled[setting] = [
                within(np.arange(len(table)), own[:, 0], own[:, 1] - own[:, 0])
                for table, own in zip(tables, spans, strict=True)
            ]
        best = max(labelled, key=lambda setting: sum(kappas(labelled[setting])))
        show(f"Lund: pymovements, best of {len(settings)}: {' '.join(map(str, best))}", labelled[best])


def vendors(folder, peer):
    for name in ("neon-native", "pupil-cloud-export", "pupil-core-export"):
        recording = read_recording(shared_data() / "trackers" / name)
        gaze, own = recording.gaze, recording.vendor_fixations
        theirs = within(gaze.time_s, *own.T)[gaze.valid]
        print(f"{name}: the vendor has {len(own)} fixations, median {1000 * np.median(own[:, 1]):.0f} ms")
        for parameters in (FixationParameters(), PAPER):
            found = detect_fixations(gaze, parameters)
            ours = found.members()[gaze.valid]
            same = f"{(ours == theirs).mean():.0%} of samples alike, κ {cohen_kappa(ours, theirs):.2f}"
            print(f"  {parameters.detector}: {found.summary()}; {same}")


def detector(folder, peer):
    rng, time_s = np.random.default_rng(0), np.arange(720_000) / 200
    holds = np.round(200 * (0.1 + rng.gamma(3, 0.07, 20_000))).astype(int)
    angles = np.repeat(rng.normal(0, 6, (len(holds), 2)), holds, axis=0)[: len(time_s)]
    angles = np.column_stack([np.convolve(axis, np.ones(7) / 7, "same") for axis in angles.T])
    directions = directions_of(angles + rng.normal(0, 0.08, angles.shape))
    rows = np.column_stack([time_s, angles_of(directions)])
    np.save(folder / "hour.npy", rows)
    baseline = ask_peer(peer, [(str(folder / "hour.npy"), "idt", 1.0, 100, "")])[0][1] if peer else None
    for title, parameters in (("The paper's detector", PAPER), ("The default detector", None)):
        ours = seconds(
            lambda parameters=parameters: detect_fixations(Samples(time_s, directions), parameters)
        )
        report(f"{title}, an hour at 200 Hz, against I-DT", ours, baseline, "20×" * bool(parameters))
    pl.DataFrame(rows, ["time_s", "x_deg", "y_deg"]).write_csv(folder / "hour.csv", float_precision=4)
    report("gazecast fixations, the same hour as CSV", command("fixations", folder / "hour.csv")[0])


def opencv_detector(refinement):
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = getattr(cv2.aruco, f"CORNER_REFINE_{refinement}")
    return cv2.aruco.ArucoDetector(dictionary("tag36h11"), settings)


def tags(folder, peer):
    lens = Lens(np.array([[329.873, 0, 528], [0, 332.946, 396], [0, 0, 1]]), np.zeros(0))
    paths = (shared_data() / "markers").glob("rotation_*.png")
    pictures = {int(path.stem.split("_")[1]): cv2.imread(str(path), 0) for path in paths}

    def ours(grey):
        return pose[0] if (pose := pose_in_picture(grey, Layout.single("tag36h11", 76, 65), lens)) else None

    def theirs(grey, refinement):
        if len(corners := opencv_detector(refinement).detectMarkers(grey)[0]):
            turn = cv2.solvePnP(
                65 * SQUARE, corners[0][0], lens.matrix, None, flags=cv2.SOLVEPNP_IPPE_SQUARE
            )[1]
            return cv2.Rodrigues(turn)[0]
        return None

    for name, find in {
        "Gazecast": ours,
        **{f"OpenCV {r}": lambda grey, r=r: theirs(grey, r) for r in REFINEMENTS},
    }.items():
        turns = {angle: turn for angle, grey in pictures.items() if (turn := find(grey)) is not None}
        errors = [
            abs(np.degrees(np.arctan2(turn[0, 2], -turn[2, 2])) - angle) for angle, turn in turns.items()
        ]
        print(
            f"Tag angle, {name:<18}{len(errors)} of {len(pictures)} found, {np.mean(errors):.2f}° off on average"
        )


def poses(folder, peer):
    mesh, spots, _ = sculpt("bust", 2.5)
    centre, layout = np.array([0.0, 80, 100]), Layout.sheet("tag36h11", 40)
    session = Session(np.random.default_rng(1), Noise(), head_movement=2)
    session.show(Shown("bust", "", type(mesh)(mesh.vertices + centre, mesh.triangles), spots + centre), 20)
    write_recording(folder / "film", session, 30)
    recording = read_recording(folder / "film")
    video, lens = recording.video, recording.lens
    truth = to_head(*session.head(video.time_s), centre)

    def accuracy(seen):
        errors = angle_deg(seen, truth)
        found = f"{np.isfinite(errors).sum()} of {len(errors)} frames"
        print(
            f"    {found}; the object's direction is {np.nanmedian(errors):.4f}° off, at most {np.nanmax(errors):.3f}°"
        )

    def follow():
        (track,) = marker_poses(video, lens, [(layout, -1, 30)])
        return to_head(*track.at(video.time_s, 0), centre)

    def every_frame(refinement):
        finder, seen = opencv_detector(refinement), np.full_like(truth, np.nan)
        for number, grey in video.frames(range(len(truth))):
            corners, ids, _ = finder.detectMarkers(grey)
            if len(corners) and (known := np.ravel(ids) < len(layout.ids)).any():
                points, pixels = layout.corners[np.ravel(ids)[known]], np.array(corners)[known]
                camera = raw_video.CAMERA_MATRIX, raw_video.DISTORTION
                _, turn, shift = cv2.solvePnP(points.reshape(-1, 3), pixels.reshape(-1, 2), *camera)
                seen[number] = cv2.Rodrigues(turn)[0] @ centre + shift.ravel()
        return seen

    ours = seconds(follow, before=empty_cache)
    report(f"Marker poses, {len(truth)} simulated 720p frames, with decoding", ours)
    accuracy(follow())
    for refinement in REFINEMENTS:
        times = []
        for _ in range(1 if refinement == "APRILTAG" else 3):
            start = time.perf_counter()
            seen = every_frame(refinement)
            times.append(time.perf_counter() - start)
        report(f"  against detecting on every frame, refinement {refinement}", ours, min(times), "2×")
        accuracy(seen)


def chain(folder, peer):
    for name, noise, observers in (("no noise", NO_NOISE, 3), ("0.8° of error", Noise(0.8), 16)):
        study = folder / name
        write_raw_study(study, seed=7, observers=observers, trial_s=5, noise=noise)
        if observers == 3:
            empty_cache()
            report("gazecast import, 3 recordings of 30 s", command("import", study)[0])
            report("  again, from the cache", command("import", study)[0])
        result = import_study(open_study(study))
        found = recovery(result.study)
        both = found.drop_nulls()
        planted, recovered = both["error_deg"].median(), both["recovered_deg"].median()
        target = "under 0.1°" if noise is NO_NOISE else f"within 10%; it is {recovered / planted - 1:+.1%}"
        print(
            f"Whole chain, {name}: {len(both)} of {len(found)} fixations found",
            *result.problems(),
            sep="\n    ",
        )
        print(f"    median error: planted {planted:.3f}°, recovered {recovered:.3f}° (target: {target})")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agreement, vendors, detector, tags, poses, chain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    with scratch() as scratch_folder:
        for part_name in arguments.parts or parts:
            parts[part_name](scratch_folder, arguments.peer)
