"""A change to `study.toml` that can be taken back without touching what else has changed in the file."""

from dataclasses import dataclass
from typing import Any, Self

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.settings import Changes, Settings
from gazecast.analysis.study.study import Study

_Key = tuple[str, ...]


@dataclass(frozen=True)
class SettingsEdit:
    values: dict[_Key, tuple[Any, Any]]
    """Each changed key's value before and after. None stands for a key that is absent."""

    @classmethod
    def between(cls, before: Settings, after: Settings) -> Self:
        old, new = _leaves(before), _leaves(after)
        return cls({key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)})

    def reversed(self) -> Self:
        return type(self)({key: (after, before) for key, (before, after) in self.values.items()})

    def applied_to(self, study: Study) -> Study:
        """Write the edit. It is refused as a whole if one of its keys has been given another value since."""

        def changes(saved: Settings) -> Changes:
            present, written = _leaves(saved), {}
            for key, (before, after) in self.values.items():
                if present.get(key) in (before, after):
                    written[key] = after
                elif key == ("exclusions",):  # Each holds by itself, so those of others can stay.
                    written[key] = _with_items_changed(present.get(key, []), before or [], after or [])
                else:
                    raise FileError(study.settings_path, f"its {'.'.join(key)} has been changed since")
            return _with_empty_tables_removed(written, present)

        return study.save_settings(changes)


def _leaves(settings: Settings) -> dict[_Key, Any]:
    def walk(table: dict[str, Any], parents: _Key) -> dict[_Key, Any]:
        found: dict[_Key, Any] = {}
        for name, value in table.items():
            found |= walk(value, (*parents, name)) if isinstance(value, dict) else {(*parents, name): value}
        return found

    return walk(settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True), ())


def _with_items_changed(present: list[Any], before: list[Any], after: list[Any]) -> list[Any] | None:
    kept = [item for item in present if item in after or item not in before]
    return kept + [item for item in after if item not in before and item not in kept] or None


def _with_empty_tables_removed(written: dict[_Key, Any], present: dict[_Key, Any]) -> Changes:
    """A table that loses its last key goes too: an empty one under `figures` would still be a figure."""
    remaining = [key for key, value in (present | written).items() if value is not None]
    changes = {}
    for key, value in written.items():
        tables = (key[:depth] for depth in range(1, len(key)))
        emptied = (table for table in tables if not any(other[: len(table)] == table for other in remaining))
        changes[next(emptied, key)] = value
    return changes
