"""Arithmetic on columns of whole-number codes, none of them negative."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]


def _ranks(keys: Codes) -> Codes:
    """Each key's place among the distinct keys."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def combine(first: Codes, *others: Codes) -> Codes:
    """One code for each distinct combination, in lexicographic order."""
    for codes in others:
        first = _ranks(first * (codes.max() + 1) + codes)
    return first


def first_rows(codes: Codes) -> Codes:
    """For each code, the first row that has it."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def occurrence(codes: Codes) -> Codes:
    """How many earlier rows have each row's code."""
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    occurrence = np.empty_like(codes)
    occurrence[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return occurrence


def least_of_each(codes: Codes, numbers: Codes) -> Codes:
    """For each row, the least of the numbers among the rows that have its code."""
    least = np.full(codes.max() + 1, numbers.max())
    np.minimum.at(least, codes, numbers)
    return least[codes]
