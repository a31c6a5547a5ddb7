"""Signs in the data that the calibrated tests' assumptions do not hold."""

import math

import numpy as np

from neurovalue._wording import counted
from neurovalue.neural._calibrated.hypotheses import Hypothesis
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.stats._outliers import outlying_values

_SERIAL_CORRELATION = 0.2
_LEAST_EFFECTIVE_TRIALS = 8


def cautions(recording: SpikeRecording, design: TrialDesign, linear: Hypothesis) -> tuple[str, ...]:
    """`linear` is the null of the nonlinearity test."""
    found = (
        outlying_values(recording.value)[1],
        None if design.in_order else _blocks_of_rows(recording),
        _few_trials(linear),
    )
    return tuple(caution for caution in found if caution)


def _blocks_of_rows(recording: SpikeRecording) -> str | None:
    """Without an order of trials, whether the rows look like blocks, and were not just sorted."""
    correlations = []
    for _, rows in recording:
        value = recording.value[rows][np.argsort(recording.origin[rows])]
        steps = np.diff(value)
        if (steps > 0).any() and (steps < 0).any():
            centred = value - value.mean()
            correlation = centred[1:] @ centred[:-1] / (centred @ centred)
            correlations.append(correlation > max(_SERIAL_CORRELATION, 4 / math.sqrt(len(value))))
    if not correlations or np.mean(correlations) < 0.5:
        return None
    return (
        "Successive rows have similar values, as in a blocked design, but the order of the trials "
        "is not given. Drift can then pass for curvature, and these p-values can be far too "
        "small. Add a trial column that counts the trials."
    )


def _few_trials(linear: Hypothesis) -> str | None:
    by_series = []
    for fit in linear.fits:
        fourth_powers = ((fit.contrasts[: len(fit.line)] ** 2) ** 2).sum(axis=1)
        trials = (1 / fourth_powers[fourth_powers > 0]).sum()
        by_series += [trials] * len(fit.residuals)
    effective = float(np.median(linear.by_neuron(np.array(by_series))))
    if not 0 < effective < _LEAST_EFFECTIVE_TRIALS:
        return None
    return (
        f"A typical neuron's curvature rests on about {counted(round(effective), 'trial')}. With "
        "so few, the tests can reject more often than they should."
    )
