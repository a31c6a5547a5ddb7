"""The statistics of Figure 4, defined once for the data and for their controls.

They are computed from `errors` (..., 2, 3, bins): in each bin, the mean and the mean square of the
error of the full-range, the low-trained and the high-trained decoder, in bins. The low half has
bins // 2 bins. Sums run along the last axis only, so that no row depends on its neighbours.
"""

import numpy as np

from neurovalue._results import Floats
from neurovalue.stats._regression import slope

LEAST_BINS_FOR_HALVES = 4
STATISTICS = (
    "rmse_bins",
    "sine_advantage",
    "angle_deg",
    "low_trained_rmse_bins",
    "high_trained_rmse_bins",
    "low_trained_slope_change",
    "high_trained_slope_change",
)


def halves(bins: int) -> tuple[slice, slice]:
    return slice(0, bins // 2), slice(bins // 2, bins)


def _explained(y: Floats, x: Floats) -> Floats:
    return slope(y, x) ** 2 * float(x.var() * len(x))


def summarise(errors: Floats, angle_deg: Floats | float, out: Floats) -> None:
    """Fill out (..., STATISTICS). All but the first are NaN with fewer than four bins."""
    bias = errors[..., 0, :, :]
    squared = errors[..., 1, :, :]
    bins = errors.shape[-1]
    out[..., 0] = np.sqrt(squared[..., 0, :].mean(axis=-1))
    if bins < LEAST_BINS_FOR_HALVES:
        out[..., 1:] = np.nan
        return
    index = np.arange(float(bins))
    low, high = halves(bins)
    residuals = bias[..., 0, :] / (bins - 1)
    sine = np.sin(np.pi * (index / (bins - 1) - 0.5))
    out[..., 1] = _explained(residuals, sine) - _explained(residuals, index)
    out[..., 2] = angle_deg
    for decoder, inside, outside in ((1, low, high), (2, high, low)):
        out[..., 2 + decoder] = np.sqrt(squared[..., decoder, outside].mean(axis=-1))
        within, beyond = (slope(bias[..., decoder, s], index[s]) for s in (inside, outside))
        out[..., 4 + decoder] = within - beyond
