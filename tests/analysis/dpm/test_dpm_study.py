import numpy as np
import pytest
import trimesh

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.from_study import write_study_dataset
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.parameters import StudyImageParameters
from gazecast.analysis.dpm.rendering import rendered_shot
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.simulator.raw import write_raw_study
from gazecast.analysis.simulator.raw_session import NO_NOISE
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.importing.study_links import trial_video
from gazecast.analysis.tracking.pose.overlay import outline

UP = np.array([0.0, 1, 0])


def test_a_rendered_view_is_upright_unmirrored_and_where_it_is_projected():
    corners = np.array([[0.0, 0, 0], [2, 0, 0], [0, 1, 0]])
    eye, triangles = np.array([1, 0.5, 9]), np.array([[0, 1, 2]])
    shot, other_half = (
        rendered_shot(Mesh(own, triangles), eye, UP, np.random.default_rng(0))
        for own in (corners, [2, 1, 0] - corners)
    )
    origin, right, top = shot.project(corners)
    assert right[0] - origin[0] == pytest.approx(2 * (origin[1] - top[1])) and right[0] > origin[0] + 100
    inside, outside = shot.project(np.array([[0.5, 0.25, 0], [1.5, 0.75, 0]])).astype(int)
    tones = [own.image[y, x].astype(int) for own in (shot, other_half) for x, y in (inside, outside)]
    assert np.abs(tones[0] - tones[3]).max() < 12 < np.abs(tones[0] - tones[2]).max()
    assert (
        rendered_shot(Mesh(np.vstack([corners, [0, 0, 20]]), triangles), eye, UP, np.random.default_rng(0))
        is None
    )


def test_a_study_becomes_a_data_set(gazecast, small_demo, tmp_path):
    assert "32 images of 4 objects" in gazecast(
        "dpm", "dataset", small_demo.path, tmp_path / "set", "--trials", 8
    )
    dataset = read_dataset(tmp_path / "set")
    assert dataset.simulated and dataset.box_counts == dict.fromkeys(small_demo.objects, 8)
    assert len({sample.content_digest() for sample in dataset.samples}) == 32
    inside = [
        ((own >= sample.boxes[0, :2] - 1) & (own <= sample.boxes[0, 2:])).all()
        for sample in dataset.samples
        for own in sample.fixations.position_px
    ]
    assert np.mean(inside) > 0.85
    with pytest.raises(SystemExit, match="not an empty folder"):
        gazecast("dpm", "dataset", small_demo.path, tmp_path / "set")


def test_studies_that_give_no_data_set_say_why(small_demo, tmp_path):
    one_object = small_demo.with_fixations(small_demo.fixations[small_demo.rows_of("cat")])
    with pytest.raises(NotComputable, match="two objects"):
        write_study_dataset(one_object, tmp_path / "set")
    with pytest.raises(NotComputable, match="need the recordings"):
        write_study_dataset(small_demo, tmp_path / "set", StudyImageParameters(source="frames"))
    assert not list(tmp_path.iterdir())


def test_scene_frames_show_the_object_in_its_box_under_its_fixations(tmp_path):
    trials = [[("cat", "left"), ("owl", "front")]]
    write_raw_study(
        tmp_path / "raw", observers=1, blocks=trials, trial_s=2, noise=NO_NOISE, frame_rate_hz=5, cell_mm=2.6
    )
    import_study(open_study(tmp_path / "raw"))
    study = open_study(tmp_path / "raw")
    write_study_dataset(study, tmp_path / "set", StudyImageParameters(source="frames"))
    samples = read_dataset(tmp_path / "set").samples
    assert [sample.labels for sample in samples] == [("cat",), ("owl",)]
    for sample, (name, view) in zip(samples, trials[0], strict=True):
        video = trial_video(study, TrialKey("p01", name, view))
        image, camera = video.frame(video.duration_s / 2)
        assert np.abs(read_image(sample.path).astype(int) - image).mean() < 3
        traced = np.concatenate(
            outline(
                camera, study.file_of(name).mesh, study.settings.placement(name, view), image.shape[1::-1]
            )
        )
        assert sample.boxes[0] == pytest.approx([*traced.min(axis=0) + 1, *traced.max(axis=0) + 1], abs=2.5)
        position_px = sample.fixations.position_px
        assert (
            len(position_px) > 2
            and np.mean((position_px > sample.boxes[0, :2]) & (position_px < sample.boxes[0, 2:])) > 0.9
        )


def test_a_picture_of_a_walk_holds_only_the_fixations_made_from_its_side(tmp_path):
    (tmp_path / "meshes").mkdir()
    angles = np.radians(np.arange(0, 360, 20))
    outward = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
    parts = []
    for name in ("ball", "globe"):
        trimesh.creation.icosphere(3, 100).export(tmp_path / "meshes" / f"{name}.ply")
        times = np.arange(18) / 2, np.full(18, 0.4)
        parts.append(Fixations.of_trial(TrialKey("p", name), *times, 600 * outward, -outward))
    write_study_dataset(open_study(tmp_path).with_fixations(Fixations.joined(parts)), tmp_path / "set")
    samples = read_dataset(tmp_path / "set").samples
    assert [len(sample.fixations.position_px) for sample in samples] == [3, 3]
    for sample in samples:
        low, high = sample.boxes[0].reshape(2, 2)
        assert sample.fixations.position_px[1] == pytest.approx((low + high) / 2, abs=2)
