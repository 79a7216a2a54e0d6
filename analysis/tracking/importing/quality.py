"""Accuracy, precision and data loss for each trial and observer, and the exclusions that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import counted
from gazecast.analysis.study.fixations import TRIAL_IDS, Fixations, TrialKey
from gazecast.analysis.study.hit_table import with_factors, with_shared_factors
from gazecast.analysis.study.ids import folded
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.settings import Changes, Exclusion, Settings
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.exclusions import covers
from gazecast.analysis.tracking.importing.import_log import current_trials
from gazecast.analysis.tracking.importing.tracks import one_row_each

MEASURES = ("accuracy_deg", "precision_deg", "data_loss", "pose_loss", "pose_error_deg", "turn_unknown")
_COLUMNS = (
    dict.fromkeys(TRIAL_IDS, str)
    | {"fixations": int}
    | dict.fromkeys(MEASURES, float)
    | {"excluded": bool, "reason": str, "problem": str}
)


def trial_quality(study: Study, selection: Selection | None = None) -> pl.DataFrame:
    """One row for each trial, with its factors and its observer's columns.

    Measures come from the last import, and are blank for fixations from elsewhere.
    """
    table, trials, rows = _measured(study, selection)
    return with_factors(table, trials, rows)


def observer_quality(study: Study, selection: Selection | None = None) -> pl.DataFrame:
    """One row for each observer: the means of their trials' measures, and the columns that those trials share."""
    table, trials, rows = _measured(study, selection)
    observers = (
        table.with_columns(rows=rows)
        .group_by("observer", maintain_order=True)
        .agg(
            pl.len().alias("trials"),
            pl.col("fixations").sum(),
            pl.col(*MEASURES).mean(),
            pl.col("problem").count().alias("failed_trials"),
            pl.col("excluded").sum().alias("excluded_trials"),
            "rows",
        )
    )
    return with_shared_factors(observers.drop("rows"), trials, [own.to_numpy() for own in observers["rows"]])


def turn_warnings(study: Study) -> list[str]:
    """One sentence for each object or scene whose maps rest on a turn that could not be known."""
    unknown = Counter(record.object for record in current_trials(study) if record.turn_unknown)
    return [
        f"The turn of '{name}' cannot be known in {counted(count, 'trial')}: it looks the same in several poses, "
        "so its maps do not say on which of those sides the gaze lay."
        for name, count in unknown.items()
    ]


def trial_rules(study: Study, selection: Selection | None = None, reason: str = "") -> list[Exclusion]:
    """An exclusion for each of the selected trials."""
    ids = trial_quality(study, selection).select(TRIAL_IDS)
    return [Exclusion(**row, reason=reason) for row in ids.iter_rows(named=True)]


def excluding(study: Study, rules: Sequence[Exclusion]) -> Study:
    """Save these exclusions with the others that `study.toml` has by now."""

    def changes(saved: Settings) -> Changes:
        kept = [old for old in saved.exclusions if not any(covers(new, old) for new in rules)]
        return {("exclusions",): [*kept, *rules] or None}

    return study.save_settings(changes)


def including(study: Study, rules: Sequence[Exclusion]) -> Study:
    """Take back the exclusion of what these name. A wider exclusion goes on for its other trials."""
    trials_of = defaultdict(list)
    for key in map(TrialKey._make, trial_quality(study, None).select(TRIAL_IDS).iter_rows()):
        trials_of[folded(key.observer)].append(key)

    def covered_by(rule: Exclusion) -> list[TrialKey]:
        return [key for key in trials_of[folded(rule.observer)] if covers(rule, key)]

    freed = {key for rule in rules for key in covered_by(rule)}

    def changes(saved: Settings) -> Changes:
        kept = []
        for old in saved.exclusions:
            if freed.intersection(own := covered_by(old)):
                kept += [Exclusion(**key._asdict(), reason=old.reason) for key in own if key not in freed]
            elif not any(covers(rule, old) for rule in rules):
                kept.append(old)
        return {("exclusions",): kept or None}

    return study.save_settings(changes)


def over_limits(
    study: Study, accuracy_deg: float | None, data_loss: float | None, selection: Selection | None = None
) -> list[Exclusion]:
    """Exclusions for the trials that are still in and are worse than either limit."""
    rules = []
    for row in (
        trial_quality(study, selection)
        .filter(~pl.col("excluded"), pl.col("fixations") > 0)
        .iter_rows(named=True)
    ):
        reasons = []
        if accuracy_deg is not None and (row["accuracy_deg"] or 0) > accuracy_deg:
            reasons.append(f"accuracy worse than {accuracy_deg:g}°")
        if data_loss is not None and (row["data_loss"] or 0) > data_loss:
            reasons.append(f"more than {data_loss:.0%} of data lost")
        if reasons:
            rules.append(Exclusion(**{name: row[name] for name in TRIAL_IDS}, reason=", ".join(reasons)))
    return rules


def _measured(study: Study, selection: Selection | None) -> tuple[pl.DataFrame, Fixations, Ints]:
    """The selected trials' measures; all trials with their columns, those without fixations too; and which is which."""
    records, recorded = {record.key: record for record in current_trials(study)}, study.recorded
    factors: dict[TrialKey, Mapping[str, str]] = {key: record.factors for key, record in records.items()}
    counts = {}
    for own in recorded.trials():
        key = recorded.key(own[0])
        counts[key], factors[key] = (
            len(own),
            {name: cells[own[0]] for name, cells in recorded.factors.items()},
        )
    keys, trials = list(factors), replace(study, recorded=one_row_each(factors)).fixations
    taken = (selection or Selection()).whole_trials.resolved(trials).takes(trials)
    rows, lines = np.array([own[0] for own in trials.trials() if taken[own[0]]], int), []
    rules_of = defaultdict(list)
    for rule in study.settings.exclusions:
        rules_of[folded(rule.observer)].append(rule)
    for row in rows:
        key, record = trials.key(row), records.get(keys[row])
        names = [key._replace(object=name) for name in (key.object, *study.scenes.get(key.object, ()))]
        rules = rules_of[folded(key.observer)]
        reasons = [rule.reason for rule in rules if any(covers(rule, own) for own in names)]
        measures = [getattr(record, name, None) for name in MEASURES]
        texts = next(iter(reasons), "") or None, record.problem or None if record else None
        lines.append((*key, counts.get(keys[row], 0), *measures, bool(reasons), *texts))
    return pl.DataFrame(lines, _COLUMNS, orient="row"), trials, rows
