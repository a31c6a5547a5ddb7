"""Scores that cannot be, or that lie far out. One such row can decide a model."""

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue._wording import listing
from neurovalue.stats._outliers import usual_range
from neurovalue.tables import Table
from neurovalue.tables._codes import combine

SCORES = ("score", "other1", "other2")
REASON = "a score is impossible or far out"
_MOST_IN_LUCK = 6
_MOST_IN_SKILL = 9
_FEW = 0.02
_FEW_TRIADS = 0.1
_NAMED = 5
Mask = NDArray[np.bool_]


def find_slips(table: Table) -> dict[str, Mask]:
    """For each cause, the cells (rows, SCORES) that have it, and no earlier one."""
    scores = np.column_stack([table.numbers[role] for role in SCORES])
    known = scores[~np.isnan(scores)]
    if not len(known):
        return {}
    found = {
        "more than the game can pay": _impossible(scores, table.numbers["skill"] > 0),
        "far above all other scores": scores > usual_range(known).high,
        "not what the other two players' rows say": _outvoted(table, scores),
    }
    earlier = np.zeros(len(table), np.bool_)
    for cause, cells in found.items():
        found[cause] = cells & ~earlier[:, None]
        earlier |= cells.any(axis=1)
    return found


def in_words(table: Table, slips: dict[str, Mask], analysed: Mask) -> list[str]:
    said = []
    for cause, cells in slips.items():
        places = [
            f"{SCORES[column]} = {table.numbers[SCORES[column]][row]:g} in "
            f"{table.place(int(row), short=True)}"
            for row, column in zip(*np.nonzero(cells & analysed[:, None]), strict=True)
        ]
        if places:
            said.append(
                f"Left out, with a score that is {cause}: {listing(places, most=_NAMED)}. "
                "Check for a typing error."
            )
    return said


def _impossible(scores: Floats, is_skill: Mask) -> Mask:
    """By the paper's rules, if nearly all of the table follows those."""
    above = scores > np.where(is_skill, _MOST_IN_SKILL, _MOST_IN_LUCK)[:, None]
    luck = scores[~is_skill]
    is_the_papers = above.mean() <= _FEW / 4 and np.sum(luck == _MOST_IN_LUCK) > above.sum()
    return np.asarray(above & is_the_papers)


def _outvoted(table: Table, scores: Floats) -> Mask:
    """A triad's three rows of a trial hold the same three scores, if a session is a triad."""
    cells = np.zeros(scores.shape, np.bool_)
    if not table.has("session"):
        return cells
    trial = np.unique(table.numbers["trial"], return_inverse=True)[1]
    meeting = combine(table.labels["session"].codes, trial)
    is_whole = np.bincount(meeting) == 3
    is_whole &= np.bincount(meeting, np.isnan(scores).any(axis=1)) == 0
    whole = np.flatnonzero(is_whole[meeting])
    rows = whole[np.argsort(meeting[whole], kind="stable")].reshape(-1, 3)
    ordered = np.sort(scores[rows], axis=2)
    agrees_with_next = (ordered == np.roll(ordered, -1, axis=1)).all(axis=2)
    if not len(rows) or np.mean(~agrees_with_next.all(axis=1)) > _FEW_TRIADS:
        return cells
    is_odd = ~agrees_with_next & np.roll(agrees_with_next, -1, axis=1)
    for triad, seat in zip(*np.nonzero(is_odd), strict=True):
        row = rows[triad, seat]
        theirs = ordered[triad, (seat + 1) % 3]
        own = scores[row]
        cells[row] = (own[:, None] == own).sum(axis=1) > (own[:, None] == theirs).sum(axis=1)
    return cells
