"""From the user's files to one table of choices, with the participants' columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue.choice._choice_table import OFFER_ROLES, PAIR, ROLES, roles_for
from neurovalue.choice._response_times import TIME_ROLES
from neurovalue.io._sheets import Paths, read_sheets
from neurovalue.studies._read import hashes_of, sheets_of
from neurovalue.studies._risk.result import RiskSettings
from neurovalue.tables import Role, Sheet, Table, bind
from neurovalue.tables._cells import Column
from neurovalue.tables._file_names import with_file_names
from neurovalue.tables._participants import ID_NAMES, with_participants

ALL_ROLES = tuple(dict.fromkeys([*ROLES, *OFFER_ROLES, *TIME_ROLES]))
_EITHER_KIND = (*ROLES, *(Role("gain", "number", False, name) for name in PAIR))
"""To find the header and the sheet by, before it is known which kind of table this is."""


class ReadChoices(NamedTuple):
    table: Table
    inputs: dict[str, str]
    """The SHA-256 of each file, by its path."""

    @property
    def identity(self) -> Table:
        """For a checkpoint, whose jobs depend on neither the visits nor the response times."""
        times = [role.name for role in TIME_ROLES]
        labels = {role: each for role, each in self.table.labels.items() if role != "visit"}
        numbers = {role: each for role, each in self.table.numbers.items() if role not in times}
        return replace(self.table, labels=labels, numbers=numbers)


def read_choices(
    table: pd.DataFrame | Paths,
    participants: pd.DataFrame | Paths | None,
    settings: RiskSettings,
    encoding: str | None,
) -> ReadChoices:
    columns = dict(settings.columns)
    sheets = sheets_of(table, _EITHER_KIND, columns, encoding)
    read = list(sheets)
    named = {
        "choice": settings.choice_labels,
        "cohort": [settings.reference or ""],
        "visit": [settings.baseline or ""],
    }
    if participants is not None:
        people = _participants(participants, [*columns.values(), *settings.covariates], encoding)
        read.append(people)
        subject = columns.get("subject", "subject")
        sheets = with_participants(with_file_names(sheets, [subject]), subject, people)
        has_cohort = "cohort" in columns or _is_filled(sheets[0], "cohort")
        if not has_cohort and people.find("group") is not None:  # as BIDS calls it
            columns["cohort"] = "group"
            note = "The participants' column 'group' was taken for the cohort."
            sheets[0] = replace(sheets[0], notes=(*sheets[0].notes, note))
    roles = [*roles_for(sheets[0], columns), *(r for r in TIME_ROLES if r.name in columns)]
    bound = bind(sheets, roles, columns, settings.where, named)
    return ReadChoices(bound, hashes_of(read))


def _is_filled(sheet: Sheet, name: str) -> bool:
    position = sheet.find(name)
    return position is not None and any(Column.whole(sheet, position).spellings[1])


def _participants(
    given: pd.DataFrame | Paths, expected: Sequence[str], encoding: str | None
) -> Sheet:
    if isinstance(given, pd.DataFrame):
        return replace(Sheet.of(given), source="the participants")
    sheets = read_sheets(given, [*ID_NAMES, "cohort", "group", *expected], encoding)
    if len(sheets) > 1:
        raise InputError(f"{option('participants')} takes one table, with a row for each person.")
    return sheets[0]
