"""What the rows of a table of looks mean, and which trials are whole enough to analyse."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.tables import Labels, Role, Table
from neurovalue.tables._codes import Codes, combine, distinct, first_rows
from neurovalue.tables._further import further_column, is_missing
from neurovalue.tables._sheet import quoted

ROLES = (
    Role("session", "label"),
    Role("trial", "label"),
    Role("offer", "label"),
    Role("value", "number"),
    Role("accepted", "flag"),
    Role("subject", "label", required=False),
    Role("menu_size", "number", required=False),
    Role("look", "number", required=False),
    Role("available", "flag", required=False),
)
_VALUE_TOLERANCE = 1e-6  # of the values' range
_MOST_SLIPS = 0.02  # of the returns
_TELL_APART = "If these are different trials, tell them apart by subject, session or trial."


def check_looks(table: Table, attributes: Sequence[str] = ()) -> Table:
    """Whole trials, each with one accepted look, whose rows are together and in order."""
    if "subject" in table.labels:
        table = _with_subjects(table)
    table = _note_shared_sessions(_drop_torn(_drop_unplaced(_with_rejections(table))))
    for role in ("offer", "value", "accepted", "look", "available"):
        if table.has(role):
            table = _drop_trials(table, table.missing(role), f"{role} is missing in their trial")
    for name in attributes:
        missing = is_missing(further_column(table, name))
        table = _drop_trials(table, missing, f"{name} is missing in their trial")
    table = _by_look(table) if "look" in table.numbers else _by_row(table)
    table = _one_accepted(table)
    if table.has("value"):
        table = _one_value(table)
    if table.has("available"):
        table = _one_availability(table)
    if "menu_size" in table.numbers:
        _check_menus(table)
    trial = trial_codes(table)
    accepts = np.bincount(trial, table.numbers["accepted"])
    table = table.drop(accepts[trial] == 0, "their trial has no accepted look")
    if table.has("value") and (value := table.numbers["value"]).min() == value.max():
        raise InputError(
            f"{table.source}: every offer has the value {value[0]:g}, so there is no choice to "
            f"analyse. Check the value column, and any {option('where')}."
        )
    return table


def has_looks(table: Table) -> bool:
    """Whether the rows are looks, and not a list of each trial's offers.

    In a list, no offer comes twice, and the accepted one is not always the last.
    """
    if table.has("look") or distinct(offer_codes(table)) < len(table):
        return True
    is_last = np.diff(trial_codes(table), append=-1) != 0
    return bool(np.mean(table.numbers["accepted"][is_last] == 0) <= _MOST_SLIPS)


def session_codes(table: Table) -> Codes:
    """A session's label holds within its subject."""
    session = table.labels["session"].codes
    subject = table.labels["subject"].codes if "subject" in table.labels else 0 * session
    return combine(subject, session)


def trial_codes(table: Table) -> Codes:
    return combine(session_codes(table), table.labels["trial"].codes)


def offer_codes(table: Table) -> Codes:
    return combine(trial_codes(table), table.labels["offer"].codes)


def _with_subjects(table: Table) -> Table:
    """Give a row without a subject its session's, where the session's other rows agree on one."""
    subjects = table.labels["subject"]
    session = table.labels["session"].codes + 1
    if not (missing := subjects.codes < 0).any():
        return table
    highest = np.full(session.max() + 1, -1)
    lowest = np.full(session.max() + 1, len(subjects.names))
    np.maximum.at(highest, session, subjects.codes)
    np.minimum.at(lowest, session[~missing], subjects.codes[~missing])
    filled = missing & (highest == lowest)[session] & (session > 0)
    if not filled.any():
        return table
    codes = np.where(filled, highest[session], subjects.codes)
    table = replace(table, labels={**table.labels, "subject": Labels(codes, subjects.names)})
    return table.noted(f"{counted(int(filled.sum()), 'row')} without a subject took the session's.")


def _with_rejections(table: Table) -> Table:
    if not (blank := table.missing("accepted")).any() or (table.numbers["accepted"] == 0).any():
        return table
    table = replace(table, numbers={**table.numbers, "accepted": np.where(blank, 0.0, 1.0)})
    return table.noted("The column accepted has only yes and empty cells, so empty counts as no.")


def _note_shared_sessions(table: Table) -> Table:
    session = session_codes(table)
    if distinct(combine(session, table.sheet)) == distinct(session):
        return table
    return table.noted("Rows with one session label in several files are one session.")


def _drop_unplaced(table: Table) -> Table:
    """A row of no known trial may be a look of the trial before or after it, so those go too."""
    roles = [role for role in ("subject", "session", "trial") if role in table.labels]
    is_no_look = table.missing("trial") & table.missing("offer")
    if table.has("value"):
        is_no_look &= table.missing("value")
    is_no_look &= table.numbers["accepted"] != 1
    table = table.drop(is_no_look, "they have no trial, offer or value")  # as a row of units has
    unplaced = np.any([table.missing(role) for role in roles], axis=0)
    beside = (np.convolve(unplaced, [1, 1, 1])[1:-1] > 0)[~unplaced]
    table = table.drop_missing(*roles)
    return _drop_trials(table, beside, "their trial is next to a row whose trial is unknown")


def _drop_torn(table: Table) -> Table:
    """A slip in one row's subject or session tears a trial in two, and one part seems whole."""
    trial = trial_codes(table)
    unfinished = (np.bincount(trial, table.numbers["accepted"] != 0) == 0)[trial]
    torn = (np.diff(trial) != 0) & (np.diff(table.labels["trial"].codes) == 0)
    torn &= (unfinished[1:] != unfinished[:-1]) & (np.diff(table.sheet) == 0)
    rows = np.append(torn, False) | np.append(False, torn)
    return _drop_trials(table, rows, "their trial's rows disagree on its subject or session")


