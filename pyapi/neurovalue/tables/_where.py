"""Which rows a user's conditions keep."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue._wording import split_condition
from neurovalue.tables._cells import MISSING, Column, as_number, as_text
from neurovalue.tables._labels import join_labels
from neurovalue.tables._sheet import Sheet, listed, normal_name, quoted

Where = Mapping[str, object]
"""For each column or role, the value to keep, or a list of them.

A name may end in !=, <, <=, > or >=, as in {"age>=": 18}.
"""
Mask = NDArray[np.bool_]
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Selected(NamedTuple):
    sheets: list[Sheet]
    """They know which labels the conditions named."""
    rows: list[NDArray[np.intp]]


def normal_where(where: Where | None) -> dict[str, tuple[str, ...]]:
    """Each condition's values, as text."""
    if not isinstance(where, Mapping | None):
        raise InputError(f"where must map columns to values, as in {{'look': 1}}, not {where!r}.")

    def several(wanted: Any) -> Iterable[Any]:
        is_list = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes)
        return wanted if is_list else [wanted]

    return {str(k): tuple(sorted(map(as_text, several(v)))) for k, v in (where or {}).items()}


def limit_of(name: str, sign: str, value: str) -> float:
    """The number that a column is compared with."""
    limit = as_number(value)
    if limit is None:
        raise InputError(
            f"In {option('where')}, {name} {sign} {quoted(value)} needs a number after the sign."
        )
    return limit


def select_rows(
    sheets: Sequence[Sheet],
    roles: Sequence[Mapping[str, int]],
    where: Mapping[str, Sequence[str]],
) -> Selected:
    """Each sheet's rows that meet every condition. `roles` has each sheet's columns by role."""
    sheets = list(sheets)
    keep = [np.ones(len(sheet.frame), np.bool_) for sheet in sheets]
    for key, values in where.items():
        is_a_name = sheets[0].find(key) is not None
        name, sign = (key, "=") if is_a_name else split_condition(key)
        positions = [_position(*each, name) for each in zip(sheets, roles, strict=True)]
        if sign in ORDERS:
            met = _in_order(_columns(sheets, positions), name, sign, values)
        else:
            naming = [s.naming(k, values) for s, k in zip(sheets, positions, strict=True)]
            met = _equal_to_any(_columns(naming, positions), name, values, sign == "=")
            if sign == "!=":
                met = [~each for each in met]
            else:
                sheets = naming
        keep = [kept & meets for kept, meets in zip(keep, met, strict=True)]
    if not any(rows.any() for rows in keep):
        raise InputError(
            f"{sheets[0].source}: no row meets all of the {option('where')} conditions at once."
        )
    return Selected(sheets, [np.flatnonzero(rows) for rows in keep])


def _position(sheet: Sheet, roles: Mapping[str, int], name: str) -> int:
    position = roles.get(normal_name(name), sheet.find(name))
    if position is None:
        raise InputError(
            f"{sheet.source} has no column {quoted(name)} for {option('where')}. {sheet.listing()}"
        )
    return position


def _columns(sheets: Sequence[Sheet], positions: Sequence[int]) -> list[Column]:
    places = zip(sheets, positions, strict=True)
    return [Column.whole(sheet, position) for sheet, position in places]


def _in_order(parts: Sequence[Column], name: str, sign: str, values: Sequence[str]) -> list[Mask]:
    """A missing cell is neither above nor below anything."""
    limits = np.array([limit_of(name, sign, value) for value in values])
    return [ORDERS[sign](part.numbers()[:, None], limits).all(axis=1) for part in parts]


def _equal_to_any(
    parts: Sequence[Column], name: str, values: Sequence[str], must_occur: bool
) -> list[Mask]:
    """A word such as NA that no cell spells stands for the missing cells."""
    equal = [np.zeros(len(part.rows), np.bool_) for part in parts]
    for value in values:
        hits = [part.matches(value) for part in parts]
        if value.casefold() in MISSING and not any(hit.any() for hit in hits):
            hits = [part.matches("") for part in parts]
        if must_occur and not any(hit.any() for hit in hits):
            examples = listed(join_labels(parts).names, 12)
            raise InputError(
                f"{parts[0].sheet.source}: no row has {quoted(value)} in column {quoted(name)}, "
                f"so {option('where')} keeps nothing. That column holds {examples}."
            )
        equal = [before | hit for before, hit in zip(equal, hits, strict=True)]
    return equal
