"""Slow change, in the values on offer and in firing, and the filter that takes drift out."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from neurovalue._results import Floats
from neurovalue.tables._codes import Codes

LEAST_BLOCKS = 10
_SLOW = 12  # over the root of the trials: an autocorrelation time that random orders do not reach
_CLEAR_EVIDENCE = 10  # twice the log likelihood ratio of a drift over none
_BANDS = 48
_DIRECT_LAGS = 16  # beyond these, a Fourier transform is quicker

# Noise is white, plus a drift that keeps a share of itself from trial to trial and takes a random
# step. The first candidate has no drift. Steps are variances, in units of the white noise's.
_MEMORY = np.append(0, np.repeat([1, 0.95, 0.9, 0.8, 0.5], 16))
_STEP = np.append(0, np.tile(np.logspace(-4, 1, 16), 5))


def cosines(vectors: Floats) -> Floats:
    """The orthonormal cosine transform along the trials, from slow to fast."""
    return np.asarray(fft.dct(vectors, norm="ortho"))


class Pace(NamedTuple):
    """How slowly the values change from trial to trial."""

    block: int
    """The trials that must share a sign."""
    is_slow: bool
    """Whether a random order would hardly give this."""


def pace_of(polynomials: Floats) -> Pace:
    """From the longest autocorrelation time of orthonormal polynomials (terms, trials) in value."""
    trials = polynomials.shape[1]
    time = 1 + 2 * max(map(_early_correlations, polynomials), default=0)
    block = max(min(round(2 * time - 1), trials // LEAST_BLOCKS), 1)
    return Pace(block=block, is_slow=time - 1 > _SLOW / math.sqrt(trials))


def _early_correlations(vector: Floats) -> float:
    """The sum of a unit vector's autocorrelations, up to the first that is not positive."""
    most_lags = len(vector) // 2
    total = 0.0
    for lag in range(1, min(_DIRECT_LAGS, most_lags) + 1):
        correlation = float(vector[lag:] @ vector[:-lag])
        if correlation <= 0:
            return total
        total += correlation
    padded = fft.next_fast_len(len(vector) + most_lags, real=True)
    spectrum = fft.rfft(vector, padded)
    later = fft.irfft(spectrum * spectrum.conj(), padded)[_DIRECT_LAGS + 1 : most_lags + 1]
    return total + float(later.sum(where=np.logical_and.accumulate(later > 0)))


@dataclass(frozen=True)
class Drift:
    gain: Floats | None = None
    """(trials,): the filter's gain for each cosine, or None if there is nothing to filter."""
    is_clear: bool = False
    """Whether white noise would hardly give this."""

    def filtered(self, vectors: Floats) -> Floats:
        """The vectors (..., trials), after the filter that makes this noise white."""
        if self.gain is None:
            return vectors
        return _scaled(vectors, self.gain)

    def unfiltered(self, vectors: Floats) -> Floats:
        return vectors if self.gain is None else _scaled(vectors, 1 / self.gain)

    def course(self, residuals: Floats) -> Floats:
        """The best estimate of the drift itself, from filtered residuals (..., trials)."""
        if self.gain is None:
            return np.zeros_like(residuals)
        return _scaled(residuals, 1 / self.gain - self.gain)


def _scaled(vectors: Floats, gain: Floats) -> Floats:
    return np.asarray(fft.idct(cosines(vectors) * gain, norm="ortho"))


def fit_drift(residuals: Floats, model: Floats) -> Drift:
    """The likeliest drift in residuals (series, trials) from an orthonormal model (terms, trials).

    The likelihood is the restricted one, which allows for the drift that the model has absorbed.
    Neighbouring cosines are pooled in bands, so trying a candidate costs nothing for each trial.
    """
    series, trials = residuals.shape
    terms = len(model)
    spectra = cosines(np.concatenate([model, residuals]))
    model = spectra[:terms]
    residuals = spectra[terms:]
    bands = _bands(trials)
    products = [np.add.reduceat(term * spectra, bands.starts, axis=1) for term in model]
    weighted = np.moveaxis(np.array(products) @ bands.precision.T, 2, 0)
    gram = weighted[:, :, :terms]
    moments = weighted[:, :, terms:]
    energy = bands.precision @ np.add.reduceat(residuals**2, bands.starts, axis=1).T
    errors = energy - (moments * np.linalg.solve(gram, moments)).sum(axis=1)
    cost = (trials - terms) * np.log(errors.clip(1e-300)).mean(axis=1)
    cost += np.linalg.slogdet(gram).logabsdet - bands.log_determinant
    best = int(cost.argmin())
    if not best:
        return Drift()
    precision = _precision(_MEMORY[best], _STEP[best], np.arange(trials).clip(1) / trials)
    evidence = math.sqrt(series) * (cost[0] - cost[best])  # neighbours are far from independent
    return Drift(gain=np.sqrt(precision), is_clear=evidence > _CLEAR_EVIDENCE)


class _Bands(NamedTuple):
    starts: Codes
    precision: Floats
    """(candidates, bands)."""
    log_determinant: Floats
    """(candidates,), of the precision of all trials."""


@functools.lru_cache(maxsize=512)
def _bands(trials: int) -> _Bands:
    edges = np.unique(np.geomspace(1, trials, _BANDS).round().astype(np.intp))
    edges = np.append(0, edges)
    middles = ((edges[:-1] + edges[1:] - 1) / 2).clip(1)
    precision = _precision(_MEMORY[:, None], _STEP[:, None], middles / trials)
    return _Bands(edges[:-1], precision, np.log(precision) @ np.diff(edges))


def _precision(memory: Floats, step: Floats, frequency: Floats) -> Floats:
    """One over the noise's variance, at frequencies from 0 to 1."""
    return np.asarray(1 / (1 + step / (1 + memory**2 - 2 * memory * np.cos(np.pi * frequency))))
