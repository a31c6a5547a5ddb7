"""What the rows of a table of risky choices mean, and which of them can be used."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.choice._pairs import better, ev_ratio, trade_offs
from neurovalue.tables import Labels, Role, Table
from neurovalue.tables._cells import as_number, as_text
from neurovalue.tables._codes import Codes, combine, first_rows
from neurovalue.tables._sheet import quoted

PAIR = ("p1", "m1", "p2", "m2")
_PAIR_ROLES = tuple(Role(name, "probability" if "p" in name else "number") for name in PAIR)
OTHERWISE = ("else1", "else2")
"""What a prospect pays when it does not pay its m. Without the column, nothing."""
_OTHERWISE_ROLES = tuple(Role(name, "number", required=False) for name in OTHERWISE)
DESIGN_ROLES = (*_PAIR_ROLES, *_OTHERWISE_ROLES)
ROLES = (
    Role("subject", "label"),
    *_PAIR_ROLES,
    Role("choice", "label"),
    *(Role(name, "label", required=False) for name in ("trial", "block", "version", "cohort")),
    *_OTHERWISE_ROLES,
)
_ELSEWHERE = "Fit losses and two-outcome gambles in Python, with neurovalue.choice.prospect_theory."


def normal_labels(labels: str | Sequence[object] | None) -> tuple[str, str]:
    """What the column choice says for the first prospect, and for the second."""
    given = ("1", "2") if labels is None else labels
    given = given.split(",") if isinstance(given, str) else given
    texts = [as_text(label) for label in given] if isinstance(given, Sequence) else []
    if len(texts) != 2 or not all(texts) or _meaning(texts[0]) == _meaning(texts[1]):
        raise InputError(
            f"{option('choice_labels')} takes two different words, for the first prospect and the "
            f"second, as in left,right. It got {labels!r}."
        )
    return texts[0], texts[1]


def _meaning(label: str) -> float | str:
    return label.casefold() if (number := as_number(label)) is None else number


def check_choices(table: Table, labels: tuple[str, str]) -> Table:
    """Complete rows, each given once, with the number `first`: 1 if that prospect was chosen."""
    table = table.drop_missing("subject", "choice", *PAIR, *OTHERWISE)
    choice = table.labels["choice"]
    meanings = [_meaning(label) for label in labels]
    said = [_meaning(name) for name in choice.names]
    if (unknown := np.array([s not in meanings for s in said])[choice.codes]).any():
        row = int(unknown.argmax())
        raise InputError(
            f"{table.place(row)}: the choice {quoted(choice.names[choice.codes[row]])} is neither "
            f"{quoted(labels[0])} nor {quoted(labels[1])}. Correct it, leave it empty if there was "
            f"no answer, or name your labels for the two prospects with {option('choice_labels')}."
        )
    first = np.array([s == meanings[0] for s in said], np.float64)[choice.codes]
    return _note_spellings(_once(replace(table, numbers={**table.numbers, "first": first})))


def check_gains(table: Table) -> None:
    """The paper's task has one gain in each prospect, without which there is no EV-ratio."""
    for role in ("m1", "m2"):
        _refuse(table, role, table.numbers[role] < 0, "a loss")
    for role in filter(table.has, OTHERWISE):
        _refuse(table, role, table.numbers[role] != 0, "a second outcome")


def _refuse(table: Table, role: str, bad: NDArray[np.bool_], kind: str) -> None:
    scope = "this analysis is of prospects that pay one amount or nothing"
    table.refuse(bad, role, f", which is {kind}, and {scope}. {_ELSEWHERE}")


def pair_codes(columns: Sequence[Floats]) -> Codes:
    """One code for each distinct row of these numbers."""
    return combine(*(np.unique(column, return_inverse=True)[1] for column in columns))


def _once(table: Table) -> Table:
    """Rows with one trial number are copies if they always agree. If not, the numbers restart."""
    if not table.has("trial"):
        return table.note_copies(table.copies(), "trial")
    if (unnumbered := table.missing("trial")).any():
        table = table.note_copies(table.copies() & unnumbered, "trial")
    roles = filter(table.has, ("subject", "version", "cohort", "block", "trial"))
    trial = combine(*(table.labels[role].codes + 1 for role in roles))
    rows = np.arange(len(table))
    original = np.where(table.missing("trial"), rows, first_rows(trial)[trial])
    if not (repeats := original != rows).any():
        return table
    if all((column == column[original]).all() for column in table.numbers.values()):
        return table.drop(repeats, "duplicates an earlier row")
    return table.noted(
        f"In {counted(int(repeats.sum()), 'row')}, the first being "
        f"{table.place(int(repeats.argmax()), short=True)}, the subject already has a trial of "
        "that number. Every row counts, so remove any that is a copy."
    )


def _note_spellings(table: Table) -> Table:
    for role in filter(table.has, ("subject", "version", "cohort")):
        seen: dict[float | str, str] = {}
        for name in table.labels[role].names:
            if (other := seen.setdefault(_meaning(name), name)) != name:
                alike = f"{quoted(other)} and {quoted(name)}"
                table = table.noted(f"{alike} count as two {role}s. If they are one, respell it.")
                break
    return table


def by_subject(table: Table, role: str) -> Labels:
    """Each subject's one label for a role, or -1. Rows without one take their subject's."""
    subjects = table.labels["subject"]
    found = np.full(len(subjects.names), -1)
    if not table.has(role):
        return Labels(found, ())
    labels = table.labels[role]
    rows = np.flatnonzero(labels.codes >= 0)
    owners, first = np.unique(subjects.codes[rows], return_index=True)
    found[owners] = labels.codes[rows[first]]
    if (differs := labels.codes[rows] != found[subjects.codes[rows]]).any():
        row = int(rows[differs.argmax()])
        subject = subjects.codes[row]
        raise InputError(
            f"{table.place(row)}: subject {quoted(subjects.names[subject])} has the {role} "
            f"{quoted(labels.names[labels.codes[row]])}, and had "
            f"{quoted(labels.names[found[subject]])} before. Each {role} must have its own people. "
            f"Correct it, or analyse one at a time with {option('where', {role: 'VALUE'})}."
        )
    return Labels(found, labels.names)


def check_pairs(table: Table) -> Floats:
    """The rows (p1, m1, p2, m2) of a design, which has trade-offs and may have controls."""
    for role in PAIR:
        if (empty := table.missing(role)).any():
            raise InputError(f"{table.place(int(empty.argmax()))}: {role} is empty. Fill it in.")
    check_gains(table)
    pairs = np.column_stack([table.numbers[role] for role in PAIR])
    if (same := better(pairs) == 0).any():
        place = table.place(int(same.argmax()))
        raise InputError(f"{place}: the two prospects are the same. Change one, or remove the row.")
    if len(set(ev_ratio(trade_offs(pairs)).tolist())) < 2:
        raise InputError(
            f"{table.source}: a curve needs trade-offs at two or more EV-ratios. In a trade-off, "
            "one prospect is likelier and the other pays more."
        )
    return pairs
