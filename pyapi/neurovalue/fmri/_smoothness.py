"""The Gaussian filter of a given width, and the width that explains neighbours' correlation."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.fmri._volume import Mask, Singles, check_lengths, check_maps, check_mask, cropped
from neurovalue_core.clusters import MOST_RADIUS

FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))
LEAST_MAPS = 4
_REACH = 3.5  # in standard deviations: what lies beyond has a millionth of the variance
MOST_FWHM_VOXELS = 80
_ALWAYS_MEASURABLE = 10  # voxels: a greater width is held to the length of the mask
assert MOST_FWHM_VOXELS / FWHM_PER_SIGMA * _REACH < MOST_RADIUS


def taps(fwhm_voxels: float) -> Floats:
    """The whole filter, scaled so that white noise keeps its variance."""
    sigma = fwhm_voxels / FWHM_PER_SIGMA
    radius = int(_REACH * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2) if radius else np.ones(1)
    return weights / math.sqrt(weights @ weights)


def _width(correlation: float) -> float:
    """In voxels. The usual formula is for a continuous filter, and is too small below 2 voxels."""
    low = 0.0
    high = float(MOST_FWHM_VOXELS)
    for _ in range(30):
        weights = taps(middle := (low + high) / 2)
        low, high = (middle, high) if weights[1:] @ weights[:-1] < correlation else (low, middle)
    return low


def smoothness_voxels(residuals: Floats | Singles, mask: Mask) -> Floats:
    """(3,) from maps (n, voxels), less their mean. It is 0 along an axis without neighbours."""
    centred = residuals - residuals.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    varies = lengths > 1e-10 * np.abs(residuals[0])
    unit = np.ascontiguousarray((centred / np.where(varies, lengths, 1)).T, np.float32)
    index = np.full(mask.shape, -1)
    widths = []
    index[mask] = np.where(varies, np.arange(len(varies)), -1)
    for axis in range(3):
        along = np.moveaxis(index, axis, 0)
        both = (along[1:] >= 0) & (along[:-1] >= 0)
        r = np.einsum("ij,ij->i", unit[along[1:][both]], unit[along[:-1][both]]).clip(-1, 1)
        # Few maps shrink a correlation. Olkin and Pratt's factor undoes that.
        grid = np.linspace(-1, 1, 400)
        unbiased = grid * special.hyp2f1(0.5, 0.5, len(residuals) / 2 - 1, 1 - grid**2)
        widths.append(_width(float(np.interp(r, grid, unbiased).mean())) if len(r) else 0.0)
    return np.asarray(np.minimum(widths, np.maximum(cropped(mask).shape, _ALWAYS_MEASURABLE)))


def estimate_smoothness(residuals: ArrayLike, mask: ArrayLike, *, voxel_mm: ArrayLike) -> Floats:
    """Estimate the width of the Gaussian filter that gives neighbours their correlation.

    Parameters
    ----------
    residuals : array_like
        (n, x, y, z): people's maps, or a model's residual scans. Each voxel's mean over them is
        removed.
    mask : array_like
        (x, y, z): true for the voxels to use.
    voxel_mm : array_like
        The size of a voxel, as one number or one for each axis.

    Returns
    -------
    numpy.ndarray
        (3,): the FWHM in mm. An axis along which the mask has no neighbours gets 0.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovalue as nv
    >>> from scipy.ndimage import gaussian_filter
    >>> noise = np.random.default_rng(1).normal(size=(20, 16, 16, 16))
    >>> maps = gaussian_filter(noise, (0, 1, 1, 1), mode="wrap")
    >>> nv.fmri.estimate_smoothness(maps, np.ones((16, 16, 16)), voxel_mm=3).round()
    array([7., 7., 7.])
    """
    inside = check_mask(mask)
    maps = check_maps("residuals", residuals, inside, LEAST_MAPS)
    if not np.ptp(maps, axis=0).any():
        raise InputError("The residuals are all the same, so they show no smoothness.")
    return smoothness_voxels(maps, inside) * check_lengths("voxel_mm", voxel_mm, strict=True)
