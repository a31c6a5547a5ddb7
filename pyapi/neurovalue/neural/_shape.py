"""The shape of one neuron's tuning curve: Mandel's test, and piecewise-linear fits."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from neurovalue._checks import finite_array, same_length
from neurovalue._errors import InputError
from neurovalue._results import Floats, Result, result
from neurovalue.stats._pvalues import ALPHA
from neurovalue.stats._regression import (
    f_test,
    has_three_values,
    polynomial_errors,
    squared_error,
)

LEAST_BINS_FOR_MANDEL = 4
LEAST_BINS_FOR_PIECEWISE = 5
SHAPES = ("floor", "ceiling", "peak", "trough", "monotonic", "unclear")
_KNOTS_PER_BIN = 20


@result
class MandelResult(Result):
    """The outcome of `mandel_test`.

    Attributes
    ----------
    statistic : float
        F, with 1 and n - 3 degrees of freedom.
    pvalue : float
        The chance of so large an F if the truth is a line.

    Examples
    --------
    >>> import neurovalue as nv
    >>> round(nv.neural.mandel_test([1, 2, 3, 4, 5], [1, 4, 8, 17, 25]).statistic, 1)
    17.6
    """

    statistic: float
    pvalue: float


def mandel_test(x: ArrayLike, y: ArrayLike) -> MandelResult:
    """Test whether a parabola fits better than a line does (the geometry paper's Equation 3).

    Parameters
    ----------
    x : array_like
        (n,). The answer depends on its scale: bin ranks and raw values can disagree.
    y : array_like
        (n,).

    Returns
    -------
    MandelResult
        F and its p-value. Points exactly on a line give NaN, and points exactly on a parabola give
        an infinite statistic.

    Examples
    --------
    >>> import neurovalue as nv
    >>> round(nv.neural.mandel_test([1, 2, 3, 4, 5], [1, 4, 8, 17, 25]).pvalue, 3)
    0.052
    """
    xs = finite_array("x", x, ("n",))
    ys = finite_array("y", y, ("n",))
    same_length(x=xs, y=ys)
    if len(xs) < LEAST_BINS_FOR_MANDEL or not has_three_values(xs):
        raise InputError(
            "Mandel's test needs at least 4 points and 3 distinct values of x, "
            f"more than a millionth of their range apart. There are {len(xs)} points, and "
            f"{len(np.unique(xs))} values from {xs.min():g} to {xs.max():g}."
        )
    statistic, pvalue = f_test(*polynomial_errors(xs, ys), 1, len(xs) - 3)
    return MandelResult(statistic=statistic, pvalue=pvalue)


@result
class PiecewiseFit:
    """Two joined lines through a neuron's bin means, against the bin's rank."""

    breakpoint_bin: float
    """Counted from 1."""
    low_slope: float
    high_slope: float
    low_pvalue: float
    high_pvalue: float
    shape: str
    """One of SHAPES, by the signs of the slopes that differ from 0 at p <= 0.05."""
    versus_linear_pvalue: float
    versus_quadratic_pvalue: float
    """By Mandel's F, as published. The two models are not nested, so it is approximate."""


@functools.cache
def _broken_sticks(bins: int) -> tuple[Floats, Floats, Floats]:
    """Knots from 20% to 80% of the range, with their designs (knots, bins, 3) and inverses."""
    first = max(math.ceil(bins / 5) - 1, 1)
    last = bins - 1 - first
    knots = np.linspace(first, last, (last - first) * _KNOTS_PER_BIN + 1)
    offset = np.arange(bins) - knots[:, None]
    designs = np.stack([np.ones_like(offset), offset.clip(max=0), offset.clip(min=0)], axis=2)
    return knots, designs, np.asarray(np.linalg.pinv(designs), np.float64)


def fit_piecewise(means: Floats) -> PiecewiseFit:
    """Fit bin means (bins,), of which there are at least five."""
    knots, designs, inverses = _broken_sticks(len(means))
    fits = inverses @ means
    residuals = means - np.einsum("kbt,kt->kb", designs, fits)
    best = int((residuals**2).sum(axis=1).argmin())
    df = len(means) - 4
    error = squared_error(residuals[best], means)
    slopes = fits[best, 1:]
    variance = max(error / df, 1e-24 * float(means @ means), 1e-300)
    errors = np.sqrt(variance * (inverses[best, 1:] ** 2).sum(axis=1))
    pvalues = 2 * special.stdtr(df, -np.abs(slopes) / errors)
    line, parabola = polynomial_errors(np.arange(float(len(means))), means)
    return PiecewiseFit(
        breakpoint_bin=float(knots[best] + 1),
        low_slope=float(slopes[0]),
        high_slope=float(slopes[1]),
        low_pvalue=float(pvalues[0]),
        high_pvalue=float(pvalues[1]),
        shape=_shape(*(np.sign(slopes) * (pvalues <= ALPHA))),
        versus_linear_pvalue=f_test(line, error, 2, df)[1],
        versus_quadratic_pvalue=f_test(parabola, error, 1, df)[1],
    )


def _shape(low: float, high: float) -> str:
    if not low:
        return "floor" if high else "unclear"
    if not high:
        return "ceiling"
    if low == high:
        return "monotonic"
    return "peak" if low > 0 else "trough"
