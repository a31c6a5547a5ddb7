"""The two calibrated tests of curvature, and their effect sizes. See docs/methods.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from neurovalue.errors import InputError
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.neural._spacing import shared_spacing
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.resampling import Resampler, Rng, single_threaded_blas
from neurovalue.results import Floats, in_memory_only, result
from neurovalue.stats.pvalues import Histogram, histogram, sampled_pvalue
from neurovalue.stats.regression import has_three_values, quadratic_basis, squared_error
from neurovalue.tables import Dropped, Sheet, Where, bind

if TYPE_CHECKING:
    import pandas as pd

LEAST_TRIALS = 6
ANALYSIS = "calibrated tests"


@result
class CalibratedTest:
    """One test. Its numbers are NaN, and `reason` says why, where it could not be made."""

    statistic: float = math.nan
    pvalue: float = math.nan
    effect: float = math.nan
    """A share of the value-related variance, corrected for noise: see `CurvatureResult`."""
    interval: tuple[float, float] = (math.nan, math.nan)
    """The effect's 95% interval, over new trials of these same neurons."""
    reason: str | None = None
    null_histogram: Histogram | None = None
    null_distribution: Floats = in_memory_only()
    """(resamples,). For nonlinearity, from the null that gave the larger p-value."""


@result
class CurvatureResult:
    """The outcome of `curvature_test`."""

    nonlinearity: CalibratedTest
    """Is mean firing other than affine in value? The effect is the quadratic term's share."""
    bend: CalibratedTest
    """Does the path leave a straight line? The effect is the share off it, at most 0.5."""
    neurons: int
    """How many were tested."""
    excluded: tuple[Exclusion, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    """What was assumed about the table."""


@dataclass(frozen=True)
class ResidualJob:
    """The fits to the real trials, and the job that flips and permutes their residuals."""

    recording: Recording
    terms: Floats
    coefficients: Floats
    """(2, neurons). This and `terms` are as `residuals.fill` describes them."""
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return 1 + 3e-3 * self.terms.shape[1]

    def allocate(self, n: int) -> Floats:
        return np.empty((n, 9))

    def fill(self, key: int, first: int, out: Floats) -> None:
        from neurovalue_core import residuals

        layout, out[:] = self.recording.layout, 0
        scratch = residuals.scratch(layout[2])
        residuals.fill(*layout, self.terms, self.coefficients, np.uint64(key), first, *scratch, out)


def _zscore(firing: Floats) -> Floats:
    centred = (firing - firing.mean()) / np.ptp(firing)
    return np.asarray(centred / centred.std())


def fit_neurons(recording: Recording) -> ResidualJob:
    """Fit a line and a parabola to each neuron's trials."""
    pooled = quadratic_basis(recording.value)
    terms, coefficients = np.empty((5, pooled.shape[1])), np.empty((2, len(recording.names)))
    firing = np.concatenate([_zscore(recording.firing[rows]) for _, rows in recording])
    spacing = shared_spacing(recording, pooled, firing)
    pooled_spacing = pooled[1:] @ spacing
    for j, (_, rows) in enumerate(recording):
        own, y = quadratic_basis(recording.value[rows]), firing[rows]
        off_parabola = y - (own @ y) @ own
        off_line = off_parabola + own[2] * (own[2] @ y)
        weights = np.linalg.inv(own @ pooled[:, rows].T)[1:] @ own
        # Make the weights read the shared spacing as the pooled values do.
        path = spacing[rows] - spacing[rows].mean()
        if path_size := squared_error(path, spacing[rows]):
            weights += np.outer(pooled_spacing - weights @ path, path / path_size)
        weights /= np.linalg.norm(weights)
        # A trial that alone fixes the fit leaves no residual, so it borrows the others' spread.
        free = 1 - (own * own).sum(axis=0)
        spread = math.sqrt(off_parabola @ off_parabola / (len(y) - 3))
        noise = np.where(free > 1e-8, off_parabola / np.sqrt(free.clip(1e-8)), spread)
        size = math.sqrt(squared_error(off_line, y))
        terms[:2, rows] = own[1:]
        terms[2, rows] = off_line * (math.sqrt(len(y)) / size if size else 0)
        terms[3:, rows] = weights * noise
        coefficients[:, j] = weights @ y
    return ResidualJob(recording, terms, coefficients)


def _why_untestable(recording: Recording, rows: slice) -> str | None:
    if reason := recording.why_unusable(rows):
        return reason
    if not has_three_values(recording.value[rows]):
        return "saw fewer than 3 distinct values"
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
        moments = _Moments(
            signal=job.coefficients @ job.coefficients.T,
            expected_noise=job.terms[3:] @ job.terms[3:].T,
            noise=out[:, [2, 3, 3, 4]].reshape(-1, 2, 2),
            cross=out[:, 5:].reshape(-1, 2, 2),
        )
        quadratic_share, bend_share = _effects(moments)
        return CurvatureResult(
            nonlinearity=_nonlinearity(job, out[:, :2], quadratic_share),
            bend=_bend(moments, len(recording.names), bend_share),
            neurons=len(recording.names),
            excluded=excluded,
        )


@dataclass(frozen=True)
class _Moments:
    """The 2 x 2 products from which any mixture of the coefficients C and a noise N follows."""

    signal: Floats
    """C C'."""
    expected_noise: Floats
    """The mean of N N' over all possible flips."""
    noise: Floats
    """N N', (resamples, 2, 2)."""
    cross: Floats
    """C N', (resamples, 2, 2)."""

    def with_noise(self, shrink: Floats) -> Floats:
        """(A C + N)(A C + N)' for each resample, where A is `shrink`."""
        cross = shrink @ self.cross
        return shrink @ self.signal @ shrink.T + cross + cross.transpose(0, 2, 1) + self.noise


_Effect = tuple[float, tuple[float, float]]


def _test(statistic: float, null: Floats, effect: _Effect) -> CalibratedTest:
    return CalibratedTest(
        statistic=statistic,
        pvalue=sampled_pvalue(null, statistic),
        effect=effect[0],
        interval=effect[1],
        null_histogram=histogram(null),
        null_distribution=np.ascontiguousarray(null),
    )


def _nonlinearity(job: ResidualJob, nulls: Floats, effect: _Effect) -> CalibratedTest:
    products, starts = job.terms[1] * job.terms[2], job.recording.neuron_start[:-1]
    sums, spreads = np.add.reduceat(products, starts), np.add.reduceat(products**2, starts)
    statistic = float((sums[spreads > 1e-20] ** 2 / spreads[spreads > 1e-20]).sum())
    return _test(statistic, max(nulls.T, key=lambda null: sampled_pvalue(null, statistic)), effect)


def _bend(moments: _Moments, neurons: int, effect: _Effect) -> CalibratedTest:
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


def _shares(variance: Floats) -> Floats:
    """The quadratic term's and the minor axis's shares (2, ...) of variance (..., 2, 2)."""
    total = variance[..., 0, 0] + variance[..., 1, 1]
    parts = np.stack([variance[..., 1, 1], np.linalg.eigvalsh(variance)[..., 0]])
    return np.asarray((parts / np.where(total > 0, total, np.nan)).clip(0, 1))


def _root(matrix: Floats) -> Floats:
    """The symmetric square root, with negative eigenvalues taken as 0."""
    sizes, axes = np.linalg.eigh(matrix)
    return np.asarray(axes * np.sqrt(sizes.clip(0)) @ axes.T)


def _effects(moments: _Moments) -> tuple[_Effect, _Effect]:
    """Both shares, with percentile intervals from adding noise to the noise-free part of C."""
    variance = moments.signal - moments.expected_noise
    shrink = _root(variance) @ np.linalg.pinv(_root(moments.signal), 1e-7)
    resampled = _shares(moments.with_noise(shrink) - moments.expected_noise)
    effects = []
    for share, shares, most in zip(_shares(variance).tolist(), resampled, (1, 0.5), strict=True):
        # A resample without value-related variance could have any share.
        low = float(np.quantile(np.nan_to_num(shares, nan=0), 0.025))
        high = float(np.quantile(np.nan_to_num(shares, nan=most), 0.975))
        effects.append((share, (float(np.fmin(low, share)), float(np.fmax(high, share)))))
    return effects[0], effects[1]


def curvature_test(
    table: "pd.DataFrame",
    *,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    tracked: bool = False,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
) -> CurvatureResult:
    """Test whether the population's code for value is nonlinear, and whether it bends.

    `table` has a row for each neuron and offer, with the columns neuron, value, and count or rate.
    Add session, trial and look where neurons were recorded together, so that their shared noise is
    respected. `columns` gives other names for these roles, and `where` keeps the rows that have
    the given values. With `tracked`, a label that occurs in several sessions is one neuron.

    Both tests use the real trials, without bins or a Poisson law. They assume that the order of
    the values is unrelated to slow changes in firing, as it is when offers are drawn at random.
    """
    resampler = Resampler.create(rng, workers)
    arranged = arrange(bind([Sheet.of(table)], ROLES, columns, where), tracked=tracked)
    tests = calibrated_tests(arranged.recording, resampler, n_resamples)
    if not tests.neurons:
        raise InputError(f"Curvature cannot be tested: {tests.nonlinearity.reason}.")
    return replace(tests, dropped=arranged.table.dropped, notes=arranged.table.notes)
