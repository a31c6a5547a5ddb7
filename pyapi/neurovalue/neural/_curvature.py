"""The two calibrated tests of curvature. See docs/methods.md."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from neurovalue.errors import InputError
from neurovalue.neural._cautions import cautions
from neurovalue.neural._effect_size import Effect, effect_sizes
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.neural._residuals import ADJUSTED, PLAIN, Moments, fit_neurons
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.resampling import Checkpoint, Resampler, Rng, Scheduler, single_threaded_blas
from neurovalue.results import Floats, Result, in_memory_only, result
from neurovalue.stats._pvalues import Histogram, histogram, sampled_pvalue, sampling_error
from neurovalue.stats._regression import has_three_values
from neurovalue.tables import Dropped, Sheet, Where, bind

if TYPE_CHECKING:
    import pandas as pd

LEAST_TRIALS = 6
ANALYSIS = "calibrated tests"


@result
class CalibratedTest(Result):
    """One test. Its numbers are NaN, and `reason` says why, where it could not be made."""

    statistic: float = math.nan
    pvalue: float = math.nan
    pvalue_error: float = math.nan
    """Its Monte Carlo standard error."""
    effect: float = math.nan
    """A share of the value-related variance, corrected for noise: see `CurvatureResult`."""
    interval: tuple[float, float] = (math.nan, math.nan)
    """The effect's 95% interval, over new trials of these same neurons."""
    reason: str | None = None
    null_histogram: Histogram | None = None
    null_distribution: Floats = in_memory_only()
    """(resamples,). For nonlinearity, this and `statistic` are of its strictest version."""


@result
class CurvatureResult(Result):
    """The outcome of `curvature_test`."""

    nonlinearity: CalibratedTest
    """Is mean firing other than affine in value? The effect is the quadratic term's share."""
    bend: CalibratedTest
    """Does the path leave a straight line? The effect is the share off it, at most 0.5."""
    neurons: int
    """How many were tested."""
    cautions: tuple[str, ...] = ()
    """Signs in these data that the p-values should not be taken at face value."""
    excluded: tuple[Exclusion, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    """What was assumed about the table."""


def _why_untestable(recording: Recording, rows: slice) -> str | None:
    if reason := recording.why_unusable(rows):
        return reason
    if not has_three_values(recording.value[rows]):
        if len(np.unique(recording.value[rows].astype(np.float32))) < 3:
            return "saw fewer than 3 distinct values"
        return "saw a value so far out that the others cannot be told apart"
    return (
        f"has fewer than {LEAST_TRIALS} trials" if rows.stop - rows.start < LEAST_TRIALS else None
    )


def calibrated_tests(
    recording: Recording, resampler: Resampler, n_resamples: int
) -> CurvatureResult:
    reasons = [_why_untestable(recording, rows) for _, rows in recording]
    recording, excluded = recording.screen(reasons, ANALYSIS)
    if not recording.names:
        untested = CalibratedTest(
            reason=f"no neuron has firing that varies, 3 distinct values and {LEAST_TRIALS} trials"
        )
        return CurvatureResult(nonlinearity=untested, bend=untested, neurons=0, excluded=excluded)
    with single_threaded_blas():
        job = fit_neurons(recording)
        out = resampler.run(job, n_resamples, ANALYSIS)
        adjusted = job.moments(out, ADJUSTED)
        quadratic_share, bend_share = effect_sizes(job.moments(out, PLAIN), adjusted)
        versions = zip(out[:, :3].T, job.nonlinearity(), strict=True)
        null, statistic = max(versions, key=lambda version: sampled_pvalue(*version))
        return CurvatureResult(
            nonlinearity=_test(statistic, null, quadratic_share),
            bend=_bend(adjusted, len(recording.names), bend_share),
            neurons=len(recording.names),
            cautions=cautions(recording, job.terms[1]),
            excluded=excluded,
        )


def _test(statistic: float, null: Floats, effect: Effect) -> CalibratedTest:
    p = sampled_pvalue(null, statistic)
    return CalibratedTest(
        statistic=statistic,
        pvalue=p,
        pvalue_error=sampling_error(p, len(null)),
        effect=effect.share,
        interval=(effect.low, effect.high),
        null_histogram=histogram(null),
        null_distribution=np.ascontiguousarray(null),
    )


def _bend(moments: Moments, neurons: int, effect: Effect) -> CalibratedTest:
    if neurons < 2:
        return CalibratedTest(reason="one neuron's path cannot leave a straight line")
    sizes, axes = np.linalg.eigh(moments.expected_noise)
    if sizes[0] <= 1e-12 * sizes[1] + 1e-24:
        return CalibratedTest(reason="the firing has too little trial-to-trial noise to resample")
    whiten, colour = axes.T / np.sqrt(sizes)[:, None], axes * np.sqrt(sizes)
    (smaller, larger), directions = np.linalg.eigh(whiten @ moments.signal @ whiten.T)
    along = np.outer(directions[:, 1], directions[:, 1]) * math.sqrt(1 - 1 / max(larger, 1))
    straight = moments.with_noise(colour @ along @ whiten)
    null = np.linalg.eigvalsh(whiten @ straight @ whiten.T)[:, 0]
    return _test(max(float(smaller), 0), null, effect)


def curvature_test(
    table: "pd.DataFrame",
    *,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    tracked: bool = False,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
) -> CurvatureResult:
    """Test whether the population's code for value is nonlinear, and whether it bends.

    `table` has a row for each neuron and offer, with the columns neuron, value, and count or rate.
    Add session, trial and look where neurons were recorded together, so that their shared noise is
    respected. `columns` gives other names for these roles, and `where` keeps the rows that have
    the given values. With `tracked`, a label that occurs in several sessions is one neuron.

    Both tests use the real trials, without bins or a Poisson law. They assume that the order of
    the values is unrelated to slow changes in firing, as it is when offers are drawn at random.
    They see quadratic departures only. Read the result's `cautions`.
    """
    resampler = Resampler.create(rng, workers, scheduler=scheduler, checkpoint=checkpoint)
    arranged = arrange(bind([Sheet.of(table)], ROLES, columns, where), tracked=tracked)
    with resampler.opened("curvature_test", arranged.recording.identity):
        tests = calibrated_tests(arranged.recording, resampler, n_resamples)
    if not tests.neurons:
        raise InputError(f"Curvature cannot be tested: {tests.nonlinearity.reason}.")
    return replace(tests, dropped=arranged.table.dropped, notes=arranged.table.notes)
