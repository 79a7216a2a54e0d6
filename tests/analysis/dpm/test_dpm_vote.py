from dataclasses import replace

import numpy as np
import pytest
from dpm_scenes import random_model
from scipy.special import logsumexp

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.dpm import detection
from gazecast.analysis.dpm.boxes import overlaps
from gazecast.analysis.dpm.dataset import Pictures
from gazecast.analysis.dpm.detection import detect, ranked_detections, scanners_of, score_terms
from gazecast.analysis.dpm.evaluation import evaluate, held_out
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.analysis.dpm.pyramid import Picture
from gazecast.analysis.dpm.vote import voted


def ballot(*rows):
    lefts, scores = np.array(rows, float).reshape(-1, 2).T
    return lefts[:, None] * [1, 0, 1, 0] + [1, 1, 40, 40], scores


def test_what_members_agree_on_comes_first_and_its_box_is_averaged():
    one, other = ballot((100, 3), (0, 2), (2, 2), (300, 0)), ballot((200, 3), (5, 2), (400, -1))
    rows, boxes, scores = voted([one, ballot(), other], np.array([2.0, 5, 1]))
    assert (
        rows[0] == 1 and boxes[0].tolist() == pytest.approx([1 + 7 / 3, 1, 40 + 7 / 3, 40]) and len(rows) == 5
    )
    says = [(logsumexp([2, 2, 0]), logsumexp([2, -1])), (logsumexp([3, 0]), -1), (0, logsumexp([3, -1]))]
    assert scores[:3] == pytest.approx(np.average(says, axis=1, weights=[2, 1]))
    assert len(voted([ballot(), ballot()], np.ones(2))[0]) == 0


def test_one_member_with_gaze_carries_the_vote_where_only_gaze_tells(keys, key_vote):
    assert [(len(own.views), own.gaze_channels) for own in key_vote.members] == [(1, 1), (2, 0), (1, 0)]
    assert evaluate([key_vote], keys).curves[0].ap > 0.95


def test_a_saved_vote_detects_as_it_is_evaluated_and_its_threshold_passes_the_objects(
    keys, key_vote, tmp_path
):
    save_model(tmp_path / "vote.npz", key_vote)
    loaded = load_model(tmp_path / "vote.npz")
    for sample in held_out([loaded], keys)[:6]:
        picture = Pictures(loaded.parameters)(sample)
        found = detect(loaded, picture, -np.inf)
        assert found.table.equals(ranked_detections(scanners_of(key_vote), picture).table)
        if sample.labels:
            assert overlaps(detect(loaded, picture).boxes[0], sample.boxes) > 0.7
            first = detect(loaded.members[0], picture, -np.inf).scores[0]
            window = score_terms(loaded, picture, found).drop("vote_score").sum_horizontal()[0]
            assert window == pytest.approx(first, abs=loaded.score_spread)


def test_a_crowd_is_found_whole_however_small_the_ballot(keys, key_vote, monkeypatch):
    monkeypatch.setattr(detection, "_LEAST_BALLOT_WINDOWS", 2)
    monkeypatch.setattr(detection, "_PIXELS_PER_BALLOT_WINDOW", 10**9)
    one = Pictures(key_vote.parameters)(next(own for own in keys.training_half(0) if own.labels))
    assert len(detect(key_vote, Picture(np.tile(one.image, (2, 3, 1)), np.tile(one.maps, (1, 2, 3))))) >= 6


def test_members_that_do_not_fit_together_are_refused(key_vote, tmp_path):
    save_model(tmp_path / "bad.npz", replace(key_vote, others=(random_model(np.random.default_rng(0)),)))
    with pytest.raises(FileError, match="members do not fit"):
        load_model(tmp_path / "bad.npz")
    save_model(tmp_path / "short.npz", replace(key_vote, others=key_vote.others[:1]))
    with pytest.raises(FileError, match="should have 3 members and has 2"):
        load_model(tmp_path / "short.npz")


def test_two_models_of_one_kind_are_told_apart(keys, key_vote, tmp_path):
    save_model(tmp_path / "first.npz", key_vote.members[0])
    result = evaluate([load_model(tmp_path / "first.npz"), key_vote], keys)
    assert result.table["model"].to_list() == ["GazeDPM (baseline)", "GazeDPM 2"]
