"""The analysis of variance with one factor within units and one between them."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from neurovalue._results import Floats, result
from neurovalue.stats._regression import f_test, squared_error


@result
class AnovaEffect:
    statistic: float
    """F. NaN where there is no error to compare with."""
    df: tuple[int, int]
    pvalue: float
    corrected_pvalue: float
    """With Greenhouse and Geisser's correction, which effects between units do not need."""


@result
class Anova:
    n: int
    epsilon: float
    """Greenhouse and Geisser's: 1 if all differences between levels vary alike."""
    within: AnovaEffect
    between: AnovaEffect | None
    interaction: AnovaEffect | None


def mixed_anova(scores: Floats, group: NDArray[np.intp]) -> Anova | None:
    """Type III tests of scores (units, levels), or None if there are too few of either."""
    n, levels = scores.shape
    _, group = np.unique(group, return_inverse=True)
    sizes = np.bincount(group)
    if levels < 2 or n <= (groups := len(sizes)):
        return None
    means = np.array([scores[group == g].mean(axis=0) for g in range(groups)])
    spread = means - scores.mean(axis=0)
    residuals = scores - means[group]

    def across(rows: Floats) -> Floats:
        return np.asarray(rows - rows.mean(axis=-1, keepdims=True))

    inner = across(residuals)
    flat = scores.ravel()
    error = squared_error(inner.ravel(), flat)
    products = inner.T @ inner
    epsilon = error**2 / ((levels - 1) * float((products**2).sum())) if error else math.nan
    df = (n - groups) * (levels - 1)
    within = float((across(means.mean(axis=0)) ** 2).sum() * groups**2 / (1 / sizes).sum())
    between = interaction = None
    if groups > 1:
        outer = squared_error(residuals.mean(axis=1), flat)
        between = _effect(sizes @ spread.mean(axis=1) ** 2, outer, groups - 1, n - groups, 1)
        crossed = sizes @ (across(spread) ** 2).sum(axis=1)
        interaction = _effect(crossed, error, (groups - 1) * (levels - 1), df, epsilon)
    return Anova(
        n=n,
        epsilon=epsilon,
        within=_effect(within, error, levels - 1, df, epsilon),
        between=between,
        interaction=interaction,
    )


def _effect(squares: float, error: float, df: int, error_df: int, epsilon: float) -> AnovaEffect:
    statistic, pvalue = f_test(squares + error, error, df, error_df) if error else (math.nan,) * 2
    corrected = float(special.fdtrc(epsilon * df, epsilon * error_df, statistic))
    return AnovaEffect(
        statistic=statistic, df=(df, error_df), pvalue=pvalue, corrected_pvalue=corrected
    )
