"""When each row was recorded, and what the tests are to hold equal."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurovalue._errors import InputError
from neurovalue._wording import without_digits
from neurovalue.tables import Labels, Table
from neurovalue.tables._cells import as_number
from neurovalue.tables._codes import Codes, combine, distinct, first_rows, occurrence
from neurovalue.tables._further import (
    Further,
    further_column,
    further_labels,
    further_notes,
    is_missing,
    normal_names,
    normal_single_name,
    role_of,
)
from neurovalue.tables._sheet import normal_name, quoted

MOST_PATHS = 12
MOST_COVARIATE_LEVELS = 64
MOST_COVARIATES = 64
_CLEARLY_SMOOTHER = 0.7
_MOST_NAME_FORMS = 0.2  # of the distinct labels: with more, they are arbitrary and give no order


@dataclass(frozen=True)
class TrialDesign:
    """Its arrays have an entry for each row of the table, which `Recording.origin` points to."""

    session: Labels
    """Without such a column, each neuron has its own."""
    has_sessions: bool
    clock: Codes
    """Rows of one clock may share noise. It is the session, unless several are taken for one."""
    time: Codes
    """Rises from look to look within a clock. Rows that were recorded together share it."""
    trial: Codes
    """Shared by the looks of one trial of one session."""
    in_order: bool
    """Whether `time` is the order of the trials. If not, it is only the order of the rows."""
    within: Labels | None = None
    """Each level has its own path."""
    covariates: tuple[Further, ...] = ()

    @property
    def paths(self) -> int:
        return len(self.within.names) if self.within else 1

    @property
    def identity(self) -> tuple[object, ...]:
        """All that a checkpoint must know of it."""
        columns = [self.within, *self.covariates]
        arrays = [column.codes if isinstance(column, Labels) else column for column in columns]
        return self.session.codes, self.clock, self.time, self.trial, self.in_order, arrays

    def holding_equal(self, *columns: Further) -> Self:
        return replace(self, covariates=(*self.covariates, *columns))

    def split_by(self, column: Labels) -> Self:
        """With a path for each of this column's levels, within any that there are already."""
        if self.within is None:
            return replace(self, within=column)
        codes = combine(self.within.codes, column.codes)
        return replace(self, within=Labels(codes, ("",) * distinct(codes)))


@dataclass(frozen=True)
class HeldEqual:
    """The columns that the user named."""

    covariates: tuple[str, ...] = ()
    within: str | None = None

    @classmethod
    def of(cls, covariates: object, within: object) -> Self:
        """From a public function's arguments."""
        return cls(normal_names(covariates, "covariates"), normal_single_name(within, "within"))

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.covariates, self.within) if self.within else self.covariates


def drop_incomplete(table: Table, held: HeldEqual) -> Table:
    """Without the rows that lack a column which is to be held equal."""
    if len(held.covariates) > MOST_COVARIATES:
        raise InputError(f"Give at most {MOST_COVARIATES} covariates, not {len(held.covariates)}.")
    if held.within and normal_name(held.within) in map(normal_name, held.covariates):
        raise InputError(
            f"{quoted(held.within)} is both a covariate and the column for within. Keep only "
            "within, which gives each level its own mean as well."
        )
    for name in held.names:
        if (role := role_of(table, name)) in ("value", "count", "rate"):
            raise InputError(
                f"{table.source}: the column {quoted(name)} is the {role} itself, so it cannot be "
                "held equal. Name another."
            )
        read = further_labels if name == held.within else further_column
        column = read(table, name)
        if isinstance(column, Labels):
            for note in further_notes(table, name):
                table = table.noted(note)
        table = table.drop(is_missing(column), f"{name} is missing")
    return table


def design_of(table: Table, held: HeldEqual) -> TrialDesign:
    """For a table whose `look` has been given codes that the rows recorded together share."""
    session = table.labels.get("session", table.labels["neuron"])
    trials = table.labels.get("trial")
    in_order = trials is not None and _gives_an_order(trials)
    look = table.labels["look"].codes
    if trials is None:
        turn = occurrence(combine(session.codes, table.labels["neuron"].codes))
        moment = turn[first_rows(look)[look]]
    else:
        moment = _ranks(trials)
    trial = combine(session.codes, moment)
    turn = _turns(look, trial)
    time = combine(moment, turn)
    if trials and "look" not in table.positions[0] and _numbers_restart(table, time, turn, moment):
        time = combine(turn, moment)
        trial = combine(session.codes, time)
    return TrialDesign(
        session=session,
        has_sessions="session" in table.labels,
        clock=session.codes,
        time=time,
        trial=trial,
        in_order=in_order,
        within=_paths(table, held.within) if held.within else None,
        covariates=tuple(_covariate(table, name) for name in held.covariates),
    )


def _turns(look: Codes, moment: Codes) -> Codes:
    """For each row, how many of its moment's looks come before its own."""
    look = combine(look, np.zeros_like(look))
    return occurrence(moment[first_rows(look)])[look]


def _numbers_restart(table: Table, time: Codes, turn: Codes, moment: Codes) -> bool:
    """Whether a trial number's repeats are later blocks that count from 1 again, and not looks.

    It matters only if values change slowly, and then they do so in the true order.
    """
    if not turn.any():
        return False
    neuron = table.labels["neuron"]
    series = combine(table.labels.get("session", neuron).codes, neuron.codes)

    def roughness(order: Codes) -> float:
        steps = np.diff(table.numbers["value"][np.lexsort((order, series))])
        return float(steps @ steps)

    return roughness(combine(turn, moment)) < _CLEARLY_SMOOTHER * roughness(time)


def _ranks(labels: Labels) -> Codes:
    """Each row's place in the labels' order: by size if they are numbers, else as in a listing."""
    numbers = [as_number(name) for name in labels.names]
    if None in numbers:
        return labels.codes
    order = np.argsort(np.array(numbers, np.float64), kind="stable")
    return np.argsort(order)[labels.codes]


def _gives_an_order(trials: Labels) -> bool:
    """Numbers and names such as trial_7 give an order. Random identifiers do not."""
    if all(as_number(name) is not None for name in trials.names):
        return True
    forms = set(map(without_digits, trials.names))
    return len(forms) <= max(_MOST_NAME_FORMS * len(trials.names), 1)


def _paths(table: Table, name: str) -> Labels:
    levels = further_labels(table, name)
    if len(levels.names) > MOST_PATHS:
        raise InputError(
            f"{table.source}: the column {quoted(name)} has {len(levels.names):,} levels, and "
            f"within takes at most {MOST_PATHS}. If it is a quantity, make it a covariate."
        )
    return levels


def _covariate(table: Table, name: str) -> Further:
    column = further_column(table, name)
    if isinstance(column, Labels) and len(column.names) > MOST_COVARIATE_LEVELS:
        raise InputError(
            f"{table.source}: the covariate {quoted(name)} is text with {len(column.names):,} "
            f"levels, such as {quoted(column.names[0])}, and at most {MOST_COVARIATE_LEVELS} can "
            "be held equal. If it is a quantity, save it as plain numbers."
        )
    return column
