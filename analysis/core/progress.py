"""The one callback through which long work reports progress and is cancelled."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from gazecast.analysis.core.errors import Cancelled

Item = TypeVar("Item")

Progress: TypeAlias = Callable[[float, str], None]
"""Called with the fraction done and what is under way. It cancels the work by raising `Cancelled`."""

POLL_S = 0.05
"""How often a thread that waits looks whether it is cancelled."""

stop_signals: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("stop signals", default=())
"""In a background thread: for each of those who wait for its work, whether they have given up."""


def stop_if_cancelled() -> None:
    """Ends a worker whose result nobody waits for. Kernels and the cache call it, so other code seldom has to."""
    if any(has_given_up() for has_given_up in stop_signals.get()):
        raise Cancelled


def silent(fraction: float, message: str) -> None:
    """Reports nothing and never cancels."""


def portion(progress: Progress, start: float, end: float, message: str = "") -> Progress:
    """A callback for a step that takes the span `start` to `end` of the whole."""
    return lambda fraction, inner: progress(start + fraction * (end - start), message or inner)


def steps(items: Sequence[Item], progress: Progress, message: str = "") -> Iterator[tuple[Item, Progress]]:
    """Each item with the callback for its equal share. `{}` in the message stands for the item."""
    for done, item in enumerate(items):
        stop_if_cancelled()
        share = portion(progress, done / len(items), (done + 1) / len(items), message.format(item))
        share(0.0, "")
        yield item, share
