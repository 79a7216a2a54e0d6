"""An experiment's TOML file, and those that come with Gazecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from gazecast.analysis.core.errors import FileError, NotComputable, listed
from gazecast.analysis.core.parameters import Record, explain
from gazecast.analysis.dpm.experiments.conditions import GAZE_TREATMENTS, Condition
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.toml import parse_toml

FORMAT_VERSION = 2
_VERSION_1_DEFAULTS = {"members": 1, "hog": "full", "drop_first": True, "gaze_channel": "share"}
MOST_CONDITIONS = 1000
_CHOICES = ("maps", "bin_by", "gaze_channel", "hog")


class _File(Record):
    version: int = FORMAT_VERSION
    title: str = ""
    classes: tuple[str, ...] = ()
    seed: int = Field(0, ge=0, lt=2**31)
    seeds: int = Field(1, ge=1, le=100)
    cross_validate: bool = False
    defaults: dict[str, Any] = Field(default_factory=dict)
    conditions: tuple[dict[str, Any], ...] = Field(min_length=1)


@dataclass(frozen=True)
class Entry:
    """A row of the results. In a series, `varied` is the setting that runs through a list of values."""

    name: str
    conditions: tuple[Condition, ...]
    """Several vote."""
    paper_map: float | None = None
    """The paper's mean AP in percent, on all of POET."""
    series: str = ""
    varied: str = ""

    @property
    def condition(self) -> Condition:
        return self.conditions[0]


@dataclass(frozen=True)
class Experiment:
    title: str
    entries: tuple[Entry, ...]
    """The first is the reference for the gains."""
    classes: tuple[str, ...] = ()
    seed: int = 0
    cross_validate: bool = False
    """Use two folds of the training half, and leave the test half unseen."""
    seeds: int = 1
    """How many times each detector is trained, on the same split, with successive seeds."""

    def named(self, name: str) -> Entry:
        return entry_named(self.entries, name)

    def only(self, names: Sequence[str]) -> "Experiment":
        """With these conditions in this order, or with all if none is named."""
        return replace(self, entries=tuple(dict.fromkeys(map(self.named, names))) or self.entries)


def entry_named(entries: Sequence[Entry], name: str) -> Entry:
    for entry in entries:
        if entry.name.casefold() == name.casefold():
            return entry
    raise NotComputable(f"There is no condition '{name}', only {listed((own.name for own in entries), 30)}.")


def shipped_experiments() -> dict[str, Path]:
    folder = Path(str(resources.files("gazecast.assets") / "experiments"))
    paths = sorted(
        folder.glob("*.toml"), key=lambda path: (path.stem != "main", path.stem[0], len(path.stem), path.stem)
    )
    return {path.stem: path for path in paths}


def read_experiment(source: Path | str) -> Experiment:
    """Read an experiment's conditions from a TOML file, or by the name of one that comes along.

    >>> read_experiment("table-1")
    """
    path, shipped = Path(source), shipped_experiments()
    if not path.is_file():
        if str(source) not in shipped:
            raise FileError(
                path, f"there is no such file, and those that come along are {listed(shipped, 20)}"
            )
        path = shipped[str(source)]
    file = parse_toml(path, read_text(path), _File, FORMAT_VERSION)
    implied = {"seed": file.seed} | (_VERSION_1_DEFAULTS if file.version == 1 else {})
    entries: list[Entry] = []
    for number, own in enumerate(file.conditions, start=1):
        settings = _with_defaults(own, file.defaults)
        name = str(settings.pop("name", f"Condition {number}"))
        try:
            if "vote" in settings:
                entries.append(_vote(name, settings["vote"], set(map(str.lower, own)), entries))
            else:
                entries += _expanded(name, implied | settings, path.resolve().parent)
        except (TypeError, ValueError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise FileError(path, f"in the condition '{name}', {cause}") from error
        if len(entries) > MOST_CONDITIONS:
            raise FileError(path, f"it has more than {MOST_CONDITIONS:,} conditions")
    names = [entry.name.casefold() for entry in entries]
    if twice := {entry.name for entry in entries if names.count(entry.name.casefold()) > 1}:
        raise FileError(path, f"several conditions are named {listed(sorted(twice))}")
    return Experiment(
        file.title or path.stem, tuple(entries), file.classes, file.seed, file.cross_validate, file.seeds
    )


def _with_defaults(own: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """In lower case. A plain DPM passes over the defaults that concern gaze."""
    own, defaults = (
        {
            key.lower(): value.lower() if key.lower() in _CHOICES and isinstance(value, str) else value
            for key, value in table.items()
        }
        for table in (own, defaults)
    )
    if own.get("gaze") is False:
        defaults = {key: value for key, value in defaults.items() if key not in GAZE_TREATMENTS}
    return defaults | own


def _vote(name: str, voters: object, keys: set[str], earlier: Sequence[Entry]) -> Entry:
    if not isinstance(voters, list) or len(voters) < 2 or keys - {"name", "vote"}:
        raise ValueError("a vote needs the names of two or more earlier conditions, and nothing else")
    chosen = (own for voter in voters for own in entry_named(earlier, str(voter)).conditions)
    return Entry(name, tuple(dict.fromkeys(chosen)))


def _expanded(name: str, settings: dict[str, Any], folder: Path) -> list[Entry]:
    paper = settings.pop("paper", None)
    if settings.get("folder"):
        settings = {"maps": "folder"} | settings | {"folder": str(folder / settings["folder"])}
    lists = [key for key, value in settings.items() if isinstance(value, list) and key != "observers"]
    if not lists:
        return [Entry(name, (Condition(**settings),), None if paper is None else float(paper))]
    varied, values = lists[0], settings[lists[0]]
    if len(lists) > 1 or not values or not all(isinstance(value, int | float) for value in values):
        raise ValueError("a series needs one list, of numbers")
    if paper is not None and (not isinstance(paper, list) or len(paper) != len(values)):
        raise ValueError(f"paper needs a figure for each value of {varied}")
    pattern = name if "{}" in name else f"{name} {{}}"
    return [
        Entry(
            pattern.replace("{}", f"{value:g}"),
            (Condition(**settings | {varied: value}),),
            None if paper is None else float(paper[at]),
            pattern.replace("{}", "n"),
            varied,
        )
        for at, value in enumerate(values)
    ]
