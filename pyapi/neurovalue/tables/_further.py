"""Columns that have no role of their own, such as covariates, read for a checked table's rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.tables._cells import Column, as_number
from neurovalue.tables._file_names import with_file_names
from neurovalue.tables._labels import in_one_spelling, join_labels, spelling_notes
from neurovalue.tables._sheet import normal_name, quoted
from neurovalue.tables._table import Labels, Table

Further = Floats | Labels
"""Numbers, with NaN where they are missing, or labels."""


def normal_names(names: Any, argument: str) -> tuple[str, ...]:
    """Column names without repeats, from None, one name or several."""
    several = [names] if isinstance(names, str) else names
    if several is None:
        return ()
    if isinstance(several, Iterable):
        several = list(several)
    if not isinstance(several, list) or not all(_is_name(name) for name in several):
        raise InputError(f"{argument} must name columns of the table, not {names!r:.60}.")
    unique: dict[str, str] = {}
    for name in several:
        unique.setdefault(normal_name(name), name.strip())
    return tuple(unique.values())


def normal_single_name(name: Any, argument: str) -> str | None:
    """One column's name, or None."""
    if name is None:
        return None
    if not _is_name(name):
        raise InputError(f"{argument} must name one column of the table, not {name!r:.60}.")
    return str(name).strip()


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(name.strip())


def role_of(table: Table, name: str) -> str | None:
    """The role that the column of this name was read for, if it has one."""
    roles = table.positions[0]
    position = table.sheets[0].find(name)
    if position is None:
        return normal_name(name) if normal_name(name) in roles else None
    return next((role for role, place in roles.items() if place == position), None)


def other_names(table: Table, but_roles: Sequence[str]) -> list[str]:
    """The names of every file's columns, without those that were read for these roles."""
    names: dict[str, str] = {}
    for sheet, roles in zip(table.sheets, table.positions, strict=True):
        taken = {roles[role] for role in but_roles if role in roles}
        for position, name in enumerate(map(str, sheet.frame.columns)):
            if position not in taken and name.strip():
                names.setdefault(normal_name(name), name.strip())
    return list(names.values())


def further_labels(table: Table, name: str) -> Labels:
    """The column's cells as labels, even where they are numbers."""
    return in_one_spelling(join_labels(_cells(table, name)))


def further_notes(table: Table, name: str) -> list[str]:
    """The `spelling_notes` of a column of labels, unless it had them as a role."""
    if role_of(table, name):
        return []
    return spelling_notes(name, join_labels(_cells(table, name)).names)


def further_column(table: Table, name: str) -> Further:
    """Numbers if most of the column's distinct cells are numbers, and labels otherwise.

    So a slip among numbers is an error, and does not turn every number into a level.
    """
    parts = _cells(table, name)
    if any(map(_holds_numbers, parts)):
        return np.concatenate([part.numbers() for part in parts])
    return in_one_spelling(join_labels(parts))


def is_missing(column: Further) -> NDArray[np.bool_]:
    """For each row, whether its cell is empty."""
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def _cells(table: Table, name: str) -> list[Column]:
    parts = []
    for index, sheet in enumerate(with_file_names(table.sheets, [name])):
        position = sheet.find(name)
        if position is None:
            position = table.positions[index].get(normal_name(name))
        if position is None:
            raise InputError(f"{sheet.source} has no column {quoted(name)}. {sheet.listing()}")
        rows = table.row[table.sheet == index]
        parts.append(Column(sheet, position, rows, table.decimal_marks[index]))
    return parts


def _holds_numbers(part: Column) -> bool:
    dtype = part.sheet.frame.dtypes.iloc[part.position]
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "biuf":
        return False  # the user made these numbers into categories
    if dtype.kind in "biuf":
        return True
    texts = [text for text in part.distinct[1][:1000] if text]
    return 2 * sum(as_number(text) is not None for text in texts) > len(texts)
