"""Baselines for the cluster kernels: the largest cluster of each null map."""

import numpy as np
from scipy import ndimage, stats

P_VOXEL, SIGMA = 0.001, 7 / 3 / np.sqrt(8 * np.log(2))
_RADIUS = 3
_TAPS = stats.norm.pdf(np.arange(-_RADIUS, _RADIUS + 1), scale=SIGMA)
_TAPS /= _TAPS.sum()
_CUT = stats.norm.isf(P_VOXEL) * np.linalg.norm(_TAPS) ** 3


def largest(above):
    return np.bincount(ndimage.label(above)[0][above]).max(initial=0)


def noise_usual(shape, n, rng):
    sizes = []
    for _ in range(n):
        smooth = ndimage.gaussian_filter(rng.normal(size=shape), SIGMA, mode="wrap")
        sizes.append(largest(smooth / smooth.std() > stats.norm.isf(P_VOXEL)))
    return sizes


def noise_expert(shape, n):
    """Single precision, with each filter a matrix product. Wrapped edges spare it the margins."""
    rng, white = np.random.Generator(np.random.SFC64()), np.empty(shape, "f4")
    a, b, c = (ndimage.convolve1d(np.eye(k, dtype="f4"), _TAPS, mode="wrap") for k in shape)
    one, two, sizes = np.empty_like(white), np.empty_like(white), []
    for _ in range(n):
        rng.standard_normal(dtype="f4", out=white)
        np.matmul(white.reshape(-1, len(c)), c, out=one.reshape(-1, len(c)))
        np.matmul(b, one, out=two)
        np.matmul(a, two.reshape(len(a), -1), out=one.reshape(len(a), -1))
        sizes.append(largest(one > np.float32(_CUT)))
    return sizes


def flips_usual(maps, n, rng):
    least, signs = stats.t.isf(P_VOXEL, len(maps) - 1), (len(maps), 1, 1, 1)
    flipped = (maps * rng.choice([-1, 1], signs) for _ in range(n))
    return [largest(stats.ttest_1samp(each, 0).statistic > least) for each in flipped]


def flips_expert(maps, n, rng):
    """Flips leave the sums of squares alone, so many t maps are one matrix product."""
    people, t = len(maps), stats.t.isf(P_VOXEL, len(maps) - 1)
    unit = maps.reshape(people, -1).astype("f4")
    unit /= np.sqrt(np.einsum("ij,ij->j", unit, unit))
    cut, sizes = np.float32(t * np.sqrt(people / (people - 1 + t * t))), []
    for first in range(0, n, 32):
        signs = rng.choice(np.float32([-1, 1]), (min(32, n - first), people))
        sizes += [largest(row.reshape(maps.shape[1:])) for row in signs @ unit > cut]
    return sizes
