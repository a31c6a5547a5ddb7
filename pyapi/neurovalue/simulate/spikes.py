"""Simulated recordings of weakly tuned neurons, for the demo and the calibration study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue.results import Floats

_DRIFT_CYCLES = 3


@dataclass(frozen=True, kw_only=True)
class SpikeModel:
    """The defaults have the size of the geometry paper's recording, and a linear code."""

    neurons: int = 122
    sessions: int = 86
    looks: int = 1500
    """Offers seen in each session."""
    distinct_values: int | None = None
    """That many evenly spaced values, equally often, in place of uniform ones."""
    median_count: float = 2.0
    tuning: float = 0.22
    """The spread of the slopes over half the range, in square roots of a neuron's mean count."""
    curvature: float = 0.0
    """The spread of the quadratic terms, as a multiple of `tuning`."""
    uneven: bool = False
    """Place values along the path by their square root."""
    fano: float = 2.0
    shared_gain: float = 0.0
    """The standard deviation of a log gain that a session's neurons share in each look."""
    drift: float = 0.0
    """The same, for a gain that changes slowly through the session."""
    missing: float = 0.0
    """The share of rows that are lost at random."""

    def simulate(self, rng: np.random.Generator) -> pd.DataFrame:
        """A table for `geometry`. Its column `expected` is the true mean count."""
        base = self.median_count * rng.lognormal(0, 0.8, self.neurons).clip(0.1)
        slope, bend = rng.normal(0, self.tuning, (2, self.neurons)) * np.sqrt(base)
        slope, bend = slope.clip(-0.8 * base, 0.8 * base), self.curvature * bend
        session = np.arange(self.neurons) * self.sessions // self.neurons
        value = self._values(rng)
        x = 2 * (np.sqrt(value) if self.uneven else value)[session] - 1
        expected = (base[:, None] + slope[:, None] * x + bend[:, None] * (x * x - 1 / 3)).clip(0)
        mean = expected * self._gain(rng, session)
        if self.fano > 1:
            mean = rng.gamma(mean / (self.fano - 1), self.fano - 1)
        accepted = rng.logistic(0.52, 1 / 14.46, value.shape) < value  # the paper's Figure 1d
        trial: NDArray[np.intp] = np.cumsum(accepted, axis=1) - accepted
        index = np.arange(self.looks)
        trial_start = np.maximum.accumulate(index * np.roll(accepted, 1, axis=1), axis=1)
        table = pd.DataFrame(
            {
                "neuron": np.repeat(np.arange(self.neurons) + 1, self.looks),
                "session": np.repeat(session + 1, self.looks),
                "trial": trial[session].ravel() + 1,
                "look": (index - trial_start)[session].ravel() + 1,
                "value": value[session].ravel(),
                "accepted": accepted[session].ravel().astype(np.int8),
                "count": rng.poisson(mean).ravel(),
                "expected": expected.ravel(),
            }
        )
        return table[rng.random(len(table)) >= self.missing] if self.missing else table

    def _values(self, rng: np.random.Generator) -> Floats:
        shape = (self.sessions, self.looks)
        if self.distinct_values is None:
            return rng.integers(0, 201, shape) / 200  # the display's 200 steps
        levels = np.resize(np.linspace(0, 1, self.distinct_values), self.looks)
        return rng.permuted(np.broadcast_to(levels, shape), axis=1)

    def _gain(self, rng: np.random.Generator, session: NDArray[np.intp]) -> Floats | float:
        """(neurons, looks). Each neuron follows its session's two gains with its own strength."""
        if not self.shared_gain and not self.drift:
            return 1.0
        cycles = np.arange(1, _DRIFT_CYCLES + 1)[:, None] * np.linspace(0, np.pi, self.looks)
        phases = rng.uniform(0, 2 * np.pi, (self.sessions, _DRIFT_CYCLES, 1))
        slow = np.sin(cycles + phases).sum(axis=1) * np.sqrt(2 / _DRIFT_CYCLES)
        fast = rng.standard_normal((self.sessions, self.looks))
        shared, drift = rng.uniform(0.5, 1.5, (2, self.neurons, 1))
        shared, drift = shared * self.shared_gain, drift * self.drift
        log_gain: Floats = shared * fast[session] + drift * slow[session]
        log_gain -= (shared**2 + drift**2) / 2
        return np.exp(log_gain)
