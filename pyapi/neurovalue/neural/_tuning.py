"""Which neurons are tuned for value, and in what shape (Figure 2)."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from neurovalue.neural._information import ShuffleEveryNeuron, joint_table
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.neural._shape import (
    LEAST_BINS_FOR_MANDEL,
    LEAST_BINS_FOR_PIECEWISE,
    SHAPES,
    PiecewiseFit,
    fit_piecewise,
    mandel_test,
)
from neurovalue.resampling import Resampler, stream_key
from neurovalue.results import Floats, result
from neurovalue.stats._bins import bin_index, bin_means, quantile_edges
from neurovalue.stats._pvalues import ALPHA, benjamini_hochberg, sampling_error
from neurovalue.stats._regression import has_three_values

ANALYSIS = "tuning"
INFORMATION_BINS = 3


@result
class TuningCurve:
    """One neuron's firing in quantile bins of the values that it saw. Each array is (bins,)."""

    value: Floats
    mean: Floats
    sem: Floats
    trials: Floats


@result
class NeuronTuning:
    neuron: str
    information_bits: float
    pvalue: float
    pvalue_error: float = math.nan
    """Its Monte Carlo standard error."""
    fdr_pvalue: float
    """Adjusted by Benjamini and Hochberg's method."""
    curve: TuningCurve
    mandel_rank_f: float
    """Mandel's test of the bin means on the bin's rank, as published."""
    mandel_rank_pvalue: float
    mandel_value_f: float
    """The same on the bin's mean value."""
    mandel_value_pvalue: float
    piecewise: PiecewiseFit | None


@result
class Tuning:
    """Counts are of p <= 0.05. From `quadratic_on_ranks` on, they count tuned neurons only."""

    tested: int
    tuned: int
    tuned_fdr: int
    binomial_pvalue: float
    """Whether more than 5% are tuned. It takes the neurons to be independent."""
    quadratic_on_ranks: int
    quadratic_on_values: int
    piecewise_shapes: Mapping[str, int]
    piecewise_beats_linear: int
    piecewise_beats_quadratic: int
    neurons: tuple[NeuronTuning, ...]


def _curve(value: Floats, firing: Floats, most_bins: int) -> TuningCurve:
    edges = quantile_edges(np.sort(value), most_bins)
    index, bins = bin_index(value, edges), len(edges) + 1
    mean, trials = bin_means(index, firing, bins), np.bincount(index).astype(np.float64)
    variance = bin_means(index, (firing - mean[index]) ** 2, bins)
    sem = np.sqrt(variance / np.where(trials > 1, trials - 1, np.nan))
    return TuningCurve(value=bin_means(index, value, bins), mean=mean, sem=sem, trials=trials)


def _mandel(x: Floats, y: Floats) -> tuple[float, float]:
    if len(x) < LEAST_BINS_FOR_MANDEL or not has_three_values(x):
        return math.nan, math.nan
    test = mandel_test(x, y)
    return test.statistic, test.pvalue


def _describe(
    name: str, curve: TuningCurve, bits: float, p: float, error: float, fdr: float
) -> NeuronTuning:
    bins = len(curve.mean)
    on_ranks, on_values = (_mandel(x, curve.mean) for x in (np.arange(float(bins)), curve.value))
    return NeuronTuning(
        neuron=name,
        information_bits=bits,
        pvalue=p,
        pvalue_error=error,
        fdr_pvalue=fdr,
        curve=curve,
        mandel_rank_f=on_ranks[0],
        mandel_rank_pvalue=on_ranks[1],
        mandel_value_f=on_values[0],
        mandel_value_pvalue=on_values[1],
        piecewise=fit_piecewise(curve.mean) if bins >= LEAST_BINS_FOR_PIECEWISE else None,
    )


def tuning(
    recording: Recording, most_bins: int, resampler: Resampler, n_resamples: int
) -> tuple[Tuning, tuple[Exclusion, ...]]:
    reasons, tables = [], []
    for name, rows in recording:
        if not (reason := recording.why_unusable(rows)):
            value, firing = recording.value[rows], recording.firing[rows]
            # The name keys the stream, so a neuron's p-value does not depend on the others.
            table = joint_table(value, firing, INFORMATION_BINS, stream_key(name))
            if len(table.cells) > 1:
                tables.append(table)
            else:
                reason = "saw only one value"
        reasons.append(reason)
    recording, excluded = recording.screen(reasons, ANALYSIS)
    job = ShuffleEveryNeuron(tuple(tables), tuple(table.bits() for table in tables))
    p = job.pvalues(resampler.run(job, n_resamples, "tuning shuffles")) if tables else np.empty(0)
    errors = [sampling_error(each, n_resamples) for each in p.tolist()]
    tests = zip(job.observed, p.tolist(), errors, benjamini_hochberg(p).tolist(), strict=True)
    neurons = tuple(
        _describe(name, _curve(recording.value[rows], recording.firing[rows], most_bins), *test)
        for (name, rows), test in zip(recording, tests, strict=True)
    )
    too_few = tuple(
        Exclusion(neuron=n.neuron, excluded_from=(test,), reason=f"fills under {least} value bins")
        for test, least in (
            ("Mandel's test", LEAST_BINS_FOR_MANDEL),
            ("piecewise fits", LEAST_BINS_FOR_PIECEWISE),
        )
        for n in neurons
        if len(n.curve.mean) < least
    )
    return _count(neurons), excluded + too_few


def _count(neurons: tuple[NeuronTuning, ...]) -> Tuning:
    tuned = [neuron for neuron in neurons if neuron.pvalue <= ALPHA]
    fits = [neuron.piecewise for neuron in tuned if neuron.piecewise]
    at_least = special.bdtrc(len(tuned) - 1, len(neurons), ALPHA) if neurons else math.nan
    return Tuning(
        tested=len(neurons),
        tuned=len(tuned),
        tuned_fdr=sum(neuron.fdr_pvalue <= ALPHA for neuron in neurons),
        binomial_pvalue=float(at_least),
        quadratic_on_ranks=sum(neuron.mandel_rank_pvalue <= ALPHA for neuron in tuned),
        quadratic_on_values=sum(neuron.mandel_value_pvalue <= ALPHA for neuron in tuned),
        piecewise_shapes={shape: sum(fit.shape == shape for fit in fits) for shape in SHAPES},
        piecewise_beats_linear=sum(fit.versus_linear_pvalue <= ALPHA for fit in fits),
        piecewise_beats_quadratic=sum(fit.versus_quadratic_pvalue <= ALPHA for fit in fits),
        neurons=neurons,
    )
