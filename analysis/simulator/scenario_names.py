"""The scenarios' names and titles, which the window lists without loading the simulator."""

from typing import Literal, TypeAlias

Scenario: TypeAlias = Literal["turntable", "walk", "shelf", "groups"]
SCENARIOS: dict[Scenario, str] = {
    "turntable": "Turntable",
    "walk": "Walk round a statue",
    "shelf": "Shelf of three objects",
    "groups": "Two groups of observers",
}
