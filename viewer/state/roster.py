"""A study's participants and trials as two tables, and the gaze that chosen rows stand for."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.study.fixations import FIRST_TRIAL, TRIAL_IDS, TrialKey
from gazecast.analysis.study.selection import TRIAL_KEY, Selection, trial_key_text
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.columns import trial_rows
from gazecast.viewer.state.glossary import Term
from gazecast.viewer.state.headings import Wording, spelled_out

# With capitals, which no column of a study has.
INCLUDED, TRIALS, FIXATIONS, REASON = "Included", "Trials", "Fixations", "Reason"
_OWN_TERMS = {
    INCLUDED: Term("Used", "Untick a row to exclude it from every map and analysis."),
    TRIALS: Term("Trials", "With excluded ones."),
    FIXATIONS: Term("Fixations", "With excluded ones."),
    REASON: Term("Reason", "Why it is excluded."),
}


@dataclass(frozen=True, eq=False)
class RosterTable:
    rows: pl.DataFrame
    """`INCLUDED` is the share of a row's trials that no exclusion leaves out."""
    editable: tuple[str, ...]


class RosterWording(Wording):
    def term(self, column: str) -> Term:
        return _OWN_TERMS.get(column, Term(spelled_out(column)))

    def shown(self, table: pl.DataFrame) -> pl.DataFrame:
        """A blank column of the user's stays, to be filled in."""
        unused = {"view": "", "condition": "", "trial": FIRST_TRIAL, REASON: ""}
        return table.drop(name for name in unused if name in table and (table[name] == unused[name]).all())


def roster_of(study: Study) -> tuple[RosterTable, RosterTable]:
    """The participants, and the trials."""
    firsts, counts = trial_rows(study)
    trials = study.fixations[firsts]
    is_excluded, reasons = np.zeros(len(study.fixations), bool), np.full(len(study.fixations), "", object)
    for rule in study.settings.exclusions:
        rows = study.rows_excluded_by(rule)
        is_excluded[rows] = True
        if rule.reason:
            reasons[rows] = rule.reason
    of_people = tuple(study.participants.columns if study.participants else ())
    in_files = {*study.recorded.factors, *(study.trial_factors.columns if study.trial_factors else ())}
    of_trials = tuple(sorted(in_files - {*of_people, "scene"}))
    blank = np.full(len(trials), "")
    table = pl.DataFrame(
        {INCLUDED: (~is_excluded[firsts]).astype(float)}
        | {name: trials.columns.get(name, blank) for name in (*TRIAL_IDS, *of_trials, *of_people)}
        | {FIXATIONS: counts, REASON: reasons[firsts].astype(str)}
    )
    people = table.group_by("observer", maintain_order=True).agg(
        pl.col(INCLUDED).mean(),
        *(pl.first(name) for name in of_people),
        pl.len().alias(TRIALS),
        pl.col(FIXATIONS).sum(),
        pl.col(REASON).filter(pl.col(REASON) != "").unique(maintain_order=True).str.join("; "),
    )
    people = people.select(INCLUDED, *(name for name in people.columns if name != INCLUDED))
    return RosterTable(people, of_people), RosterTable(table, of_trials)


def matching(rows: pl.DataFrame, words: str) -> pl.DataFrame:
    """The rows in whose cells each of the words occurs, in any letter case."""
    cells = pl.col(pl.String).str.to_lowercase()
    for word in words.lower().split():
        rows = rows.filter(pl.any_horizontal(cells.str.contains(word, literal=True)))
    return rows


def trial_keys(rows: pl.DataFrame) -> list[TrialKey]:
    return [TrialKey(*row) for row in rows.select(TRIAL_IDS).iter_rows()]


def selection_of(study: Study, all_trials: pl.DataFrame, chosen: pl.DataFrame) -> Selection:
    """Takes just the `chosen` trials of their one object or scene, by as few columns as will do."""
    shown = chosen["object"][0]
    rest, choices = all_trials.filter(object=shown), dict[str, tuple[str, ...]]()
    for name in ("observer", "view", "condition", "trial"):
        values = chosen[name].unique(maintain_order=True).to_list()
        if len(narrower := rest.filter(pl.col(name).is_in(values))) < len(rest):
            rest, choices[name] = narrower, tuple(values)
    if len(rest) > len(chosen):
        choices[TRIAL_KEY] = tuple(map(trial_key_text, trial_keys(chosen)))
    if any(shown in members for members in study.scenes.values()) or shown in study.scenes:
        choices["scene"] = (shown if shown in study.scenes else "",)
    return Selection().choosing(choices)
