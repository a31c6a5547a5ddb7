"""A table with one region's series: a row for each scan."""

from collections.abc import Sequence

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.fmri._averages import why_not_percent
from neurovalue.fmri._events import Events
from neurovalue.tables import Role, Table
from neurovalue.tables._cells import as_number

SERIES_ROLES = (Role("bold", "number"), Role("events", "label"))


def checked_series(table: Table) -> Table:
    """The table, if every scan has its number."""
    lines = table.sheets[0].lines
    gaps = table.missing("bold")
    if lines is not None:
        gaps[1:] |= np.diff(lines) > 1
    if gaps.any():
        raise InputError(
            f"{table.place(int(gaps.argmax()))}: the signal is missing here, or on the line above. "
            "Every scan needs a row with its number, or later scans would be mistimed."
        )
    if not np.ptp(table.numbers["bold"]):
        raise InputError(f"{table.source}: the signal never varies. Check the column for bold.")
    return table


def series_events(table: Table, tr_s: float, start_s: float) -> Events | None:
    """Those of the column `events`, if it was read."""
    if not table.has("events"):
        return None
    labels = table.labels["events"]
    numbers = [as_number(name) for name in labels.names]
    kinds = [
        name if n is None else f"{n:.15g}" if n else ""
        for name, n in zip(labels.names, numbers, strict=True)
    ]
    kind = np.array([*kinds, ""])[labels.codes]
    if not len(scans := np.flatnonzero(kind != "")):
        raise InputError(f"{table.source}: every row's event is 0 or empty, so there is none.")
    nothing = np.zeros(len(scans), np.intp)
    return Events(
        nothing, start_s + tr_s * scans.astype(np.float64), np.zeros(len(scans)), kind[scans], {}
    )


def declined_of(series: Sequence[Floats]) -> str | None:
    reasons = [why_not_percent(float(each.mean()), float(each.min())) for each in series]
    if any(reasons) and not all(reasons):
        raise InputError(
            "Only some of the series have had their baseline removed. Treat all alike."
        )
    return reasons[0]
