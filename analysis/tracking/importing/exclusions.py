"""Which trials an exclusion covers, also after an import has named them anew."""

from collections.abc import Sequence

from gazecast.analysis.study.fixations import TrialKey
from gazecast.analysis.study.ids import folded
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.tracking.importing.import_log import TrialRecord


def covers(rule: Exclusion, other: Exclusion | TrialKey) -> bool:
    """Whether the rule leaves out a trial, or all that another rule does."""
    ids = other.named if isinstance(other, Exclusion) else other._asdict()
    return all(name in ids and folded(ids[name]) == folded(value) for name, value in rule.named.items())


def carried_over(
    rules: Sequence[Exclusion], earlier: Sequence[TrialRecord], present: Sequence[TrialRecord]
) -> tuple[Exclusion, ...]:
    """Rules that leave out the same stretches of the recordings as before, whatever their trials are called now."""
    key_at = {_moment(record): record.key for record in present}
    successor = {record.key: key_at[_moment(record)] for record in earlier if _moment(record) in key_at}
    carried = []
    for rule in rules:
        meant = [new for old, new in successor.items() if covers(rule, old)]
        covered = [new for new in successor.values() if covers(rule, new)]
        # A rule without a trial's number means whatever bears its names, as long as something does.
        still_holds = meant == covered or (
            rule.trial is None and any(covers(rule, key) for key in key_at.values())
        )
        if still_holds or not meant:
            carried.append(rule)
        elif rule.named.keys() == {"observer"}:
            carried += [rule.changed(observer=name) for name in dict.fromkeys(key.observer for key in meant)]
        else:
            carried += [Exclusion(**key._asdict(), reason=rule.reason) for key in meant]
    return tuple(carried)


def _moment(record: TrialRecord) -> tuple[str, float]:
    return record.recording, round(record.start_s, 3)
