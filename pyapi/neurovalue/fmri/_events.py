"""What the rows of an events file mean, and one person's events over all runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._wording import counted
from neurovalue.tables import Role, Table

ROLES = (Role("onset", "number"), Role("duration", "number"), Role("trial_type", "label"))
EARLIEST_S = -60.0


@dataclass(frozen=True)
class Events:
    """Each array is (events,), in the order of time."""

    run: NDArray[np.intp]
    onset: Floats
    duration: Floats
    kind: NDArray[np.str_]
    numbers: Mapping[str, Floats]
    """Further columns, with NaN for a missing entry."""

    @property
    def kinds(self) -> list[str]:
        return sorted(set(self.kind.tolist()))

    def column(self, name: str) -> Floats:
        return self.numbers.get(name, np.full(len(self.run), np.nan))


def of_runs(events: Events, runs: Sequence[int]) -> Events:
    """Only these, in rising order, and numbered from 0."""
    rows = np.isin(events.run, runs)
    return Events(
        np.searchsorted(runs, events.run[rows]),
        events.onset[rows],
        events.duration[rows],
        events.kind[rows],
        {name: column[rows] for name, column in events.numbers.items()},
    )


def check_events(table: Table, scans: int, tr_s: float, image: str) -> Table:
    table = table.drop_missing("onset", "trial_type")
    end_s = scans * tr_s
    onset = table.numbers["onset"]
    duration = np.nan_to_num(table.numbers["duration"])
    late = (
        f"is past the end of {image}, whose {scans:,} scans of {tr_s:g} s last {end_s:g} s. Check "
        "that the file belongs to this run, that its times are in seconds, and the TR."
    )
    for bad, cause in (
        (duration < 0, "cannot have a negative duration."),
        (onset < EARLIEST_S, "is long before the first scan. Count onsets from that scan."),
        ((onset >= end_s) | (onset + duration > end_s + tr_s), late),
    ):
        if bad.any():
            row = int(bad.argmax())
            event = f"the event at {onset[row]:g} s that lasts {duration[row]:g} s"
            raise InputError(f"{table.place(row)}: {event} {cause}")
    if unknown := int(table.missing("duration").sum()):
        table = table.noted(f"{counted(unknown, 'event')} without a duration counted as instants.")
    return table


def events_of(table: Table) -> Events:
    """Of one run."""
    labels = table.labels["trial_type"]
    numbers = dict(table.numbers)
    onset = numbers.pop("onset")
    duration = np.nan_to_num(numbers.pop("duration"))
    kind = np.array(labels.names)[labels.codes]
    return Events(np.zeros(len(table), np.intp), onset, duration, kind, numbers)


def joined(runs: Sequence[Events]) -> Events:
    run = np.repeat(np.arange(len(runs)), [len(each.run) for each in runs])
    onset = np.concatenate([each.onset for each in runs])
    order = np.lexsort((onset, run))
    names = sorted({n for each in runs for n in each.numbers})
    return Events(
        run[order],
        onset[order],
        np.concatenate([each.duration for each in runs])[order],
        np.concatenate([each.kind for each in runs])[order],
        {name: np.concatenate([each.column(name) for each in runs])[order] for name in names},
    )
