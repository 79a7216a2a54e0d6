"""An hour of binocular Pupil Core, to fixations, beside unpacking every sample with msgpack.

    python benchmarks/pupil_hour.py [--minutes 60]

The recording is simulated, with the fields and sizes that Pupil Capture 3.5 writes: two eyes at 200 Hz, both
detectors, and 400 gaze samples a second that each hold their two pupil samples. An hour takes 3.5 GB of disk.
"""

import argparse
import resource
import sys
from pathlib import Path

import msgpack
import numpy as np
from timing import process, report, scratch

EYE_HZ = 200
HOLD_S = 0.3
UNPACK_ALL = """
import sys, msgpack
with open(sys.argv[1], "rb") as file:
    for topic, packed in msgpack.Unpacker(file, use_list=False):
        msgpack.unpackb(packed, use_list=False, strict_map_key=False)
"""


def pupil_2d(eye, time_s, x, y):
    ellipse = {"axes": [31.3, 34.9], "angle": 165.1, "center": [192 * x, 192 * y]}
    sample = {"id": eye, "topic": f"pupil.{eye}.2d", "method": "2d c++", "norm_pos": [x, y], "diameter": 34.9}
    return sample | {"confidence": 0.99, "timestamp": time_s, "ellipse": ellipse}


def pupil_3d(eye, time_s, x, y):
    return pupil_2d(eye, time_s, x, y) | {
        "topic": f"pupil.{eye}.3d",
        "method": "pye3d 0.3.0 real-time",
        "sphere": {"center": [6.3, 5.3, 38.3], "radius": 10.39},
        "projected_sphere": {"center": [216.0, 167.1], "axes": [219.1, 219.1], "angle": 0.0},
        "circle_3d": {"center": [1.3, 5.0, 29.3], "normal": [x - 0.5, 0.5 - y, -0.87], "radius": 1.3},
        "diameter_3d": 2.6,
        "location": [192 * x, 192 * y],
        "model_confidence": 1.0,
        "theta": 1.59,
        "phi": -2.07,
    }


def gaze(time_s, x, y, confidence):
    return {
        "eye_centers_3d": {"0": [20.0, 15.0, -20.0], "1": [-40.0, 15.0, -20.0]},
        "gaze_normals_3d": {"0": [x - 0.5, 0.5 - y, 0.98], "1": [x - 0.5, 0.5 - y, 0.98]},
        "gaze_point_3d": [800 * (x - 0.5), 450 * (0.5 - y), 500.0],
        "norm_pos": [x, y],
        "topic": "gaze.3d.01.",
        "confidence": confidence,
        "timestamp": time_s,
        "base_data": [pupil_3d(eye, time_s, x, y) for eye in (0, 1)],
    }


def write_recording(folder, minutes):
    """Returns the number of fixations. Every twentieth holds a blink at its end."""
    folder.mkdir()
    rng, per_hold, count = np.random.default_rng(0), round(2 * EYE_HZ * HOLD_S), round(60 * minutes / HOLD_S)
    with (folder / "gaze.pldata").open("wb") as gaze_file, (folder / "pupil.pldata").open("wb") as pupil_file:
        for hold in range(count):
            place = rng.uniform(0.05, 0.2, 2) * [(-1) ** hold, rng.choice([-1, 1])] + 0.5
            for step, (x, y) in enumerate(rng.normal(place, 0.0005, (per_hold, 2)).tolist()):
                time_s = 322066.4 + (hold * per_hold + step) / (2 * EYE_HZ)
                blinking = not hold % 20 and step > per_hold / 2
                _append(gaze_file, gaze(time_s, x, y, 0.1 if blinking else 0.99))
                _append(pupil_file, pupil_2d(step % 2, time_s, x, y))
                _append(pupil_file, pupil_3d(step % 2, time_s, x, y))
    return count


def _append(file, sample):
    file.write(msgpack.packb((sample["topic"], msgpack.packb(sample))))


def measured(*arguments):
    """Seconds on the clock and of the processor, peak megabytes, and output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wall_s, megabytes, printed = process(*arguments)
    return wall_s, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes, printed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    minutes, gazecast = parser.parse_args().minutes, Path(sys.executable).with_name("gazecast")
    with scratch() as folder:
        write_recording(folder / "short", 0.1)
        process(gazecast, "fixations", folder / "short")  # Compiles the detector, as the first use does once.
        planted = write_recording(folder / "long", minutes)
        stream = folder / "long" / "gaze.pldata"
        print(
            f"Simulated: {minutes:g} min, {planted:,} fixations, {stream.stat().st_size / 1e9:.2f} GB of gaze"
        )
        wall_s, cpu_s, megabytes, printed = measured(gazecast, "fixations", folder / "long")
        peer_wall_s, peer_cpu_s, _, _ = measured(sys.executable, "-c", UNPACK_ALL, stream)
        print(printed.splitlines()[0])
        report("gazecast fixations, against unpacking gaze.pldata", wall_s, peer_wall_s, "1×")
        report("The same in processor time", cpu_s, peer_cpu_s, "1×")
        print(f"Peak memory: {megabytes:.0f} MB (target: under 1000)")
        wall_s, _, megabytes, _ = measured(gazecast, "info", folder / "long")
        print(f"gazecast info, which reads the pupil data too: {wall_s:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
