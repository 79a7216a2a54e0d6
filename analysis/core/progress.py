"""The one callback through which long work reports progress and is cancelled."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")

Progress: TypeAlias = Callable[[float, str], None]
"""Called with the fraction done and what is under way. It cancels the work by raising `Cancelled`."""


def silent(fraction: float, message: str) -> None:
    """Reports nothing and never cancels."""


def portion(progress: Progress, start: float, end: float, message: str = "") -> Progress:
    """A callback for a step that takes the span `start` to `end` of the whole."""
    return lambda fraction, inner: progress(start + fraction * (end - start), message or inner)


def steps(items: Sequence[Item], progress: Progress, message: str = "") -> Iterator[tuple[Item, Progress]]:
    """Each item with the callback for its equal share. `{}` in the message stands for the item."""
    for done, item in enumerate(items):
        share = portion(progress, done / len(items), (done + 1) / len(items), message.format(item))
        share(0.0, "")
        yield item, share
