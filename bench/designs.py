"""Recordings with a known truth, for the calibration of the tests of curvature and of tuning."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neurovalue.simulate._untidy import Order, UntidyModel, values_in_order

Simulate = Callable[[np.random.Generator], pd.DataFrame]
OVERDISPERSION = 5
"""The shape of the gamma gain on a real design's counts."""


@functools.cache
def recorded(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path).sort_values(["session", "neuron", "trial"])
    return table.assign(neuron=table.neuron.factorize()[0], session=table.session.factorize()[0])


def some_neurons(path: Path, neurons: int | None, rng: np.random.Generator) -> pd.DataFrame:
    table = recorded(path)
    chosen = rng.permutation(table.neuron.nunique())[:neurons]
    return table[table.neuron.isin(chosen)]


@dataclass(frozen=True)
class RealDesign:
    """Simulated counts on a real recording's trials, around each neuron's own mean and slope."""

    path: Path
    neurons: int | None = 50
    by_juice: bool = False
    spacing: Literal["even", "saturating", "log"] = "even"
    bend: float = 0
    """The spread of a quadratic term, as a share of the mean count."""

    def __call__(self, rng: np.random.Generator) -> pd.DataFrame:
        table = some_neurons(self.path, self.neurons, rng)
        value = table.value.to_numpy()
        if self.spacing != "even":
            value = np.log(value) if self.spacing == "log" else value / (value + 2)
        line = table.groupby(["neuron", "juice"] if self.by_juice else "neuron").ngroup().to_numpy()

        def mean(numbers: np.ndarray) -> np.ndarray:
            return (np.bincount(line, numbers) / np.bincount(line))[line]

        x = value - mean(value)
        x /= np.sqrt(mean(x * x)).clip(1e-12)
        count = table["count"].to_numpy()
        level = mean(count)
        square = rng.standard_normal(line.max() + 1)[line] * (x * x - 1)
        tuning = mean(x * count) * x + self.bend * level * square
        deepest = -pd.Series(tuning).groupby(line).transform("min").to_numpy()
        tuning *= np.minimum(0.95 * level / deepest.clip(1e-9), 1)  # no mean falls below 0
        gain = rng.gamma(OVERDISPERSION, 1 / OVERDISPERSION, len(table))
        return table.assign(count=rng.poisson((level + tuning) * gain))


@dataclass(frozen=True)
class RealCounts:
    """Real counts in their real order, paired with values that the neurons never saw."""

    path: Path
    order: Order | Literal["shuffled"]
    neurons: int = 50

    def __call__(self, rng: np.random.Generator) -> pd.DataFrame:
        table = some_neurons(self.path, self.neurons, rng)
        trial, own = table.trial.to_numpy(), table.value.to_numpy()
        value = np.empty(len(table))
        for rows in table.groupby("session").indices.values():
            _, first, place = np.unique(trial[rows], return_index=True, return_inverse=True)
            if self.order == "shuffled":
                value[rows] = rng.permutation(own[rows][first])[place]
            else:
                value[rows] = values_in_order(self.order, len(first), None, rng)[place]
        return table.assign(value=value)


@dataclass(frozen=True)
class Changed:
    """A simulated table, after something has happened to it."""

    simulate: Simulate
    change: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]

    def __call__(self, rng: np.random.Generator) -> pd.DataFrame:
        return self.change(self.simulate(rng), rng)


def rare_middle(table: pd.DataFrame, _: np.random.Generator) -> pd.DataFrame:
    return table[(table.value != 0.5) | (table.groupby(["neuron", "value"]).cumcount() < 2)]


def one_artefact(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    is_hit = table.trial == rng.integers(table.trial.max())
    return table.assign(count=table["count"].mask(is_hit, 255))


def half_entered_twice(table: pd.DataFrame, _: np.random.Generator) -> pd.DataFrame:
    trials = table.trial.max() + 1
    again = table[table.trial < trials // 2]
    return pd.concat([table, again.assign(trial=again.trial + trials)])


def labelled_apart(table: pd.DataFrame, _: np.random.Generator) -> pd.DataFrame:
    return table.drop(columns="session")


def held_for_a_while(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each neuron is found late and lost early, and keeps at least 40% of the session."""
    trials = table.trial.max() + 1
    found, lost = rng.uniform(0, 0.3 * trials, (2, table.neuron.max() + 1))[:, table.neuron]
    return table[(table.trial >= found) & (table.trial < trials - lost)]


def with_own_baseline(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A covariate of each neuron's own, which goes with the square of value and adds spikes."""
    baseline = rng.poisson(2 + 2 * table.value**2)
    return table.assign(baseline=baseline, count=table["count"] + baseline)


def skewed_values(rng: np.random.Generator) -> pd.DataFrame:
    """Log-normal values and steep tuning, so that a few trials have much leverage and noise."""
    table = UntidyModel(neurons=200, trials=200).simulate(rng)
    value = rng.lognormal(0, 1, 200)[table.trial]
    slope = rng.uniform(0, 2, 200)[table.neuron]
    return table.assign(value=value, count=rng.poisson(2 + slope * value))


def looks_of_a_kind(rng: np.random.Generator) -> pd.DataFrame:
    """Four looks in each trial have similar values, and share each neuron's excitability."""
    table = UntidyModel(trials=400).simulate(rng)
    trial, look = np.divmod(table.trial.to_numpy(), 4)
    value = 0.8 * rng.uniform(-1, 1, 100)[trial] + 0.2 * table.value
    slope = rng.normal(0, 0.25, 50)[table.neuron]
    excitability = rng.normal(0, 0.25, (50, 100))[table.neuron, trial]
    count = rng.poisson(8 * (1 + slope * value + excitability).clip(0))
    return table.assign(trial=trial, look=look, value=value, count=count)


def numbers_restart(table: pd.DataFrame, _: np.random.Generator) -> pd.DataFrame:
    return table.assign(trial=table.trial % 50)
