"""What else parts the two sides of a comparison."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import listed
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

_BLANK_IS_A_VALUE = "condition", "view", "trial", "scene"  # In any other column, it is one that is not known.


def confounding(study: Study, by: str, sides: Sequence[Selection], tests: pl.DataFrame) -> str:
    """Names the columns that, on an object with a `p`, have one value on all of one side and another on the other."""
    fixations, tested = study.fixations, tests.drop_nulls("p")["object"].unique(maintain_order=True).to_list()
    usable = study.included & ~fixations.covered
    taken = [usable & side.whole_trials.resolved(fixations).takes(fixations) for side in sides]
    rows = {name: [study.rows_of(name)[side[study.rows_of(name)]] for side in taken] for name in tested}
    columns_on: dict[tuple[str, ...], list[str]] = {}
    for column in ("condition", "view", "trial", *fixations.factors):
        objects = []
        for name in tested:
            a, b = (np.unique(fixations.columns[column][own]).tolist() for own in rows[name])
            if len(a) == len(b) == 1 and a != b and (all(a + b) or column in _BLANK_IS_A_VALUE):
                objects.append(name)
        if objects and column != by:
            columns_on.setdefault(tuple(objects), []).append(column)
    return "\n".join(
        f"Confounded: on {'each object' if len(objects) == len(tested) > 1 else listed(objects)}, "
        f"an effect of {by} cannot be told from one of {' or '.join(columns)}."
        for objects, columns in columns_on.items()
    )
