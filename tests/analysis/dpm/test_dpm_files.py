import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat, savemat

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.dpm.dataset_files import read_dataset, read_image_fixations
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model_file import load_model, save_model, view_arrays

BOXES = "image,class,xmin,ymin,xmax,ymax\n"
GAZE = "image,observer,x,y,duration_s\n"


def write_set(folder, boxes, gaze=None):
    (folder / "images").mkdir()
    for name in ("007.png", "Two.JPG"):
        Image.new("RGB", (40, 30)).save(folder / "images" / name)
    (folder / "boxes.csv").write_text(boxes)
    if gaze:
        (folder / "fixations.csv").write_text(gaze)
    return folder


def test_a_general_data_set_as_people_type_it(tmp_path):
    boxes = "My boxes\nImage;Class;XMin;YMin;XMax;YMax;Difficult\n"
    boxes += "7;Cat;1;2;20,5;21;\n\nimages/007.png;cat;3;3;9;9;TRUE\n"
    gaze = GAZE + "two,a,5,6,0.25\n007,a,,,\n007,b,11,12,0.5\nlost,a,9,9,1\n"
    dataset = read_dataset(write_set(tmp_path, boxes + "two;;;;;;\ngone;cat;1;1;5;5;0\n", gaze))
    first, second = dataset.samples
    assert (first.name, second.name, len(dataset.absent), dataset.box_counts) == ("007", "Two", 2, {"Cat": 1})
    assert [own.tolist() for own in first.boxes_of("CAT")] == [
        [[1, 2, 20.5, 21], [3, 3, 9, 9]],
        [False, True],
    ]
    assert first.fixations.position_px.tolist() == [[11, 12]] and second.labels == ()
    assert read_image_fixations(tmp_path / "fixations.csv", second.path).duration_s.tolist() == [0.25]
    assert read_image_fixations(tmp_path, first.path).observer.tolist() == ["b"]
    with pytest.raises(FileError, match="no fixations on the image 'three'"):
        read_image_fixations(tmp_path / "fixations.csv", tmp_path / "three.png")


@pytest.mark.parametrize(
    ("boxes", "gaze", "cause"),
    [
        ("007,cat,9,1,5,5\n", "", "boxes.csv: line 2: xmax or ymax is less"),
        ("007,cat,1,1,,5\n", "", "line 2: a side of the box"),
        ("007,,1,1,5,5\n", "", "line 2: class is empty"),
        ("other,cat,1,1,5,5\n", "", "none of its images"),
        ("", "", "it has no boxes"),
        ("007,cat,1,1,5,5\n", "007,a,3,3,-1\n", "fixations.csv: line 2: duration_s is negative"),
        ("007,cat,1,1,5,5\n", "007,a,0.3,0.4,1\n" * 5, "fractions of the image"),
    ],
)
def test_bad_tables_are_refused_with_their_line(tmp_path, boxes, gaze, cause):
    with pytest.raises(FileError, match=cause):
        read_dataset(write_set(tmp_path, BOXES + boxes, GAZE + gaze))


def test_images_come_upright_and_in_rgb_or_not_at_all(tmp_path):
    grey = np.arange(600, dtype=np.uint16).reshape(20, 30) * 100
    Image.fromarray(grey).save(tmp_path / "deep.png")
    assert np.array_equal(read_image(tmp_path / "deep.png")[..., 1], grey >> 8)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.effect_noise((90, 60), 50).save(tmp_path / "turned.jpg", exif=turned)
    assert read_image(tmp_path / "turned.jpg").shape == (90, 60, 3)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "turned.jpg").read_bytes()[:1500])
    (tmp_path / "text.png").write_text("x")
    Image.new("1", (6000, 6000)).save(tmp_path / "huge.png")
    Image.new("L", (8, 600)).save(tmp_path / "thin.png")
    causes = {
        "cut.jpg": "cannot be decoded",
        "text.png": "not a JPEG",
        "huge.png": "limit",
        "thin.png": "shorter",
    }
    for name, cause in causes.items():
        with pytest.raises(FileError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)


