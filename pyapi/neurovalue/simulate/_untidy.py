"""Recordings as untidy as real ones, for trying to fool the calibrated tests."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._results import Floats

Order = Literal["random", "blocks", "wandering", "ascending", "narrow and wide", "own range"]
Course = Literal["walk", "AR", "steps"]
Shape = Literal["quadratic", "S", "peaks"]

_LEVELS_IN_BLOCKS = np.linspace(-1, 1, 5)
_BLOCK_TRIALS = 15, 35
_RANGE_TRIALS = 50
_STEPS_A_SESSION = 3
_WARM_UP = 100


@dataclass(frozen=True, kw_only=True)
class UntidyModel:
    """Poisson neurons, with values from -1 to 1. Sizes are shares of a neuron's mean count."""

    sessions: int = 1
    neurons: int = 50
    """In each session."""
    trials: int = 300
    order: Order = "random"
    levels: int | None = None
    """Evenly spaced ones, for a random order. Otherwise values are uniform."""
    median_count: float = 8
    slope: float = 0.25
    """Its spread over neurons."""
    uneven: bool = False
    """Whether values crowd together at the top of the line."""
    shape: Shape = "quadratic"
    bend: float = 0
    drift: Course | None = None
    """Added to each neuron, up to 0.375."""
    own_gain: Course | None = None
    """Multiplies each neuron, with a spread of up to 0.5 in its logarithm."""
    shared_gain: Course | Literal["fast"] | None = None
    """Multiplies all neurons: by about 0.4 if it is fast, and 0.25 if not."""
    speed_effect: float = 0
    """Of the column `speed`, which goes with the square of value."""
    missing: float = 0
    tracked: bool = False
    """Whether every session has the same neurons."""

    def simulate(self, rng: np.random.Generator) -> pd.DataFrame:
        """A table for `geometry`. Its column `expected` is the mean count without drift or gain."""
        tuning_seed = int(rng.integers(2**63))
        parts = []
        for session in range(self.sessions):
            tuning_rng = np.random.default_rng([tuning_seed, 0 if self.tracked else session])
            parts.append(self._session(session, tuning_rng, rng))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        table = pd.DataFrame(columns)
        return table[rng.random(len(table)) >= self.missing] if self.missing else table

    def _session(
        self, session: int, tuning_rng: np.random.Generator, rng: np.random.Generator
    ) -> dict[str, NDArray[np.generic]]:
        each = self.neurons, 1
        value = values_in_order(self.order, self.trials, self.levels, rng)
        speed = value**2 + 0.3 * rng.standard_normal(self.trials)
        mean_count = self.median_count * tuning_rng.lognormal(0, 0.5, each)
        position = 1 - 2 * np.exp(-2 - 2 * value) if self.uneven else value
        tuning = 1 + tuning_rng.normal(0, self.slope, each) * position
        tuning += self.bend * self._departures(value, tuning_rng)
        level = tuning + tuning_rng.normal(0, self.speed_effect, each) * speed
        if self.drift:
            level += rng.uniform(0, 0.375, each) * self._course(self.drift, self.neurons, rng)
        if self.own_gain:
            course = self._course(self.own_gain, self.neurons, rng)
            level *= np.exp(rng.uniform(0, 0.5, each) * course)
        if self.shared_gain:
            size = (0.4 if self.shared_gain == "fast" else 0.25) * rng.uniform(0.5, 1.5, each)
            level *= np.exp(size * self._course(self.shared_gain, 1, rng))
        first_neuron = 0 if self.tracked else session * self.neurons
        return {
            "neuron": np.repeat(first_neuron + np.arange(self.neurons), self.trials),
            "session": np.full(level.size, session),
            "trial": np.tile(np.arange(self.trials), self.neurons),
            "value": np.tile(value, self.neurons),
            "speed": np.tile(speed, self.neurons),
            "count": rng.poisson(mean_count * level.clip(0)).ravel(),
            "expected": (mean_count * tuning).ravel(),
        }

    def _departures(self, value: Floats, rng: np.random.Generator) -> Floats:
        """(neurons, trials)."""
        if self.shape == "peaks":
            preferred = rng.uniform(-0.8, 0.8, (self.neurons, 1))
            return np.asarray(np.exp(-(((value - preferred) / 0.12) ** 2) / 2))
        curve = value**2 - 1 / 3 if self.shape == "quadratic" else np.tanh(4 * value) - 1.4 * value
        return np.asarray(rng.standard_normal((self.neurons, 1)) * curve)

    def _course(self, kind: str, count: int, rng: np.random.Generator) -> Floats:
        """(count, trials), each with a standard deviation of 1."""
        if kind == "AR":
            return _autoregressive(count, self.trials, 0.9, rng)
        steps = rng.standard_normal((count, self.trials))
        if kind == "steps":
            steps *= rng.random(steps.shape) < _STEPS_A_SESSION / self.trials
        return _standardised(steps if kind == "fast" else steps.cumsum(axis=1))


def values_in_order(
    order: Order, trials: int, levels: int | None, rng: np.random.Generator
) -> Floats:
    """(trials,), from -1 to 1."""
    if order == "blocks":
        rounds = trials // (_BLOCK_TRIALS[0] * len(_LEVELS_IN_BLOCKS)) + 1
        blocks = rng.permuted(np.tile(_LEVELS_IN_BLOCKS, (rounds, 1)), axis=1).ravel()
        return blocks.repeat(rng.integers(*_BLOCK_TRIALS, len(blocks), endpoint=True))[:trials]
    if order == "wandering":
        return np.asarray(np.tanh(_autoregressive(1, trials, 0.97, rng)[0] / 1.5))
    if order == "ascending":
        return np.sort(np.resize(_LEVELS_IN_BLOCKS, trials))
    if order == "own range":
        low, high = rng.uniform(0.3, 1, 2)
        return rng.choice(np.linspace(-low, high, 6), trials)
    value = rng.choice(np.linspace(-1, 1, levels), trials) if levels else rng.uniform(-1, 1, trials)
    if order == "narrow and wide":
        value[np.arange(trials) % (2 * _RANGE_TRIALS) < _RANGE_TRIALS] *= 0.4
    return value


def _autoregressive(count: int, trials: int, memory: float, rng: np.random.Generator) -> Floats:
    course = rng.standard_normal((trials + _WARM_UP, count))
    for trial in range(1, len(course)):
        course[trial] += memory * course[trial - 1]
    return _standardised(course[_WARM_UP:].T)


def _standardised(courses: Floats) -> Floats:
    spread = courses.std(axis=1, keepdims=True)
    centred = courses - courses.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spread > 1e-9, spread, 1))
