"""Small polynomial regressions, and the choice between a line and a parabola."""

import math

import numpy as np
from scipy import special

from neurovalue._results import Floats, no_numbers, result


@result
class Polynomial:
    """A least-squares fit, with the constant first in each array."""

    coefficients: Floats
    standard_errors: Floats
    pvalues: Floats
    """Two-sided, by t with `residual_df` degrees of freedom."""
    intervals: Floats
    """(terms, 2), at 95%."""
    residual_df: int
    r_squared: float
    aic: float
    aicc: float
    bic: float


@result
class LineOrParabola:
    """Both fits, and the line's weight in the pair by each criterion. The parabola has the rest."""

    x: Floats = no_numbers()
    y: Floats = no_numbers()
    linear: Polynomial
    quadratic: Polynomial
    linear_weight_aic: float
    linear_weight_aicc: float
    linear_weight_bic: float


def slope(y: Floats, x: Floats) -> Floats:
    """The least-squares slopes (...) of y (..., n) on x (n,)."""
    centred = x - x.mean()
    return np.asarray((y * centred).sum(axis=-1) / (centred @ centred))


def squared_error(residuals: Floats, y: Floats) -> float:
    """The sum of squared residuals, or 0 where they are only rounding errors in y."""
    total = float(residuals @ residuals)
    return total if total > 1e-26 * float(y @ y) else 0.0


def f_test(simple: float, rich: float, extra_df: int, residual_df: int) -> tuple[float, float]:
    """F and its p-value from two models' squared errors. NaN if both fit exactly."""
    if rich == 0:
        return (math.inf, 0.0) if simple > 0 else (math.nan, math.nan)
    statistic = max(simple - rich, 0) / extra_df / (rich / residual_df)
    return statistic, float(special.fdtrc(extra_df, residual_df, statistic))


def quadratic_basis(x: Floats) -> Floats:
    """Orthonormal constant, linear and square terms (3, n), for x with three distinct values."""
    basis = np.empty((3, len(x)))
    basis[0] = 1 / math.sqrt(len(x))
    basis[1] = (x - x.mean()) / np.ptp(x)
    for k in (1, 2):
        if k == 2:
            basis[2] = basis[1] ** 2
        for _ in range(2):  # the second pass removes what rounding left
            basis[k] -= (basis[:k] @ basis[k]) @ basis[:k]
        basis[k] /= math.sqrt(basis[k] @ basis[k])
    return basis


def polynomial_errors(x: Floats, y: Floats) -> tuple[float, float]:
    """The squared errors of the best line and of the best parabola."""
    basis = quadratic_basis(x)
    centred = y - y.mean()
    line, parabola = (squared_error(centred - (b @ centred) @ b, y) for b in (basis[:2], basis))
    return line, parabola


def has_three_values(x: Floats) -> bool:
    """Whether x has a value between its extremes, by more than a rounding error."""
    low = x.min()
    high = x.max()
    return bool(np.minimum(x - low, high - x).max() > 1e-6 * (high - low))


def fit_polynomial(x: Floats, y: Floats, degree: int) -> Polynomial:
    """The criteria use the Gaussian likelihood, and count the variance as a parameter."""
    n = len(x)
    k = degree + 2
    df = len(x) - degree - 1
    unit = float(np.abs(x).max()) or 1.0
    design = np.vander(x / unit, degree + 1, increasing=True)
    weights = np.linalg.pinv(design)
    units = unit ** np.arange(degree + 1)
    error = squared_error(y - design @ (weights @ y), y)
    total = squared_error(y - y.mean(), y)
    variance = error / df if error and df > 0 else math.nan
    coefficients = weights @ y / units
    errors = np.sqrt(variance * (weights**2).sum(axis=1)) / units
    deviance = n * (math.log(2 * math.pi * variance * df / n) + 1)
    margin = special.stdtrit(max(df, 1), 0.975) * errors
    return Polynomial(
        coefficients=coefficients,
        standard_errors=errors,
        pvalues=2 * special.stdtr(max(df, 1), -np.abs(coefficients / errors)),
        intervals=np.column_stack([coefficients - margin, coefficients + margin]),
        residual_df=df,
        r_squared=1 - error / total if total else math.nan,
        aic=deviance + 2 * k,
        aicc=deviance + 2 * k * n / (n - k - 1) if n > k + 1 else math.nan,
        bic=deviance + k * math.log(n),
    )


def line_or_parabola(x: Floats, y: Floats) -> LineOrParabola:
    linear = fit_polynomial(x, y, 1)
    quadratic = fit_polynomial(x, y, 2)
    return LineOrParabola(
        x=x,
        y=y,
        linear=linear,
        quadratic=quadratic,
        linear_weight_aic=float(special.expit((quadratic.aic - linear.aic) / 2)),
        linear_weight_aicc=float(special.expit((quadratic.aicc - linear.aicc) / 2)),
        linear_weight_bic=float(special.expit((quadratic.bic - linear.bic) / 2)),
    )
