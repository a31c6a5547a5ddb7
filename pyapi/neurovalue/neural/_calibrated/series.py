"""Cut a recording into series, and find the series that saw much the same trials.

A series is one neuron in one session. Only a tracked neuron has several.
"""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables._codes import Codes, combine

MOST_TOGETHER = 256  # whitening costs the square of this for each trial
_LEAST_SEEN = 0.5  # of a panel's trials, by each of its series


@dataclass(frozen=True)
class Series:
    neuron: int
    session: int
    clock: int
    rows: Codes
    """Of the recording, in the order of time."""


def cut_into_series(recording: SpikeRecording, design: TrialDesign) -> list[Series]:
    """In the order of the neurons."""
    if not len(recording.origin):
        return []
    session = design.session.codes[recording.origin]
    clock = design.clock[recording.origin]
    owner = combine(recording.neuron, session)
    time = design.time[recording.origin]
    order = np.argsort(owner * (time.max() + 1) + time, kind="stable")
    starts = np.flatnonzero(np.diff(owner[order])) + 1
    return [
        Series(int(recording.neuron[rows[0]]), int(session[rows[0]]), int(clock[rows[0]]), rows)
        for rows in np.split(order, starts)
    ]


def together(series: Sequence[Series], cell: Codes) -> Iterator[list[Series]]:
    """Sets of series of one clock, each of which saw at least half of its set's cells.

    `cell` has a code for each row of the recording, which rises with time within a clock. Rows
    share one if they were recorded together, with the same value.
    """
    by_clock = collections.defaultdict(list)
    for one in series:
        by_clock[one.clock].append(one)
    holder = np.full(cell.max() + 1, -1)
    for members in by_clock.values():
        for found in [members] if len(members) == 1 else _overlapping(members, cell, holder):
            parts = -(-len(found) // MOST_TOGETHER)
            yield from (found[part::parts] for part in range(parts))


def _overlapping(series: Sequence[Series], cell: Codes, holder: Codes) -> list[list[Series]]:
    """Take the longest series first. Each joins the set that holds most of its cells, if it fits.

    `holder` keeps the latest set that each cell was put into, or -1.
    """
    sets: list[list[Series]] = []
    cells_of_set: list[Codes] = []
    for one in sorted(series, key=lambda one: -len(one.rows)):
        own = cell[one.rows]
        holders, votes = np.unique(holder[own], return_counts=True)
        chosen = int(holders[votes.argmax()])
        union = own
        if chosen >= 0 and len(own) >= _LEAST_SEEN * len(cells_of_set[chosen]):
            union = cells_of_set[chosen]
            if len(holders) > 1:
                union = np.union1d(union, own)
        if union is own or len(own) < _LEAST_SEEN * len(union):
            chosen = len(sets)
            sets.append([one])
            cells_of_set.append(own)
        else:
            sets[chosen].append(one)
            cells_of_set[chosen] = union
        holder[own] = chosen
    return sets
