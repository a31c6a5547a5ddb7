"""Spikes and events that are already in Python: arrays, and pynapple's objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._checks import numbers
from neurovalue._errors import InputError
from neurovalue.io._counts import windows
from neurovalue.io._counts.units import Spikes, Unit, are_ids, by_matrix, text_labels
from neurovalue.tables import Sheet
from neurovalue.tables._cells import as_text
from neurovalue.tables._sheet import quoted

_SOURCE = "the recording"


def _is_pynapple(item: object) -> bool:
    """Known by its class's home, so that pynapple need not be installed."""
    return any(kind.__module__.startswith("pynapple.") for kind in type(item).__mro__)


def read_spikes(given: Any) -> Spikes:
    if _is_pynapple(given) and isinstance(given, Mapping):
        return Spikes(_SOURCE, _of_group(given))
    if isinstance(given, Mapping):
        return _of_trains([_unit(name, train) for name, train in given.items()])
    if _is_pynapple(given):
        return Spikes(_SOURCE, [_unit(0, given)])
    is_ragged = isinstance(given, np.ndarray | pd.Series) and given.dtype == object
    if (is_ragged or isinstance(given, Sequence)) and not all(map(np.isscalar, given)):
        trains = given.items() if isinstance(given, pd.Series) else enumerate(given)
        return _of_trains([_unit(name, train) for name, train in trains])
    array = _times("The recording", given)
    return Spikes(_SOURCE, by_matrix(_SOURCE, array) if array.ndim > 1 else [_unit(0, array)])


def _of_trains(units: list[Unit]) -> Spikes:
    """Two of one length, of which just one has recurring whole numbers, are times and their ids."""
    pair = [unit.times for unit in units]
    if len(pair) == 2 and len(pair[0]) == len(pair[1]) and sum(map(are_ids, pair)) == 1:
        units = by_matrix(_SOURCE, np.column_stack(pair))
    return Spikes(_SOURCE, units)


def _times(name: str, given: Any) -> NDArray[Any]:
    if hasattr(given, "dimensionality") or hasattr(given, "units"):
        raise InputError(f"{name} carries its own unit of time. Give plain numbers in seconds.")
    is_plain = type(given) is np.ndarray and given.dtype.kind in "iuf"
    return given if is_plain else numbers(name, given)


def _unit(key: object, train: Any) -> Unit:
    name = as_text(key)
    if _is_pynapple(train) and hasattr(train, "t"):
        # pynapple empties the support of a series without spikes.
        return Unit(name, train.t, np.array(train.time_support.values) if len(train) else None)
    times = _times(f"Unit {quoted(name)}", train)
    if times.ndim == 0 or times.size not in (0, max(times.shape)):
        raise InputError(
            f"Unit {quoted(name)} has the shape {times.shape}. Give each unit one array of spike "
            "times for the whole session."
        )
    return Unit(name, times.ravel())


def _of_group(group: Any) -> list[Unit]:
    support = np.array(group.time_support.values)
    about = pd.DataFrame(group.metadata)
    labels = text_labels({str(name): about[name] for name in about}, len(group))
    units = [_unit(key, group[key]) for key in group.index]
    return [
        Unit(u.name, u.times, windows.shared(support, u.observed), own)
        for u, own in zip(units, labels, strict=True)
    ]


def read_events(given: Any) -> Sheet:
    if _is_pynapple(given):
        frame = _of_pynapple(given)
    elif isinstance(given, pd.DataFrame):
        frame = given
    elif isinstance(given, Mapping):
        try:
            frame = pd.DataFrame(dict(given))
        except (ValueError, TypeError) as cause:
            raise InputError(f"The events must be columns of one length: {cause}.") from None
    elif (times := _times("The events", given)).ndim == 1:
        frame = pd.DataFrame({"time": times})
    else:
        raise InputError(
            f"The events have the shape {times.shape}. Give their times, or a table such as "
            "{'time': times, 'value': values}."
        )
    return Sheet(Sheet.of(frame).frame, "the events")


def _of_pynapple(given: Any) -> pd.DataFrame:
    if not hasattr(given, "t") and hasattr(given, "end"):  # an IntervalSet
        about = pd.DataFrame(given.metadata).reset_index(drop=True)
        frame = pd.DataFrame({"start": given.start, "end": given.end}).join(about)
        return frame if "time" in frame else frame.assign(time=given.start)
    values = np.asarray(getattr(given, "d", ()))
    if not hasattr(given, "t") or values.ndim > 2:
        raise InputError(f"The events are a {type(given).__name__}. Give a Ts, Tsd or TsdFrame.")
    if values.ndim == 2:
        return pd.DataFrame(values, columns=list(given.columns)).assign(time=given.t)
    return pd.DataFrame({"time": given.t} | ({"value": values} if len(values) else {}))
