"""Trials whose firing lies so far from all others that no neuron can have given it."""

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.neural._calibrated.series import cut_into_series
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables._codes import Codes

LEAST_TRIALS = 20
_TAIL = 0.05
_FENCE = 5  # spreads beyond the tail: about twelve standard deviations of normal noise
_TYPICAL_STEPS = 3  # the least spread, in typical distances from the median
_FAR_VALUE = 2  # times the usual values' range, about their middle
_LEAST_TOGETHER = 3
_SHARE_OF_A_LOOK = 0.25


def find_artefacts(recording: SpikeRecording, design: TrialDesign) -> NDArray[np.bool_]:
    """(rows,). A look goes whole if many of its neurons are wild, or if their mean is."""
    wild = np.zeros(len(recording.value), np.bool_)
    standard = np.zeros(len(wild))
    for series in cut_into_series(recording, design):
        rows = series.rows
        firing = recording.firing[rows]
        if len(firing) >= LEAST_TRIALS:
            wild[rows] = _wild(firing, recording.value[rows])
            tame = firing[~wild[rows]]
            standard[rows] = (firing - tame.mean()) / (tame.std() or np.inf)
    neurons = np.bincount(recording.look)
    if neurons.max() < _LEAST_TOGETHER:
        return wild
    wild_neurons = np.bincount(recording.look, wild)
    wild_look = (wild_neurons >= _LEAST_TOGETHER) & (wild_neurons >= _SHARE_OF_A_LOOK * neurons)
    total = np.bincount(recording.look, np.where(wild, 0, standard)) / np.sqrt(neurons.clip(1))
    value = np.zeros(len(neurons))
    value[recording.look] = recording.value
    for looks in _looks_by_session(recording, design):
        looks = looks[neurons[looks] >= _LEAST_TOGETHER]
        if len(looks) >= LEAST_TRIALS:
            wild_look[looks] |= _wild(total[looks], value[looks])
    return np.asarray(wild | wild_look[recording.look])


def _looks_by_session(recording: SpikeRecording, design: TrialDesign) -> list[Codes]:
    session = np.full(recording.look.max() + 1, -1)
    session[recording.look] = design.session.codes[recording.origin]
    looks = np.flatnonzero(session >= 0)
    return np.split(looks, np.flatnonzero(np.diff(session[looks])) + 1)


def _wild(firing: Floats, value: Floats) -> NDArray[np.bool_]:
    """Beyond a fence on either side, unless that may be the neuron's answer to a rare value."""
    ordered = np.sort(firing)
    few = int(_TAIL * len(ordered))
    low, middle, high = ordered[[few, len(ordered) // 2, -1 - few]]
    steps = np.abs(ordered[ordered != middle] - middle)
    if not len(steps):
        return np.zeros(len(firing), np.bool_)
    least = _TYPICAL_STEPS * np.partition(steps, len(steps) // 2)[len(steps) // 2]
    above = firing > high + _FENCE * max(high - middle, least)
    below = firing < low - _FENCE * max(middle - low, least)
    wild: NDArray[np.bool_] = above | below
    if wild.any():
        level = np.unique(value, return_inverse=True)[1]
        in_a_tail = np.bincount(level, (firing > high) | (firing < low))
        is_response = (in_a_tail >= 2) & (2 * in_a_tail > np.bincount(level))
        wild &= ~is_response[level]
        lowest, highest = np.quantile(value, [_TAIL, 1 - _TAIL])
        wild &= np.abs(2 * value - lowest - highest) <= _FAR_VALUE * (highest - lowest)
    return wild
