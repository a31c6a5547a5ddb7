"""The shape of the bin means in the space of neurons (Figure 3)."""

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.stats._regression import (
    LineOrParabola,
    Polynomial,
    fit_polynomial,
    line_or_parabola,
)


@result
class Distances:
    """Figure 3e."""

    matrix: Floats
    """(bins, bins): Euclidean distances between the bins' mean responses."""
    regression: Polynomial
    """On the pairs' difference in rank, from 0 to 1. Pairs share bins, so its p is too small."""


@result
class Components:
    """Figure 3f to 3h."""

    variance_explained: Floats
    """(components,), as fractions."""
    path: LineOrParabola
    """Each bin's score on the second component (y), fitted on its score on the first (x)."""


def centred_means(population: Floats, zscore: bool) -> Floats:
    """(bins, neurons). With `zscore`, in each neuron's standard deviations over pseudotrials."""
    means = population.mean(axis=1)
    means -= means.mean(axis=0)
    if zscore:
        varies = np.ptp(population, axis=(0, 1)) > 0
        means /= np.where(varies, population.std(axis=(0, 1)), np.inf)
    return np.asarray(means)


def variance_explained(means: Floats) -> Floats:
    """(components,) for centred means (bins, neurons). NaN if they are all alike."""
    power = np.linalg.svd(means, compute_uv=False)[: len(means) - 1] ** 2
    return np.asarray(power / (power.sum() or np.nan), np.float64)


def principal_components(means: Floats) -> Components:
    """Signs are chosen so that value rises along the first axis, and the middle is up."""
    left, sizes, _ = np.linalg.svd(means, full_matrices=False)
    sizes = np.where(sizes > 1e-12 * sizes[0], sizes, 0)
    rank = np.linspace(-1, 1, len(means))
    first, second = (left[:, :2] * sizes[:2]).T
    x = first if first @ rank >= 0 else -first
    y = second if second @ rank**2 <= 0 else -second
    return Components(variance_explained=variance_explained(means), path=line_or_parabola(x, y))


def distances(means: Floats) -> Distances:
    matrix = np.array([np.linalg.norm(means - row, axis=1) for row in means])
    low, high = np.triu_indices(len(means), 1)
    apart = (high - low) / (len(means) - 1)
    return Distances(matrix=matrix, regression=fit_polynomial(apart, matrix[low, high], 1))
