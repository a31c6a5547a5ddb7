"""Means within sessions, and then across them, as in the paper's error bars."""

import numpy as np
from numpy.typing import ArrayLike

from neurovalue._results import Floats, no_numbers, result
from neurovalue.stats._bins import bin_index, bin_means, quantile_edges
from neurovalue.stats._means import group_means, mean_test
from neurovalue.tables._codes import Codes


@result
class Curve:
    """Points (n,): the mean of the sessions' means at each x, and its standard error."""

    x: Floats = no_numbers()
    mean: Floats = no_numbers()
    sem: Floats = no_numbers()


def curve_of(x: ArrayLike, means: list[Floats]) -> Curve:
    """From the sessions' means at each x."""
    tests = [mean_test(each) for each in means]
    return Curve(
        x=np.asarray(x, np.float64),
        mean=np.array([test.mean for test in tests], np.float64),
        sem=np.array([test.standard_error for test in tests], np.float64),
    )


def quantile_curve(x: Floats, y: Floats, session: Codes, bins: int) -> Curve:
    """y in quantile bins of x, each placed at its mean x."""
    if not len(x):
        return Curve()
    edges = quantile_edges(np.sort(x), bins)
    index = bin_index(x, edges)
    n = len(edges) + 1
    means = [group_means(y[index == b], session[index == b]) for b in range(n)]
    return curve_of(bin_means(index, x, n), means)
