"""The cluster size that smooth Gaussian noise seldom reaches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from neurovalue._checks import real_number
from neurovalue._errors import InputError
from neurovalue._results import Floats, Result, result
from neurovalue.fmri._smoothness import MOST_FWHM_VOXELS, taps
from neurovalue.fmri._volume import MOST_VOXELS, Mask, check_lengths, check_mask, cropped
from neurovalue.resampling import Checkpoint, Resampler, Rng, Scheduler, check_resamples
from neurovalue.stats._pvalues import sampled_pvalue, sampling_error
from neurovalue_core import clusters, simd

Sizes = NDArray[np.int32]


@result
class ClusterThreshold(Result):
    """A null distribution of clusters, from `cluster_threshold` or `sign_flip_threshold`.

    Attributes
    ----------
    size : int
        The fewest voxels for which a cluster's p-value is at most alpha.
    null_distribution : numpy.ndarray
        (resamples,): the largest cluster of each null map, in voxels.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovalue as nv
    >>> maps = np.random.default_rng(1).normal(size=(12, 8, 8, 8))
    >>> null = nv.fmri.sign_flip_threshold(maps, np.ones((8, 8, 8)), p_voxel=0.01, rng=1)
    >>> null.pvalue(null.size) <= 0.05
    True
    """

    size: int
    null_distribution: Sizes

    def pvalue(self, voxels: int) -> float:
        """Give the chance that a null map has a cluster of at least this size.

        Parameters
        ----------
        voxels : int
            The size of a cluster.

        Returns
        -------
        float
            Its p-value, corrected over the mask.
        """
        return sampled_pvalue(self.null_distribution.astype(np.float64), voxels)

    def pvalue_error(self, voxels: int) -> float:
        """Give the Monte Carlo standard error of `pvalue`.

        Parameters
        ----------
        voxels : int
            The size of a cluster.

        Returns
        -------
        float
            The standard error.
        """
        return sampling_error(self.pvalue(voxels), len(self.null_distribution))


def allowed_exceedances(n_resamples: int, alpha: float) -> int:
    """How many null maps may reach a significant size."""
    n = check_resamples(n_resamples)
    alpha = real_number("alpha", alpha, 0, 0.5, strict=True)
    if (allowed := math.floor(alpha * (n + 1) + 1e-9) - 1) < 0:
        raise InputError(
            f"With {n:,} resamples, no p-value can be as small as {alpha:g}. "
            f"Use at least {math.ceil(1 / alpha - 1 - 1e-9):,}."
        )
    return allowed


def threshold_of(null: Sizes, alpha: float) -> ClusterThreshold:
    place = len(null) - 1 - allowed_exceedances(len(null), alpha)
    return ClusterThreshold(size=int(np.partition(null, place)[place]) + 1, null_distribution=null)


def check_p_voxel(p_voxel: float) -> float:
    return real_number("p_voxel", p_voxel, 1e-7, 0.25)


@dataclass(frozen=True)
class NoiseJob:
    """The largest cluster (replicates, widths), for each of several smoothnesses."""

    box: Mask
    filters: tuple[tuple[NDArray[np.float32], ...], ...]
    cut: float
    two_sided: bool
    uses_blas: ClassVar[bool] = False

    @classmethod
    def create(
        cls, mask: Mask, fwhm_voxels: Sequence[Floats], p_voxel: float, two_sided: bool
    ) -> Self:
        box = cropped(mask)
        filters = []
        for widths in fwhm_voxels:
            whole = [taps(w if n > 1 else 0) for w, n in zip(widths, box.shape, strict=True)]
            padded = math.prod(n + len(t) for n, t in zip(box.shape, whole, strict=True))
            if padded > 2 * MOST_VOXELS:
                raise InputError("The mask is too large for noise so smooth. Use coarser voxels.")
            filters.append([t[len(t) // 2 :].astype(np.float32) for t in whole])
        order = np.argsort(box.shape, kind="stable")[
            [1, 0, 2]
        ]  # the smallest planes with long rows
        turned = tuple(tuple(each[axis] for axis in order) for each in filters)
        return cls(box.transpose(order), turned, -float(special.ndtri(p_voxel)), two_sided)

    @property
    def cost_us(self) -> float:
        margins = ([2 * len(half) for half in each] for each in self.filters)
        return sum(5 + 1.5e-3 * float(np.add(self.box.shape, m).prod()) for m in margins)

    def allocate(self, n: int) -> Sizes:
        return np.empty((n, len(self.filters)), np.int32)

    def fill(self, key: int, first: int, out: Sizes) -> None:
        for lane, (each, column) in enumerate(zip(self.filters, out.T, strict=True)):
            stream = key, first, lane
            clusters.noise(self.box, each, self.cut, self.two_sided, *stream, simd.level(), column)


def fwhm_in_voxels(fwhm_mm: ArrayLike, voxel_mm: ArrayLike) -> Floats:
    widths = check_lengths("fwhm_mm", fwhm_mm, strict=False)
    widths = widths / check_lengths("voxel_mm", voxel_mm, strict=True)
    if widths.max() > MOST_FWHM_VOXELS:
        raise InputError(
            f"fwhm_mm is {widths.max():.3g} voxels wide, and can be at most {MOST_FWHM_VOXELS}. "
            "Check that it and the voxel's size are both in mm."
        )
    return widths


def cluster_threshold(
    mask: ArrayLike,
    *,
    fwhm_mm: ArrayLike,
    voxel_mm: ArrayLike,
    p_voxel: float,
    alpha: float = 0.05,
    two_sided: bool = False,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
) -> ClusterThreshold:
    """Find the Monte Carlo cluster-size threshold of Forman et al. (1995).

    Each null map is smooth Gaussian noise, with unit variance up to the mask's edges. Real noise is
    not so uniform, so prefer `sign_flip_threshold` for groups.

    Parameters
    ----------
    mask : array_like
        (x, y, z): true for the voxels that are tested.
    fwhm_mm : array_like
        The smoothness of the map, as one number or one for each axis. It is more than the smoothing
        that was applied: see `estimate_smoothness`.
    voxel_mm : array_like
        The size of a voxel, as one number or one for each axis.
    p_voxel : float
        A cluster is made of face neighbours whose one-sided p is below this.
    alpha : float, default 0.05
        The chance of any false cluster in the mask.
    two_sided : bool, default False
        Whether negative clusters count too, each direction at `p_voxel`.
    n_resamples : int, default 1000
        The number of null maps.
    rng : int or numpy.random.Generator, optional
        A seed makes the result repeatable. By default, one is drawn.
    workers : int, optional
        Threads, which do not change the result. By default, the cores that the process may use.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    checkpoint : path, optional
        A folder to save progress in, and to resume from.

    Returns
    -------
    ClusterThreshold
        The smallest significant `size`, and the null distribution.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovalue as nv
    >>> mask = np.ones((10, 10, 10))
    >>> null = nv.fmri.cluster_threshold(mask, fwhm_mm=6, voxel_mm=3, p_voxel=0.001, rng=1)
    >>> null.pvalue(30) < 0.05
    True
    """
    widths = fwhm_in_voxels(fwhm_mm, voxel_mm)
    p_voxel = check_p_voxel(p_voxel)
    allowed_exceedances(n_resamples, alpha)
    job = NoiseJob.create(check_mask(mask), [widths], p_voxel, bool(two_sided))
    resampler = Resampler.create(rng, workers, scheduler=scheduler, checkpoint=checkpoint)
    options = {"fwhm_voxels": widths.tolist(), "p_voxel": p_voxel, "two_sided": job.two_sided}
    with resampler.opened("cluster_threshold", job.box, **options):
        null = resampler.run(job, n_resamples, "smooth noise")
    return threshold_of(null[:, 0], alpha)
