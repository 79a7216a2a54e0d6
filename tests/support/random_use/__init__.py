"""A seeded user who works the real window at random, in a process of its own so that a crash can be reported."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_LAST_ACTIONS = 25
_SIGN_OF_TROUBLE = re.compile(r"^(FAULT|Traceback|Fatal Python error|Timeout \(|Exception ignored)")
_RAISED = re.compile(r"[\w.]+(Error|Exception)\b")
_ACTION = re.compile(r"^ *\d+ \| ")


class Outcome(NamedTuple):
    actions: list[str]
    faults: list[str]
    """Each different fault once, with the seed and the actions that led to it."""


def use_at_random(folder, seed, action_count):
    """Everything that is read or written lies in `folder`, and so does the log of all actions.

    A seed gives the same choices, but jobs end when they will, so two runs of one seed drift apart.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONIOENCODING": "utf-8",
        "GAZECAST_HOME": str(folder / "home"),
        "GAZECAST_CACHE": str(folder / "cache"),
    }
    command = [
        sys.executable,
        "-u",
        "-X",
        "faulthandler",
        "-m",
        "random_use.user",
        str(seed),
        str(action_count),
    ]
    with (folder / "log.txt").open("wb") as log:
        status = subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log).returncode
    lines = (folder / "log.txt").read_text("utf-8", "replace").splitlines()
    if status or lines[-1:] != ["finished"]:
        lines.append(f"FAULT: the process ended with status {status}")
    return outcome_of(lines, seed)


def outcome_of(lines, seed):
    actions, faults, trouble = [], {}, []
    for line in [*lines, "0 | "]:
        if _ACTION.match(line):
            if trouble:
                kind = re.sub(r"\d+", "", next(filter(_RAISED.match, trouble), trouble[0]))
                story = [f"Seed {seed}, after these actions:", *actions[-_LAST_ACTIONS:], *trouble]
                faults.setdefault(kind, "\n".join(story))
            actions.append(line)
            trouble = []
        elif trouble or _SIGN_OF_TROUBLE.match(line):
            trouble.append(line)
    return Outcome(actions[:-1], list(faults.values()))
