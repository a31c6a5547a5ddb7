"""What a pilot recording says of the signal and the noise in a study like it."""

import numpy as np

from neurovalue.errors import InputError
from neurovalue.neural._curvature import calibrated_tests
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.resampling import Resampler
from neurovalue.results import result
from neurovalue.stats.regression import quadratic_basis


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
    """The mean correlation of the residuals of two neurons recorded together."""
    cautions: tuple[str, ...]
    excluded: tuple[Exclusion, ...]


def measure_pilot(recording: Recording, resampler: Resampler, n_resamples: int) -> Pilot:
    tests = calibrated_tests(recording, resampler, n_resamples)
    if reason := tests.bend.reason:
        raise InputError(
            f"The pilot cannot be used: {reason}. State --bend and --explained instead."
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
    products = float((np.bincount(recording.look, scores) ** 2).sum() - scores @ scores)
    pairs = int(sizes @ (sizes - 1))
    explained, margin = (
        float(np.mean(shares)),
        2 * float(np.std(shares, ddof=1)) / len(shares) ** 0.5,
    )
    return Pilot(
        neurons=len(shares),
        median_trials=float(np.median(np.diff(recording.neuron_start))),
        bend=tests.bend.effect,
        bend_interval=tests.bend.interval,
        explained=explained,
        explained_interval=(explained - margin, explained + margin),
        together=round(float(np.median(sizes[recording.look]))),
        correlation=products / pairs if pairs else 0.0,
        cautions=tests.cautions,
        excluded=tests.excluded,
    )
