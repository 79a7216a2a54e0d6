"""The command that writes simulated studies."""

from pathlib import Path

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.gaze.overview import summary
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.simulator.scenario_names import Scenario
from gazecast.analysis.study.study import open_study
from gazecast.cli.common import progress_bar, say

_MOST_OBSERVERS = 1000


def demo(
    folder: Path,
    /,
    *,
    scenario: Scenario | None = None,
    raw: bool = False,
    hand_held: bool = False,
    observers: int | None = None,
    seed: int = 0,
) -> None:
    """Write the simulated demo study.

    Parameters
    ----------
    folder
        A new or empty folder.
    scenario
        In place of still objects that are seen once: a turntable, a walk, a shelf of objects, or two groups.
    raw
        Write a tracker's raw recordings instead, to try the import on.
    hand_held
        With --raw: observers turn prints in their hands, and there are no markers.
    observers
        How many; by default 30, or 3 with --raw.
    seed
        Seed of the simulated observers.
    """
    if seed < 0:
        raise GazecastError("The seed must not be negative.")
    if observers is None:
        observers = 3 if raw else 30
    if not 1 <= observers <= _MOST_OBSERVERS:
        raise GazecastError(f"The number of observers must be from 1 to {_MOST_OBSERVERS:,}.")
    if raw and scenario:
        raise GazecastError("The raw recordings have no scenarios; leave out --raw or --scenario.")
    if hand_held and not raw:
        raise GazecastError("--hand-held is a kind of raw recording; add --raw.")
    with progress_bar() as progress:
        if hand_held:
            from gazecast.analysis.simulator.hand_held import write_hand_held_study

            write_hand_held_study(folder, observers=observers, seed=seed, progress=progress)
        elif raw:
            from gazecast.analysis.simulator.raw import write_raw_study

            write_raw_study(folder, observers=observers, seed=seed, progress=progress)
        else:
            write_demo(folder, scenario=scenario, observers=observers, seed=seed, progress=progress)
    say(f"Wrote simulated {'recordings' if raw else 'data'} to {folder}: {summary(open_study(folder))}")
