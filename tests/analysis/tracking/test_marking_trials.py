from dataclasses import replace

import pytest
from tracker_files import write_workbook

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.marking import Edit, marked_trials, rename_observer, save_edits
from gazecast.analysis.tracking.importing.proposals import fitted_among, trials_at_events
from gazecast.analysis.tracking.importing.settings import with_tracking
from gazecast.analysis.tracking.importing.sources import sources
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.recording.model import Event


def takes(study):
    return [Take(study, source) for source in sources(study)]


def spans(trials):
    return [(trial.object, round(trial.start_s, 3), round(trial.end_s, 3)) for trial in trials]


def edit(study, make_edits, who=0):
    everyone = takes(study)
    return save_edits(study, [(everyone[who], make_edits(marked_trials(everyone[who])))], everyone)


def shorten_first(trials):
    return [Edit(trials[0], replace(trials[0], start_s=0.25, end_s=1.125))]


def add_door(_):
    return [Edit(None, Trial("door", "", "", 2.0, 2.5))]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'My lab\'s log\nParticipant;Stimulus;Start [s];End [s];Notes\n007;wall;0;1,5;"a; b"\n\n'
            "# tired\ncarl;owl;1,5;9;not here\n",
            'My lab\'s log\nParticipant;Stimulus;Start [s];End [s];Notes\n007;wall;0,25;1,125;"a; b"\n\n'
            "# tired\ncarl;owl;1,5;9;not here\n007;door;2;2,5;\n",
        ),
        (
            "observer\tobject\tonset_ms\tduration_ms\n007\twall\t0\t1500\n",
            "observer\tobject\tonset_ms\tduration_ms\n007\twall\t250\t875\n007\tdoor\t2000\t500\n",
        ),
        (
            "observer,label,time_s\n007,wall front,0\n007,end,1.5\n",
            "observer,label,time_s,duration_s\n007,wall front,0.25,0.875\n007,end,1.5,\n007,door,2,0.5\n",
        ),
    ],
)
def test_a_users_table_keeps_its_form(chin_rest, before, after):
    (chin_rest / "trials.csv").write_text(before)
    study = edit(edit(open_study(chin_rest), shorten_first), add_door)
    assert (chin_rest / "trials.csv").read_text() == after
    assert spans(takes(study)[0].trials) == [("wall", 0.25, 1.125), ("door", 2, 2.5)]


def test_rows_for_everyone_change_for_one_recording_only(chin_rest):
    (chin_rest / "trials.csv").write_text("object,start_s,end_s,task\nwall,0,1.5,find\ndoor,0,1.5,find\n")
    first, second = takes(edit(open_study(chin_rest), shorten_first))
    assert spans(first.trials) == [("door+wall", 0.25, 1.125)] and first.trials[0].factors == {"task": "find"}
    assert spans(second.trials) == [("door+wall", 0, 1.5)]


def test_a_new_table_keeps_the_others_trials_from_events(chin_rest):
    (chin_rest / "trials.csv").unlink()
    study = open_study(chin_rest)
    everyone = takes(study)
    events = (Event(0.5, "wall left", 1.0, {"light": "dim"}),)
    everyone[1].recording = replace(everyone[1].recording, events=events)
    study = save_edits(study, [(everyone[0], add_door(None))], everyone)
    assert "'=b" in (chin_rest / "trials.csv").read_text()
    assert takes(study)[1].trials == [Trial("wall", "left", "", 0.5, 1.5, factors={"light": "dim"})]
    study = with_tracking(study, observers={"007.csv": "anna"})
    rename_observer(study, sources(study)[0])
    assert spans(takes(study)[0].trials) == [("door", 2, 2.5)]


def test_a_table_elsewhere_is_copied_and_none_is_overwritten(chin_rest, tmp_path):
    log = "observer,object,start_s,end_s\n007,wall,0,1\n"
    (tmp_path / "log.csv").write_text(log)
    earlier = (chin_rest / "trials.csv").read_text()
    edit(open_study(chin_rest).save_settings({("tracking", "trials"): "../log.csv"}), add_door)
    assert (tmp_path / "log.csv").read_text() == log
    assert (chin_rest / "earlier-trials-1.csv").read_text() == earlier
    assert spans(takes(open_study(chin_rest))[0].trials) == [("wall", 0, 1), ("door", 2, 2.5)]


def test_a_workbook_becomes_a_csv_and_is_kept(chin_rest):
    (chin_rest / "trials.csv").unlink()
    rows = [["Observer", "Object", "Start (s)", "End (s)", "Light"], ["007", "wall", 0, 1.5, "dim"]]
    content = write_workbook(chin_rest / "trials.xlsx", trials=rows).read_bytes()
    edit(open_study(chin_rest), shorten_first)
    assert (chin_rest / "earlier-trials-1.xlsx").read_bytes() == content
    assert takes(open_study(chin_rest))[0].trials == [
        Trial("wall", "", "", 0.25, 1.125, factors={"light": "dim"})
    ]


def test_nothing_is_written_that_would_be_read_otherwise(chin_rest):
    study, before = open_study(chin_rest), (chin_rest / "trials.csv").read_text()
    with pytest.raises(FileError, match=r"trials\.csv.*overlaps"):
        edit(study, add_door)
    with pytest.raises(FileError, match="no longer has"):
        edit(study, lambda _: [Edit(Trial("wall", "", "", 0.7, 1.0), None)])
    assert (chin_rest / "trials.csv").read_text() == before


def test_deleting_every_trial_and_marking_anew(chin_rest):
    study = open_study(chin_rest)
    for who in (0, 1):
        study = edit(study, lambda trials: [Edit(trial, None) for trial in trials], who)
    assert marked_trials(takes(study)[0]) == []
    assert spans(takes(edit(study, add_door, 1))[1].trials) == [("door", 2, 2.5)]


@pytest.mark.parametrize(
    ("ending", "ends_s"), [("event", (1, 2.995)), ("assigned", (2, 2.995)), ("length", (0.8, 2.3))]
)
def test_events_start_trials(chin_rest, ending, ends_s):
    take = takes(open_study(chin_rest))[0]
    take.recording = replace(take.recording, events=(Event(0.5, "A"), Event(1.0, "beep"), Event(2.0, "B")))
    found = trials_at_events(take, {"A": "wall", "B": "door", "beep": ""}, ending, 0.3)
    assert [(own.object, own.start_s) for own in found] == [("wall", 0.5), ("door", 2)]
    assert [own.end_s for own in found] == pytest.approx(ends_s, abs=0.006)


def test_proposals_yield_to_marked_trials():
    present = [Trial("wall", "", "", 2, 4)]
    proposed = [Trial("door", "", "", *span) for span in ((0, 2.5), (2.2, 4.4), (5, 6))]
    assert spans(fitted_among(proposed, present)) == [("door", 0, 2), ("door", 5, 6)]
