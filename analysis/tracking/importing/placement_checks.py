"""Placements that a trial cannot have been meant to have."""

from itertools import combinations

import numpy as np

from gazecast.analysis.core.errors import NotComputable, listed
from gazecast.analysis.study.ids import distinct, folded
from gazecast.analysis.study.plausibility import near_miss
from gazecast.analysis.study.settings import PlacementRule
from gazecast.analysis.tracking.pose.shown import Shown

_SAME_PLACE_SHARE = 0.3
"""Two objects with one placement whose boxes share more of their joint box have not been arranged."""


def refuse_misplaced(shown: Shown) -> None:
    still = [name for name in shown.meshes if not shown.staging.moves(name, shown.key)]
    for name in still:
        _refuse_unknown_view(shown, name)
    for first, second in combinations(still, 2):
        if _coincide(shown, first, second):
            raise NotComputable(
                f"it shows '{first}' and '{second}' together, but they stand in the same place; "
                "give each a [[placements]] entry in study.toml"
            )


def _refuse_unknown_view(shown: Shown, name: str) -> None:
    view, rules = shown.key.view, shown.staging.settings.placements
    own = [rule for rule in rules if folded(rule.object or name) == folded(name)]
    placed = distinct([rule.view for rule in own if rule.view])
    if not placed or folded(view) in map(folded, placed):
        return
    has_fallback = isinstance(shown.staging.placement(name, shown.key.object, view), PlacementRule)
    if near_miss(view, placed) or not has_fallback:
        described = f"in the view '{view}'" if view else "without a view"
        raise NotComputable(
            f"it shows '{name}' {described}, but study.toml places it for {listed(placed)}; "
            "correct the view, or give it a [[placements]] entry"
        )


def _coincide(shown: Shown, *names: str) -> bool:
    first, second = (shown.poses(name, np.zeros(1)).matrices for name in names)
    if not np.allclose(first, second):
        return False
    lows, highs = np.array([shown.meshes[name].bounds for name in names]).transpose(1, 0, 2)
    shared, joint = highs.min(axis=0) - lows.max(axis=0), highs.max(axis=0) - lows.min(axis=0)
    return bool((shared >= _SAME_PLACE_SHARE * joint).all())
