"""GazeDPM's speed and accuracy on the POET subset.

python benchmarks/dpm.py [--ffld2 BINARY --ffld2-model FILE]
python benchmarks/dpm.py --full-size
"""

import argparse
import os
import re
import resource
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from timing import command, empty_cache, report, scratch, seconds, shared_data

from gazecast.analysis.core.parallel import CORES
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.detection import detect
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.dpm.pyramid import Picture
from gazecast.analysis.dpm.training import train

CLASSES = ("cat", "dog")


def ffld2_seconds(binary, model, image, folder):
    """Its own times for features and for matching. Planning and transforming its filters are left out."""
    printed = subprocess.run(
        [binary, "--model", model, "--interval", "10", "--threshold=-1", image],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": str(CORES)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    features_ms, matching_ms = map(int, re.findall(r"Computed .* in (\d+) ms", printed))
    return (features_ms + matching_ms) / 1000


def detection(poet, options, folder):
    model_path = shared_data() / "voc-release5/cat_final.mat"
    model = load_model(model_path)
    paths = [own.path for own in poet.samples[::20] if read_image(own.path).shape[:2] == (375, 500)][:5]
    ours, theirs = [], []
    for path in paths:
        image = read_image(path)
        ours.append(seconds(lambda image=image: detect(model, Picture.plain(image), -1), 5))
        if options.ffld2:
            theirs.append(
                min(ffld2_seconds(options.ffld2, options.ffld2_model, path, folder) for _ in range(5))
            )
    peer = np.mean(theirs) if theirs else None
    report("Detect: 500×375, 6 components of 8 parts, against FFLD2", np.mean(ours), peer, "2×")
    large = np.asarray(Image.fromarray(image).resize((4000, 3000)))
    report("Detect: 4000×3000", seconds(lambda: detect(model, Picture.plain(large), -1), 1))
    report(
        "`dpm detect`, 500×375, with start-up",
        min(command("dpm", "detect", model_path, path)[0] for _ in range(2)),
    )


def training(poet, folder):
    few = [own for own in poet.samples if "cat" in own.labels][:6] + list(poet.samples[::200])
    train(poet, "cat", samples=few)  # Compiles the kernels, which happens once per installation.
    empty_cache()
    took, peak_mb = command("dpm", "train", poet.folder, "--class", "cat", "-o", folder / "cat.npz")
    report(
        f"`dpm train`: cat with gaze, half of the subset, {peak_mb / 1000:.2f} GB", took, target="120 s, 4 GB"
    )


def accuracy(poet):
    gains = []
    for label in CLASSES:
        start = time.perf_counter()
        result = evaluate([load_model(f"{label}-plain"), load_model(label)], poet)
        report(
            f"Evaluate: both shipped {label} models on {result.images} images", time.perf_counter() - start
        )
        print(f"  {result.verdict}")
        gains.append(result.curves[1].ap - result.curves[0].ap)
    print(f"AP gained by gaze, mean of cat and dog: {100 * np.mean(gains):+.1f}  (target: +10)")


def full_size(poet):
    """As many images as POET has, made by repeating the subset with shifted gaze."""
    random = np.random.default_rng(0)
    samples = []
    for number, sample in enumerate(np.resize(np.array(poet.samples), len(poet.samples) + len(poet.absent))):
        moved = sample.fixations.position_px + random.normal(0, 15, sample.fixations.position_px.shape)
        samples.append(
            replace(sample, name=str(number), fixations=replace(sample.fixations, position_px=moved))
        )
    took = seconds(lambda: train(replace(poet, samples=tuple(samples)), "dog"), 1)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    report(f"Train: dog on half of {len(samples):,} repeated images, {peak_gb:.2f} GB", took, target="4 GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ffld2", type=lambda name: Path(name).resolve(), help="FFLD2's `test` program")
    parser.add_argument("--ffld2-model", type=lambda name: Path(name).resolve(), help="its cat_2d.txt")
    parser.add_argument("--full-size", action="store_true")
    options = parser.parse_args()
    if bool(options.ffld2) != bool(options.ffld2_model):
        parser.error("--ffld2 and --ffld2-model go together")
    with scratch() as folder:
        poet = read_dataset(shared_data().resolve() / "poet")
        if options.full_size:
            full_size(poet)
        else:
            training(poet, folder)  # First, since a child's peak memory starts from its parent's.
            detection(poet, options, folder)
            accuracy(poet)
