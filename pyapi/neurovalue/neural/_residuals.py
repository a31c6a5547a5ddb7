"""Lines and parabolas through each neuron's trials, and the job that resamples their residuals."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neurovalue.neural._recording import Recording
from neurovalue.neural._spacing import shared_spacing
from neurovalue.results import Floats
from neurovalue.stats._regression import quadratic_basis, squared_error

PLAIN, ADJUSTED = 0, 1
"""The two fits of the coefficients: by least squares, and adjusted for the shared spacing."""


@dataclass(frozen=True)
class Moments:
    """The 2 x 2 products from which any mixture of the coefficients C and a noise N follows."""

    signal: Floats
    """C C'."""
    expected_noise: Floats
    """The mean of N N' over all possible flips."""
    noise: Floats
    """N N', (resamples, 2, 2)."""
    cross: Floats
    """C N', (resamples, 2, 2)."""

    def with_noise(self, shrink: Floats) -> Floats:
        """(A C + N)(A C + N)' for each resample, where A is `shrink`."""
        cross = shrink @ self.cross
        return shrink @ self.signal @ shrink.T + cross + cross.transpose(0, 2, 1) + self.noise


@dataclass(frozen=True)
class ResidualJob:
    """The arrays, and each replicate's row, are as `neurovalue_core.residuals.fill` has them."""

    recording: Recording
    terms: Floats
    noise: Floats
    coefficients: Floats
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return 1 + 3e-3 * len(self.recording.value)

    def allocate(self, n: int) -> Floats:
        return np.empty((n, 3 + 7 * len(self.noise)))

    def fill(self, key: int, first: int, out: Floats) -> None:
        from neurovalue_core import residuals

        layout, out[:] = self.recording.layout, 0
        fits, scratch = (self.terms, self.noise, self.coefficients), residuals.scratch(layout[2])
        residuals.fill(*layout, *fits, np.uint64(key), first, *scratch, out)

    def nonlinearity(self) -> tuple[float, float, float]:
        """The data's statistic for each of the first three columns of a replicate."""
        products, starts = self.terms[1] * self.terms[2], self.recording.neuron_start[:-1]
        sums, spreads = np.add.reduceat(products, starts), np.add.reduceat(products**2, starts)
        robust = float((sums[spreads > 1e-20] ** 2 / spreads[spreads > 1e-20]).sum())
        return robust, robust, float(sums @ sums)

    def moments(self, out: Floats, fit: int) -> Moments:
        sums = out[:, 3 + 7 * fit :]
        return Moments(
            signal=self.coefficients[fit] @ self.coefficients[fit].T,
            expected_noise=self.noise[fit] @ self.noise[fit].T,
            noise=sums[:, [0, 1, 1, 2]].reshape(-1, 2, 2),
            cross=sums[:, 3:7].reshape(-1, 2, 2),
        )


def _zscore(firing: Floats) -> Floats:
    centred = (firing - firing.mean()) / np.ptp(firing)
    return np.asarray(centred / centred.std())


def fit_neurons(recording: Recording) -> ResidualJob:
    """Every neuron must vary, and have three distinct values and more than three trials."""
    pooled, size = quadratic_basis(recording.value), len(recording.value)
    terms, noise = np.empty((3, size)), np.empty((2, 2, size))
    coefficients = np.empty((2, 2, len(recording.names)))
    firing = np.concatenate([_zscore(recording.firing[rows]) for _, rows in recording])
    spacing = shared_spacing(recording, pooled, firing)
    pooled_spacing = pooled[1:] @ spacing
    for j, (_, rows) in enumerate(recording):
        own, y = quadratic_basis(recording.value[rows]), firing[rows]
        off_parabola = y - (own @ y) @ own
        off_line = off_parabola + own[2] * (own[2] @ y)
        line_error = squared_error(off_line, y)
        terms[:2, rows] = own[1:]
        terms[2, rows] = off_line * (math.sqrt(len(y) / line_error) if line_error else 0)

        weights = np.array([np.linalg.inv(own @ pooled[:, rows].T)[1:] @ own] * 2)
        path = spacing[rows] - spacing[rows].mean()
        if path_size := squared_error(path, spacing[rows]):
            # Now every neuron's weights read the shared spacing as the pooled values do.
            weights[ADJUSTED] += np.outer(pooled_spacing - weights[PLAIN] @ path, path / path_size)
        weights /= np.linalg.norm(weights, axis=(1, 2), keepdims=True)
        coefficients[:, :, j] = weights @ y

        # A trial that alone fixes the fit leaves no residual, so it borrows the others' spread.
        free = 1 - (own * own).sum(axis=0)
        spread = math.sqrt(off_parabola @ off_parabola / (len(y) - 3))
        errors = np.where(free > 1e-8, off_parabola / np.sqrt(free.clip(1e-8)), spread)
        noise[:, :, rows] = weights * errors
    return ResidualJob(recording, terms, noise, coefficients)
