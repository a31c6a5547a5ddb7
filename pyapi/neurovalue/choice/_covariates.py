"""Columns such as age and sex, as numbers for each session."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue.choice._pairs import Mask
from neurovalue.choice._sessions import Sessions
from neurovalue.tables import Labels, Table
from neurovalue.tables._codes import Codes
from neurovalue.tables._further import further_column
from neurovalue.tables._sheet import quoted

_MOST_LEVELS = 50
EMPTY_LEVEL = "A cell that says None or NA counts as empty, so respell a level of that name."


class Term(NamedTuple):
    """A covariate's slope, or one of its levels against the first."""

    covariate: str
    name: str
    values: Floats
    """(sessions,), in `unit`s. NaN where the covariate is missing."""
    unit: float
    """A slope's standard deviation, so that a prior suits it whatever it is measured in."""


@dataclass(frozen=True)
class Covariates:
    terms: tuple[Term, ...]
    n_sessions: int

    @property
    def matrix(self) -> Floats:
        """(sessions, terms)."""
        return np.array([term.values for term in self.terms]).reshape(-1, self.n_sessions).T

    @property
    def known(self) -> Mask:
        """The sessions that have every covariate."""
        return np.asarray(~np.isnan(self.matrix).any(axis=1))


def read_covariates(table: Table, names: Sequence[str], sessions: Sessions) -> Covariates:
    terms = [term for name in names for term in terms_of(table, name, sessions)]
    return Covariates(tuple(terms), len(sessions))


def terms_of(table: Table, name: str, sessions: Sessions) -> list[Term]:
    column = further_column(table, name)
    is_text = isinstance(column, Labels)
    numbers = (
        np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Labels) else column
    )
    values = _by_session(table, name, numbers, sessions)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        raise InputError(
            f"{table.source}: the covariate {quoted(name)} is "
            f"{'the same for everyone' if len(distinct) else 'empty'}. Leave it out of "
            f"{option('covariates')}.{f' {EMPTY_LEVEL}' if is_text else ''}"
        )
    if is_text and len(distinct) > _MOST_LEVELS:
        raise InputError(
            f"{table.source}: the covariate {quoted(name)} has {len(distinct):,} levels, and the "
            f"limit is {_MOST_LEVELS}. Give it as numbers, or merge some."
        )
    if isinstance(column, Labels):
        return level_terms(name, column.names, np.nan_to_num(values, nan=-1).astype(np.intp))
    unit = float(np.nanstd(values))
    return [Term(name, name, (values - np.nanmean(values)) / unit, unit)]


def level_terms(covariate: str, names: Sequence[str], codes: Codes) -> list[Term]:
    """One for each level that occurs, but the first."""
    first, *others = np.unique(codes[codes >= 0])
    return [
        Term(
            covariate,
            f"{covariate}: {names[level]} against {names[first]}",
            np.where(codes < 0, np.nan, codes == level),
            1.0,
        )
        for level in others
    ]


def _by_session(table: Table, name: str, numbers: Floats, sessions: Sessions) -> Floats:
    """A session without a value takes its person's, if they have only one."""
    least, most = _extremes(sessions.of_row, len(sessions), numbers)
    if (varies := least < most).any():
        session = int(varies.argmax())
        rows = np.flatnonzero((sessions.of_row == session) & ~np.isnan(numbers))
        row = int(rows[(numbers[rows] != numbers[rows[0]]).argmax()])
        raise InputError(
            f"{table.place(row)}: the covariate {quoted(name)} changes within the trials of "
            f"subject {sessions.name(session)}. It must have one value for each person and visit."
        )
    own_least, own_most = _extremes(sessions.person, len(sessions.people), least)
    constant = np.where(own_least == own_most, own_least, np.nan)
    return np.where(np.isnan(least), constant[sessions.person], least)


def _extremes(owner: Codes, n: int, numbers: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of each owner's numbers, or NaN. The owner -1 is nobody."""
    least = np.full(n + 1, np.nan)
    most = np.full(n + 1, np.nan)
    np.fmin.at(least, owner, numbers)
    np.fmax.at(most, owner, numbers)
    return least[:n], most[:n]
