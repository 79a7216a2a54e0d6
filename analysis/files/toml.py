"""Settings files."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parameters import Record, explain
from gazecast.analysis.files.input import check_version

Content = TypeVar("Content", bound=Record)


def parse_toml(path: Path, text: str, kind: type[Content], newest_version: int) -> Content:
    """The checked content of a file with this text. The letter case of its top-level names does not matter."""
    try:
        content = {name.lower(): value for name, value in tomllib.loads(text).items()}
        check_version(path, content.get("version"), newest_version)
        return kind.model_validate(content)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"it is not valid TOML: {error}") from error
    except ValidationError as error:
        raise FileError(path, explain(error)) from error
