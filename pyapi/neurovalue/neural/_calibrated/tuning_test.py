"""Does one neuron's mean firing depend on value, once drift and covariates are allowed for?"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.neural._calibrated.flips import (
    BATCH,
    KINDS,
    UNFLIPPED,
    Adder,
    Flips,
    Singles,
    both_kinds,
    fill_by_batch,
)
from neurovalue.neural._calibrated.hypotheses import Hypothesis, untuned
from neurovalue.neural._calibrated.panels import DEGREE, rows_of
from neurovalue.neural._calibrated.prepare import LEAST_TRIALS, exclusions, prepare_sets
from neurovalue.neural._calibrated.series import Series, cut_into_series
from neurovalue.neural._calibrated.statistic import TIE, larger_noise, up_to_each_degree
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import Exclusion, SpikeRecording
from neurovalue.resampling import Resampler, stream_key
from neurovalue.stats._bins import bin_index
from neurovalue.tables._codes import combine, least_of_each

ANALYSIS = "tuning"
_NOTHING_LEFT = "has no change of value left, once the other columns are held equal"


class TuningTests(NamedTuple):
    pvalues: Floats
    """(neurons,), and NaN for those that are excluded."""
    excluded: tuple[Exclusion, ...]


@dataclass(frozen=True)
class _Statistic:
    """For each neuron: the largest of its scores up to each degree, on a normal scale."""

    kinds: tuple[Flips, Flips]
    by_neuron: Adder
    df: Singles
    """(DEGREE, neurons, 1): the contrasts up to each degree."""

    def ratios(self, key: int, batch: int) -> Singles:
        """(KINDS, DEGREE, neurons, BATCH)."""
        ratios = []
        for flips in self.kinds:
            scores, variances = flips.score(key, batch)
            energy = up_to_each_degree(self.by_neuron(scores) ** 2, DEGREE)
            ratios.append(energy / up_to_each_degree(self.by_neuron(variances), DEGREE).clip(1e-12))
        return np.array(ratios)

    def largest(self, ratios: Singles) -> Singles:
        """(KINDS, neurons, BATCH), by Wilson and Hilferty's cube root of a chi-square."""
        variance = 2 / (9 * self.df.clip(1))
        return np.asarray(((np.cbrt(ratios) - 1 + variance) / np.sqrt(variance)).max(axis=1))


@dataclass(frozen=True)
class TuningJob:
    """Keeps one bit for each kind of flip and neuron: whether the flip did as well as the data."""

    statistic: _Statistic
    observed: Singles
    """(KINDS, neurons, 1)."""
    uses_blas: ClassVar[bool] = True
    replicates_at_once: ClassVar[int] = BATCH

    @property
    def cost_us(self) -> float:
        return 2 * sum(flips.cost_us for flips in self.statistic.kinds)

    def allocate(self, n: int) -> NDArray[np.uint8]:
        return np.empty((n, KINDS, (self.observed.shape[1] + 7) // 8), np.uint8)

    def fill(self, key: int, first: int, out: NDArray[np.uint8]) -> None:
        fill_by_batch(partial(self._batch, key), first, out)

    def _batch(self, key: int, batch: int) -> NDArray[np.uint8]:
        reached = self.statistic.largest(self.statistic.ratios(key, batch)) >= self.observed - TIE
        return np.packbits(reached, axis=1).transpose(2, 0, 1)

    def pvalues(self, out: NDArray[np.uint8]) -> Floats:
        reached = [np.count_nonzero(out & 128 >> bit, axis=0) for bit in range(8)]
        by_neuron = np.stack(reached, axis=-1).reshape(KINDS, -1)[:, : self.observed.shape[1]]
        return np.asarray((1 + by_neuron.max(axis=0)) / (1 + len(out)))


def tuning_tests(
    recording: SpikeRecording,
    design: TrialDesign,
    edges: Floats | None,
    resampler: Resampler,
    n_resamples: int,
) -> TuningTests:
    """Polynomials in the rank of value, or of its bin, against flips of their signs.

    With up to five levels they span every difference between the levels.
    """
    value = recording.value if edges is None else bin_index(recording.value, edges)
    rank = np.zeros(len(value))
    own_time = np.zeros(len(value), np.intp)
    usable = []
    left_out = []
    for one in cut_into_series(recording, design):
        rank[one.rows] = _midranks(value[one.rows])
        if reason := _why_untestable(recording, one, rank):
            left_out.append((one, reason))
            continue
        # The name keys the signs, so a neuron's p-value does not depend on the others.
        name = f"{recording.names[one.neuron]} {design.session.names[one.session]}"
        usable.append(replace(one, clock=stream_key(name) >> 3))

    hypothesis = Hypothesis([])
    if usable:
        rows = rows_of(recording, design)
        for one in usable:
            own_time[one.rows[np.argsort(rows.time[one.rows])]] = np.arange(len(one.rows))
        trial = combine(recording.neuron, design.trial[recording.origin])
        rows = replace(rows, value=rank, time=own_time, trial_time=least_of_each(trial, own_time))
        population = prepare_sets(([one] for one in usable), rows)
        fits = [untuned(prepared) for prepared in population.panels]
        hypothesis = Hypothesis.of(fits)
        left_out += population.left_out
        flat = (fit for fit in fits if not fit.contrasts.any())
        left_out += [(fit.prepared.panel.series[0], _NOTHING_LEFT) for fit in flat]

    pvalues = np.full(len(recording.names), np.nan)
    if hypothesis.fits:
        job = _job(hypothesis)
        pvalues[hypothesis.neurons] = job.pvalues(resampler.run(job, n_resamples, "tuning flips"))
    return TuningTests(
        pvalues, exclusions(recording, design, hypothesis.series, left_out, ANALYSIS)
    )


def _midranks(value: NDArray[np.float64] | NDArray[np.intp]) -> Floats:
    _, level, counts = np.unique(value, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[level])


def _why_untestable(recording: SpikeRecording, one: Series, rank: Floats) -> str | None:
    if reason := recording.why_unusable(one.rows):
        return reason
    if not np.ptp(rank[one.rows]):
        return "saw only one value"
    return f"has fewer than {LEAST_TRIALS} trials" if len(one.rows) < LEAST_TRIALS else None


def _job(hypothesis: Hypothesis) -> TuningJob:
    has_contrast = hypothesis.by_neuron(np.array([fit.has_contrast for fit in hypothesis.fits])) > 0
    df = has_contrast.sum(axis=2).cumsum(axis=1).T[..., None].astype(np.float32)
    statistic = _Statistic(both_kinds(hypothesis), Adder.by(hypothesis.neuron), df)
    observed = larger_noise(statistic.ratios(0, UNFLIPPED)[..., :1])
    return TuningJob(statistic, statistic.largest(observed))
