"""The rows of a result's CSV tables."""

from collections.abc import Iterator, Sequence

from neurovalue.stats._means import Estimate

Rows = Iterator[Sequence[object]]
"""A header, then the rows under it."""

ESTIMATE = ("mean", "standard_error", "low", "high", "pvalue", "n")


def cells(estimate: Estimate) -> tuple[float, ...]:
    """In the order of ESTIMATE."""
    return estimate.mean, estimate.standard_error, *estimate.interval, estimate.pvalue, estimate.n
