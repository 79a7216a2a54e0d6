"""Accuracy, precision and data loss for each trial and observer, and the exclusions that follow from them."""

from collections.abc import Sequence

import polars as pl

from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.settings import Changes, Exclusion, Settings
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import current_trials

MEASURES = ("accuracy_deg", "precision_deg", "data_loss", "pose_loss")
_RECORDED = dict.fromkeys(TRIAL_IDS, str) | dict.fromkeys(MEASURES, float) | {"problem": str}


def trial_quality(study: Study) -> pl.DataFrame:
    """One row for each trial. Measures come from the last import, and are blank for fixations from elsewhere."""
    records = [record.model_dump(include=set(_RECORDED)) for record in current_trials(study)]
    ids = pl.DataFrame({name: getattr(study.recorded, name) for name in TRIAL_IDS}).cast(pl.String)
    counts = ids.group_by(TRIAL_IDS).len("fixations")
    table = counts.join(pl.DataFrame(records, _RECORDED), on=TRIAL_IDS, how="full", coalesce=True)
    excluded = [pl.when(_matches(rule)).then(pl.lit(rule.reason)) for rule in study.settings.exclusions]
    reason = pl.coalesce(*excluded, pl.lit(None, pl.String))
    order = [pl.col(name).cast(pl.Enum(distinct(table[name].to_list()))) for name in TRIAL_IDS]
    return table.sort(order).select(
        *TRIAL_IDS,
        pl.col("fixations").fill_null(0),
        *MEASURES,
        reason.is_not_null().alias("excluded"),
        reason.replace("", None).alias("reason"),
        pl.col("problem").replace("", None),
    )


def observer_quality(study: Study) -> pl.DataFrame:
    """One row for each observer: the means of their trials' measures."""
    return (
        trial_quality(study)
        .group_by("observer", maintain_order=True)
        .agg(
            pl.len().alias("trials"),
            pl.col("fixations").sum(),
            pl.col(*MEASURES).mean(),
            pl.col("problem").count().alias("failed_trials"),
            pl.col("excluded").sum().alias("excluded_trials"),
        )
    )


def excluding(study: Study, rules: Sequence[Exclusion]) -> Study:
    """Save these exclusions with the others that `study.toml` has by now."""

    def changes(saved: Settings) -> Changes:
        kept = [old for old in saved.exclusions if not any(_covers(new, old) for new in rules)]
        return {("exclusions",): [*kept, *rules] or None}

    return study.save_settings(changes)


def including(study: Study, rules: Sequence[Exclusion]) -> Study:
    """Take back the exclusion of what these name. A wider exclusion goes on for its other trials."""
    trials = [Exclusion(**row) for row in trial_quality(study).select(TRIAL_IDS).iter_rows(named=True)]
    freed = [trial for trial in trials if any(_covers(rule, trial) for rule in rules)]

    def changes(saved: Settings) -> Changes:
        kept = []
        for old in saved.exclusions:
            if any(_covers(old, trial) for trial in freed):
                rest = [trial for trial in trials if _covers(old, trial) and trial not in freed]
                kept += [trial.changed(reason=old.reason) for trial in rest]
            elif not any(_covers(rule, old) for rule in rules):
                kept.append(old)
        return {("exclusions",): kept or None}

    return study.save_settings(changes)


def over_limits(study: Study, accuracy_deg: float | None, data_loss: float | None) -> list[Exclusion]:
    """Exclusions for the trials that are still in and are worse than either limit."""
    rules = []
    for row in (
        trial_quality(study).filter(~pl.col("excluded"), pl.col("fixations") > 0).iter_rows(named=True)
    ):
        reasons = []
        if accuracy_deg is not None and (row["accuracy_deg"] or 0) > accuracy_deg:
            reasons.append(f"accuracy worse than {accuracy_deg:g}°")
        if data_loss is not None and (row["data_loss"] or 0) > data_loss:
            reasons.append(f"more than {data_loss:.0%} of data lost")
        if reasons:
            rules.append(Exclusion(**{name: row[name] for name in TRIAL_IDS}, reason=", ".join(reasons)))
    return rules


def _matches(rule: Exclusion) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) == value for name, value in rule.named.items())


def _covers(wide: Exclusion, narrow: Exclusion) -> bool:
    return all(getattr(narrow, name) == value for name, value in wide.named.items())
