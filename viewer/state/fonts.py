"""Fonts for the scripts that DejaVu Sans lacks, since names and headings may be in any language."""

import functools
import logging
from collections.abc import Iterable
from pathlib import Path

from matplotlib import font_manager

_FALLBACKS = (
    # Linux
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Droid Sans Fallback", "Noto Sans Devanagari", "Noto Sans Thai",
    # Windows
    "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI",
    # macOS
    "Arial Unicode MS", "Hiragino Sans",
)  # fmt: skip
# Several of them have no bold, which Matplotlib would report for each figure.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


@functools.cache
def font_families(first: str) -> tuple[str, ...]:
    """The chosen font, and then those that stand in for the signs that it lacks."""
    installed = set(font_manager.get_font_names())
    return first, *(name for name in _FALLBACKS if name in installed), "sans-serif"


def missing_signs(text: str, families: Iterable[str]) -> list[str]:
    """Those that none of the fonts has."""
    missing = [sign for sign in dict.fromkeys(text) if sign.isprintable()]
    for family in families:
        font = font_manager.get_font(_file_of(family))
        missing = [sign for sign in missing if not font.get_char_index(ord(sign))]
    return missing


def font_file_for(text: str, weight: str = "normal") -> Path:
    """For VTK and Pillow, which take one font for a whole text."""
    families = ("DejaVu Sans",) if text.isascii() else font_families("DejaVu Sans")
    return _file_of(min(families, key=lambda family: len(missing_signs(text, [family]))), weight)


def _file_of(family: str, weight: str = "normal") -> Path:
    return Path(font_manager.findfont(font_manager.FontProperties(family=[family], weight=weight)))
