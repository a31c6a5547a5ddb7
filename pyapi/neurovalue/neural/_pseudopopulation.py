"""Value bins for a population, and pseudotrials drawn within them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from neurovalue.neural._linearized import LEAST_BINS
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.results import Floats
from neurovalue.stats.bins import bin_index, bin_means, quantile_edges

ANALYSIS = "population geometry"
LEAST_NEURONS = 2
_SHARE_FILLING = 0.8


@dataclass(frozen=True)
class Binned:
    """The neurons that have a trial in every value bin."""

    recording: Recording
    edges: Floats
    """(bins - 1,): the upper edge of each bin but the last."""

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    @cached_property
    def cell(self) -> NDArray[np.intp]:
        """Each row's place in a flattened array (bins, neurons)."""
        index = bin_index(self.recording.value, self.edges)
        return index * len(self.recording.names) + self.recording.neuron

    @cached_property
    def trials(self) -> NDArray[np.intp]:
        """(bins, neurons)."""
        size = self.bins * len(self.recording.names)
        return np.bincount(self.cell, minlength=size).reshape(self.bins, -1)

    @cached_property
    def _rows_by_cell(self) -> NDArray[np.intp]:
        return np.argsort(self.cell, kind="stable")

    def mean_values(self) -> Floats:
        """(bins,)."""
        return bin_means(self.cell // len(self.recording.names), self.recording.value, self.bins)

    def mean_firing(self) -> Floats:
        """(bins, neurons), over the real trials."""
        return bin_means(self.cell, self.recording.firing, self.trials.size).reshape(self.bins, -1)

    def draw_rows(self, pseudotrials: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Rows (bins, pseudotrials, neurons), drawn with replacement for each neuron alone."""
        return self._rows_by_cell[self._places(0, self.trials, pseudotrials, rng)]

    def draw_split_rows(
        self, pseudotrials: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Training and test rows, from different halves of each neuron's trials in each bin.

        Looks are ranked once for all neurons, so that those recorded together are split alike.
        """
        looks = int(self.recording.look.max()) + 1
        rows = np.argsort(self.cell * looks + rng.permutation(looks)[self.recording.look])
        half = (self.trials + 1) // 2
        train = self._places(0, half, pseudotrials, rng)
        return rows[train], rows[self._places(half, self.trials, pseudotrials, rng)]

    def _places(
        self,
        low: int | NDArray[np.intp],
        high: NDArray[np.intp],
        pseudotrials: int,
        rng: np.random.Generator,
    ) -> NDArray[np.intp]:
        first = np.cumsum(self.trials).reshape(self.trials.shape) - self.trials
        shape = (self.bins, pseudotrials, first.shape[1])
        return rng.integers((first + low)[:, None], (first + high)[:, None], shape, np.intp)


def bin_population(
    recording: Recording, most_bins: int
) -> tuple[Binned | None, tuple[Exclusion, ...]]:
    """The most quantile bins, up to `most_bins`, that 80% of the usable neurons fill.

    Gives None if that is fewer than three bins, or if fewer than two neurons remain.
    """
    pooled = np.sort(recording.value)
    reasons = [recording.why_unusable(rows) for _, rows in recording]
    recording, unusable = recording.screen(reasons, ANALYSIS)
    if len(recording.names) < LEAST_NEURONS:
        return None, unusable
    seen = [np.unique(recording.value[rows]) for _, rows in recording]

    def empty_bins(edges: Floats) -> NDArray[np.intp]:
        bounds = np.concatenate([[-np.inf], edges, [np.inf]])
        return np.array([(np.diff(np.searchsorted(v, bounds, "right")) == 0).sum() for v in seen])

    candidates = [quantile_edges(pooled, bins) for bins in range(most_bins, LEAST_BINS - 1, -1)]
    if (edges := most_filled(candidates, empty_bins, LEAST_BINS)) is None:
        return None, unusable
    reasons = [
        f"has no trial in {n} of the {len(edges) + 1} value bins" if n else None
        for n in empty_bins(edges)
    ]
    filling, gappy = recording.screen(reasons, ANALYSIS)
    return Binned(filling, edges), unusable + gappy


def most_filled(
    candidates: list[Floats], gaps: Callable[[Floats], NDArray[np.intp]], least_bins: int
) -> Floats | None:
    """The most edges with which 80% of the neurons, and at least two, have no `gaps`."""
    for edges in sorted(candidates, key=len, reverse=True):
        if len(edges) + 1 >= least_bins:
            filled = gaps(edges) == 0
            if filled.sum() >= max(_SHARE_FILLING * len(filled) - 1e-9, LEAST_NEURONS):
                return edges
    return None
