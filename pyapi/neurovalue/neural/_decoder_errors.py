"""The statistics of Figure 4, defined once for the data and for their controls.

They are computed from `errors` (..., 2, 3, bins): in each bin, the mean and the mean square of the
error of the full-range, the low-trained and the high-trained decoder, in bins. The low half has
bins // 2 bins. Sums run along the last axis only, so that no row depends on its neighbours.
"""

import numpy as np

from neurovalue._results import Floats
from neurovalue.stats._regression import slope

LEAST_BINS_FOR_HALVES = 4
_FULL, _LOW, _HIGH = range(3)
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
    column = {name: out[..., k] for k, name in enumerate(STATISTICS)}
    bias, squared = np.moveaxis(errors, -3, 0)
    bins = errors.shape[-1]
    out[...] = np.nan
    column["rmse_bins"][...] = np.sqrt(squared[..., _FULL, :].mean(axis=-1))
    if bins < LEAST_BINS_FOR_HALVES:
        return
    index = np.arange(float(bins))
    low, high = halves(bins)
    residuals = bias[..., _FULL, :] / (bins - 1)
    sine = np.sin(np.pi * (index / (bins - 1) - 0.5))
    column["sine_advantage"][...] = _explained(residuals, sine) - _explained(residuals, index)
    column["angle_deg"][...] = angle_deg
    for half, decoder, inside, outside in (("low", _LOW, low, high), ("high", _HIGH, high, low)):
        rmse = np.sqrt(squared[..., decoder, outside].mean(axis=-1))
        within = slope(bias[..., decoder, inside], index[inside])
        beyond = slope(bias[..., decoder, outside], index[outside])
        column[f"{half}_trained_rmse_bins"][...] = rmse
        column[f"{half}_trained_slope_change"][...] = within - beyond