def test_poet_is_read_as_it_is(data, poet):
    assert (len(poet.samples), len(poet.absent)) == (977, 6131 - 977)
    assert poet.box_counts["cat"] == 141 and poet.box_counts["person"] == 628
    by_name, expected = {sample.name: sample for sample in poet.samples}, {}
    for path in (data / "poet/etData").iterdir():
        for record in loadmat(path, squeeze_me=True, struct_as_record=False)["etData"]:
            if record.filename in by_name:
                for trial in record.fixations:
                    right, left = trial.imgCoord.fixR, trial.imgCoord.fixL
                    times = np.reshape(getattr(right if np.size(right.time) else left, "time", []), (-1, 2))
                    dwell_s = np.nansum(np.diff(times.astype(float)).clip(0)) / 1000
                    expected[record.filename] = expected.get(record.filename, 0) + dwell_s
    assert {name: sample.fixations.duration_s.sum() for name, sample in by_name.items()} == pytest.approx(
        expected
    )


def test_the_official_layout_gives_the_same_images(data, poet, tmp_path):
    (tmp_path / "PascalImages").mkdir()
    shutil.copytree(data / "poet/etData", tmp_path / "etData")
    sample = next(sample for sample in poet.samples if sample.name == "2008_000182")
    for label in ("cat", "sofa"):
        shutil.copy(sample.path, tmp_path / "PascalImages" / f"{label}_{sample.name}.jpg")
    (official,) = read_dataset(tmp_path).samples
    assert np.array_equal(official.boxes_of("cat")[0], sample.boxes_of("cat")[0])
    assert np.array_equal(
        read_image_fixations(tmp_path, official.path).position_px, sample.fixations.position_px
    )


def test_the_split_halves_every_class_and_follows_the_seed(poet):
    half = poet.training_half(0)
    assert half == replace(poet, samples=poet.samples[::-1]).training_half(0) != poet.training_half(1)
    for label in ("cat", "dog", "cow", "sofa"):
        inside, all_ = (sum(label in sample.labels for sample in own) for own in (half, poet.samples))
        assert abs(inside - all_ / 2) <= 3


def test_a_saved_model_comes_back_whole(key_models, tmp_path):
    model = key_models[1]
    save_model(tmp_path / "key.NPZ", model)
    loaded = load_model(tmp_path / "key.NPZ")
    np.testing.assert_equal(view_arrays(loaded.views), view_arrays(model.views))
    np.testing.assert_equal(vars(loaded.training), vars(model.training))
    assert np.array_equal(loaded.box_weights, model.box_weights) and loaded.threshold == model.threshold


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"about": json.dumps({"version": 3})}, "needs a newer Gazecast"),
        ({"root_0": np.array([{}], object)}, "not a Gazecast model"),
        ({"anchors_0": np.full((3, 2), 99)}, "anchored outside"),
        ({"deformation_0": np.zeros((2, 4))}, "do not fit together"),
        ({"bias_0": np.nan}, "not finite"),
        ({"box_weights": np.zeros((1, 2, 4))}, "box prediction"),
    ],
)
def test_damaged_models_are_refused(key_models, tmp_path, changes, cause):
    save_model(tmp_path / "key.npz", key_models[1])
    with np.load(tmp_path / "key.npz") as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **changes})
    with pytest.raises(FileError, match=f"bad.npz: .*{cause}"):
        load_model(tmp_path / "bad.npz")


def test_other_matlab_files_are_refused(tmp_path):
    savemat(tmp_path / "grammar.mat", {"model": {"type": "G"}})
    savemat(tmp_path / "other.mat", {"x": 1})
    (tmp_path / "text.mat").write_text("hello")
    for name, cause in {
        "grammar": "grammar model",
        "other": "no variable 'model'",
        "text": "not a readable",
    }.items():
        with pytest.raises(FileError, match=cause):
            load_model(tmp_path / f"{name}.mat")
