"""From sheets to one checked table, whose columns are known by their roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._spelling import column_option
from neurovalue._wording import natural
from neurovalue.tables._cells import Column
from neurovalue.tables._file_names import with_file_names
from neurovalue.tables._labels import in_one_spelling, join_labels, spelling_notes, spelt_alike
from neurovalue.tables._probabilities import probabilities
from neurovalue.tables._sheet import Sheet, normal_name, quoted
from neurovalue.tables._table import Dropped, Labels, Table
from neurovalue.tables._where import Where, normal_where, select_rows

_READERS = {"number": Column.numbers, "count": Column.counts, "flag": Column.flags}


@dataclass(frozen=True)
class Role:
    name: str
    kind: Literal["label", "number", "count", "flag", "probability"]
    required: bool = True
    stands_in_for: str | None = None
    """A required role that this one can replace. Only one of the two is read."""


def bind(
    sheets: Sequence[Sheet],
    roles: Sequence[Role],
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    named: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Find, filter and check the roles' columns.

    `columns` gives the user's name for a role. `named` has, for a role, the labels that the user's
    options name, which are never missing.
    """
    renamed = normal_columns(columns, roles)
    sheets = with_file_names(sheets, renamed.values())
    found = [_find_roles(sheet, roles, renamed) for sheet in sheets]
    for sheet, positions in zip(sheets, found, strict=True):
        if not len(sheet.frame):
            raise InputError(f"{sheet.source} is empty: it has column names but no rows.")
        if differing := positions.keys() ^ found[0].keys():
            raise InputError(
                f"Only one of {sheets[0].source} and {sheet.source} has a column for "
                f"{min(differing)}. Give every file the same columns."
            )
    sheets = [_naming(*each, named or {}) for each in zip(sheets, found, strict=True)]
    sheets, rows = select_rows(sheets, found, normal_where(where))
    filtered = sum(len(sheet.frame) - len(kept) for sheet, kept in zip(sheets, rows, strict=True))
    roles = [role for role in roles if role.name in found[0]]
    marks = [_decimal_mark(roles, *each) for each in zip(sheets, found, rows, strict=True)]

    def cells(role: str) -> list[Column]:
        return list(map(Column, sheets, [places[role] for places in found], rows, marks))

    notes = list(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    notes += _notes_on_namesakes(sheets[0], found[0])
    chances = {role.name: cells(role.name) for role in roles if role.kind == "probability"}
    shares = [probabilities({n: c[i] for n, c in chances.items()}) for i in range(len(sheets))]
    labels = {}
    numbers = {}
    unselected = {}
    for role in roles:
        parts = cells(role.name)
        if role.kind == "label":
            as_typed = join_labels(parts)
            labels[role.name] = in_one_spelling(as_typed)
            notes += spelling_notes(role.name, as_typed.names)
            empty = not labels[role.name].names
            if filtered:
                unselected[role.name] = _unselected(parts, labels[role.name])
        else:
            if role.kind == "probability":
                read = [share[role.name] for share in shares]
            else:
                read = [_READERS[role.kind](part) for part in parts]
            numbers[role.name] = np.concatenate(read)
            empty = bool(np.isnan(numbers[role.name]).all())
        if empty and (role.required or role.stands_in_for):
            raise InputError(f"{sheets[0].source}: the column for {role.name} is empty.")
        if empty:
            labels.pop(role.name, None)
            numbers.pop(role.name, None)
            notes.append(f"The column for {role.name} is empty, and was ignored.")
    return Table(
        labels=labels,
        numbers=numbers,
        sheets=sheets,
        sheet=np.repeat(np.arange(len(sheets)), [len(kept) for kept in rows]),
        row=np.concatenate(rows),
        dropped=(Dropped(reason="not selected by --where", rows=filtered),) if filtered else (),
        notes=tuple(notes),
        unselected=unselected,
        positions=found,
        decimal_marks=marks,
    )


def _naming(sheet: Sheet, places: Mapping[str, int], named: Mapping[str, Sequence[str]]) -> Sheet:
    for role in named.keys() & places.keys():
        sheet = sheet.naming(places[role], named[role])
    return sheet


def _decimal_mark(
    roles: Sequence[Role], sheet: Sheet, places: Mapping[str, int], rows: NDArray[np.intp]
) -> str:
    """The one that the sheet's amounts show, if they show any."""
    positions = [places[role.name] for role in roles if role.kind in ("number", "probability")]
    amounts = [Column(sheet, position, rows[:1000]) for position in positions]
    for mark in ",.":
        if any(column.shows_decimal(mark) for column in amounts):
            return mark
    return ""


def _notes_on_namesakes(sheet: Sheet, places: Mapping[str, int]) -> list[str]:
    names = list(map(str, sheet.frame.columns))
    normal = list(map(normal_name, names))
    return [
        f"Of the columns named alike, {role} is {quoted(names[position])}."
        for role, position in places.items()
        if normal.count(normal[position]) > 1
    ]


def _unselected(parts: Sequence[Column], kept: Labels) -> tuple[str, ...]:
    """The labels that only rows outside `parts` have."""
    whole = [replace(part, rows=np.arange(len(part.sheet.frame))) for part in parts]
    seen = {"", *kept.names, *(text for part in parts for text in part.distinct[1])}
    spelt = spelt_alike([part.spellings[1] for part in whole])
    absent = {text for texts in spelt for text in texts} - seen
    return tuple(sorted(absent, key=natural))


def normal_columns(columns: Mapping[str, str] | None, roles: Sequence[Role]) -> dict[str, str]:
    """The user's column name for each role that has one."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map roles to column names, not {columns!r}.")
    renamed = {normal_name(role): str(name) for role, name in (columns or {}).items()}
    names = [role.name for role in roles]
    if unknown := renamed.keys() - set(names):
        raise InputError(
            f"{quoted(min(unknown))} is not a role. In {column_option('ROLE')}, the roles are "
            f"{', '.join(names)}."
        )
    for role in roles:
        if role.name in renamed and role.stands_in_for in renamed:
            raise InputError(f"Name a column for {role.stands_in_for} or {role.name}, not both.")
    return renamed


def _find_roles(sheet: Sheet, roles: Sequence[Role], renamed: Mapping[str, str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for role_name, name in renamed.items():
        if (position := sheet.find(name)) is None:
            raise InputError(
                f"{sheet.source} has no column {quoted(name)}, which was named for {role_name}. "
                + sheet.listing()
            )
        found[role_name] = position
    taken = set(found.values())
    for role in roles:
        rivals = [role.stands_in_for, *(r.name for r in roles if r.stands_in_for == role.name)]
        if role.name not in found and not any(rival in found for rival in rivals):
            position = sheet.find(role.name)
            if position is not None and position not in taken:
                found[role.name] = position
    for role in roles:
        choices = [role.name, *(r.name for r in roles if r.stands_in_for == role.name)]
        if role.required and not any(choice in found for choice in choices):
            if (position := sheet.find(role.name)) is not None:
                taker = next(name for name, place in found.items() if place == position)
                raise InputError(
                    f"{sheet.source}: the column {role.name!r} was named for {taker}, so "
                    f"{role.name} needs another. Name it with {column_option(role.name)}."
                )
            message = (
                f"{sheet.source} has no column for {' or '.join(choices)}. {sheet.listing()} "
                f"Name yours with {column_option(role.name)}."
            )
            if role.name in ("subject", "session", "neuron") and sheet.path is not None:
                message += f" To use each file's name, give {column_option(role.name, '@file')}."
            raise InputError(message)
    return found
