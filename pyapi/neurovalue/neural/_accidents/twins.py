"""Copies that are scattered or reordered, so that no run of trials gives them away.

Some rows have a twin by chance, and they cannot be told from the copies. So none is left out.
"""

import numpy as np
from scipy import special

from neurovalue._results import Floats
from neurovalue.neural._accidents.copies import STEPS, evidence_of
from neurovalue.neural._accidents.hashes import first_alike, hashed
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables._codes import combine, first_rows

_LEAST_TWINS = 20
_BEYOND_CHANCE = 1e-12
_SURPRISE = 10  # minus the logarithm of the chance that a look has a twin in its session
_SHARE_OF_LOOKS = 0.1
_CONSEQUENCE = "If trials were entered twice, these p-values are far too small."


def caution_of_twins(recording: SpikeRecording, design: TrialDesign) -> str | None:
    for name, rows in recording:
        value = recording.value[rows]
        firing = recording.firing[rows]
        if _all_have_a_twin(value, firing):
            return f"Every row of neuron {name} has an exact twin. {_CONSEQUENCE}"
        if twins := _twins_among_pairs(value, firing):
            return (
                f"{twins:,} rows of neuron {name} repeat the value and the firing of another row "
                f"exactly, which chance cannot explain. {_CONSEQUENCE}"
            )
    return _repeated_looks(recording, design) if design.has_sessions else None


def _all_have_a_twin(value: Floats, firing: Floats) -> bool:
    if len(firing) % 2 or np.count_nonzero(firing) % 2:
        return False
    pairs = (value + 1j * firing)[firing != 0]
    repeats = np.unique(pairs, return_counts=True)[1]
    return bool(not (repeats % 2).any() and np.count_nonzero(repeats == 2) >= _LEAST_TWINS)


def _twins_among_pairs(value: Floats, firing: Floats) -> int:
    """Of the values that occur just twice, those with the same firing. 0 if that may be chance.

    Chance is how often the firing is the same at neighbouring values.
    """
    order = np.argsort(value)
    starts = np.flatnonzero(np.diff(value[order], prepend=-np.inf, append=np.inf))
    pairs = starts[:-1][np.diff(starts) == 2]
    if len(pairs) < _LEAST_TWINS:
        return 0
    is_same = np.diff(firing[order]) == 0
    twins = int(is_same[pairs].sum())
    neighbours = is_same[starts[1:-1] - 1]
    chance = (neighbours.sum() + 1) / (len(neighbours) + 2)
    is_most = twins > len(pairs) * (1 + chance) / 2
    return twins if is_most and special.bdtrc(twins - 1, len(pairs), chance) < _BEYOND_CHANCE else 0


def _repeated_looks(recording: SpikeRecording, design: TrialDesign) -> str | None:
    """Whole looks that occur again, where enough neurons were recorded to rule out chance."""
    session = design.session.codes[recording.origin]
    look = combine(session, design.time[recording.origin])
    session = session[first_rows(look)]
    symbol = hashed(session)
    np.add.at(symbol, look, hashed(recording.neuron, recording.value, recording.firing))
    is_twin = (first_alike(symbol) < np.arange(len(symbol))) & (np.bincount(look) > 1)
    if is_twin.sum() < _LEAST_TWINS:
        return None
    looks = np.bincount(session)
    evidence, is_least = evidence_of(recording)
    surprise = np.bincount(look, evidence * ~is_least) / STEPS - np.log(looks[session])
    twins = np.bincount(session[is_twin & (surprise > _SURPRISE)], minlength=len(looks))
    is_beyond_chance = twins >= np.maximum(_LEAST_TWINS, _SHARE_OF_LOOKS * looks)
    if not is_beyond_chance.any():
        return None
    first = int(is_beyond_chance.argmax())
    return (
        f"In session {design.session.names[first]}, {twins[first]:,} trials repeat the value and "
        f"every neuron's firing of another trial exactly. {_CONSEQUENCE}"
    )
