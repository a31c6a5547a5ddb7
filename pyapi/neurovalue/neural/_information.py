"""Mutual information between value and firing (Equation 2), and its shuffle test."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from neurovalue.checks import finite_array, same_length, whole_number
from neurovalue.resampling import Checkpoint, Resampler, Rng, Scheduler
from neurovalue.results import Floats, Result, in_memory_only, result
from neurovalue.stats._bins import quantile_edges
from neurovalue.stats._pvalues import as_extreme, sampled_pvalue, sampling_error
from neurovalue_core import information

MOST_BINS = 1000


@result
class InformationResult(Result):
    """The outcome of `mutual_information_test`."""

    statistic: float
    """Mutual information, in bits."""
    pvalue: float
    pvalue_error: float
    """Its Monte Carlo standard error."""
    null_distribution: Floats = in_memory_only()
    """(resamples,), in bits."""


@functools.cache
def _lookups(bits: int) -> tuple[Floats, Floats]:
    """log k! and k log k, for k below 2^bits."""
    k = np.arange(2.0**bits)
    return special.gammaln(k + 1), special.xlogy(k, k)


@dataclass(frozen=True)
class JointTable:
    """How many trials fall in each (value bin, firing bin). As a job, it shuffles itself."""

    cells: NDArray[np.int64]
    trials: int
    lane: int = 0
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return self.cells.size * (0.005 + 2e-4 * float(np.sqrt(self.trials)))

    def allocate(self, n: int) -> Floats:
        return np.empty(n)

    def fill(self, key: int, first: int, out: Floats) -> None:
        lookups = _lookups(self.trials.bit_length())
        information.fill(self.cells, *lookups, key, first, self.lane, out)

    def bits(self) -> float:
        return information.bits(self.cells, _lookups(self.trials.bit_length())[1])


def _edges(numbers: Floats, bins: int) -> Floats:
    """Quantile edges. If ties at the top would leave one bin, the top gets a bin of its own."""
    ordered = np.sort(numbers)
    edges = quantile_edges(ordered, bins)
    return edges if len(edges) else ordered[ordered < ordered[-1]][-1:]


def joint_table(value: Floats, firing: Floats, bins: int, lane: int = 0) -> JointTable:
    value_edges, firing_edges = _edges(value, bins), _edges(firing, bins)
    cells = np.zeros((len(value_edges) + 1, len(firing_edges) + 1), np.int64)
    information.tabulate(value, value_edges, firing, firing_edges, cells)
    return JointTable(cells, len(value), lane)


@dataclass(frozen=True)
class ShuffleEveryNeuron:
    """Keeps one bit for each neuron and shuffle: whether the shuffle did as well as the data."""

    tables: tuple[JointTable, ...]
    observed: tuple[float, ...]
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return sum(table.cost_us for table in self.tables)

    def allocate(self, n: int) -> NDArray[np.uint8]:
        return np.empty((n, (len(self.tables) + 7) // 8), np.uint8)

    def fill(self, key: int, first: int, out: NDArray[np.uint8]) -> None:
        null, reached = np.empty(len(out)), np.empty((len(self.tables), len(out)), np.bool_)
        for row, table, observed in zip(reached, self.tables, self.observed, strict=True):
            table.fill(key, first, null)
            row[:] = as_extreme(null, observed)
        out[:] = np.packbits(reached, axis=0).T

    def pvalues(self, out: NDArray[np.uint8]) -> Floats:
        reached = [np.count_nonzero(out[:, j // 8] & 128 >> j % 8) for j in range(len(self.tables))]
        return (1 + np.array(reached, np.float64)) / (1 + len(out))


def mutual_information_test(
    value: ArrayLike,
    count: ArrayLike,
    *,
    bins: int = 3,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
) -> InformationResult:
    """Test whether one neuron's firing tells anything about value, whatever its tuning's shape.

    `value` and `count` are (trials,). Each is cut into `bins` quantile bins, closed on the right.
    Equal numbers share a bin, so ties can leave fewer bins, but numbers that vary have at least
    two. The null is that of shuffling the values among the trials.
    """
    values = finite_array("value", value, ("trials",))
    counts = finite_array("count", count, ("trials",))
    same_length(value=values, count=counts)
    table = joint_table(values, counts, whole_number("bins", bins, 2, MOST_BINS))
    resampler = Resampler.create(rng, workers, scheduler=scheduler, checkpoint=checkpoint)
    with resampler.opened("mutual_information_test", values, counts, bins=bins):
        null = resampler.run(table, n_resamples, "tuning shuffles")
    bits = table.bits()
    p = sampled_pvalue(null, bits)
    return InformationResult(
        statistic=bits, pvalue=p, pvalue_error=sampling_error(p, len(null)), null_distribution=null
    )
