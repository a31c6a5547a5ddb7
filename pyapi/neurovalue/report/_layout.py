"""What a kind of result puts into its folder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from matplotlib.figure import Figure

from neurovalue.stats._means import Estimate

_Result = TypeVar("_Result")
Rows = Iterator[Sequence[object]]
"""A header, then the rows under it."""
Drawings = dict[str, Callable[[], Figure]]

ESTIMATE = ("mean", "standard_error", "low", "high", "pvalue", "n")


@dataclass(frozen=True)
class Layout(Generic[_Result]):
    figures: Sequence[str]
    """All that it can have."""
    drawings: Callable[[_Result], Drawings]
    """Those that one result allows."""
    tables: Mapping[str, Callable[[_Result], Rows]]
    extras: Callable[[_Result], Mapping[str, object]] | None = None
    """What else its template needs."""
    images: Callable[[_Result], Mapping[str, bytes]] | None = None
    """Its NIfTI files, by path."""
    earlier: Callable[[Path], Sequence[str]] | None = None
    """Those that an earlier result left in a folder."""


def cells(e: Estimate) -> tuple[float, ...]:
    """In the order of ESTIMATE."""
    return e.mean, e.standard_error, *e.interval, e.pvalue, e.n
