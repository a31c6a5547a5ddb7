"""From the user's choices, in any of their layouts, to a checked table."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._spelling import column_option, option
from neurovalue.io._sheets import Paths
from neurovalue.search._look_table import ROLES, check_looks, has_looks
from neurovalue.search._wide import lengthened, offers_in_columns
from neurovalue.studies._read import hashes_of, sheets_of
from neurovalue.studies._search.result import SearchSettings
from neurovalue.tables import Labels, Role, Sheet, Table, bind
from neurovalue.tables._cells import FLAGS, Column

_MOSTLY = 0.9
_OTHER_MEANING = "The column available does not say which offers could be chosen, and was ignored."


@dataclass(frozen=True)
class Choices:
    bound: Table
    """As it was read."""
    table: Table
    has_looks: bool
    hashes: dict[str, str]


def read_choices(
    given: pd.DataFrame | Paths, settings: SearchSettings, encoding: str | None
) -> Choices:
    sheets = sheets_of(given, ROLES, settings.columns, encoding)
    hashes = hashes_of(sheets)
    earlier = itertools.accumulate((len(sheet.frame) for sheet in sheets), initial=0)
    sheets = [_lengthened(*each, settings) for each in zip(sheets, earlier, strict=False)]
    bound = bind(sheets, _roles(sheets[0], settings), settings.columns, settings.where)
    table = _with_sound_availability(bound, "available" in settings.columns)
    if not table.has("session"):
        one_session = Labels(np.zeros(len(table), np.intp), ("1",))
        table = replace(table, labels={**table.labels, "session": one_session})
        table = table.noted("There is no session column, so each person has one session.")
    table = check_looks(table, settings.attributes)
    was_wide = any(sheet.origin is not None for sheet in sheets)
    return Choices(bound, table, not was_wide and has_looks(table), hashes)


def _has(sheet: Sheet, role: str, settings: SearchSettings) -> bool:
    return role in settings.columns or sheet.find(role) is not None


def _lengthened(sheet: Sheet, earlier_rows: int, settings: SearchSettings) -> Sheet:
    if not len(sheet.frame):
        raise InputError(f"{sheet.source} is empty: it has column names but no rows.")
    if not settings.offers and _has(sheet, "offer", settings):
        return sheet
    stems = [settings.columns.get("value", "value"), *settings.attributes]
    offers = settings.offers or offers_in_columns(sheet, stems)
    if not offers and _has(sheet, "value", settings):
        return sheet  # `bind` says which columns it lacks
    if len(offers) < 2:
        raise InputError(
            f"{sheet.source} has no column for offer, and none such as value1 and value2. "
            f"{sheet.listing()} With a row for each offer, name yours with "
            f"{column_option('offer')} and {column_option('value')}. With a row for each trial, "
            f"name each of its offers with {option('offers')}."
        )
    is_guess = not settings.offers
    return lengthened(sheet, offers, settings.columns, settings.attributes, is_guess, earlier_rows)


def _roles(sheet: Sheet, settings: SearchSettings) -> Sequence[Role]:
    may_lack_sessions = sheet.origin is not None or _has(sheet, "subject", settings)
    optional = {
        "value": bool(settings.attributes),
        "session": may_lack_sessions and not _has(sheet, "session", settings),
    }
    roles = [replace(role, required=False) if optional.get(role.name) else role for role in ROLES]
    if "available" not in settings.columns and not _is_yes_or_no(sheet, "available"):
        return [role for role in roles if role.name != "available"]
    return roles


def _is_yes_or_no(sheet: Sheet, name: str) -> bool:
    """But for a slip here and there."""
    if (position := sheet.find(name)) is None:
        return False
    codes, texts = Column.whole(sheet, position).spellings
    is_flag = np.array([not text or text.casefold() in FLAGS for text in texts])
    return bool(is_flag[codes].mean() > _MOSTLY)


def _with_sound_availability(table: Table, is_named: bool) -> Table:
    """A column that merely has the name may count the offers, or say what is left after a look."""
    if not table.has("available"):
        is_there = not is_named and table.sheets[0].find("available") is not None
        return table.noted(_OTHER_MEANING) if is_there else table
    numbers = dict(table.numbers)
    available = numbers.pop("available")
    if not (available == 1).any():
        available = np.nan_to_num(available, nan=1)
        table = table.noted("The column available has only no and empty cells, so empty is yes.")
    taken = available[table.numbers["accepted"] == 1]
    if not is_named and 2 * np.sum(taken == 0) > len(taken):
        return replace(table, numbers=numbers).noted(_OTHER_MEANING)
    return replace(table, numbers={**numbers, "available": available})
