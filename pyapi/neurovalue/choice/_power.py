"""Simulated risky-choice studies, analysed as `risk` analyses real ones."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neurovalue._results import Floats
from neurovalue.choice._groups import POINT, THRESHOLD
from neurovalue.choice._observers import SHOWINGS, ObserverPopulation
from neurovalue.choice._probit import scores
from neurovalue.resampling import replicate_generator
from neurovalue.stats._pvalues import ALPHA
from neurovalue.stats._ranks import finite, growing_sums, shift_pvalues, sign_pvalues

TESTS = ("bias", "shift", "factor")
_PEOPLE_FOR_ERRORS = 5000


@dataclass(frozen=True)
class StudyJob:
    """A replicate is (blocks, people, TESTS): whether each is significant.

    A smaller study is the first people of a larger one.
    """

    population: ObserverPopulation
    ratio: Floats
    """Of each trade-off in the design."""
    shift: float
    factor: float
    blocks: tuple[int, ...]
    people: tuple[int, ...]
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return len(self.blocks) * (100 + 7 * self.people[-1])

    def allocate(self, n: int) -> Floats:
        return np.empty((n, len(self.blocks), len(self.people), len(TESTS)), np.bool_)

    def fill(self, key: int, first: int, out: Floats) -> None:
        sizes = np.array(self.people, np.intp)
        for replicate, study in enumerate(out, first):
            rng = replicate_generator(key, replicate)
            shifted, scaled = np.repeat([[0, 1, 0], [0, 0, 1]], self.people[-1], axis=1)
            truth = self.population.draw(
                len(scaled), self.shift * shifted, self.factor**scaled, rng
            )
            found = np.array(
                [measure(self.population, truth, self.ratio, n, rng) for n in self.blocks]
            )
            groups = found.reshape(len(self.blocks), 3, -1, 2).transpose(1, 3, 0, 2)
            usual, biased, vaguer = np.ascontiguousarray(groups)
            pairs = (biased[POINT], usual[POINT]), (vaguer[THRESHOLD], usual[THRESHOLD])
            sums = np.stack([growing_sums(*pair, sizes) for pair in pairs], axis=2)
            study[..., 0] = sign_pvalues(usual[POINT])[:, sizes - 1] <= ALPHA
            study[..., 1:] = shift_pvalues(sums) <= ALPHA


def measure(
    population: ObserverPopulation,
    truth: Floats,
    ratio: Floats,
    blocks: int,
    rng: np.random.Generator,
) -> Floats:
    """The `scores` (people, 2) from one session each."""
    x, repeats = np.unique(ratio, return_counts=True)
    trials = np.tile(SHOWINGS * blocks * repeats, (len(truth), 1))
    return scores(x, trials, rng.binomial(trials, population.chances(truth, x)))


def typical_errors(
    population: ObserverPopulation, ratio: Floats, blocks: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The median error of one person's point of equivalence, and of the threshold as a factor."""
    truth = population.draw(_PEOPLE_FOR_ERRORS, 0, 1, rng)
    found = measure(population, truth, ratio, blocks, rng)
    with np.errstate(divide="ignore"):
        factor = np.exp(np.abs(np.log(found[:, THRESHOLD] / truth[:, THRESHOLD])))
    errors = np.abs(found[:, POINT] - truth[:, POINT]), factor
    point, threshold = (finite(np.median(np.where(np.isnan(e), np.inf, e))) for e in errors)
    return point, threshold
