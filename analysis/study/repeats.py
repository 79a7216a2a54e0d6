"""Studies whose import told repeated showings apart by conditions such as 'grasp repeat 2'.

They open with a trial's number in place of that suffix, in the fixations and wherever the settings name one.
"""

import dataclasses
import re
from typing import Any

from gazecast.analysis.study.fixations import FIRST_TRIAL, Fixations
from gazecast.analysis.study.ids import distinct, respelled
from gazecast.analysis.study.settings import Exclusion, Settings

_REPEAT = re.compile(r"(?:(.*) )?repeat ([2-9]|[1-9]\d+)")


def split_repeat(condition: str) -> tuple[str, str]:
    """The condition proper and the trial."""
    found = _REPEAT.fullmatch(condition)
    return (found[1] or "", found[2]) if found else (condition, FIRST_TRIAL)


def as_trials(fixations: Fixations) -> Fixations:
    """The same object if no condition is a repeat. An import never wrote 'repeat 1', so such names are the user's."""
    split = {name: split_repeat(name) for name in distinct(fixations.condition)}
    if all(trial == FIRST_TRIAL for _, trial in split.values()) or any(
        name.endswith("repeat 1") for name in split
    ):
        return fixations
    return dataclasses.replace(
        fixations,
        condition=respelled(fixations.condition, {name: parts[0] for name, parts in split.items()}),
        trial=respelled(fixations.condition, {name: parts[1] for name, parts in split.items()}),
    )


def with_trials(settings: Settings) -> Settings:
    """An exclusion leaves out the rows that it did before. So does a figure or an analysis that names a repeat.

    Elsewhere, selecting 'grasp' now takes its repeats too.
    """
    return settings.changed(
        exclusions=[_exclusion(rule) for rule in settings.exclusions],
        figures=_where_named(settings.figures),
        parameters=_where_named(settings.parameters),
    )


def _exclusion(rule: Exclusion) -> Exclusion:
    if rule.condition is None or rule.trial is not None:
        return rule
    condition, trial = split_repeat(rule.condition)
    return rule.changed(condition=condition, trial=trial)


def _where_named(tables: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {name: _selections(saved) if _names_a_repeat(saved) else saved for name, saved in tables.items()}


def _names_a_repeat(saved: Any) -> bool:
    if isinstance(saved, dict | list):
        return any(map(_names_a_repeat, saved.values() if isinstance(saved, dict) else saved))
    return isinstance(saved, str) and _REPEAT.fullmatch(saved) is not None


def _selections(saved: Any) -> Any:
    """A saved figure or table of parameters, with every choice of conditions in them spelled anew."""
    if isinstance(saved, list):
        return [_selections(item) for item in saved]
    if not isinstance(saved, dict):
        return saved
    saved = {name: _selections(value) for name, value in saved.items()}
    sides = {name: _split(saved[name]) for name in "ab" if saved.get(name)}
    if sides and saved.get("by", "condition") == "condition":
        saved |= {name: conditions for name, (conditions, _) in sides.items()}
        if len(sides) == 2 and saved["a"] == saved["b"]:  # A first showing against its repeat.
            saved |= {"by": "trial", "condition": saved["a"]}
            return saved | {name: trials for name, (_, trials) in sides.items()}
    if isinstance(saved.get("condition"), list):
        saved["condition"], trials = _split(saved["condition"])
        if trials and not any(clause.startswith("trial=") for clause in saved.get("where", ())):
            saved["where"] = [*saved.get("where", ()), *(f"trial={trial}" for trial in trials)]
    return saved


def _split(names: list[str]) -> tuple[list[str], list[str]]:
    parts = [split_repeat(str(name)) for name in names]
    return distinct([condition for condition, _ in parts]), distinct([trial for _, trial in parts])
