"""A table with one region's series: a row for each scan."""

from collections.abc import Mapping, Sequence

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.fmri._averages import why_not_percent
from neurovalue.fmri._events import Events
from neurovalue.studies._fmri.files import Files
from neurovalue.studies._read import read_table
from neurovalue.tables import Role, Table
from neurovalue.tables._cells import as_number

SERIES_ROLES = (Role("bold", "number"), Role("events", "label"))


def read_series(
    files: Files, columns: Mapping[str, str], encoding: str | None, tr_s: float, start_s: float
) -> tuple[Table, Events | None]:
    """Without an events file, the column `events` names the condition that starts at a scan."""
    roles = SERIES_ROLES[:1] if files.events else SERIES_ROLES
    names = {role.name: columns[role.name] for role in roles if role.name in columns}
    table, _ = read_table(files.data, roles, names, {}, encoding)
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
    if files.events:
        return table, None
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
    return table, Events(
        nothing, start_s + tr_s * scans.astype(np.float64), np.zeros(len(scans)), kind[scans], {}
    )


def declined_of(series: Sequence[Floats]) -> str | None:
    reasons = [why_not_percent(float(each.mean()), float(each.min())) for each in series]
    if any(reasons) and not all(reasons):
        raise InputError(
            "Only some of the series have had their baseline removed. Treat all alike."
        )
    return reasons[0]
