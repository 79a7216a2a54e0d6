"""What a study's trials can be chosen by, and what they are called."""

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import joined
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.study import Study

_FEW_VALUES = 6


def values_by_column(study: Study, *left_out: str) -> dict[str, list[str]]:
    """Each column's values, in the order of how likely people are to choose by it."""

    def find() -> dict[str, list[str]]:
        columns = study.fixations.columns
        names = ["view", "condition", *study.fixations.factors, "trial", "observer"]
        values = {name: distinct(columns[name]) for name in names}
        # A column with many values, such as age, describes people rather than groups them.
        return dict(
            sorted(values.items(), key=lambda item: item[0] not in names[:2] and len(item[1]) > _FEW_VALUES)
        )

    found = cache.remembered(("values by column", study.fixations), find)
    return {name: values for name, values in found.items() if name not in left_out}


def trial_rows(study: Study) -> tuple[Ints, Ints]:
    """Each trial's first fixation, and how many it has."""

    def find() -> tuple[Ints, Ints]:
        trials = study.fixations.trials()
        return np.array([rows[0] for rows in trials], int), np.array(list(map(len, trials)), int)

    return cache.remembered(("trial rows", study.fixations), find)


def trial_names(fixations: Fixations, trials: list[Ints]) -> list[str]:
    """The observer, the ids that tell one observer's trials apart, and the first factor that groups the trials."""
    columns = {name: [str(cells[rows[0]]) for rows in trials] for name, cells in fixations.columns.items()}
    observers = columns["observer"]
    ids = [
        name
        for name in ("object", "view", "condition", "trial")
        if len(set(zip(observers, columns[name], strict=True))) > len(set(observers))
    ]
    factors = [
        name for name in fixations.factors if name != "scene" and 1 < len(set(columns[name])) <= _FEW_VALUES
    ]
    for name in {"trial", *factors[:1]}:  # A number or a letter says nothing by itself.
        columns[name] = [
            cell if cell[:3].isalpha() and len(cell) > 2 else f"{name} {cell}" for cell in columns[name]
        ]
    return [
        joined(*cells)
        for cells in zip(*(columns[name] for name in ["observer", *ids, *factors[:1]]), strict=True)
    ]


def trial_description(fixations: Fixations, row: int) -> str:
    """Every column of this fixation's trial."""
    cells = {name: str(cells[row]) for name, cells in fixations.columns.items() if name != "object"}
    return joined(cells.pop("observer"), *(f"{name} {cell}" for name, cell in cells.items() if cell))