def _drop_trials(table: Table, rows: NDArray[np.bool_], reason: str) -> Table:
    trial = trial_codes(table)
    return table.drop(np.bincount(trial, rows)[trial] > 0, reason)


def _refuse(table: Table, bad: NDArray[np.bool_], other: Codes, cause: str) -> None:
    """Raise for the first bad row. `other` gives each row the earlier one that it contradicts."""
    if bad.any():
        row = int(bad.argmax())
        trial = quoted(table.labels["trial"].names[table.labels["trial"].codes[row]])
        earlier = table.place(int(other[row]))
        raise InputError(f"{table.place(row)}: trial {trial} {cause.format(earlier)}")


def _by_look(table: Table) -> Table:
    rank = np.unique(table.numbers["look"], return_inverse=True)[1]
    look = combine(trial_codes(table), rank)
    original = first_rows(look)[look]
    numbers = [table.numbers[role] for role in ("value", "accepted") if table.has(role)]
    columns = table.labels["offer"].codes, *numbers
    differs = np.any([column != column[original] for column in columns], axis=0)
    _refuse(table, differs, original, "has another row for the same look ({}). " + _TELL_APART)
    copies = original != np.arange(len(table))
    return table.drop(copies, "duplicates an earlier row").take(np.argsort(look[~copies]))


def _by_row(table: Table) -> Table:
    """Rows of one trial that lie apart are most likely two trials, or a table sorted otherwise."""
    trial = trial_codes(table)
    first = first_rows(trial)[trial]
    starts = (np.diff(trial, prepend=-1) != 0) | (np.diff(table.sheet, prepend=-1) != 0)
    _refuse(
        table,
        starts & (first != np.arange(len(table))),
        first,
        "also has rows in another place ({}), so the order of its looks is unknown. Keep each "
        f"trial's rows together, or number them in a column look. If the rows are not looks, "
        f"sort them by trial. {_TELL_APART}",
    )
    # A return to an offer repeats an earlier row too, so only the very next row is in doubt.
    next_to_twin = np.append(False, np.diff(offer_codes(table)) == 0) & table.copies()
    return table.note_copies(next_to_twin, "look").take(np.argsort(trial, kind="stable"))


def _one_value(table: Table) -> Table:
    """An offer keeps the value of its first look. A few slips are noted, and many are refused."""
    offer = offer_codes(table)
    value = table.numbers["value"]
    first = first_rows(offer)[offer]
    changed = np.abs(value - value[first]) > _VALUE_TOLERANCE * np.ptp(value)
    if (slips := int(changed.sum())) > max(_MOST_SLIPS * (len(offer) - distinct(offer)), 1):
        cause = (
            f"gave this offer another value before ({{}}), as do {slips:,} rows in all. Check that "
            f"the offer column says which offer was looked at. {_TELL_APART}"
        )
        _refuse(table, changed, first, cause)
    if slips:
        row = int(changed.argmax())
        table = table.noted(
            f"In {counted(slips, 'row')}, an offer's value differs from that at its first look, "
            f"which is used instead (as {value[first[row]]:g} for {value[row]:g} in "
            f"{table.place(row, short=True)})."
        )
    return replace(table, numbers={**table.numbers, "value": value[first]})


def _one_availability(table: Table) -> Table:
    """An offer that was withdrawn at any look could not be chosen in the end."""
    offer = offer_codes(table)
    available = np.bincount(offer, table.numbers["available"] == 0)[offer] == 0
    table = replace(table, numbers={**table.numbers, "available": 1.0 * available})
    in_vain = (table.numbers["accepted"] > 0) & ~available
    return _drop_trials(table, in_vain, "their trial's accepted offer was not available")


def _one_accepted(table: Table) -> Table:
    """Where every look at the chosen offer is marked, the last one is the accepted look."""
    trial = trial_codes(table)
    offer = offer_codes(table)
    accepted = table.numbers["accepted"] > 0
    rows = np.flatnonzero(accepted)
    if not len(rows) or distinct(trial[rows]) == len(rows):
        return table
    last = np.zeros(trial.max() + 1, np.intp)
    np.maximum.at(last, trial[rows], rows)
    final = last[trial]
    cause = "has more than one accepted look (also {}). Mark only the one that took the offer."
    _refuse(table, accepted & (offer != offer[final]), final, f"{cause} {_TELL_APART}")
    earlier = accepted & (np.arange(len(table)) != final)
    chosen = np.bincount(offer, accepted)[offer] > 0
    if (chosen & ~accepted).any():
        _refuse(table, earlier, final, f"{cause} Remove the row if it is a copy.")
    numbers = {**table.numbers, "accepted": (accepted & ~earlier).astype(np.float64)}
    return replace(table, numbers=numbers).noted(
        "Every look at a chosen offer is marked as accepted, so the last of them counts as the "
        f"accepted look. If the repeats ({counted(int(earlier.sum()), 'row')}) are copies, remove "
        "them."
    )


def _check_menus(table: Table) -> None:
    trial = trial_codes(table)
    size = table.numbers["menu_size"]
    first = first_rows(trial)[trial]
    changes = (size != size[first]) & ~np.isnan(size + size[first])
    _refuse(table, changes, first, "had another menu_size before ({}). Give a trial one size.")
    seen = np.bincount(trial[first_rows(offer_codes(table))])[trial]
    cause = "has a menu_size that is not whole, or is below the number of its offers. Correct it."
    _refuse(table, (size < seen) | (size % 1 > 0), first, cause)
