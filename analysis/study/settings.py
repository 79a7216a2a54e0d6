"""`study.toml`: the choices saved with a study."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.catalogue import CATALOGUE
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.output import write_text
from gazecast.analysis.core.parameters import Record, Several
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.toml import parse_toml
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.upright import Axis, axis_spelling, axis_vector
from gazecast.analysis.study.ids import folded

FORMAT_VERSION = 1

Changes: TypeAlias = Mapping[tuple[str, ...], Any]
_Axis: TypeAlias = Annotated[Axis, BeforeValidator(axis_spelling)]
Check: TypeAlias = Literal["distances", "durations", "motion", "onsets", "overlap", "views"]
_COMMON_SECTIONS = ("mapping", "heatmap", "tests", "fixations")
_LOCK_PATIENCE_S = 30


class PlacementRule(Placement):
    """A placement for an object, a scene and a view. It holds for all of whatever it does not name."""

    object: str | None = None
    view: str | None = None
    scene: str | None = None


class Scene(Record):
    """Objects that were shown together. A trial names it in place of an object."""

    name: Annotated[str, Field(min_length=1)]
    objects: Annotated[Several[str], Field(min_length=1)]


class MeshChoices(Record):
    """What a mesh file leaves open."""

    up: _Axis | None = None
    part: str = ""
    """The object to take from a file that holds several."""


class Exclusion(Record):
    """Leaves an observer out of every analysis: wholly, or on the trials that the other fields name."""

    observer: str
    object: str | None = None
    view: str | None = None
    condition: str | None = None
    trial: str | None = None
    reason: str = ""

    @property
    def named(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if name != "reason" and value is not None}


class Settings(Record):
    version: int = FORMAT_VERSION
    title: str = ""
    simulated: bool = False
    units: str = ""
    """The world's unit of length, for labels only."""
    up: _Axis = "y"
    """The world's axis that points up."""
    skip_checks: Several[Check] = ()
    """The checks of plausibility that this study fails although it is sound."""
    meshes: dict[str, MeshChoices] = Field(default_factory=dict)
    scenes: tuple[Scene, ...] = ()
    placements: tuple[PlacementRule, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    # Checked by the code that uses them.
    parameters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    figures: dict[str, dict[str, Any]] = Field(default_factory=dict)
    tracking: dict[str, Any] = Field(default_factory=dict)

    @field_validator("parameters")
    @classmethod
    def _has_known_sections(cls, sections: dict[str, Any]) -> dict[str, Any]:
        known = [*_COMMON_SECTIONS, *(entry.section for entry in CATALOGUE)]
        if unknown := sections.keys() - known:
            raise ValueError(f"there is no table {listed(sorted(unknown))}; there are {listed(known, 40)}")
        return sections

    @property
    def up_vector(self) -> Floats:
        return axis_vector(self.up)

    def placement(self, object_name: str, view: str, scene: str = "") -> Placement:
        """The most specific rule that applies, the later one on a tie, or else the identity."""
        shown = {"object": object_name, "scene": scene, "view": view}

        def applies(rule: PlacementRule) -> bool:
            named = ((getattr(rule, column), name) for column, name in shown.items())
            return all(own is None or folded(own) == folded(name) for own, name in named)

        def specificity(rule: PlacementRule) -> list[bool]:
            is_named = [getattr(rule, column) is not None for column in shown]
            return is_named + [getattr(rule, column) == name for column, name in shown.items()]

        return max(filter(applies, reversed(self.placements)), key=specificity, default=None) or Placement()


def read_settings(path: Path) -> Settings:
    """The file's settings, or the defaults if there is no file."""
    return _parse(path, read_text(path)) if path.exists() else Settings()


def update_settings(path: Path, changes: Changes | Callable[[Settings], Changes]) -> None:
    """Set the values at these keys in the file as it is now, and keep the rest and its comments.

    A change that depends on the present settings is given as a function of them: no other process can write between
    its reading and its writing. A value of None removes its key. Nothing is written unless the result is valid.
    """
    import tomlkit

    from gazecast.analysis.files.toml_comments import keeping_entries, with_prefaces, without_prefaces

    with locked(path):
        text = read_text(path) if path.exists() else ""
        present = _parse(path, text)
        text, prefaces = without_prefaces(text)
        document, meant = tomlkit.parse(text), _plain(present)
        document.setdefault("version", FORMAT_VERSION)
        for (*parents, name), value in (changes(present) if callable(changes) else changes).items():
            table: Any = document
            for parent in parents:
                table = table.setdefault(parent, tomlkit.table(is_super_table=True))
            if value is None:
                table.pop(name, None)
            else:
                before = reduce(lambda inner, key: inner.get(key, {}), (*parents, name), meant)
                table[name] = keeping_entries(table.get(name), before, _plain(value))
        text = with_prefaces(tomlkit.dumps(document), prefaces)
        _parse(path, text)
        write_text(path, text)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps out every other Gazecast that asks for the same path."""
    from filelock import FileLock

    # Not beside the file, where it would stay behind in every study.
    lock_path = Path(tempfile.gettempdir()) / f"gazecast-{cache.digest(str(path.resolve()))}.lock"
    try:
        with FileLock(lock_path, timeout=_LOCK_PATIENCE_S, mode=0o666):
            yield
    except OSError as error:
        raise FileError(path, f"cannot be written ({error})") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _parse(path: Path, text: str) -> Settings:
    return parse_toml(path, text, Settings, FORMAT_VERSION)
