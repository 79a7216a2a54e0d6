"""`study.toml`: the choices saved with a study."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.output import write_text
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.toml import parse_toml
from gazecast.analysis.geometry.placement import Placement

FORMAT_VERSION = 1

Key: TypeAlias = tuple[str, ...]
_Lower = BeforeValidator(lambda value: value.strip().lower().lstrip("+") if isinstance(value, str) else value)
_saving = threading.Lock()


class PlacementRule(Placement):
    """A placement for an object and view. Without `object` or `view` it holds for all."""

    object: str | None = None
    view: str | None = None


class Exclusion(Record):
    """Leaves an observer out of every analysis: wholly, or on the trials that the other fields name."""

    observer: str
    object: str | None = None
    view: str | None = None
    condition: str | None = None
    reason: str = ""


class Settings(Record):
    version: int = FORMAT_VERSION
    title: str = ""
    simulated: bool = False
    units: str = ""
    """The mesh's unit of length, for labels only."""
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], _Lower] = "y"
    placements: tuple[PlacementRule, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    parameters: dict[
        Literal[
            "mapping",
            "heatmap",
            "tests",
            "consistency",
            "permutation",
            "scores",
            "sweep",
            "compare",
            "fit",
            "leaderboard",
            "fixations",
        ],
        dict[str, Any],
    ] = Field(default_factory=dict)
    # Checked by the code that uses them.
    figures: dict[str, dict[str, Any]] = Field(default_factory=dict)
    tracking: dict[str, Any] = Field(default_factory=dict)

    @property
    def up_vector(self) -> Floats:
        return np.asarray(np.eye(3)["xyz".index(self.up[-1])] * (-1 if self.up[0] == "-" else 1))

    def placement(self, object_name: str, view: str) -> Placement:
        """The most specific rule that applies, the later one on a tie, or else the identity."""

        def fits(named: str | None, name: str) -> bool:
            return named is None or named.casefold() == name.casefold()

        fitting = [
            rule for rule in self.placements if fits(rule.object, object_name) and fits(rule.view, view)
        ]
        fitting.sort(
            key=lambda rule: (
                rule.object is not None,
                rule.view is not None,
                rule.object == object_name,
                rule.view == view,
            )
        )
        return fitting[-1] if fitting else Placement()


def read_settings(path: Path) -> Settings:
    """The file's settings, or the defaults if there is no file."""
    return _parse(path, read_text(path)) if path.exists() else Settings()


def update_settings(path: Path, changes: Mapping[Key, Any]) -> None:
    """Set the values at these keys in the file as it is now, and keep the rest and its comments.

    A value of None removes its key. Nothing is written unless the result is valid.
    """
    import tomlkit

    with _saving:
        text = read_text(path) if path.exists() else ""
        _parse(path, text)
        document = tomlkit.parse(text)
        document.setdefault("version", FORMAT_VERSION)
        for (*parents, name), value in changes.items():
            table: Any = document
            for parent in parents:
                table = table.setdefault(parent, tomlkit.table(is_super_table=True))
            if value is None:
                table.pop(name, None)
            else:
                table[name] = _plain(value)
        text = tomlkit.dumps(document)
        _parse(path, text)
        write_text(path, text)


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _parse(path: Path, text: str) -> Settings:
    return parse_toml(path, text, Settings, FORMAT_VERSION)
