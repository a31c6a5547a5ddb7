"""A checked table as the paper sees it: controls, and trade-offs with the likelier first."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue._spelling import option
from neurovalue.choice._choice_table import pair_codes, pairs_of
from neurovalue.choice._grid import Tallies, rounded_ratios
from neurovalue.choice._pairs import Mask, better, ev_ratio, first_is_likelier, likelier_first
from neurovalue.choice._sessions import Sessions
from neurovalue.stats._bins import bin_index, quantile_edges
from neurovalue.stats._means import group_means
from neurovalue.stats._pvalues import ALPHA
from neurovalue.tables import Table
from neurovalue.tables._codes import Codes, first_rows

LEAST_CONTROLS = 10
"""With fewer, one or two slips fail the test, which then says little. Doing clearly worse
than guessing fails at any number."""
_MOST_CONDITIONS = 60
_BINS = 14


@result
class Controls:
    """One person's trials in which one prospect was plainly better."""

    trials: int
    correct: int
    pvalue: float
    """Of the one-sided binomial test against guessing."""
    passed: bool | None
    """None if there are too few to fail."""


@dataclass(frozen=True)
class ChoiceTrials:
    """The arrays have an entry for each trade-off, in the order of the table."""

    table: Table
    subjects: tuple[str, ...]
    controls: tuple[Controls, ...]
    """Of each subject."""
    is_trade_off: Mask
    is_right: Mask
    """These two have an entry for each row of the table. Only a control can be right."""
    subject: Codes
    pairs: Floats
    ratio: Floats
    likelier: Floats
    """1 if the likelier prospect was chosen."""
    condition: Codes
    """The pair, in order of EV-ratio. If the pairs are too many, the bin of EV-ratio."""
    binned: bool

    def counts(self, cell: Codes) -> tuple[Floats, Floats]:
        """The trials and the choices of the likelier prospect, each (subjects, cells)."""
        shape = len(self.subjects), int(cell.max()) + 1
        index = self.subject * shape[1] + cell
        size = shape[0] * shape[1]
        trials, yes = (np.bincount(index, w, size) for w in (None, self.likelier))
        return trials.reshape(shape).astype(np.float64), yes.reshape(shape).astype(np.float64)

    def tallies(self, sessions: Sessions) -> Tallies:
        ratio, cell = np.unique(rounded_ratios(self.ratio), return_inverse=True)
        index = (sessions.of_row[self.is_trade_off] + 1) * len(ratio) + cell
        size = (len(sessions) + 1) * len(ratio)
        trials, yes = (
            np.bincount(index, weights, size).reshape(-1, len(ratio))[1:].astype(np.float64)
            for weights in (None, self.likelier)
        )
        controls = sessions.count(~self.is_trade_off)
        return Tallies(ratio, trials, yes, controls, controls - sessions.count(self.is_right))

    def by_condition(self, numbers: Floats) -> Floats:
        return group_means(numbers, self.condition)


def describe(table: Table) -> ChoiceTrials:
    table = table.drop(better(pairs_of(table)) == 0, "their two prospects are the same")
    pairs = pairs_of(table)
    first = table.numbers["first"]
    subjects = table.labels["subject"]
    plain = better(pairs)
    if not (trade := np.isnan(plain)).any():
        raise InputError(
            f"{table.source}: in every trial one prospect is at least as likely and pays at least "
            "as much, so there is no trade-off to analyse. Check the columns, and any "
            f"{option('where')}."
        )
    is_right = plain == 2 * first - 1
    given, correct = (
        np.bincount(subjects.codes[rows], minlength=len(subjects.names)).tolist()
        for rows in (~trade, is_right)
    )
    ordered = likelier_first(pairs[trade])
    ratio = ev_ratio(ordered)
    condition = pair_codes([ratio, *ordered.T])
    if binned := len(first_rows(condition)) > _MOST_CONDITIONS:
        condition = bin_index(ratio, quantile_edges(np.sort(ratio), _BINS))
    return ChoiceTrials(
        table=table,
        subjects=subjects.names,
        is_trade_off=trade,
        is_right=is_right,
        controls=tuple(map(judge_controls, given, correct)),
        subject=subjects.codes[trade],
        pairs=ordered,
        ratio=ratio,
        likelier=np.where(first_is_likelier(pairs), first, 1 - first)[trade],
        condition=condition,
        binned=binned,
    )


def judge_controls(trials: int, correct: int) -> Controls:
    pvalue = float(special.bdtr(trials - correct, trials, 0.5)) if trials else np.nan
    fails = trials >= LEAST_CONTROLS or special.bdtr(correct, trials, 0.5) <= ALPHA
    passed = True if pvalue <= ALPHA else False if trials and fails else None
    return Controls(trials=trials, correct=correct, pvalue=pvalue, passed=passed)
