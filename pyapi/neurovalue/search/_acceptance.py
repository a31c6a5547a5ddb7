"""The chance of accepting an offer, by its value (Equation 1, Figure 1d)."""

import math

import numpy as np
from scipy import special

from neurovalue._results import Floats, no_numbers, result
from neurovalue.search._trials import Mask
from neurovalue.stats._bins import bin_index, bin_means, quantile_edges

_PARAMETERS = 4
_POINTS = 50
_STEEPEST = 1000  # over the whole range of values
_FARTHEST = 1  # ranges, by which the intercept may lie outside the values


@result
class Acceptance:
    """p = scale / (1 + exp(-slope (value - intercept))) + offset, by least squares over looks."""

    slope: float = math.nan
    intercept: float = math.nan
    scale: float = math.nan
    offset: float = math.nan
    adjusted_r_squared: float = math.nan
    looks: int = 0
    flags: tuple[str, ...] = ()
    values: Floats = no_numbers()
    """(points,): the mean value in each of up to 50 quantile bins."""
    accepted: Floats = no_numbers()
    """(points,): the share of looks accepted there."""


def logistic_curve(
    x: Floats, slope: float, intercept: float, scale: float, offset: float
) -> Floats:
    return np.asarray(scale * special.expit(slope * (x - intercept)) + offset, np.float64)


def fit_acceptance(value: Floats, accepted: Mask) -> Acceptance:
    y = accepted.astype(np.float64)
    levels, level = np.unique(value, return_inverse=True)
    edges = levels[:-1] if len(levels) <= _POINTS else quantile_edges(np.sort(value), _POINTS)
    values, shares = (bin_means(bin_index(value, edges), z, len(edges) + 1) for z in (value, y))
    if len(levels) < _PARAMETERS or len(y) <= _PARAMETERS or accepted.all():
        cause = "every look was accepted" if accepted.all() else "there are too few values"
        flag = f"The acceptance curve was not fitted: {cause}."
        return Acceptance(looks=len(y), flags=(flag,), values=values, accepted=shares)
    low = float(levels[0])
    span = float(np.ptp(levels))
    x = (levels - low) / span
    share = bin_means(level, y, len(levels))
    slope, intercept, scale, offset = _least_squares(x, share, np.bincount(level) / len(y))
    fitted = logistic_curve(x, slope, intercept, scale, offset)
    unexplained = ((y - fitted[level]) ** 2).sum() / (len(y) - _PARAMETERS) / y.var(ddof=1)
    on_the_rise = np.count_nonzero(np.abs(slope * (x - intercept)) < 5)
    flags = {
        "Acceptance is a step between neighbouring values, so its slope is unknown.": (
            on_the_rise < 2 or abs(slope) > 0.99 * _STEEPEST
        ),
        "The acceptance curve's midpoint lies outside the values offered, so its parameters are "
        "extrapolated.": not 0 <= intercept <= 1,
        "Acceptance does not rise with value.": fitted[-1] - fitted[0] < 0.01,
    }
    return Acceptance(
        slope=slope / span,
        intercept=low + span * intercept,
        scale=scale,
        offset=offset,
        adjusted_r_squared=1 - float(unexplained),
        looks=len(y),
        flags=tuple(flag for flag, raised in flags.items() if raised),
        values=values,
        accepted=shares,
    )


def _least_squares(x: Floats, share: Floats, weight: Floats) -> tuple[float, float, float, float]:
    """On x from 0 to 1. Both plateaus are held within 0 to 1, or a straight rise has no fit."""
    from scipy import optimize  # slow to import, and the other commands do without it

    def parameters(free: Floats) -> tuple[float, float, float, float]:
        slope, intercept, height, offset = free.tolist()
        return slope, intercept, height * (1 - offset), offset

    def errors(free: Floats) -> Floats:
        return np.sqrt(weight) * (logistic_curve(x, *parameters(free)) - share)

    mean = float(weight @ share)
    direction = 1 if (weight * x) @ (share - mean) >= 0 else -1
    bounds = [-_STEEPEST, -_FARTHEST, 0, 0], [_STEEPEST, 1 + _FARTHEST, 1, 1]
    fits = [
        optimize.least_squares(
            errors,
            [10 * direction, middle, 0.8, 0.05],
            bounds=bounds,
            x_scale=[10, 1, 1, 1],
            ftol=1e-12,
            xtol=1e-12,
            gtol=1e-12,
        )
        for middle in (0.2, 0.5, 0.8)
    ]
    return parameters(min(fits, key=lambda fit: fit.cost).x)
