"""How large the curvature is, as shares of the value-related variance, with 95% intervals."""

from typing import NamedTuple

import numpy as np

from neurovalue.neural._residuals import Moments
from neurovalue.results import Floats

_LARGEST = np.array([1, 0.5])


class Effect(NamedTuple):
    share: float
    low: float
    high: float


def effect_sizes(plain: Moments, adjusted: Moments) -> tuple[Effect, Effect]:
    """The quadratic term's share, and the share off the best straight line.

    Where neurons saw different values, the plain fit overstates the bend of an unevenly spaced
    line, and the adjusted fit understates that of a parabola. So the estimate is the plain one,
    and the interval spans both fits' intervals. With the same values for all, the two agree.
    """
    (share, low, high), (_, other_low, other_high) = _bootstrap(plain), _bootstrap(adjusted)
    ends = np.minimum(low, other_low).tolist(), np.maximum(high, other_high).tolist()
    quadratic, bend = map(Effect, share.tolist(), *ends)
    return quadratic, bend


def _bootstrap(moments: Moments) -> tuple[Floats, Floats, Floats]:
    """Estimates and percentile limits, each (2,), from adding noise to the noise-free part of C."""
    variance = moments.signal - moments.expected_noise
    estimate = _shares(variance)
    if np.isnan(estimate).any():
        return estimate, np.zeros(2), _LARGEST
    shrink = _root(variance) @ np.linalg.pinv(_root(moments.signal), 1e-7)
    shares = _shares(moments.with_noise(shrink) - moments.expected_noise)
    unknown = np.isnan(shares)  # a resample without value-related variance could have any share
    low = np.quantile(np.where(unknown, 0, shares), 0.025, axis=0, method="weibull")
    high = np.quantile(np.where(unknown, _LARGEST, shares), 0.975, axis=0, method="weibull")
    low = np.minimum(low, estimate)
    # Noise pulls a minor eigenvalue down, so the upper arm is at least as long as the lower.
    return estimate, low, np.maximum(high, 2 * estimate - low).clip(max=_LARGEST)


def _shares(variance: Floats) -> Floats:
    """The second diagonal entry's and the minor axis's shares (..., 2) of variance (..., 2, 2)."""
    total = (variance[..., 0, 0] + variance[..., 1, 1])[..., None]
    parts = np.stack([variance[..., 1, 1], np.linalg.eigvalsh(variance)[..., 0]], axis=-1)
    return np.asarray((parts / np.where(total > 0, total, np.nan)).clip(0, _LARGEST))


def _root(matrix: Floats) -> Floats:
    """The symmetric square root, with negative eigenvalues taken as 0."""
    sizes, axes = np.linalg.eigh(matrix)
    return np.asarray(axes * np.sqrt(sizes.clip(0)) @ axes.T)
