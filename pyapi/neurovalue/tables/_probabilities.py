"""Probabilities as people type them: 0.7, 70% or 70."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.tables._cells import Column

_REMEDY = "Write all of the file's probabilities in one way: as 0.7, as 70% or as 70."
_DECIMALS = 6  # so that 1 - 0.7, and 0.3 in single precision, are 0.3


def probabilities(columns: Mapping[str, Column]) -> dict[str, Floats]:
    """One sheet's columns of probabilities, from 0 to 1. Numbers without a % share one scale."""
    if not columns:
        return {}
    parts = list(columns.values())
    numbers = np.array([column.numbers("%") for column in parts])
    marked = np.array([_marked(column) for column in parts])

    def refuse_any(bad: NDArray[np.bool_], cause: str) -> None:
        if bad.any():
            row, column = np.argwhere(bad.T)[0]
            parts[column].refuse(row, cause)

    refuse_any((numbers < 0) | (numbers > 100), f"is not a probability. {_REMEDY}")
    large = ~marked & (numbers > 1)
    small = ~marked & (numbers > 0) & (numbers <= 1)
    if small.sum() > large.sum():
        refuse_any(large, f"is above 1, while most probabilities here are not. {_REMEDY}")
    if large.any() or (marked.any() and (numbers[small] == 1).all()):
        refuse_any(small, f"could be a share or a percentage, as others are percentages. {_REMEDY}")
    if large.any() and np.nanmax(numbers) <= 10:
        refuse_any(large, "could be out of 10 or out of 100. Write it as a share, or with a %.")
    if marked.any() and np.nanmax(numbers) <= 1:
        refuse_any(
            marked, "is at most 1%, like all the others. If that is meant, write it as a share."
        )
    shares = numbers / np.where(marked | large, 100, 1)
    shares = np.where(shares > 0.01, shares.round(_DECIMALS), shares.round(2 * _DECIMALS))
    return dict(zip(columns, shares, strict=True))


def _marked(column: Column) -> NDArray[np.bool_]:
    codes, texts = column.distinct
    return np.array([text.endswith("%") for text in texts])[codes]
