"""What a pilot recording says of the signal and the noise in a study like it."""

import math

import numpy as np
from scipy import sparse

from neurovalue.errors import InputError
from neurovalue.neural._curvature import CalibratedTest, calibrated_tests
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.resampling import Resampler
from neurovalue.results import Floats, result
from neurovalue.stats._means import mean_test
from neurovalue.stats._pvalues import ALPHA
from neurovalue.stats._regression import quadratic_basis


@result
class Pilot:
    neurons: int
    """Those that the calibrated tests can use."""
    median_trials: float
    bend: float
    bend_interval: tuple[float, float]
    explained: float
    """The mean share of a neuron's variance that a parabola in value explains, less chance."""
    explained_interval: tuple[float, float]
    """Two standard errors, over neurons."""
    together: int
    """How many neurons a typical row was recorded with, its own included."""
    correlation: float
    """The root mean square over pairs of residuals recorded together, if there are any."""
    efficiency: float
    """The bend that the real test saw, over what it would see in an ideal design. It is lower where
    neurons saw different values, and NaN without a significant bend to measure it by."""
    same_values: bool
    """Whether most neurons saw most of the range of values."""
    cautions: tuple[str, ...]
    excluded: tuple[Exclusion, ...]


def measure_pilot(recording: Recording, resampler: Resampler, n_resamples: int) -> Pilot:
    tests = calibrated_tests(recording, resampler, n_resamples)
    if reason := tests.bend.reason:
        raise InputError(
            f"The pilot cannot be used: {reason}. Leave out --pilot, and state --bend and "
            "--explained."
        )
    left_out = {entry.neuron for entry in tests.excluded}
    recording = recording.keep_neurons([name not in left_out for name in recording.names])
    shares, scores = [], np.empty(len(recording.value))
    for _, rows in recording:
        basis, y = quadratic_basis(recording.value[rows]), recording.firing[rows]
        residuals = y - (basis @ y) @ basis
        shares.append(1 - float(residuals @ residuals / (len(y) - 3) / y.var(ddof=1)))
        scores[rows] = residuals / (residuals.std() or 1)
    sizes = np.bincount(recording.look)
    share = mean_test(np.array(shares))
    explained, margin = share.mean, 2 * share.standard_error
    return Pilot(
        neurons=len(shares),
        median_trials=float(np.median(np.diff(recording.neuron_start))),
        bend=tests.bend.effect,
        bend_interval=tests.bend.interval,
        explained=explained,
        explained_interval=(explained - margin, explained + margin),
        together=round(float(np.median(sizes[recording.look]))),
        correlation=_correlation(recording, scores),
        efficiency=_efficiency(tests.bend, explained, len(scores) / len(shares)),
        same_values=_same_values(recording),
        cautions=tests.cautions,
        excluded=tests.excluded,
    )


def _correlation(recording: Recording, scores: Floats) -> float:
    """Squares set the spread of the tests' nulls. Leaving out a look's product with itself frees
    them of chance."""

    def by_pair(entries: Floats) -> Floats:
        table = sparse.csr_array((entries, (recording.look, recording.neuron)))
        return np.asarray(sparse.triu(table.T @ table, 1).data, np.float64)

    sums, shared = by_pair(scores), by_pair(np.ones(len(scores)))
    if not (terms := shared @ (shared - 1)):
        return math.nan
    return math.sqrt(max((sums @ sums - by_pair(scores**2).sum()) / terms, 0))


def _efficiency(bend: CalibratedTest, explained: float, trials: float) -> float:
    """The statistic is in units of the noise, so it is 1 plus the signal."""
    if not (bend.pvalue <= ALPHA and bend.effect > 0 and 0 < explained < 1 < bend.statistic):
        return math.nan
    return (bend.statistic - 1) / (trials * bend.effect * explained / (1 - explained))


def _same_values(recording: Recording) -> bool:
    spread = np.array([recording.value[rows].std() for _, rows in recording])
    return bool(np.quantile(spread, 0.2) > 0.8 * recording.value.std())
