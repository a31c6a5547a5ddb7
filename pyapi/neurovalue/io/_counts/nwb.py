"""NWB files, through PyNWB: the table of units, and tables of intervals."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError, MissingExtra
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.io._counts.hdf5 import Allowance, self_contained
from neurovalue.io._counts.units import Spikes, Unit, check_number, text_labels
from neurovalue.io._text import damage_refused
from neurovalue.tables import Sheet
from neurovalue.tables._sheet import listed, normal_name, quoted


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import h5py
        import pynwb
    except ImportError:
        raise MissingExtra("formats") from None
    with damage_refused(path, "NWB"), self_contained(path) as file, warnings.catch_warnings():
        if "nwb_version" not in file.attrs:
            raise InputError(f"{path} is HDF5, but not NWB 2. Give its spikes as arrays in Python.")
        allowance = Allowance(path)

        def admit(name: str, item: Any) -> None:
            is_table = "colnames" in item.parent.attrs and "waveform" not in name
            if is_table and isinstance(item, h5py.Dataset) and item.shape[1:] in ((), (2,)):
                allowance.admit(item)

        for group in filter(None, map(file.get, ("units", "intervals", "events"))):
            group.visititems(admit)
        warnings.simplefilter("ignore")  # of versions, and of parts that are not read
        with pynwb.NWBHDF5IO(file=file, mode="r", load_namespaces=True) as reader:
            yield reader.read()


def _tables(nwb: Any, kind: str) -> dict[str, Any]:
    """The file's tables that have this column. Namesakes are told apart by their parents."""
    having = [item for item in nwb.objects.values() if kind in getattr(item, "colnames", ())]
    names = Counter(table.name for table in having)
    tables = {}
    for table in having:
        has_namesake = names[table.name] > 1
        name = f"{table.parent.name}/{table.name}" if has_namesake else table.name
        tables[name] = table
    return tables


def _plain_columns(table: Any) -> dict[str, NDArray[Any]]:
    """Those with one number or text in each row."""
    from hdmf.common import DynamicTableRegion, VectorIndex

    columns = {}
    for name in table.colnames:
        column = table[name]
        if not isinstance(column, VectorIndex | DynamicTableRegion) and column.data.shape[1:] == ():
            cells = np.asarray(column[:])
            if cells.dtype.kind in "biuf":
                columns[name] = cells
            elif all(isinstance(cell, str | bytes) for cell in cells):
                texts = [c.decode(errors="replace") if isinstance(c, bytes) else c for c in cells]
                columns[name] = np.array(texts, object)
    return columns


def _ragged(path: Path, table: Any, name: str) -> list[NDArray[Any]]:
    index = table[name]
    ends = np.asarray(index.data[:], np.int64)
    cells = np.asarray(index.target.data[:])
    if len(ends) != len(table) or (np.diff(ends, prepend=0) < 0).any() or ends[-1] != len(cells):
        raise InputError(
            f"{path}: {name}_index does not fit {name}, so it is unknown which unit has what. "
            "Write the file again."
        )
    return np.split(cells, ends[:-1])


def _locations(table: Any) -> dict[str, list[Any]]:
    """Where each unit's first electrode was."""
    if "electrodes" not in table.colnames or "location" in table.colnames:
        return {}
    column = table["electrodes"]
    region = getattr(column, "target", column)
    rows = np.asarray(region.data[:])
    places = list(region.table["location"][:])
    own = np.split(rows, np.arange(1, len(rows)) if region is column else column.data[:-1])
    return {"location": [places[r[0]] if len(r) and 0 <= r[0] < len(places) else "" for r in own]}


def read_spikes(path: Path, part: str | None) -> Spikes:
    with _opened(path) as nwb:
        tables = _tables(nwb, "spike_times")
        if part is None and nwb.units is not None and "spike_times" in nwb.units.colnames:
            table = nwb.units
        else:
            table = _choose(path, tables, part, "table of units with spike_times")
        if not len(table):
            return Spikes(str(path), [])
        check_number(str(path), len(table))
        names = map(str, table.id[:])
        trains = _ragged(path, table, "spike_times")
        labels = text_labels(_plain_columns(table) | _locations(table), len(table))
        observed: list[Any] = [None] * len(table)
        if "obs_intervals" in table.colnames:
            spans = _ragged(path, table, "obs_intervals")
            observed = [span.astype(np.float64).reshape(-1, 2) for span in spans]
        invalid, notes = _invalid(nwb.invalid_times)
    if broken := sum(int((~(s[:, 0] <= s[:, 1])).sum()) for s in observed if s is not None):
        notes.append(
            f"In obs_intervals, {counted(broken, 'interval')} with NaN or a stop before the start "
            "count as not observed."
        )
    units = list(map(Unit, names, trains, observed, labels))
    return Spikes(str(path), units, invalid=invalid, notes=tuple(notes))


def _invalid(table: Any) -> tuple[Floats, list[str]]:
    if table is None or not len(table):
        return np.empty((0, 2)), []
    spans = np.column_stack([table["start_time"][:], table["stop_time"][:]]).astype(np.float64)
    spans = spans[~np.isnan(spans).all(axis=1)]
    note = "An interval in invalid_times has NaN for an end, so it runs to that of the recording."
    unknown = np.isnan(spans)
    notes = [note] if unknown.any() else []
    return np.sort(np.where(unknown, [-1e18, 1e18], spans)), notes


def _choose(path: Path, tables: dict[str, Any], part: str | None, what: str) -> Any:
    fitting = [name for name in tables if part is None or normal_name(name) == normal_name(part)]
    if len(fitting) == 1:
        return tables[fitting[0]]
    if not tables:
        raise InputError(f"{path} has no {what}. Give a file that has one.")
    cause = f"no {what} named {quoted(part)}" if part is not None else f"more than one {what}"
    raise InputError(
        f'{path} has {cause}. Name one of {listed(list(tables))}, as in "{path}#{min(tables)}".'
    )


def read_events(path: Path, part: str | None) -> Sheet:
    with _opened(path) as nwb:
        tables = _tables(nwb, "start_time") | _tables(nwb, "timestamp")
        tables.pop("invalid_times", None)
        if not tables:
            raise InputError(
                f"{path} has no trials. Give a table of events with {option('events')}."
            )
        part = "trials" if part is None and "trials" in tables else part
        table = _choose(path, tables, part, "table of events")
        columns = _plain_columns(table)
        name = "id" if "trial" in map(normal_name, columns) else "trial"
        frame = pd.DataFrame({name: np.asarray(table.id[:])} | columns)
        return Sheet(frame, f"{path}#{table.name}", path=path)
