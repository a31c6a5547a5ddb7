"""Read a rig's log, and run its inputs through the step function again."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._results import from_json, result
from neurovalue.rig import _log
from neurovalue.rig._machine import stepper
from neurovalue.statemachine._compiled import Tables, key_code
from neurovalue_hw.records import (
    FIRST_OF_THE_LOOP,
    FIRST_OUTPUT,
    RECORD,
    WHY,
    Kind,
    Records,
    unpack,
)

_KINDS = frozenset(Kind)
_OF_A_STATE = {k for k in Kind if FIRST_OUTPUT <= k < FIRST_OF_THE_LOOP} - {Kind.MARK}


@result
class Log:
    """A session's log, from `read_log`.

    Times are on the clock of the gaze samples.

    Attributes
    ----------
    header : mapping
        The task and its settings, the rig, the valve's calibration, the seed and the versions.
    table : pandas.DataFrame
        The rows that the task recorded.
    events : pandas.DataFrame
        time_ms, trial, event, name and value, in the order in which the loop met them.
    samples : pandas.DataFrame
        time_ms, x_deg and y_deg, as the task saw them: after any recentring.
    summary : Summary or None
        None if the run was killed.
    notes : tuple of str
        Whatever is damaged or missing.

    Examples
    --------
    >>> import neurovalue as nv
    >>> summary = nv.rig.run(nv.tasks.menu_search(trials=2), simulate=True, out="log", rng=1)
    >>> nv.rig.read_log(summary.log).samples.columns.tolist()
    ['time_ms', 'x_deg', 'y_deg']
    """

    header: Mapping[str, Any]
    table: pd.DataFrame
    events: pd.DataFrame
    samples: pd.DataFrame
    summary: _log.Summary | None
    notes: tuple[str, ...]
    _rows: tuple[_log.Row, ...] = field(repr=False)


@result
class Replay:
    """A comparison of a log with its events computed again, from `replay`.

    Attributes
    ----------
    trials : int
        How many were run again.
    events : int
        How many were computed again, and compared.
    differences : tuple of str
        The first in each trial that has one.
    log : Log
        As from `read_log`.

    Examples
    --------
    >>> import neurovalue as nv
    >>> summary = nv.rig.run(nv.tasks.menu_search(trials=2), simulate=True, out="again", rng=1)
    >>> nv.rig.replay(summary.log).differences
    ()
    """

    trials: int
    events: int
    differences: tuple[str, ...]
    log: Log

    @property
    def identical(self) -> bool:
        """Whether every event came out as it was logged."""
        return not self.differences


@dataclass
class _Contents:
    header: dict[str, Any] = field(default_factory=dict)
    trials: dict[int, Tables] = field(default_factory=dict)
    rows: list[_log.Row] = field(default_factory=list)
    parts: list[memoryview] = field(default_factory=list)
    summary: _log.Summary | None = None
    notes: list[str] = field(default_factory=list)

    def take(self, kind: bytes | None, body: memoryview, at: int) -> None:
        if kind == _log.RECORDS:
            if len(body) % RECORD.itemsize:
                raise ValueError("it ends within a record")
            self.parts.append(body)
        elif kind == _log.HEADER:
            self.header = dict(json.loads(bytes(body)))
        elif kind == _log.TRIAL:
            trial = json.loads(bytes(body))
            self.trials[trial["number"]] = from_json(Tables, trial["tables"])
        elif kind == _log.ROWS:
            self.rows += map(dict, json.loads(bytes(body)))
        elif kind == _log.SUMMARY:
            self.summary = from_json(_log.Summary, json.loads(bytes(body)))
        else:
            self.notes.append(f"{len(body):,} bytes from byte {at:,} are damaged or cut short.")


def _read(path: str | os.PathLike[str]) -> tuple[_Contents, Records]:
    file = Path(path) / _log.NAME if Path(path).is_dir() else Path(path)
    contents = _Contents()
    for kind, body, at in _log.entries(file):
        try:
            contents.take(kind, body, at)
        except (ValueError, TypeError, LookupError, RecursionError) as cause:
            raise InputError(f"{file} has a malformed entry at byte {at:,}: {cause}.") from None
    if contents.summary is None:
        contents.notes.append("The log has no summary, so the run was killed or is still going.")
    return contents, unpack(b"".join(contents.parts))


def read_log(path: str | os.PathLike[str]) -> Log:
    """Open a session's log.

    What is whole in a damaged or unfinished log is read.

    Parameters
    ----------
    path : path
        The session's folder, or its log.

    Returns
    -------
    Log
        The samples, the events and the task's table.

    Examples
    --------
    >>> import neurovalue as nv
    >>> summary = nv.rig.run(nv.tasks.menu_search(trials=2), simulate=True, out="day2", rng=1)
    >>> nv.rig.read_log("day2").table["trial"].nunique()
    2
    """
    return _as_log(*_read(path))


def _as_log(contents: _Contents, records: Records) -> Log:
    is_sample = records["kind"] == Kind.SAMPLE
    gaze = records[is_sample]
    rows = []
    trial = 0
    for time_us, kind, code, a, b in records[~is_sample].tolist():
        trial = code if kind == Kind.BEGIN else trial
        event = Kind(kind).name.lower().replace("_", " ") if kind in _KINDS else "unknown"
        rows.append((time_us / 1000, trial, event, *_told(kind, code, a, b, contents, trial)))
    return Log(
        header=contents.header,
        table=pd.DataFrame(contents.rows, columns=_log.columns_of(contents.rows)),
        events=pd.DataFrame(rows, columns=["time_ms", "trial", "event", "name", "value"]),
        samples=pd.DataFrame(
            {"time_ms": gaze["time_us"] / 1000, "x_deg": gaze["a"], "y_deg": gaze["b"]}
        ),
        summary=contents.summary,
        notes=tuple(contents.notes),
        _rows=tuple(contents.rows),
    )


def _told(kind: int, code: int, a: float, b: float, held: _Contents, n: int) -> tuple[str, float]:
    """An event's name and value."""
    tables = held.trials.get(n)
    if kind in _OF_A_STATE:
        name = tables.state_names[code] if tables and 0 <= code < len(tables.state_names) else ""
        return name, round(a, 4) if kind == Kind.PULSE else np.nan
    if kind == Kind.KEY:
        return "".join(
            k for k in (tables.key_names if tables else ()) if key_code(k) == code
        ), np.nan
    if kind in (Kind.PAUSED, Kind.WITHHELD):
        return WHY.get(code, ""), round(a, 4) if kind == Kind.WITHHELD else np.nan
    if kind == Kind.RECENTRED:
        return f"{a:.3f} {b:.3f}", np.nan
    if kind == Kind.MARK_SENT:
        return str(code), round(a / 1000, 4)
    if kind in (Kind.MANUAL, Kind.PULSE_SENT):
        return "", round(a, 4)
    if kind in (Kind.OPENED, Kind.CLOSED):
        return "", code / 1000
    return "", code if kind in (Kind.MARK, Kind.LOST) else np.nan


