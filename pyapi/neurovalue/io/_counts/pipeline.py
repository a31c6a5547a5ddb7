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
from neurovalue._wording import counted
from neurovalue.io import _limits as limits
from neurovalue.io._counts import clocks, sources, units
from neurovalue.io._counts import session as one
from neurovalue.io._counts.events import ORIGIN, ROLES, TrialEvents, check_events
from neurovalue.tables import Dropped, Where, normal_columns
from neurovalue.tables._cells import MISSING, as_text
from neurovalue.tables._sheet import listed, normal_name, quoted

_NWB_SECONDS = ("start_time", "stop_time")


@result
class SpikeCounts:
    """From `spike_counts`."""

    table: pd.DataFrame
    """For `geometry`: a row for each unit and event. A count that was not observed is <NA>."""
    dropped: tuple[Dropped, ...]
    """Events that have no rows."""
    missing: tuple[Dropped, ...]
    """Rows that have no count."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Options:
    window_s: Floats
    columns: Mapping[str, str]
    where: Where | None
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
    relative_to: str | None = None,
    spike_unit: str | None = None,
    event_unit: str = "s",
    sample_rate_hz: float | None = None,
    observed_s: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    session: str | None = None,
    trust_times: bool = False,
) -> SpikeCounts:
    """Count each unit's spikes in a window after each event: from its start, up to its stop.

    A spike at the window's start counts, and one at its stop does not.

    `recording` is the path of an NWB file, a MAT file or a Phy folder, or a list of paths; a dict
    or list of each unit's spike times; an array (spikes, 2) of times and unit ids; or a pynapple
    TsGroup. `events` has the column time, and any of value, trial, look and accepted. It is a
    path (or one for each recording), a DataFrame, a dict of columns, an array of times or a
    pynapple object. Without it, an NWB or MAT file's own trials are used.

    `relative_to` names the column from which the events' times count. Units are "s", "ms", "us"
    or "samples". `observed_s` is a (start, stop), an array (intervals, 2), or a dict of those by
    unit. Where nothing says when a unit was observed, that is from the recording's first spike to
    its last. Recordings are separate sessions, unless `session` names the one that they share.
    """
    named = normal_columns(columns, ROLES)
    if sample_rate_hz is not None:
        sample_rate_hz = real_number("--sample-rate-hz", sample_rate_hz, 1e-3, 1e9)
    options = _Options(
        window_s=_window(window_ms) / 1000,
        columns=named if relative_to is None else named | {ORIGIN.name: str(relative_to)},
        where=where,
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
            f"{len(tables)} --events cannot serve {counted(len(recordings), 'recording')}. Give "
            "one for each, in order. If they were recorded together, name their --session."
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
    spikes = units.in_seconds(spikes, clocks.per_second("--spike-unit", unit, rate))
    if isinstance(options.observed, Mapping):
        known = [unit.name for unit in spikes.units]
        if unknown := options.observed.keys() - set(known):
            raise InputError(
                f"observed_s names the unit {quoted(min(unknown))}, and those of {spikes.source} "
                f"are {listed(known, 12)}."
            )
    span_s = one.span_of(spikes)
    spikes = units.without_noise(spikes)
    sheet, is_nwb = sources.read_events(table, recording, options.columns)
    events = check_events(sheet, options.columns, options.where)
    limits.check_shape(
        f"The table of counts for {spikes.source}",
        rows_before + len(spikes.units) * len(events.table),
        4 + events.columns.shape[1] + len(spikes.units[0].labels),
    )
    scale = clocks.per_second("--event-unit", options.event_unit, rate)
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
    window = finite_array("--window-ms", window_ms, ("2",))
    if len(window) != 2 or window[1] - window[0] < 1:
        raise InputError(
            "--window-ms takes a start and a stop at least 1 ms later, in milliseconds after the "
            f"event, as in 100 600. It got {' '.join(f'{edge:g}' for edge in window)}."
        )
    return window


def _observed(observed_s: Any) -> one.Observed:
    def intervals(given: Any) -> Floats:
        spans = np.atleast_2d(numbers("--observed-s", given))
        if spans.shape[1:] != (2,) or not (spans[:, 0] < spans[:, 1]).all():
            raise InputError("--observed-s takes pairs of a start and a later stop, in seconds.")
        return np.clip(spans, -1e18, 1e18)

    if isinstance(observed_s, Mapping):
        return {as_text(unit): intervals(given) for unit, given in observed_s.items()}
    return None if observed_s is None else intervals(observed_s)


def _label(session: object, default: str) -> str:
    label = default if session is None else as_text(session)
    if label.casefold() in MISSING:
        raise InputError(f"A session named {quoted(label)} would count as missing. Give --session.")
    return label


def _check_joint(label: str, is_joint: bool, earlier: pd.DataFrame, events: TrialEvents) -> None:
    """Recordings of one session must agree on what each trial was."""
    if not is_joint:
        raise InputError(
            f"{events.table.source}: another recording also has the session {quoted(label)}. If "
            f"they were recorded together, say so with --session {label}."
        )
    roles = [role for role in ("trial", "look", "value") if role in earlier]
    if not earlier[roles].equals(events.columns.filter(roles)):
        raise InputError(
            f"{events.table.source} has other trials or values than the first recording's events, "
            "so they were not recorded together. Leave out --session."
        )
