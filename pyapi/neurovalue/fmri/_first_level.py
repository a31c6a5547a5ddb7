"""From one person's scans to contrast maps, and to regions' series.

Least squares and smoothing are both linear. So a map of the smoothed scans is the smoothed map of
the raw ones, which takes one pass over a run, a few scans at a time. Only a model of the noise
needs whole series in memory.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.fmri._averages import why_not_percent
from neurovalue.fmri._contrasts import Contrast
from neurovalue.fmri._design import DesignMatrix
from neurovalue.fmri._grid import Grid
from neurovalue.fmri._smoothness import smoothness_voxels
from neurovalue.fmri._volume import Mask, Singles

Blocks = Iterable[Singles]
"""A run, as arrays (x, y, z, some scans) in Fortran's order."""

NOISES = ("ols", "ar1")
_BACKGROUND = 0.1  # of the mean image's 98th percentile
_VOXELS_AT_ONCE = 4096
_RESIDUAL_SCANS = 64


@dataclass(frozen=True)
class Pass:
    """What one pass over a run gives."""

    sums: Singles
    """(x, y, z, weightings), smoothed."""
    mean: Singles
    """Not smoothed."""
    level: Singles
    """The smoothed mean."""
    mask: Mask
    declined: str | None
    """Why the signal cannot be put in percent."""

    def scale(self, mask: Mask) -> Singles:
        """(voxels,): the factor that gives percent of the run's mean, where that has a meaning."""
        return np.asarray(np.ones(mask.sum()) if self.declined else 100 / self.level[mask], "f4")


def _flat(blocks: Blocks) -> Iterator[tuple[slice, Singles]]:
    """Each block's scans, and its numbers (scans, voxels)."""
    first = 0
    for block in blocks:
        scans = slice(first, first := first + block.shape[3])
        yield scans, block.reshape(-1, block.shape[3], order="F").T


def weigh_scans(
    blocks: Blocks, weights: Floats, grid: Grid, smoothing_mm: float, brain: Mask | None
) -> Pass:
    """Sum a run's scans with each row of `weights` (weightings, scans), which sums to 0."""
    rows = np.vstack([weights, np.full(weights.shape[1], 1 / weights.shape[1])]).astype(np.float32)
    sums = np.zeros((len(rows), int(np.prod(grid.shape))), np.float32)
    for scans, block in _flat(blocks):
        if not scans.start:
            origin = block[0].copy()
            low = block[0].copy()
            high = block[0].copy()
        np.minimum(low, block.min(axis=0), out=low)
        np.maximum(high, block.max(axis=0), out=high)
        sums += rows[:, scans] @ (
            block - origin
        )  # the level would cost single precision its digits
    sums[-1] += origin
    volumes = sums.T.reshape(*grid.shape, -1, order="F")
    mean = volumes[..., -1].copy()
    smoothed = grid.smooth(volumes, smoothing_mm)
    low, high = (each.reshape(grid.shape, order="F") for each in (low, high))
    mask = (high > low) & (True if brain is None else brain)
    declined = None
    if mask.any():
        bright = mask & (abs(mean) >= _BACKGROUND * np.quantile(abs(mean[mask]), 0.98))
        declined = why_not_percent(
            float(mean[bright].mean()), float(np.quantile(low[bright], 0.25))
        )
        if not declined:
            mask = (bright if brain is None else mask) & (mean > 0) & (smoothed[..., -1] > 0)
    return Pass(smoothed[..., :-1], mean, smoothed[..., -1], mask, declined)


def weigh_voxels(
    blocks: Blocks, regions: Sequence[Mask], grid: Grid, smoothing_mm: float
) -> Floats:
    """(regions, scans): the mean of the smoothed scans in each region."""
    shares = np.stack([region / region.sum() for region in regions], -1, dtype=np.float32)
    weights = grid.smooth(shares, smoothing_mm).reshape(-1, len(regions), order="F")
    near = np.flatnonzero(weights.any(axis=1))
    weights64 = weights[near].astype(np.float64)
    return np.vstack([block[:, near] @ weights64 for _, block in _flat(blocks)]).T


@dataclass(frozen=True)
class FirstLevelFit:
    """One contrast of one person, with the errors of the scans' own noise."""

    effect: Floats
    t: Floats
    df: int
    fwhm_voxels: Floats
    """(3,), of the residuals."""


def series_of(
    runs: Iterable[tuple[Blocks, Pass]], scans: int, mask: Mask, grid: Grid, smoothing_mm: float
) -> Singles:
    """(scans, voxels): all runs, smoothed and scaled."""
    series = np.empty((scans, mask.sum()), np.float32)
    first = 0
    for blocks, seen in runs:
        for block in blocks:
            changes = grid.smooth(block, smoothing_mm)[mask].T - seen.level[mask]
            series[first : (first := first + len(changes))] = changes * seen.scale(mask)
    return series


def fit_series(
    series: Singles, mask: Mask, design: DesignMatrix, contrasts: Mapping[str, Contrast], noise: str
) -> dict[str, FirstLevelFit]:
    """Nilearn's GLM, for contrasts that are estimable."""
    from nilearn.glm import compute_contrast
    from nilearn.glm.first_level import run_glm

    fits = {}
    voxels = series.shape[1]
    some: NDArray[np.intp] = np.unique(np.linspace(0, len(series) - 1, _RESIDUAL_SCANS).astype(int))
    for model in dict.fromkeys(each.model for each in contrasts.values()):
        vectors = {name: design.vector(c) for name, c in contrasts.items() if c.model == model}
        matrix = design.matrix(model)
        found = np.empty((2, len(vectors), voxels))
        residuals = np.empty((len(some), voxels))
        for start in range(0, voxels, _VOXELS_AT_ONCE):
            part = slice(start, start + _VOXELS_AT_ONCE)
            data = series[:, part].astype(np.float64)
            # Nilearn puts a floor under variances, which data in small units would meet.
            data /= (unit := float(np.abs(data).max()) or 1.0)
            labels, results = run_glm(data, matrix, noise_model=noise)
            for k, vector in enumerate(vectors.values()):
                made = compute_contrast(labels, results, vector, stat_type="t")
                found[:, k, part] = unit * made.effect_size(), made.stat()
            for label, fitted in results.items():
                same = np.flatnonzero(labels == label)
                residuals[:, start + same] = data[np.ix_(some, same)] - matrix[some] @ fitted.theta
        df = len(matrix) - np.linalg.matrix_rank(matrix)
        widths = smoothness_voxels(residuals, mask)
        for name, effect, t in zip(vectors, *found, strict=True):
            fits[name] = FirstLevelFit(effect, t, int(df), widths)
    return fits
