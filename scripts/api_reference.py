"""Writes docs/api.md from the docstrings, annotations and parameter declarations of the public names."""

import ast
import dataclasses
import functools
import importlib
import inspect
import itertools
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic.fields import FieldInfo

from gazecast.analysis.core.parameters import Record, unit_of

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = {
    "Studies, maps and statistics": "gazecast.analysis.api",
    "Recordings": "gazecast.analysis.tracking.api",
    "Figures, videos and the report": "gazecast.viewer.api",
    "GazeDPM": "gazecast.analysis.dpm.api",
}
INTRODUCTION = """# API reference

Every public name, as its docstring describes it. [Python](python.md) shows them at work, and the
[glossary](glossary.md) explains the terms. Functions raise `GazecastError` for bad input. Parameters are given by name,
and those that you leave out come from `study.toml`, and then from the defaults below.

`python scripts/api_reference.py` writes this page, so change the docstrings and not the page."""


def page() -> str:
    blocks = [INTRODUCTION]
    for title, module_name in MODULES.items():
        module = importlib.import_module(module_name)
        public = {name: getattr(module, name) for name in module.__all__}
        functions = {name: one for name, one in public.items() if inspect.isfunction(one)}
        classes = {name: one for name, one in public.items() if inspect.isclass(one)}
        blocks += [
            f"## {title}",
            f"In `{module_name}`: " + ", ".join(map(link, [*functions, *classes])) + ".",
        ]
        for name, function in functions.items():
            blocks += [f"### {name}", f"```text\n{signature(function)}\n```", prose(function)]
        for name, kind in classes.items():
            blocks += [f"### {name}", prose(kind), members(kind, list(classes.values()))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def link(name: str) -> str:
    return f"[`{name}`](#{name.lower()})"


@functools.cache
def definition(thing: object) -> ast.FunctionDef | ast.ClassDef:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def signature(function: object) -> str:
    """As the source spells it, since the annotations' values would be long and differ among versions."""
    node = definition(function)
    line = f"{node.name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}"
    return textwrap.fill(line, 110, subsequent_indent="    ")


def prose(thing: object) -> str:
    paragraphs = (ast.get_docstring(definition(thing)) or "").split("\n\n")
    return "\n\n".join(f"```text\n{one}\n```" if one.startswith(">>>") else one for one in paragraphs)


def members(kind: type, public: list[type]) -> str:
    """What a public base class describes is not repeated."""
    lineage = [base for base in kind.__mro__ if base.__module__.startswith("gazecast.")]
    bases = [base for base in lineage[1:] if base in public]
    if issubclass(kind, Record):
        header = "Name", "Default", "Meaning"
        inherited = {parameter_row(*item) for base in bases for item in base.model_fields.items()}
        rows = [row for item in kind.model_fields.items() if (row := parameter_row(*item)) not in inherited]
    else:
        header = "Member", "Type", "Meaning"
        own = itertools.takewhile(lambda base: base not in bases, lineage)
        rows = list({row[0]: row for base in reversed(list(own)) for row in member_rows(base)}.values())
    extends = f"It extends {' and '.join(link(base.__name__) for base in bases)}." if bases else ""
    return "\n\n".join(filter(None, [extends, table(header, rows)]))


def parameter_row(name: str, field: FieldInfo) -> tuple[str, str, str]:
    default = field.get_default(call_default_factory=True)
    if field.is_required():
        shown = "needed"
    elif isinstance(default, Record) or dataclasses.is_dataclass(default):
        shown = f"`{type(default).__name__}()`"
    elif isinstance(default, tuple) and any(isinstance(item, Record) for item in default):
        shown = f"`({type(default[0]).__name__}(),)`"
    else:
        shown = f"`{default!r}`" + (unit_of(field) if isinstance(default, int | float) else "")
    choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is Literal else ()
    if others := [f"`{choice!r}`" for choice in choices if choice != default]:
        shown += f" (or {', '.join(others)})"
    return f"`{name}`", shown, field.description or ""


def member_rows(kind: type) -> Iterator[tuple[str, str, str]]:
    body = definition(kind).body
    for node, following in itertools.zip_longest(body, body[1:]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            meaning = following.value.value if isinstance(following, ast.Expr) else ""
            yield f"`{node.target.id}`", f"`{ast.unparse(node.annotation)}`", meaning
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node):
            is_property = any("property" in ast.unparse(one) for one in node.decorator_list)
            arguments = [
                one.arg for one in node.args.args + node.args.kwonlyargs if one.arg not in ("self", "cls")
            ]
            name = node.name if is_property else f"{node.name}({', '.join(arguments)})"
            yield f"`{name}`", f"`{ast.unparse(node.returns)}`", ast.get_docstring(node).split("\n\n")[0]


def table(header: tuple[str, ...], rows: list[tuple[str, str, str]]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)]) if rows else ""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
