"""Signs in the data that the calibrated tests' assumptions do not hold."""

import math

import numpy as np

from neurovalue.neural._recording import Recording
from neurovalue.results import Floats
from neurovalue.stats._outliers import outlying_values
from neurovalue.wording import counted

_SERIAL_CORRELATION = 0.2
_LEAST_EFFECTIVE_TRIALS = 8
_LEAST_PAIRS = 20


def cautions(recording: Recording, square: Floats) -> tuple[str, ...]:
    """`square` (rows,) is each neuron's orthonormal square term."""
    found = (
        outlying_values(recording.value)[1],
        _blocks(recording, square),
        _few_trials(recording, square),
        _doubled(recording),
    )
    return tuple(caution for caution in found if caution)


def _blocks(recording: Recording, square: Floats) -> str | None:
    if not recording.in_order:
        return None
    products = square[:-1] * square[1:] * (recording.neuron[:-1] == recording.neuron[1:])
    correlation = float(products.sum()) / len(recording.names)
    # Neurons recorded together repeat one sequence, so the looks set the chance level.
    if correlation < max(_SERIAL_CORRELATION, 4 / math.sqrt(recording.layout[2].sum())):
        return None
    return (
        f"Successive trials have similar values (serial correlation {correlation:.2f}), as in a "
        "blocked design. Slow drift in firing can then pass for curvature, and these p-values can "
        "be far too small."
    )


def _few_trials(recording: Recording, square: Floats) -> str | None:
    effective = np.median(1 / np.add.reduceat(square**4, recording.neuron_start[:-1]))
    if effective >= _LEAST_EFFECTIVE_TRIALS:
        return None
    return (
        f"A typical neuron's curvature rests on about {counted(round(effective), 'trial')}. With "
        "so few, the bend test can reject more often than it should."
    )


def _doubled(recording: Recording) -> str | None:
    """Copies that no trial and look numbers gave away."""
    for name, rows in recording:
        firing = recording.firing[rows]
        if len(firing) % 2 == 0 and np.count_nonzero(firing) % 2 == 0:
            pairs = (recording.value[rows] + 1j * firing)[firing != 0]
            repeats = np.unique(pairs, return_counts=True)[1]
            if not (repeats % 2).any() and np.count_nonzero(repeats == 2) >= _LEAST_PAIRS:
                return (
                    f"Every row of neuron {name} has an exact twin. If trials were entered twice, "
                    "these p-values are far too small."
                )
    return None
