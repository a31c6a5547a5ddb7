"""Which person, and which of their visits, each row of a table belongs to."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import column_option, option
from neurovalue._wording import counted
from neurovalue.choice._pairs import Mask
from neurovalue.tables import Table
from neurovalue.tables._cells import folded
from neurovalue.tables._codes import Codes
from neurovalue.tables._sheet import listed, quoted

MOST_VISITS = 12
_EMPTY_VISIT = "A cell that says None or NA counts as empty, unless --baseline names it."
_FIRST = re.compile(
    r"(ses-)?(baseline|base|bl|before|screening|first|initial"
    r"|pre(test|op|treatment|training|surgery|drug|\d+|[-_ ]\w+)?)"
)


@dataclass(frozen=True)
class Sessions:
    """A session is one visit of one person. Without visits, each person has one."""

    people: tuple[str, ...]
    visits: tuple[str, ...]
    """The baseline is first. There are none, or at least two."""
    person: Codes
    visit: Codes
    """These two have an entry for each session."""
    of_row: Codes
    """Each row's session, or -1."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.person)

    @classmethod
    def by_person(cls, table: Table, *notes: str) -> Self:
        subjects = table.labels["subject"]
        person = np.arange(len(subjects.names))
        return cls(subjects.names, (), person, np.zeros_like(person), subjects.codes, notes)

    @classmethod
    def of(cls, table: Table, baseline: str | None) -> Self:
        visits = _visits_in_order(table, baseline)
        if len(visits) > MOST_VISITS:
            return cls.by_person(
                table,
                f"The column for visit has {len(visits):,} labels, and at most {MOST_VISITS} can "
                "be compared, so each person's visits are pooled. Number them alike for everyone.",
            )
        if len(visits) == 1 and (blank := int(table.missing("visit").sum())):
            return cls.by_person(
                table,
                f"All visits are {quoted(visits[0])}, but for {counted(blank, 'row')} without one, "
                f"and they are pooled. {_EMPTY_VISIT}",
            )
        if len(visits) < 2:
            return cls.by_person(table)
        labels = table.labels["visit"]
        subjects = table.labels["subject"]
        places = [visits.index(name) if name in visits else -1 for name in labels.names]
        visit = np.array([*places, -1])[labels.codes]
        notes = []
        has_none = (np.bincount(subjects.codes, visit >= 0) == 0)[subjects.codes]
        if has_none.any():
            visit[has_none] = 0
            notes.append(f"People without any visit count as seen once, at {quoted(visits[0])}.")
        known = visit >= 0
        keys, session = np.unique(
            (subjects.codes * len(visits) + visit)[known], return_inverse=True
        )
        of_row = np.full(len(table), -1)
        of_row[known] = session
        if unknown := int((~known).sum()):
            notes.append(
                f"{counted(unknown, 'row')} without a visit are in no comparison. {_EMPTY_VISIT}"
            )
        person, visit = np.divmod(keys, len(visits))
        return cls(subjects.names, tuple(visits), person, visit, of_row, tuple(notes))

    def count(self, rows: Mask) -> Floats:
        """(sessions,): how many of these rows each has."""
        return np.bincount(self.of_row[rows] + 1, minlength=len(self) + 1)[1:].astype(np.float64)

    def rows(self) -> list[Codes]:
        """Of each session."""
        order = np.argsort(self.of_row, kind="stable")
        starts = self.of_row[order].searchsorted(np.arange(len(self)))
        return np.split(order, starts)[1:]

    def name(self, session: int) -> str:
        person = self.people[self.person[session]]
        return f"{person} at visit {self.visits[self.visit[session]]}" if self.visits else person


def _visits_in_order(table: Table, baseline: str | None) -> list[str]:
    """In natural order, but for the baseline.

    By default that is the first of the well-attended visits, or one with a name such as pre.
    """
    names = []
    if table.has("visit"):
        labels = table.labels["visit"]
        names = [labels.names[code] for code in np.unique(labels.codes) if code >= 0]
    if baseline is None:
        likely = _well_attended(table) if 0 < len(names) <= MOST_VISITS else []
        likely.sort(key=lambda name: not _FIRST.fullmatch(folded(name)))
        return sorted(names, key=lambda name: name not in likely[:1])
    if folded(baseline) not in map(folded, names):
        remedy = f"Name the column with {column_option('visit')}."
        if names:
            remedy = f"The visits are {listed(names, MOST_VISITS)}."
        raise InputError(f"{option('baseline')} is {quoted(baseline)}, which is no visit. {remedy}")
    return sorted(names, key=lambda name: folded(name) != folded(baseline))


def _well_attended(table: Table) -> list[str]:
    """The visits that have at least half as many of the people who came twice as any has."""
    labels = table.labels["visit"]
    came = np.zeros((len(table.labels["subject"].names), len(labels.names) + 1), np.bool_)
    came[table.labels["subject"].codes, labels.codes] = True
    came = came[:, :-1]
    twice = came.sum(axis=1) > 1
    counts = (came[twice] if twice.any() else came).sum(axis=0)
    return [labels.names[code] for code in np.flatnonzero(2 * counts >= counts.max())]
