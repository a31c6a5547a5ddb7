"""Means over units, such as sessions, with their t-tests."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from neurovalue._results import Floats, result


@result
class Estimate:
    """A number with its 95% t interval, and a two-sided test against 0. NaN where undefined."""

    mean: float = math.nan
    standard_error: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    pvalue: float = math.nan
    n: int = 0
    """The units that it rests on."""


def t_estimate(mean: float, standard_error: float, n: int, df: float) -> Estimate:
    if not standard_error > 1e-12 * abs(mean):
        return Estimate(mean=mean, standard_error=standard_error, n=n)
    margin = float(special.stdtrit(df, 0.975)) * standard_error
    return Estimate(
        mean=mean,
        standard_error=standard_error,
        interval=(mean - margin, mean + margin),
        pvalue=float(2 * special.stdtr(df, -abs(mean) / standard_error)),
        n=n,
    )


def mean_test(numbers: Floats) -> Estimate:
    """The one-sample t-test of the numbers that are not NaN."""
    known = numbers[~np.isnan(numbers)]
    if (n := len(known)) < 2:
        return Estimate(mean=float(known[0]) if n else math.nan, n=n)
    return t_estimate(float(known.mean()), float(known.std(ddof=1)) / math.sqrt(n), n, n - 1)


def effective_number(weights: NDArray[Any]) -> float:
    """How many equal weights would be as evenly spread."""
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


def known_mean(numbers: Floats) -> Floats:
    """The mean along the first axis of the entries that are not NaN, and NaN if there are none."""
    return _ratio(np.nansum(numbers, axis=0), (~np.isnan(numbers)).sum(axis=0))


def group_means(numbers: ArrayLike, group: NDArray[np.intp], groups: int = 0) -> Floats:
    """The mean of each group, of at least `groups`, with NaN for one that has no numbers."""
    sums = np.bincount(group, np.asarray(numbers, np.float64), groups)
    return _ratio(sums, np.bincount(group, minlength=groups))


def _ratio(sums: ArrayLike, counts: ArrayLike) -> Floats:
    """sums / counts, and NaN where the count is 0."""
    return np.asarray(np.divide(sums, np.where(np.equal(counts, 0), np.nan, counts)), np.float64)
