"""Choose each EV-ratio for the most information, for one person or for many simulated ones."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.choice._grid import Singles, chances
from neurovalue.choice._pairs import Mask
from neurovalue.tables._codes import Codes

POINTS = np.linspace(-2, 2, 81)
LOG_THRESHOLDS = np.linspace(np.log(0.03), np.log(3), 21)
LAPSES = np.array([0.005, 0.04, 0.12, 0.3])
_LAPSE_PRIOR = np.array([0.5, 0.3, 0.15, 0.05])
_POINT_PRIOR = (-0.3, 0.7)  # its mean and standard deviation
_LOG_THRESHOLD_PRIOR = (np.log(0.35), 0.9)
_MOST_RATIOS = 500
_NEARLY_BEST = 0.9
_FAINTEST = 1e-20  # lower weights would end as slow subnormal numbers

LEAST_TRIALS = 50
MOST_TRIALS = 90
POINT_SD = 0.12
LOG_THRESHOLD_SD = 0.235
"""The test is over once both posterior standard deviations are as small as these."""


class _Tables(NamedTuple):
    """The last axis is the grid of points and thresholds."""

    prior: Singles
    """(lapses, grid)."""
    chances: Singles
    """(ratios, lapses, grid): of choosing the likelier prospect."""
    entropies: Singles
    """Of that choice."""


def _entropy(chance: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(special.entr(chance) + special.entr(1 - chance))


@functools.lru_cache(maxsize=4)
def _tables(ratios: tuple[float, ...]) -> _Tables:
    def normal(nodes: Floats, mean: float, sd: float) -> Floats:
        return np.asarray(np.exp(-(((nodes - mean) / sd) ** 2) / 2))

    curves = np.outer(normal(POINTS, *_POINT_PRIOR), normal(LOG_THRESHOLDS, *_LOG_THRESHOLD_PRIOR))
    prior = np.outer(_LAPSE_PRIOR, curves / curves.sum())
    table = chances(np.array(ratios), POINTS, np.exp(LOG_THRESHOLDS), LAPSES)
    table = table.reshape(len(ratios), -1, len(LAPSES)).mT
    return _Tables(*(np.ascontiguousarray(a, np.float32) for a in (prior, table, _entropy(table))))


class Staircases:
    """The posterior of each of n people, over points, thresholds and lapse rates."""

    def __init__(self, ratios: Floats, n: int) -> None:
        if len(ratios) > _MOST_RATIOS:
            raise InputError(
                f"The pairs have {len(ratios):,} EV-ratios, and an adaptive test can choose among "
                f"{_MOST_RATIOS}. Keep some that span the same range."
            )
        self._tables = _tables(tuple(ratios.tolist()))
        self._weights = np.tile(self._tables.prior, (n, 1, 1))
        self._last = np.full(n, -1)
        self.trials = np.zeros(n, np.intp)

    def information(self) -> Floats:
        """(people, ratios): what a choice would tell of the curve, were the lapse rate known."""
        weights = self._weights
        tables = self._tables
        lapses = weights.sum(axis=2).T[..., None]
        likelier = weights.swapaxes(0, 1) @ tables.chances.transpose(1, 2, 0) / lapses
        before = (lapses * _entropy(likelier.clip(0, 1))).sum(axis=0)
        after = (
            weights.reshape(len(weights), -1)
            @ tables.entropies.reshape(len(tables.entropies), -1).T
        )
        return np.asarray(before - after, np.float64)

    def choose(self, rng: np.random.Generator) -> Codes:
        """One of the most telling ratios. It is never the last, which would be answered by rote."""
        gains = self.information().clip(1e-12)
        gains[self._last[:, None] == np.arange(gains.shape[1])] = 0
        good = gains >= _NEARLY_BEST * gains.max(axis=1, keepdims=True)
        return np.asarray((good * (1 + rng.random(gains.shape))).argmax(axis=1))

    def update(self, ratio: Codes, chose_likelier: Mask) -> None:
        likelihood = self._tables.chances[ratio]
        likelihood[~chose_likelier] = 1 - likelihood[~chose_likelier]
        self._weigh(likelihood)
        self._last = ratio
        self.trials += 1

    def update_control(self, is_right: Mask) -> None:
        slips = (LAPSES / 2).astype(np.float32)
        self._weigh(np.where(is_right[:, None], 1 - slips, slips)[..., None])

    def _weigh(self, likelihood: Singles) -> None:
        self._weights *= likelihood
        self._weights /= self._weights.sum(axis=(1, 2), keepdims=True)
        np.maximum(self._weights, _FAINTEST, out=self._weights)

    def marginals(self) -> tuple[Floats, Floats, Floats]:
        """Over the POINTS, the LOG_THRESHOLDS and the LAPSES, each (people, nodes)."""
        curves = self._weights.sum(axis=1).reshape(-1, len(POINTS), len(LOG_THRESHOLDS))
        sums = (curves.sum(axis=2), curves.sum(axis=1), self._weights.sum(axis=2))
        points, thresholds, lapses = (each.astype(np.float64) for each in sums)
        return points, thresholds, lapses

    def finished(self) -> Mask:
        points, thresholds, _ = self.marginals()
        is_precise = _sd(points, POINTS) <= POINT_SD
        is_precise &= _sd(thresholds, LOG_THRESHOLDS) <= LOG_THRESHOLD_SD
        return (is_precise & (self.trials >= LEAST_TRIALS)) | (self.trials >= MOST_TRIALS)


def _sd(weights: Floats, nodes: Floats) -> Floats:
    return np.asarray(np.sqrt((weights @ nodes**2 - (weights @ nodes) ** 2).clip(0)))
