"""Sessions, or neurons, that are labelled apart but saw the same sequence of values.

Either they were recorded together, or they followed one fixed list and may drift alike along it.
In both cases they can share noise. Putting them on one clock is safe even if they do not.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurovalue._results import Floats
from neurovalue.neural._accidents.hashes import first_alike, hashed, of_runs
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables._codes import Codes, combine, first_rows

LEAST_LOOKS = 20
_RUN = 8  # looks that two sessions must have in a row to be compared
_LEAST_OVERLAP = 0.5  # of the shorter session


class _Looks(NamedTuple):
    """Each session's looks, in order. Session s has those from start[s] to start[s + 1]."""

    session: Codes
    time: Codes
    value: Floats
    start: Codes

    def of(self, session: int) -> slice:
        return slice(self.start[session], self.start[session + 1])


def join_same_sequences(recording: SpikeRecording, design: TrialDesign) -> TrialDesign:
    """The design, with one clock for all sessions that have the same values on the same trials."""
    session = design.session.codes[recording.origin]
    time = design.time[recording.origin]
    look = combine(session, time)
    first = first_rows(look)
    sessions = np.arange(len(design.session.names))
    start = np.searchsorted(session[first], np.append(sessions, len(sessions)))
    looks = _Looks(session[first], time[first], recording.value[first], start)

    leader = sessions.copy()
    _join_whole_sequences(looks, leader)
    _join_by_trial(looks, leader)
    if np.array_equal(leader, sessions):
        return design
    for follower in sessions:  # a leader always comes before its followers
        leader[follower] = leader[leader[follower]]
    new_time = design.time.copy()
    new_time[recording.origin] = looks.time[look]
    return replace(design, clock=leader[design.session.codes], time=new_time)


def _join_whole_sequences(looks: _Looks, leader: Codes) -> None:
    """Whatever their trials are called. A follower takes its leader's times."""
    seen: dict[bytes, int] = {}
    for session in range(len(leader)):
        own = looks.of(session)
        if _is_telling(looks.value[own]):
            leader[session] = seen.setdefault(looks.value[own].tobytes(), session)
            looks.time[own] = looks.time[looks.of(leader[session])]


def _join_by_trial(looks: _Looks, leader: Codes) -> None:
    """Where some trials are missing. Each is held against the one that it shares most runs with."""
    starts = np.flatnonzero(looks.session[: 1 - _RUN] == looks.session[_RUN - 1 :])
    runs = of_runs(hashed(looks.time, looks.value), starts, starts + _RUN)
    owner = looks.session[starts]
    earlier = owner[first_alike(runs)]
    is_shared = (earlier < owner) & (leader[owner] == owner)
    owner = owner[is_shared]
    earlier = earlier[is_shared]
    sessions, firsts = np.unique(owner, return_index=True)
    for session, votes in zip(sessions, np.split(earlier, firsts[1:]), strict=False):
        candidates, counts = np.unique(votes, return_counts=True)
        candidate = int(candidates[counts.argmax()])
        if _agree(looks, looks.of(session), looks.of(candidate)):
            leader[session] = candidate


def _agree(looks: _Looks, one: slice, other: slice) -> bool:
    _, ours, theirs = np.intersect1d(looks.time[one], looks.time[other], return_indices=True)
    shorter = min(one.stop - one.start, other.stop - other.start)
    value = looks.value[one][ours]
    if len(value) < _LEAST_OVERLAP * shorter or not _is_telling(value):
        return False
    return np.allclose(value, looks.value[other][theirs], 1e-6, 0)


def _is_telling(value: Floats) -> bool:
    return len(value) >= LEAST_LOOKS and value.min() < value.max()
