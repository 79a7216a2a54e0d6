"""What every analysis returns."""

from typing import Protocol

import polars as pl

NOTHING = "There is no result."
"""How a verdict starts when no row has a number. The reason follows."""


class Result(Protocol):
    @property
    def table(self) -> pl.DataFrame: ...

    @property
    def verdict(self) -> str:
        """What the result means, in one plain sentence."""

    @property
    def caption(self) -> str:
        """The parameters behind it."""
