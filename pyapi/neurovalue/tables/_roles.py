"""From sheets to one checked table, whose columns are known by their roles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._wording import natural
from neurovalue.tables._cells import Column, as_text
from neurovalue.tables._file_names import with_file_names
from neurovalue.tables._labels import in_one_spelling, join_labels, spelling_notes, spelt_alike
from neurovalue.tables._probabilities import probabilities
from neurovalue.tables._sheet import Sheet, listed, normal_name, quoted
from neurovalue.tables._table import Dropped, Table

Where = Mapping[str, object]
"""For each column or role, the value to keep, or a list of them."""


@dataclass(frozen=True)
class Role:
    name: str
    kind: Literal["label", "number", "count", "flag", "probability"]
    required: bool = True
    stands_in_for: str | None = None
    """A required role that this one can replace. Only one of the two is read."""


def normal_where(where: Where | None) -> dict[str, tuple[str, ...]]:
    """Each column's wanted values, as text."""
    if not isinstance(where, Mapping | None):
        raise InputError(f"where must map columns to values, as in {{'look': 1}}, not {where!r}.")

    def several(wanted: Any) -> Iterable[Any]:
        is_list = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes)
        return wanted if is_list else [wanted]

    return {str(k): tuple(sorted(map(as_text, several(v)))) for k, v in (where or {}).items()}


def bind(
    sheets: Sequence[Sheet],
    roles: Sequence[Role],
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
) -> Table:
    """Find, filter and check the roles' columns. `columns` gives the user's name for a role."""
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
    rows = _filter(sheets, found, normal_where(where))
    filtered = sum(len(sheet.frame) - len(kept) for sheet, kept in zip(sheets, rows, strict=True))
    labels = {}
    numbers = {}
    unselected = {}
    notes = list(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    roles = [role for role in roles if role.name in found[0]]
    for name, position in found[0].items():
        columns_here = list(map(str, sheets[0].frame.columns))
        if list(map(normal_name, columns_here)).count(normal_name(columns_here[position])) > 1:
            notes.append(f"Of the columns named alike, {name} is {quoted(columns_here[position])}.")
    amounts = [role.name for role in roles if role.kind in ("number", "probability")]
    commas = [
        any(Column(sheet, places[name], kept[:1000]).shows_decimal_comma() for name in amounts)
        for sheet, places, kept in zip(sheets, found, rows, strict=True)
    ]

    def cells(role: str) -> list[Column]:
        return list(map(Column, sheets, [places[role] for places in found], rows, commas))

    chances = {role.name: cells(role.name) for role in roles if role.kind == "probability"}
    shares = [probabilities({n: c[i] for n, c in chances.items()}) for i in range(len(sheets))]
    for role in roles:
        parts = cells(role.name)
        if role.kind == "label":
            as_typed = join_labels(parts)
            labels[role.name] = in_one_spelling(as_typed)
            notes += spelling_notes(role.name, as_typed.names)
            empty = not labels[role.name].names
            if filtered:
                whole = [replace(p, rows=np.arange(len(p.sheet.frame))) for p in parts]
                seen = {"", *labels[role.name].names, *(t for p in parts for t in p.distinct[1])}
                spelt = spelt_alike([part.spellings[1] for part in whole])
                absent = {text for texts in spelt for text in texts} - seen
                unselected[role.name] = tuple(sorted(absent, key=natural))
        else:
            read = {"number": Column.numbers, "count": Column.counts, "flag": Column.flags}
            numbers[role.name] = np.concatenate(
                [share[role.name] for share in shares]
                if role.name in chances
                else [read[role.kind](part) for part in parts]
            )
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
        decimal_commas=commas,
    )


def normal_columns(columns: Mapping[str, str] | None, roles: Sequence[Role]) -> dict[str, str]:
    """The user's column name for each role that has one."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map roles to column names, not {columns!r}.")
    renamed = {normal_name(role): str(name) for role, name in (columns or {}).items()}
    names = [role.name for role in roles]
    if unknown := renamed.keys() - set(names):
        raise InputError(
            f"{quoted(min(unknown))} is not a role. In --column ROLE=NAME, the roles are "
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
                    f"{role.name} needs another. Name it with --column {role.name}=NAME."
                )
            message = (
                f"{sheet.source} has no column for {' or '.join(choices)}. {sheet.listing()} "
                f"Name yours with --column {role.name}=NAME "
                f"(in Python, columns={{'{role.name}': NAME}})."
            )
            if role.name in ("subject", "session", "neuron") and sheet.path is not None:
                message += f" To use each file's name, give --column {role.name}=@file."
            raise InputError(message)
    return found


def _filter(
    sheets: Sequence[Sheet], found: Sequence[Mapping[str, int]], where: Mapping[str, Sequence[str]]
) -> list[NDArray[np.intp]]:
    """Each sheet's rows that have, in every named column, one of the wanted values."""
    keep = [np.ones(len(sheet.frame), np.bool_) for sheet in sheets]
    for name, values in where.items():
        parts = []
        for sheet, roles in zip(sheets, found, strict=True):
            position = roles.get(normal_name(name), sheet.find(name))
            if position is None:
                raise InputError(
                    f"{sheet.source} has no column {quoted(name)} for --where. {sheet.listing()}"
                )
            parts.append(Column(sheet, position, np.arange(len(sheet.frame))))
        wanted = [np.zeros_like(rows) for rows in keep]
        for value in values:
            hits = [part.matches(value) for part in parts]
            if not any(hit.any() for hit in hits):
                examples = listed(join_labels(parts).names, 12)
                raise InputError(
                    f"{sheets[0].source}: no row has {quoted(value)} in column {quoted(name)}, "
                    f"so --where keeps nothing. That column holds {examples}."
                )
            wanted = [a | b for a, b in zip(wanted, hits, strict=True)]
        keep = [a & b for a, b in zip(keep, wanted, strict=True)]
    if not any(rows.any() for rows in keep):
        raise InputError(f"{sheets[0].source}: no row meets all of the --where conditions at once.")
    return [np.flatnonzero(rows) for rows in keep]
