"""Whether `value` is what the chooser goes by, as far as the table can show."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue.search._adjusted import Regression
from neurovalue.search._attributes import changes_between_looks, standardised
from neurovalue.search._offers import Offers
from neurovalue.tables import Labels, Table
from neurovalue.tables._codes import occurrence
from neurovalue.tables._further import further_column, is_missing, other_names

_CLEAR = 1e-3  # the p-value at which a check fails
_LEAST_SWAY = 0.005  # of the outcome's variance, for a column that matters
_MIRROR = 0.6  # the same, for one that merely records the choice
_PART_OF_VALUE = 0.3  # a correlation
_LEAST_MISFIT = 0.05  # the standard deviation of the pairs' own chances
_LEAST_REPEATS = 5
_MOST_KINDS = 20
_MOST_COLUMNS = 30


@result
class ValueCheck:
    """The check of `value`, which is made where no attributes are given."""

    passed: bool
    best_share: float
    """Of the choices between the best two offers, those that took the best."""
    columns: tuple[str, ...]
    """The other columns that describe an offer."""
    swaying: tuple[str, ...]
    """Those that predict the choice beyond value, and could pass for a decoy effect."""
    repeated_pairs: int
    """The pairs of values that met at least 5 times."""
    pair_misfit: float
    """How far those pairs' chances lie from a smooth function of value, beyond chance: an SD."""
    follows_value: bool
    pairs_fit: bool


class _Explained(NamedTuple):
    share: float
    pvalue: float


def check_value(table: Table, offers: Offers, regression: Regression, in_order: bool) -> ValueCheck:
    """`in_order` says whether the rows are looks, so that a label may be just a look's number."""
    used = regression.used
    best_share = float(offers.chosen[regression.duels.first][used].mean())
    follows_value = (best_share - 0.5) * math.sqrt(used.sum()) > 1
    value = table.numbers["value"][offers.row]
    columns = dict(_offer_columns(table, offers, in_order))
    swaying = tuple(name for name, terms in columns.items() if _sways(regression, terms, value))
    pairs, misfit, pvalue = _pair_misfit(regression)
    pairs_fit = not (pvalue < _CLEAR and misfit > _LEAST_MISFIT)
    return ValueCheck(
        passed=follows_value and pairs_fit and not swaying,
        best_share=best_share,
        columns=tuple(columns),
        swaying=swaying,
        repeated_pairs=pairs,
        pair_misfit=misfit,
        follows_value=follows_value,
        pairs_fit=pairs_fit,
    )


def _offer_columns(table: Table, offers: Offers, in_order: bool) -> Iterator[tuple[str, Floats]]:
    """Terms (offers, some) of each column that is the same at every look, and differs in trials."""
    is_numbering = len(offers.label.names) == offers.sizes.max() and np.array_equal(
        offers.label.codes, occurrence(offers.trial)
    )
    known = [role for role in table.positions[0] if role != "offer" or (in_order and is_numbering)]
    for name in other_names(table, known)[:_MOST_COLUMNS]:
        try:
            column = further_column(table, name)
        except InputError:
            continue  # it holds neither numbers nor labels, or only some files have it
        if is_missing(column).any() or len(changes_between_looks(table, column)):
            continue
        cells = (column.codes if isinstance(column, Labels) else column)[offers.row]
        if np.array_equal(cells, cells[offers.starts][offers.trial]):
            continue
        if not np.ptp(cells[~offers.chosen]):
            continue  # it records what the choice brought
        if not isinstance(column, Labels):
            yield name, standardised(np.asarray(cells, np.float64))[:, None]
        elif len(levels := np.unique(cells)) <= _MOST_KINDS:
            yield name, 1.0 * (cells[:, None] == levels[1:])


def _sways(regression: Regression, terms: Floats, value: Floats) -> bool:
    """A habit, such as taking the left offer, does no harm unless it goes with the values."""
    duels = regression.duels
    used = regression.used
    lead = regression.freeing(terms[duels.first] - terms[duels.other])[used]
    outcome = regression.outcome[used]
    context = regression.context[used]
    sway = _explained(outcome, lead)
    if not (sway.pvalue < _CLEAR and _LEAST_SWAY < sway.share < _MIRROR):
        return False
    if _explained(standardised(value), terms - terms.mean(axis=0)).share > _PART_OF_VALUE**2:
        return True
    # A column that follows from the choice goes with the context too, if the effect is real.
    given_outcome = lead - np.outer(outcome, outcome @ lead) / (outcome @ outcome)
    return all(_explained(context, each).pvalue < _CLEAR for each in (lead, given_outcome))


def _explained(y: Floats, x: Floats) -> _Explained:
    """By least squares, with its F test."""
    variances, axes = np.linalg.eigh(x.T @ x)
    kept = variances > 1e-9 * len(y)
    if not (rank := int(kept.sum())):
        return _Explained(0, 1)
    scores = (y @ x @ axes[:, kept]) / np.sqrt(variances[kept])
    share = min(float(scores @ scores / (y @ y)), 1 - 1e-12)
    free = len(y) - rank
    return _Explained(share, float(special.fdtrc(rank, free, share / (1 - share) * free / rank)))


def _pair_misfit(regression: Regression) -> tuple[int, float, float]:
    """The repeated pairs, the SD of what a smooth function of value misses in them, and its p."""
    used = regression.used
    slope = regression.estimate.mean
    errors = (regression.outcome - slope * regression.context)[used]
    item = regression.duels.item[used]
    counts = np.bincount(item)
    repeated = counts >= _LEAST_REPEATS
    if (pairs := int(repeated.sum())) < 2:
        return pairs, math.nan, math.nan
    n = counts[repeated]
    cross_products = (np.bincount(item, errors) ** 2 - np.bincount(item, errors**2))[repeated]
    variance = float((cross_products / (n - 1)).sum() / n.sum())
    noise = np.bincount(item, errors**2)[repeated] / n
    z = variance * n.sum() / math.sqrt(2 * (noise**2 * n / (n - 1)).sum())
    return pairs, math.sqrt(max(variance, 0)), float(special.ndtr(-z))
