"""P-values from resamples, their summaries, and control of the false discovery rate."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats, no_numbers, result

ALPHA = 0.05


def as_extreme(null: Floats, observed: float) -> NDArray[np.bool_]:
    """Which null statistics reach the observed one, counting those that differ by rounding."""
    return null >= observed - 1e-9 * abs(observed) - 1e-13


def sampled_pvalue(null: Floats, observed: float) -> float:
    """(1 + as extreme) / (1 + resamples), where large statistics are the extreme ones."""
    return (1 + int(np.count_nonzero(as_extreme(null, observed)))) / (1 + len(null))


def sampling_error(pvalue: float, n_resamples: int) -> float:
    """The Monte Carlo standard error of a `sampled_pvalue`: its spread from seed to seed."""
    return math.sqrt(pvalue * (1 - pvalue) / n_resamples)


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Adjusted p-values, as from SciPy, whose `stats` module is slow to import."""
    order = np.argsort(pvalues)[::-1]
    adjusted = np.empty_like(pvalues)
    ranks = np.arange(len(pvalues), 0, -1)
    adjusted[order] = np.minimum.accumulate(pvalues[order] * len(pvalues) / ranks)
    return adjusted


def holm(pvalues: Floats) -> Floats:
    """P-values adjusted for the chance of any false positive among those that are not NaN."""
    order = np.argsort(pvalues)
    adjusted = np.empty_like(pvalues)
    left = np.isfinite(pvalues).sum() - np.arange(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * left).clip(0, 1)
    return adjusted


@result
class Histogram:
    """A null distribution, at a size that does not grow with the resamples."""

    edges: Floats = no_numbers()
    shares: Floats = no_numbers()


def histogram(null: Floats, bins: int = 30) -> Histogram:
    low = float(null.min())
    high = float(null.max())
    margin = max(1e-6 * max(abs(low), abs(high)), 1e-12)
    counts, edges = np.histogram(null, bins, (low - margin, high + margin))
    return Histogram(edges=edges, shares=counts / len(null))


@result
class Comparison:
    """A statistic beside its controls. The p-value is one-sided, toward what curvature predicts."""

    observed: float = math.nan
    control_mean: float = math.nan
    control_interval: tuple[float, float] = (math.nan, math.nan)
    """The central 95% of the controls."""
    pvalue: float = math.nan
    pvalue_error: float = math.nan
    """Its Monte Carlo standard error."""
    control_histogram: Histogram | None = None


def compare(observed: float, controls: Floats, curved: Literal["more", "less"]) -> Comparison:
    """Set a statistic beside those controls (resamples,) in which it is defined."""
    controls = controls[np.isfinite(controls)]
    if not len(controls) or not math.isfinite(observed):
        return Comparison(observed=float(observed))
    sign = 1 if curved == "more" else -1
    low, high = np.quantile(controls, [0.025, 0.975]).tolist()
    p = sampled_pvalue(sign * controls, sign * observed)
    return Comparison(
        observed=float(observed),
        control_mean=float(controls.mean()),
        control_interval=(low, high),
        pvalue=p,
        pvalue_error=sampling_error(p, len(controls)),
        control_histogram=histogram(controls),
    )
