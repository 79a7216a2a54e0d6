"""The command that writes simulated studies."""

from pathlib import Path

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.gaze.overview import summary
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.simulator.scenario_names import Scenario
from gazecast.analysis.study.study import open_study
from gazecast.cli.common import progress_bar, say


def demo(
    folder: Path,
    /,
    *,
    scenario: Scenario | None = None,
    raw: bool = False,
    hand_held: bool = False,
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
    seed
        Seed of the simulated observers.
    """
    if seed < 0:
        raise GazecastError("The seed must not be negative.")
    if raw and scenario:
        raise GazecastError("The raw recordings have no scenarios; leave out --raw or --scenario.")
    if hand_held and not raw:
        raise GazecastError("--hand-held is a kind of raw recording; add --raw.")
    with progress_bar() as progress:
        if hand_held:
            from gazecast.analysis.simulator.hand_held import write_hand_held_demo

            write_hand_held_demo(folder, seed=seed, progress=progress)
        elif raw:
            from gazecast.analysis.simulator.raw import write_raw_demo

            write_raw_demo(folder, seed=seed, progress=progress)
        else:
            write_demo(folder, scenario=scenario, seed=seed, progress=progress)
    say(f"Wrote simulated {'recordings' if raw else 'data'} to {folder}: {summary(open_study(folder))}")
