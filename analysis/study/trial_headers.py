"""The headers under which labs give a trial's observer, object and times."""

import re

OBSERVERS = (
    "observer", "participant", "participant_id", "subject", "subject_id", "observer_id",
    "participant_name", "participantid", "subjectid",
)  # fmt: skip
LABELS = ("label", "name", "event")
OTHER_WORDS_FOR_OBJECT = ("scene", "stimulus", "mesh")
STARTS = ("start", "onset", "begin", "time", "timestamp")
ENDS = ("end", "stop", "offset", "finish")
DURATIONS = ("duration", "dur")
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}


def names_time(header: str, word: str) -> bool:
    """Whether a column key is the word, as 'start', 'trial_start_ms' and 'starttime_s' are 'start'."""
    pattern = rf"((trial|stim|stimulus|time|t)_?)?{word}(_?time(stamp)?)?(_(in_)?({'|'.join(SECONDS_IN)}))?"
    return re.fullmatch(pattern, header) is not None


def is_for_the_import(header: str) -> bool:
    """Whether a column of a table of trials holds times, labels, calibration targets or recordings."""
    is_time = any(names_time(header, word) for word in (*STARTS, *ENDS, *DURATIONS))
    return is_time or header in LABELS or re.fullmatch(r"recording|target(_[xyz](_mm)?)?", header) is not None
