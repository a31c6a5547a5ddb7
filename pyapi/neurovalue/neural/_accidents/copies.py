"""Runs of trials that were entered twice, under new numbers.

A run is a copy if it repeats an earlier run's values and firing exactly, and chance cannot explain
that. Only the firing counts as evidence, since a lab may well offer one list of values again.
"""

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.neural._accidents.hashes import Hashes, first_alike, hashed, of_runs
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables._codes import Codes, combine

_EVIDENCE = 40  # minus the logarithm of the chance that two given runs agree
_EVIDENCE_FOR_LOOKS = 60  # more, since neurons that are recorded together are not independent
STEPS = 1000  # evidence is summed in whole steps, so that a run and its copy get the same
_LEAST_NOISE = 0.1  # of the variance: firing that value fixes would repeat by itself
_NEIGHBOUR = 3  # in the order of value, so that a row is not set beside its own copy


def find_copies(recording: SpikeRecording, design: TrialDesign) -> NDArray[np.bool_]:
    """(rows,): the later rows, whether one neuron's run repeats or whole looks do."""
    clock = design.clock[recording.origin]
    time = design.time[recording.origin]
    look = combine(clock, time)
    symbol = hashed(recording.neuron, recording.value, recording.firing)
    evidence, is_least = evidence_of(recording)

    order = np.argsort(recording.neuron * (look.max() + 1) + look, kind="stable")
    has_changed = np.diff(recording.firing[order], prepend=np.nan) != 0
    copies = np.empty(len(order), np.bool_)
    copies[order] = _repeats(symbol[order], evidence[order] * has_changed, _EVIDENCE)

    is_shared = np.bincount(look) > 1
    if is_shared.any():
        look_symbol = np.zeros(len(is_shared), np.uint64)
        np.add.at(look_symbol, look, symbol)
        look_evidence = np.bincount(look, evidence * ~is_least).astype(np.intp) * is_shared
        copies |= _repeats(look_symbol, look_evidence, _EVIDENCE_FOR_LOOKS)[look]
    return copies


def evidence_of(recording: SpikeRecording) -> tuple[Codes, NDArray[np.bool_]]:
    """How rare each row's firing is for its neuron, and whether it is that neuron's least."""
    evidence = np.zeros(len(recording.value), np.intp)
    is_least = np.zeros(len(evidence), np.bool_)
    for _, rows in recording:
        firing = recording.firing[rows]
        if len(firing) > _NEIGHBOUR and _is_noisy(recording.value[rows], firing):
            _, level, counts = np.unique(firing, return_inverse=True, return_counts=True)
            evidence[rows] = np.round(STEPS * np.log(len(firing) / counts))[level]
            is_least[rows] = level == 0
    return evidence, is_least


def _is_noisy(value: Floats, firing: Floats) -> bool:
    by_value = firing[np.argsort(value)]
    steps = by_value[_NEIGHBOUR:] - by_value[:-_NEIGHBOUR]
    return bool(steps @ steps / len(steps) / 2 > _LEAST_NOISE * firing.var())


def _repeats(symbols: Hashes, evidence: Codes, enough: int) -> NDArray[np.bool_]:
    """The places that lie in a run with `enough` evidence, whose symbols have occurred before."""
    running = np.append(0, np.cumsum(evidence))
    stops = np.searchsorted(running, running[:-1] + enough * STEPS)
    starts = np.flatnonzero(stops <= len(symbols))
    stops = stops[starts]
    is_repeat = first_alike(of_runs(symbols, starts, stops)) < np.arange(len(starts))
    edges = len(symbols) + 1
    opened = np.bincount(starts[is_repeat], minlength=edges)
    closed = np.bincount(stops[is_repeat], minlength=edges)
    return np.asarray(np.cumsum(opened - closed)[:-1] > 0)
