"""What else parts the two sides of a comparison."""

from collections.abc import Sequence

from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study


def confounding(study: Study, by: str, sides: Sequence[Selection]) -> str:
    """A sentence if the condition, the view or a factor has one value on all of one side, and another on the other."""
    fixations, others = study.fixations, []
    taken = [study.included & side.whole_trials.resolved(fixations).takes(fixations) for side in sides]
    for name in ("condition", "view", *fixations.factors):
        a, b = (distinct(fixations.columns[name][side]) for side in taken)
        if name != by and len(a) == len(b) == 1 and a != b:
            others.append(f"{name} ('{a[0]}' against '{b[0]}')")
    if not others:
        return ""
    return f" The sides also differ in {' and '.join(others)}, whose effect cannot be told from that of {by}."
