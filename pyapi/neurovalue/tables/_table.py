"""A checked table, which counts the rows that it loses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue._wording import counted
from neurovalue.tables._codes import combine, first_rows
from neurovalue.tables._sheet import Sheet


@dataclass(frozen=True)
class Labels:
    """Each row's index into `names`, which are in natural order, or -1 where it is missing."""

    codes: NDArray[np.intp]
    names: tuple[str, ...]


@result
class Dropped:
    """Rows that were read and not analysed."""

    reason: str
    rows: int


@dataclass(frozen=True)
class Table:
    """The rows that `where` kept. Missing numbers and flags are NaN."""

    labels: Mapping[str, Labels]
    numbers: Mapping[str, Floats]
    sheets: Sequence[Sheet]
    sheet: NDArray[np.intp]
    row: NDArray[np.intp]
    """With `sheet`, where each row came from."""
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]
    unselected: Mapping[str, tuple[str, ...]]
    """For each role of labels, those of which `where` kept no row."""
    positions: Sequence[Mapping[str, int]] = ()
    """For each sheet, the column of each role."""
    decimal_marks: Sequence[str] = ()
    """For each sheet, the one that its amounts show, if any."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def rows_read(self) -> int:
        return sum(len(sheet.frame) for sheet in self.sheets)

    @property
    def source(self) -> str:
        others = len(self.sheets) - 1
        return self.sheets[0].source + (f" and {others} more" if others else "")

    def place(self, index: int, *, short: bool = False) -> str:
        """Where a row came from. A `short` place has no path, so that a result may hold it."""
        sheet = self.sheets[int(self.sheet[index])]
        place = sheet.place(int(self.row[index]))
        if not short:
            return place
        file = f" of file {self.sheet[index] + 1}" if len(self.sheets) > 1 else ""
        return place.removeprefix(f"{sheet.source}, ") + file

    def refuse(self, bad: NDArray[np.bool_], role: str, rule: str) -> None:
        """Raise for the first bad row, with its number for that role, and then the rule."""
        if bad.any():
            row = int(bad.argmax())
            raise InputError(f"{self.place(row)}: {role} is {self.numbers[role][row]:g}{rule}")

    def has(self, role: str) -> bool:
        return role in self.labels or role in self.numbers

    def missing(self, role: str) -> NDArray[np.bool_]:
        return self.labels[role].codes < 0 if role in self.labels else np.isnan(self.numbers[role])

    def drop(self, rows: NDArray[np.bool_], reason: str) -> Self:
        """The table without these rows, which are counted."""
        if not rows.any():
            return self
        if rows.all():
            raise InputError(f"{self.source}: no rows are left to analyse (cause: {reason}).")
        dropped = Dropped(reason=reason, rows=int(rows.sum()))
        return replace(self.take(~rows), dropped=(*self.dropped, dropped))

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return replace(
            self,
            labels={role: replace(c, codes=c.codes[rows]) for role, c in self.labels.items()},
            numbers={role: column[rows] for role, column in self.numbers.items()},
            sheet=self.sheet[rows],
            row=self.row[rows],
        )

    def drop_missing(self, *roles: str) -> Self:
        """Without the rows that lack any of these roles, of those that the table has."""
        table = self
        for role in roles:
            if table.has(role):
                table = table.drop(table.missing(role), f"{role} is missing")
        return table

    def noted(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def copies(self) -> NDArray[np.bool_]:
        """The rows that agree with an earlier one in every role."""
        codes = [labels.codes + 1 for labels in self.labels.values()]
        codes += [pd.factorize(column)[0] + 1 for column in self.numbers.values()]
        key = combine(*codes)
        return first_rows(key)[key] < np.arange(len(self))

    def note_copies(self, copies: NDArray[np.bool_], lacking: str) -> Self:
        """Count the rows that may be copies, and that stay because no role tells."""
        if not copies.any():
            return self
        return self.noted(
            f"Possible duplicates: {counted(int(copies.sum()), 'row')}, with the same entries as "
            f"an earlier row. Without a {lacking} number, a copy cannot be told from a true "
            "repeat, so all of them count."
        )
