"""GazeDPM's speed, on the POET subset and on mosaics made of it.

python benchmarks/dpm.py [--ffld2 BINARY --ffld2-model FILE]
python benchmarks/dpm.py --full-size
"""

import argparse
import os
import re
import resource
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from timing import command, empty_cache, report, scratch, seconds, shared_data

from gazecast.analysis.core.parallel import CORES
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.detection import detect, picture_for
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.dpm.training import train

DETECTION_IMAGES = 50
TRAINING_IMAGES = 340
MOSAICS_WITH_CATS = 198  # of the training images; about 320 of their 396 boxes can be trained on


def ffld2_seconds(options, image, interval, folder):
    """Its own times for features and for matching. Planning and transforming its filters are left out."""
    printed = subprocess.run(
        [options.ffld2, "--model", options.ffld2_model, "--interval", str(interval), "--threshold=-1", image],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": str(CORES)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    features_ms, matching_ms = map(int, re.findall(r"Computed .* in (\d+) ms", printed))
    return (features_ms + matching_ms) / 1000


def detection(poet, options, folder):
    """From decoded pixels and fixations to boxes. Both sides search the same levels of the pyramid."""
    model = load_model("cat")
    samples = [own for own in poet.samples if own.fixations]
    samples = samples[:: len(samples) // DETECTION_IMAGES][:DETECTION_IMAGES]
    ours, theirs = [], []
    for sample in samples:
        image = read_image(sample.path)
        ours.append(seconds(partial(detect_with_gaze, model, image, sample.fixations), 2))
        if options.ffld2:
            theirs.append(min(ffld2_seconds(options, sample.path, model.interval, folder) for _ in range(2)))
    components = sum(len(member.components) for member in model.members)
    work = f"Detect with gaze: {len(samples)} images, {components} components; FFLD2 has 6"
    report(work, np.mean(ours), np.mean(theirs) if theirs else None, "2×")
    large = np.asarray(Image.fromarray(image).resize((4000, 3000)))
    report(
        "Detect with gaze: 4000×3000", seconds(lambda: detect_with_gaze(model, large, sample.fixations), 1)
    )
    arguments = "dpm", "detect", "cat", sample.path, "--fixations", poet.folder
    report("`dpm detect`, with start-up", min(command(*arguments)[0] for _ in range(2)))


def detect_with_gaze(model, image, fixations):
    return detect(model, picture_for(model, image, fixations))


def write_mosaics(poet, folder):
    """Simulated 800×600 images of four POET photographs each, with their gaze. Some show two cats."""
    random, tile_px = np.random.default_rng(0), np.array([400, 300])
    viewed = [own for own in poet.samples if own.fixations]
    cats = [own for own in viewed if len(own.boxes_of("cat")[0]) == 1]
    others = [own for own in viewed if "cat" not in own.labels]
    boxes, fixations = [], []
    (folder / "images").mkdir(parents=True)
    for name in range(2 * TRAINING_IMAGES):
        cat_count = 2 if name < 2 * MOSAICS_WITH_CATS else 0
        tiles = [*random.choice(cats, cat_count), *random.choice(others, 4 - cat_count)]
        mosaic = Image.new("RGB", tuple(2 * tile_px))
        for place, tile in zip(random.permutation(4), tiles, strict=True):
            image, corner_px = Image.open(tile.path), tile_px * divmod(place, 2)
            mosaic.paste(image.resize(tuple(tile_px), Image.BILINEAR), tuple(corner_px))
            scale = tile_px / image.size
            for box in tile.boxes_of("cat")[0]:
                boxes.append((name, "cat", *((box.reshape(2, 2) - 1) * scale + corner_px + 1).round().flat))
            gaze = tile.fixations
            positions_px = gaze.position_px * scale + corner_px
            fixations += zip([name] * len(gaze), gaze.observer, *positions_px.T, gaze.duration_s, strict=True)
        mosaic.save(folder / "images" / f"{name}.jpg")
    for file, rows, columns in (
        ("boxes.csv", boxes, ["image", "class", "xmin", "ymin", "xmax", "ymax"]),
        ("fixations.csv", fixations, ["image", "observer", "x", "y", "duration_s"]),
    ):
        pl.DataFrame(rows, columns, orient="row").write_csv(folder / file)


def training(poet, folder):
    few = [own for own in poet.samples if "cat" in own.labels][:6] + list(poet.samples[::200])
    train(poet, "cat", samples=few)  # Compiles the kernels, which happens once per installation.
    write_mosaics(poet, folder / "mosaics")
    empty_cache()
    took, peak_mb = command("dpm", "train", folder / "mosaics", "--class", "cat", "-o", folder / "cat.npz")
    record = load_model(folder / "cat.npz").training
    work = f"`dpm train`: {len(record.images)} images of 800×600, {record.positives} boxes, {peak_mb / 1000:.2f} GB"
    report(work, took, target="120 s")


def experiment(poet):
    empty_cache()
    options = "--class", "cat", "--class", "dog", "--condition", "GazeDPM", "--seeds", 1
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    took = command("dpm", "experiment", poet.folder, *options)[0]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / took
    report(f"`dpm experiment`: two jobs, {busy:.2f} of {CORES} cores busy", took, target="all cores")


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
            experiment(poet)
