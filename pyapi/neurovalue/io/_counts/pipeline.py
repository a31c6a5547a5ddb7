"""`spike_counts`: check the options, and take each recording from its files to its rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurovalue._checks import finite_array, numbers, real_number
from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.io import _limits as limits
from neurovalue.io._counts import clocks, sources, units
from neurovalue.io._counts import session as one
from neurovalue.io._counts.events import ORIGIN, ROLES, TrialEvents, check_events
from neurovalue.tables import Dropped, Where, normal_columns
from neurovalue.tables._cells import as_text, never_missing
from neurovalue.tables._sheet import listed, normal_name, quoted

_NWB_SECONDS = ("start_time", "stop_time")


@result
class SpikeCounts:
    """The table that `spike_counts` made, and what it could not count.

    Attributes
    ----------
    table : pandas.DataFrame
        For `geometry`: a row for each unit and event. A count that was not observed is <NA>.
    dropped : tuple of Dropped
        Events that have no rows.
    missing : tuple of Dropped
        Rows that have no count.
    notes : tuple of str
        What was assumed about the input.

    Examples
    --------
    >>> import neurovalue as nv
    >>> counted = nv.io.spike_counts({"a": [0.5, 1.2, 1.3, 3.0]}, {"time": [1.0], "value": [4]})
    >>> counted.table[["neuron", "value", "count"]]
      neuron  value  count
    0      a    4.0      2
    """

    table: pd.DataFrame
    dropped: tuple[Dropped, ...]
    missing: tuple[Dropped, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Options:
    window_s: Floats
    columns: Mapping[str, str]
    where: Where | None
    encoding: str | None
    spike_unit: str | None
    event_unit: str
    sample_rate_hz: float | None
    observed: one.Observed
    trust_times: bool


def spike_counts(
    recording: Any,
    events: Any = None,
    *,
    window_ms: tuple[float, float] = (100, 600),
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    encoding: str | None = None,
    relative_to: str | None = None,
    spike_unit: str | None = None,
    event_unit: str = "s",
    sample_rate_hz: float | None = None,
    observed_s: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    session: str | None = None,
    trust_times: bool = False,
) -> SpikeCounts:
    """Count each unit's spikes in a window after each event.

    Parameters
    ----------
    recording : path, list of paths, mapping, array_like or pynapple.TsGroup
        An NWB file, a MAT file or a Phy folder; each unit's spike times; or an array (spikes, 2) of
        times and unit ids.
    events : path, list of paths, table, array_like or pynapple object, optional
        The column time, and any of value, trial, look and accepted. Give a path for each recording.
        By default, an NWB or MAT file's own trials.
    window_ms : tuple of float, optional
        Its start and stop. A spike at the start counts, and one at the stop does not.
    columns : mapping, optional
        Your column's name for any role.
    where : mapping, optional
        Keeps the rows that have the given value, or one of the given values, in each column.
    encoding : str, optional
        Of text files that are not UTF-8, UTF-16 or Windows-1252, such as "cp1250".
    relative_to : str, optional
        The column from which the events' times count.
    spike_unit : str, optional
        "s", "ms", "us" or "samples". By default seconds, and samples for Phy.
    event_unit : str, default "s"
        Likewise, for the events.
    sample_rate_hz : float, optional
        For times in samples. By default, that of Phy's params.py.
    observed_s : array_like or mapping, optional
        When units were observed: a (start, stop), an array (intervals, 2), or a dict of those by
        unit. Where nothing says, that is from the recording's first spike to its last.
    session : str, optional
        The session that the recordings share. By default, each is its own.
    trust_times : bool, default False
        Whether to count even if the units of time seem wrong.

    Returns
    -------
    SpikeCounts
        The `table` for `studies.geometry`.

    Examples
    --------
    >>> import neurovalue as nv
    >>> spikes = {"a": [0.5, 1.2, 1.3, 2.2, 3.0], "b": [1.7, 2.1]}
    >>> events = {"time": [1.0, 2.0], "value": [4, 1]}
    >>> nv.io.spike_counts(spikes, events).table["count"].tolist()
    [2, 1, 0, 1]
    """
    named = normal_columns(columns, ROLES)
    if sample_rate_hz is not None:
        sample_rate_hz = real_number(option("sample_rate_hz"), sample_rate_hz, 1e-3, 1e9)
    options = _Options(
        window_s=_window(window_ms) / 1000,
        columns=named if relative_to is None else named | {ORIGIN.name: str(relative_to)},
        where=where,
        encoding=encoding,
        spike_unit=spike_unit,
        event_unit=event_unit,
        sample_rate_hz=sample_rate_hz,
        observed=_observed(observed_s),
        trust_times=trust_times,
    )
    recordings = sources.several(recording)
    tables = sources.several(events)
    names = sources.names(recordings)
    is_joint = session is not None and len(recordings) > 1
    if len(tables) == 1 and (events is None or is_joint):
        tables *= len(recordings)
    if len(tables) != len(recordings):
        raise InputError(
            f"{counted(len(tables), 'table')} of events cannot serve "
            f"{counted(len(recordings), 'recording')}. Give one for each, in order. If they were "
            f"recorded together, name their {option('session')}."
        )
    frames: list[pd.DataFrame] = []
    notes = []
    dropped = Counter[str]()
    missing = Counter[str]()
    sessions: dict[str, pd.DataFrame] = {}
    for name, given, table in zip(names, recordings, tables, strict=True):
        spikes, found, time_s, counts = _count(given, table, options, sum(map(len, frames)))
        label = _label(session, found.session or name)
        if label in sessions:
            _check_joint(label, is_joint, sessions[label], found)
        else:
            dropped.update({entry.reason: entry.rows for entry in found.table.dropped})
        sessions[label] = found.columns
        unit_prefix = f"{name}/" if is_joint else ""
        frames.append(one.rows(label, unit_prefix, spikes, found, time_s, counts))
        missing.update(counts.missing)
        own = (*spikes.notes, *counts.notes, *found.table.notes)
        note_prefix = f"{name}: " if len(names) > 1 else ""
        notes += [note_prefix + note for note in own]
    if not all("value" in frame for frame in frames):
        notes.append("The events have no value, which geometry needs. Add --column value=NAME.")
    return SpikeCounts(
        table=pd.concat(frames, ignore_index=True) if frames[1:] else frames[0],
        dropped=tuple(Dropped(reason=reason, rows=n) for reason, n in dropped.items()),
        missing=tuple(Dropped(reason=reason, rows=n) for reason, n in missing.items()),
        notes=tuple(notes),
    )


def _count(
    recording: Any, table: Any, options: _Options, rows_before: int
) -> tuple[units.Spikes, TrialEvents, Floats, one.Counted]:
    spikes = sources.read_spikes(recording, options.sample_rate_hz, options.spike_unit)
    rate = options.sample_rate_hz or spikes.sample_rate_hz
    unit = options.spike_unit or spikes.time_unit
    spikes = replace(spikes, sample_rate_hz=rate)
    spikes = units.in_seconds(spikes, clocks.per_second("spike_unit", unit, rate))
    if isinstance(options.observed, Mapping):
        known = [unit.name for unit in spikes.units]
        if unknown := options.observed.keys() - set(known):
            raise InputError(
                f"observed_s names the unit {quoted(min(unknown))}, and those of {spikes.source} "
                f"are {listed(known, 12)}."
            )
    span_s = one.span_of(spikes)
    spikes = units.without_noise(spikes)
    sheet, is_nwb = sources.read_events(table, recording, options.columns, options.encoding)
    events = check_events(sheet, options.columns, options.where)
    limits.check_shape(
        f"The table of counts for {spikes.source}",
        rows_before + len(spikes.units) * len(events.table),
        4 + events.columns.shape[1] + len(spikes.units[0].labels),
    )
    scale = clocks.per_second("event_unit", options.event_unit, rate)
    offset_s = events.table.numbers["time"] / scale
    origin_s = events.table.numbers.get(ORIGIN.name)
    if origin_s is not None:  # NWB's own columns are in seconds, whatever a lab's are in
        in_seconds = is_nwb and normal_name(options.columns[ORIGIN.name]) in _NWB_SECONDS
        origin_s = origin_s if in_seconds else origin_s / scale
    time_s = offset_s if origin_s is None else origin_s + offset_s
    if not options.trust_times:
        clocks.check_spikes(spikes)
        clocks.check_origin(events, offset_s, origin_s)
        clocks.check_overlap(events, time_s, spikes, _reach(spikes, options.observed, span_s))
    starts = time_s + options.window_s[0]
    stops = time_s + options.window_s[1]
    return spikes, events, time_s, one.count(spikes, starts, stops, options.observed, span_s)


def _reach(
    spikes: units.Spikes, observed: one.Observed, span_s: tuple[float, float]
) -> tuple[float, float]:
    """The first and last moment that is known to be in the recording."""
    stated = [one.stated(unit, observed) for unit in spikes.units]
    times = np.concatenate([span_s, *(s.ravel() for s in stated if s is not None)])
    times = times[np.isfinite(times)]
    return float(times.min()), float(times.max())


def _window(window_ms: Any) -> Floats:
    window = finite_array(option("window_ms"), window_ms, ("2",))
    if len(window) != 2 or window[1] - window[0] < 1:
        raise InputError(
            f"{option('window_ms')} takes a start and a stop at least 1 ms later, in milliseconds "
            "after the event, such as 100 and 600. It got "
            f"{' '.join(f'{edge:g}' for edge in window)}."
        )
    return window


def _observed(observed_s: Any) -> one.Observed:
    def intervals(given: Any) -> Floats:
        spans = np.atleast_2d(numbers(option("observed_s"), given))
        if spans.shape[1:] != (2,) or not (spans[:, 0] < spans[:, 1]).all():
            raise InputError(
                f"{option('observed_s')} takes pairs of a start and a later stop, in seconds."
            )
        return np.clip(spans, -1e18, 1e18)

    if isinstance(observed_s, Mapping):
        return {as_text(unit): intervals(given) for unit, given in observed_s.items()}
    return None if observed_s is None else intervals(observed_s)


def _label(session: object, default: str) -> str:
    label = default if session is None else as_text(session)
    if not label:
        raise InputError(f"{option('session')} is empty. Give it a name, or leave it out.")
    return never_missing(label)


def _check_joint(label: str, is_joint: bool, earlier: pd.DataFrame, events: TrialEvents) -> None:
    """Recordings of one session must agree on what each trial was."""
    if not is_joint:
        raise InputError(
            f"{events.table.source}: another recording also has the session {quoted(label)}. If "
            f"they were recorded together, say so with {option('session', label)}."
        )
    roles = [role for role in ("trial", "look", "value") if role in earlier]
    if not earlier[roles].equals(events.columns.filter(roles)):
        raise InputError(
            f"{events.table.source} has other trials or values than the first recording's events, "
            f"so they were not recorded together. Leave out {option('session')}."
        )
