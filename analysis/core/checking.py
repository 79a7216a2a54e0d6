"""Checks of what a caller hands to a public function, derived from its annotations."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.parameters import Record, explain

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The function, raising `GazecastError` for an argument of the wrong kind.

    Text serves as a path, and None as an argument's default.
    """
    signature = inspect.signature(function)

    @functools.cache
    def adapter_for(name: str) -> TypeAdapter[Any]:
        original = inspect.unwrap(function)
        annotated = type("Annotated", (), {"__annotations__": {name: signature.parameters[name].annotation}})
        kind = get_type_hints(annotated, original.__globals__, {}, include_extras=True)[name]
        # In a tuple, since a dataclass on its own takes no configuration.
        return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]

    def converted(name: str, value: object) -> object:
        declared = signature.parameters[name]
        if value is None and declared.default is not declared.empty:
            return declared.default
        if declared.kind is declared.VAR_KEYWORD:
            return value
        try:
            return adapter_for(name).validate_python((value,))[0]
        except ValidationError as error:
            raise GazecastError(f"{function.__name__}: {_complaint(name, value, error)}") from None

    @functools.wraps(function)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> Returned:
        bound = signature.bind(*positional, **named)
        bound.arguments = {name: converted(name, value) for name, value in bound.arguments.items()}
        return function(*bound.args, **bound.kwargs)

    return call


def _complaint(name: str, value: object, error: ValidationError) -> str:
    found = error.errors()[0]
    if isinstance(value, Record) or found["type"].endswith(("_type", "is_instance_of")):
        wanted = found.get("ctx", {}).get("class_name") or found.get("ctx", {}).get("class")
        wanted = wanted or found["type"].removesuffix("_type")
        subject = f"'{name}'" if found["input"] is value else f"an item of '{name}'"
        return f"{subject} must be of the type {wanted}, not {type(found['input']).__name__}."
    return f"'{name}': {explain(error).removeprefix('0: ').removeprefix('0.')}."
