import pytest
from random_use import outcome_of, use_at_random
from random_use.files import FileWatch

from gazecast.viewer.display import has_display


def test_random_use_does_no_harm(tmp_path):
    if not has_display():
        pytest.skip("window tests need a display: run scripts/test")
    actions, faults = use_at_random(tmp_path, seed=1, action_count=120)
    assert not faults, "\n\n".join(faults)
    assert len(actions) > 120


def test_a_fault_is_told_once_with_what_led_to_it():
    trouble = ["Traceback (most recent call last):", "KeyError: 3"]
    log = ["1 | open", "Qt: harmless", "2 | click", *trouble, "3 | click", *trouble, "finished"]
    assert outcome_of(log[:5], 7).faults == [
        "\n".join(["Seed 7, after these actions:", "1 | open", "2 | click", *trouble])
    ]
    assert len(outcome_of(log[:-1], 7).faults) == 1


def test_only_an_action_that_asks_for_it_may_change_a_file(tmp_path):
    (tmp_path / "regions").mkdir()
    regions, settings = tmp_path / "regions" / "cat.npz", tmp_path / "study.toml"
    watch = FileWatch([tmp_path])
    watch.note(1, "drag on the views with a region tool")
    for path in (regions, settings):
        path.write_text("changed")
    assert watch.changed_unasked(1, set()) == [settings]
    assert watch.changed_unasked(9, set()) == []
    regions.unlink()
    assert watch.changed_unasked(10, set()) == [regions]
