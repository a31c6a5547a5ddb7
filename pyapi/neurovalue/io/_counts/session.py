"""One recording's counts: a row for each unit and event."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._wording import counted
from neurovalue.io._counts import windows
from neurovalue.io._counts.events import TrialEvents, free_name
from neurovalue.io._counts.units import QUALITY_NAMES, Spikes, Unit
from neurovalue.tables._sheet import listed, quoted

Observed = Floats | Mapping[str, Floats] | None

_LONG_SILENCE_S = 30
_SPIKES_EXPECTED = 100
_BEYOND = "the window reaches beyond the recording's first or last spike (see --observed-s)"
_UNOBSERVED = "the unit was not observed throughout the window"
_INVALID = "the window overlaps invalid_times"


@dataclass(frozen=True)
class Counted:
    counts: NDArray[np.int32]
    known: NDArray[np.bool_]
    """Both are (units, events)."""
    missing: Mapping[str, int]
    notes: tuple[str, ...]


def span_of(spikes: Spikes) -> tuple[float, float]:
    """From the first spike of any unit to the last."""
    trains = [unit.times for unit in spikes.units if len(unit.times)]
    return float(min(train[0] for train in trains)), float(max(train[-1] for train in trains))


def stated(unit: Unit, observed: Observed) -> Floats | None:
    """When the file and the user both say that the unit was observed, if either says."""
    given = observed.get(unit.name) if isinstance(observed, Mapping) else observed
    return unit.observed if given is None else windows.shared(given, unit.observed)


def count(
    spikes: Spikes, starts: Floats, stops: Floats, observed: Observed, span_s: tuple[float, float]
) -> Counted:
    edges = starts, stops, windows.slack(starts, stops)
    valid = ~windows.touching(spikes.invalid, *edges)
    in_span = windows.within(np.array([span_s]), *edges)
    counts = np.empty((len(spikes.units), len(starts)), np.int32)
    known = np.empty(counts.shape, np.bool_)
    missing = Counter[str]()
    lost = []
    for i, unit in enumerate(spikes.units):
        intervals = stated(unit, observed)
        seen = in_span if intervals is None else windows.within(intervals, *edges)
        counts[i] = windows.count(unit.times, *edges)
        known[i] = seen & valid
        missing[_BEYOND if intervals is None else _UNOBSERVED] += int((~seen).sum())
        missing[_INVALID] += int((seen & ~valid).sum())
        if intervals is None and _falls_silent(unit.times, starts[known[i]], span_s):
            lost.append(unit.name)
    if not known.any():
        raise InputError(
            f"{spikes.source}: every count would be missing, as {missing.most_common(1)[0][0]}. "
            f"The windows run from {starts.min():g} to {stops.max():g} s, and the spikes from "
            f"{span_s[0]:g} to {span_s[1]:g} s. Check the events and their unit."
        )
    return Counted(counts, known, +missing, _notes(spikes, lost))


def _falls_silent(times: Floats, starts: Floats, span_s: tuple[float, float]) -> bool:
    """Whether some windows lie in a silence that is far too long for the unit's rate."""
    if len(times) < _SPIKES_EXPECTED:
        return False
    bounds = np.concatenate([span_s[:1], times, span_s[1:]])
    gaps = np.diff(bounds)
    usual = (gaps.sum() - gaps.max()) / len(times)
    around = gaps[np.clip(np.searchsorted(times, starts), 0, len(times))]
    return bool((around > max(_LONG_SILENCE_S, _SPIKES_EXPECTED * usual)).any())


def _notes(spikes: Spikes, lost: list[str]) -> tuple[str, ...]:
    notes = []
    if silent := [unit.name for unit in spikes.units if not len(unit.times)]:
        notes.append(f"Kept {counted(len(silent), 'unit')} without a spike: {listed(silent, 10)}.")
    if lost:
        notes.append(
            f"Some windows fall in a long silence of {counted(len(lost), 'unit')}, and count as "
            f"zero: {listed(lost, 10)}. If a unit was lost or the recording paused, say when it "
            "was observed, or leave out those events."
        )
    for name in spikes.units[0].labels:
        tally = Counter(unit.labels[name] for unit in spikes.units)
        if name.casefold() in QUALITY_NAMES and set(map(str.casefold, tally)) != {"good"}:
            kinds = ", ".join(f"{quoted(label)} ({n:,})" for label, n in tally.most_common(8))
            if len(tally) > 8:
                kinds += " and others"
            notes.append(
                f"By {name}, the units are {kinds}. All are kept: choose among them with "
                f"geometry's --where {name}=LABEL."
            )
    return tuple(notes)


def rows(
    session: str, prefix: str, spikes: Spikes, events: TrialEvents, time_s: Floats, found: Counted
) -> pd.DataFrame:
    n_units, n_events = found.counts.shape

    def by_unit(texts: list[str]) -> Any:
        codes, distinct = pd.factorize(np.array([text or None for text in texts], object))
        return pd.Categorical.from_codes(codes, pd.Index(distinct)).repeat(n_events)

    each = np.tile(np.arange(n_events), n_units)
    by_event = {str(name): cells.array.take(each) for name, cells in events.columns.items()}
    table: dict[str, Any] = {"session": by_unit([session] * n_units)}
    table["neuron"] = by_unit([prefix + unit.name for unit in spikes.units])
    table |= {n: by_event.pop(n) for n in ("trial", "look", "value", "accepted") if n in by_event}
    table["count"] = pd.arrays.IntegerArray(found.counts.ravel(), ~found.known.ravel())
    table |= {"time_s": time_s.round(9)[each]} | by_event
    for name in spikes.units[0].labels:
        table[free_name(name, "unit_", table)] = by_unit([u.labels[name] for u in spikes.units])
    return pd.DataFrame(table, copy=False)
