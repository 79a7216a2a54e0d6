"""Typed parameters, from which options, dialogs and methods text are derived."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from gazecast.analysis.core.errors import GazecastError, listed

Item = TypeVar("Item")


def _as_several(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


Several: TypeAlias = Annotated[tuple[Item, ...], BeforeValidator(_as_several)]
"""A tuple, for which a single value may stand."""


class BadValue(GazecastError, ValidationError):
    """A value that a `Record` or a public function does not take."""

    @classmethod
    def of(cls, error: ValidationError) -> "BadValue":
        details: list[Any] = [
            {"type": PydanticCustomError(found["type"], found["msg"]), "loc": found["loc"], "input": None}
            for found in error.errors()
        ]
        return cls.from_exception_data(error.title, details)

    def __str__(self) -> str:
        return f"{self.title}: {explain(self)}"


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as _Refusing
else:

    class _Refusing(type(BaseModel)):
        # An `__init__` would run for nested records too, and their errors would lose their place.
        def __call__(cls, /, *positional, **values):
            if positional:
                raise GazecastError(
                    f"{cls.__name__} takes its values by name: {listed(cls.model_fields, 30)}."
                )
            try:
                return super().__call__(**values)
            except ValidationError as error:
                raise BadValue.of(error) from None


class Record(BaseModel, metaclass=_Refusing):
    """An immutable, validated set of named values. A bad value or an unknown name is a `GazecastError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def changed(self, **changes: Any) -> Self:
        """A validated copy with other values."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    def overridden(self, other: Self | None) -> Self:
        """A copy with the values that were set in `other`."""
        if other is None:
            return self
        return self.changed(**{name: getattr(other, name) for name in other.model_fields_set})


class Parameters(Record):
    """An analysis's settings. `section` names its table under `[parameters]` in `study.toml`."""

    section: ClassVar[str] = ""

    @classmethod
    def sections(cls) -> dict[str, list[str]]:
        """The fields by the section of the class that declares them, if it has one: inherited ones are shared."""
        found: dict[str, list[str]] = {}
        taken: set[str] = set()
        for base in reversed(cls.__mro__):
            if issubclass(base, Parameters) and (own := [f for f in base.model_fields if f not in taken]):
                found.setdefault(vars(base).get("section") or cls.section, []).extend(own)
                taken.update(own)
        return found

    @classmethod
    def names_in(cls, section: str) -> set[str]:
        """The fields that any loaded class keeps in a section."""
        own = cls.model_fields if vars(cls).get("section") == section else cls.sections().get(section, [])
        return {*own}.union(*(sub.names_in(section) for sub in cls.__subclasses__()))

    def describe(self, *names: str) -> str:
        """The named fields, or all, as 'title value unit' for captions."""
        fields = type(self).model_fields
        return " · ".join(
            f"{fields[name].title} {_shown(value, words_of(fields[name]))}{unit_of(fields[name])}"
            for name in names or fields
            if (value := getattr(self, name)) not in (None, ())
        )


def parameter(
    default: Any,
    title: str,
    help: str,
    *,
    unit: str = "",
    words: Mapping[str, str] | None = None,
    **bounds: Any,
) -> Any:
    """A field with its label, help text, unit and pydantic's bounds (`ge`, `gt`, `le`).

    `words` are what dialogs and captions call its values, where these are codes.
    """
    extra: dict[str, Any] = {"unit": unit, "words": dict(words or {})}
    return Field(default, title=title, description=help, json_schema_extra=extra, **bounds)


def words_of(field: FieldInfo) -> dict[str, str]:
    extra: Any = field.json_schema_extra
    return dict(extra["words"]) if isinstance(extra, dict) else {}


def unit_of(field: FieldInfo) -> str:
    """The unit as it follows a number: '°' directly, others after a space."""
    extra = field.json_schema_extra
    symbol = str(extra["unit"]) if isinstance(extra, dict) else ""
    return symbol if symbol in ("", "°", "%") else f" {symbol}"


def explain(error: ValidationError, fields: Mapping[str, FieldInfo] | None = None) -> str:
    """Pydantic's findings on one line. With `fields`, these are called by their titles, as in a dialog."""
    findings = []
    for found in error.errors():
        place = ".".join(map(str, found["loc"]))
        if fields and (field := fields.get(place.partition(".")[0])) and field.title:
            place = field.title.capitalize()
        is_unknown = found["type"] == "extra_forbidden"
        cause = "unknown name" if is_unknown else found["msg"].removeprefix("Value error, ")
        findings.append(f"{place}: {cause}" if place else cause)
    return "; ".join(findings)


def _shown(value: object, words: Mapping[str, str]) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(_shown(item, words) for item in value)
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if isinstance(value, int) else words.get(str(value), str(value))
