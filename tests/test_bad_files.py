"""Damaged and lying files give a result or a message. Meshes and tables are fuzzed beside their other tests."""

import contextlib
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat
from tracker_files import pupil_gaze, write_intrinsics, write_neon, write_pldata, write_tobii

from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.saliency.weights import read_weights
from gazecast.analysis.tracking.eye.detection import detect_fixations
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.recording.video import SceneVideo, VideoPart

STORED = Path(__file__).parent / "stored"
DAMAGE = st.tuples(
    st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4),
    st.just(1.0) | st.floats(0, 1),
)


@contextlib.contextmanager
def damaged(path, damage):
    """Bytes are overwritten, mostly near the header, and the file may be cut short."""
    whole, (edits, share) = path.read_bytes(), damage
    content = bytearray(whole)
    for place, other in edits:
        at = int(place**3 * len(content))
        content[at : at + len(other)] = other
    path.write_bytes(content[: int(share * len(content))])
    try:
        yield
    except GazecastError as error:
        assert str(path.parent) in str(error)
    finally:
        path.write_bytes(whole)


def write_video(path, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, width=64, height=48, pix_fmt="yuv420p")
        for grey in range(6):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 30 * grey, np.uint8)))
            )
        container.mux(stream.encode())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    write_pldata(folder / "core", "gaze", pupil_gaze())
    write_intrinsics(folder / "core")
    write_neon(folder / "neon")
    write_tobii(folder / "tobii")
    for name, codec in (("film.mp4", "h264"), ("film.avi", "mpeg4"), ("film.h264", "h264")):
        write_video(folder / name, codec)
    for name in ("image.png", "image.jpg", "image.webp"):
        Image.new("RGB", (20, 20), "red").save(folder / name)
    for name in ("dpm-1.npz", "learned-1.npz"):
        (folder / name).write_bytes((STORED / name).read_bytes())
    return folder


@pytest.mark.parametrize("tracker", ["core", "neon", "tobii"])
@given(damage=DAMAGE, which=st.integers(0, 99))
def test_damaged_recordings(files, tracker, damage, which):
    own = sorted((files / tracker).iterdir())
    with damaged(own[which % len(own)], damage):
        if (gaze := read_recording(files / tracker).gaze) is not None:
            assert np.isfinite(detect_fixations(gaze).table["onset_s", "duration_s"].to_numpy()).all()


@pytest.mark.parametrize("name", ["film.mp4", "film.avi", "film.h264"])
@given(damage=DAMAGE)
def test_damaged_videos(files, name, damage):
    with damaged(files / name, damage):
        assert SceneVideo((VideoPart(files / name, np.arange(6.0)),)).picture(2).shape[2] == 3


@pytest.mark.parametrize("name", ["image.png", "image.jpg", "image.webp"])
@given(damage=DAMAGE)
def test_damaged_images(files, name, damage):
    with damaged(files / name, damage):
        assert read_image(files / name).shape[2] == 3


@given(damage=DAMAGE)
def test_damaged_models(files, damage):
    with damaged(files / "dpm-1.npz", damage):
        assert np.isfinite(load_model(files / "dpm-1.npz").views[0].root).all()
    with damaged(files / "learned-1.npz", damage):
        assert np.isfinite(read_weights(files / "learned-1.npz").overall).all()


def test_a_matlab_file_that_crashes_scipy_is_a_message(tmp_path):
    savemat(tmp_path / "model.mat", {"model": {"weights": np.full(3, 0.5)}})
    doubles = struct.pack("<II", 9, 24)
    lying = (tmp_path / "model.mat").read_bytes().replace(doubles, struct.pack("<II", 0, 24))
    (tmp_path / "model.mat").write_bytes(lying)
    with pytest.raises(FileError, match=r"model\.mat: it is (damaged|not a readable)"):
        load_model(tmp_path / "model.mat")


def lying_zip(path, member):
    """Its directory claims 3 GB."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "0")
        archive.getinfo(member).file_size = 3_000_000_000


def lying_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 8000, 8000, 8, 2, 0, 0, 0)
    start = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header))
    path.write_bytes(start + b"\0\0\0\0IDAT\0\0\0\0")


def lying_mat(path):
    savemat(path, {"model": {"a": 1.0}})
    one_by_one = struct.pack("<IIii", 5, 8, 1, 1)
    path.write_bytes(path.read_bytes().replace(one_by_one, struct.pack("<IIii", 5, 8, 50_000, 40_000), 1))


def lying_video(path):
    write_video(path, "mpeg4")
    path.write_bytes(
        path.read_bytes()
        .replace(struct.pack("<II", 64, 48), struct.pack("<II", 9000, 9000))
        .replace(b"\0\0\x01\x20", b"\0\0\0\0")
    )


PLY = "ply\nformat binary_little_endian 1.0\nelement vertex 2000000000\nproperty float x\nend_header\n"
PAST_LIMITS = {
    "mesh.ply": (lambda path: path.write_text(PLY), "geometry.mesh_file:load_mesh"),
    "mesh.off": (
        lambda path: path.write_text("OFF\n2000000000 5 0\n0 0 0\n"),
        "geometry.mesh_file:load_mesh",
    ),
    "mesh.3mf": (lambda path: lying_zip(path, "3D/3dmodel.model"), "geometry.mesh_file:load_mesh"),
    "table.csv": (
        lambda path: path.write_bytes(b"time_s,x_deg,y_deg\n" + b"1\n" * 30_000_001),
        "tracking.readers:read_recording",
    ),
    "model.npz": (lambda path: lying_zip(path, "about.npy"), "dpm.model_file:load_model"),
    "model.mat": (lying_mat, "dpm.model_file:load_model"),
    "image.png": (lying_png, "dpm.images:read_image"),
    "film.avi": (lying_video, "tracking.recording.video:frame_size"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_a_gigabyte_and_ten_cpu_seconds(tmp_path, name):
    write, reader = PAST_LIMITS[name]
    write(tmp_path / name)
    script = f"""
import pathlib, pkgutil, resource
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
pkgutil.resolve_name("gazecast.analysis.{reader}")(pathlib.Path({str(tmp_path / name)!r}))
"""
    single = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    last_line = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=single
    ).stderr.splitlines()[-1]
    assert f"FileError: {tmp_path / name}: " in last_line and "limit" in last_line