def replay(path: str | os.PathLike[str]) -> Replay:
    """Feed each trial its logged samples, flips and keys, and compare its events with the log.

    Parameters
    ----------
    path : path
        The session's folder, or its log.

    Returns
    -------
    Replay
        Any differences.

    Examples
    --------
    >>> import neurovalue as nv
    >>> summary = nv.rig.run(nv.tasks.menu_search(trials=2), simulate=True, out="day3", rng=1)
    >>> nv.rig.replay("day3").identical
    True
    """
    contents, records = _read(path)
    fed = records[records["kind"] < FIRST_OF_THE_LOOP]
    trials = np.split(fed, np.flatnonzero(fed["kind"] == Kind.BEGIN))[1:]
    differences = []
    events = 0
    for trial in trials:
        number = int(trial["code"][0])
        is_input = trial["kind"] < FIRST_OUTPUT
        try:
            machine = stepper(contents.trials[number])
        except (KeyError, ValueError, OverflowError):
            differences.append(f"Trial {number}: its definition is missing or damaged.")
            continue
        outputs, causes = machine._replay(trial[is_input].tobytes())
        again = list(zip(unpack(outputs).tolist(), causes, strict=True))
        after = (np.cumsum(is_input) - 1)[~is_input].tolist()
        logged = list(zip(trial[~is_input].tolist(), after, strict=True))
        if trial is trials[-1] and contents.summary is None:
            # A kill may fall between the last input and its events.
            last = int(is_input.sum()) - 1
            again = [e for i, e in enumerate(again) if i < len(logged) or e[1] < last]
        events += len(logged)
        if again != logged:
            pairs = zip([*logged, None], [*again, None], strict=False)
            at_us = min(e[0][0] for e in next(p for p in pairs if p[0] != p[1]) if e)
            differences.append(f"Trial {number}: the events differ from {at_us / 1000} ms on.")
    log = _as_log(contents, records)
    return Replay(trials=len(trials), events=events, differences=tuple(differences), log=log)
