"""What the rows of a table of risky choices mean, and which of them can be used."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import column_option, option
from neurovalue._wording import counted
from neurovalue.choice._pairs import amounts, better, ev_ratio, trade_offs
from neurovalue.tables import Labels, Role, Sheet, Table
from neurovalue.tables._cells import FLAGS, as_number, as_text
from neurovalue.tables._codes import Codes, combine, first_rows
from neurovalue.tables._sheet import normal_name, quoted

PAIR = ("p1", "m1", "p2", "m2")
_PAIR_ROLES = tuple(Role(name, "probability" if "p" in name else "number") for name in PAIR)
OTHERWISE = ("else1", "else2")
"""What a prospect pays when it does not pay its m. Without the column, nothing."""
_OTHERWISE_ROLES = tuple(Role(name, "number", required=False) for name in OTHERWISE)
DESIGN_ROLES = (*_PAIR_ROLES, *_OTHERWISE_ROLES)
_SUBJECT = Role("subject", "label")
_CHOICE = Role("choice", "label")
_LABELS = ("trial", "block", "version", "cohort", "visit")
_LABEL_ROLES = tuple(Role(name, "label", required=False) for name in _LABELS)
ROLES = (_SUBJECT, *_PAIR_ROLES, _CHOICE, *_LABEL_ROLES, *_OTHERWISE_ROLES)
OFFER = ("gain", "loss")
OFFER_ROLES = (_SUBJECT, *(Role(name, "number") for name in OFFER), _CHOICE, *_LABEL_ROLES)
"""Of a 50/50 gamble that is accepted or refused."""
_RARE = 0.02


def roles_for(sheet: Sheet, columns: Mapping[str, str]) -> tuple[Role, ...]:
    """Those of two prospects, unless the table has a gain and a loss in their place."""
    named = {normal_name(role) for role in columns}
    if named & set(OFFER) and named & {*PAIR, *OTHERWISE}:
        raise InputError("Name columns for gain and loss, or for p1, m1, p2 and m2, but not both.")
    present = named | set(map(normal_name, sheet.frame.columns))
    is_offer = named & set(OFFER) or (present & set(OFFER) and not present & set(PAIR))
    return OFFER_ROLES if is_offer else ROLES


def labels_for(table: Table, given: str | Sequence[object] | None) -> tuple[str, str]:
    """As given. Otherwise 1 and 2, or for an offer the table's own words for yes and no."""
    if given is None and table.has("gain"):
        words = {FLAGS.get(name.casefold()): name for name in table.labels["choice"].names}
        if 0 in words:
            return words.get(1, "1"), words[0]
    return normal_labels(given)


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
    table = table.drop_missing("subject", "choice", *PAIR, *OTHERWISE, *OFFER)
    if table.has("gain"):
        table = _as_pairs(table)
    choice = table.labels["choice"]
    meanings = [_meaning(label) for label in labels]
    said = [_meaning(name) for name in choice.names]
    if (unknown := np.array([s not in meanings for s in said])[choice.codes]).any():
        row = int(unknown.argmax())
        odd = choice.names[choice.codes[row]][:60]
        raise InputError(
            f"{table.place(row)}: the choice {quoted(odd)} is neither "
            f"{quoted(labels[0])} nor {quoted(labels[1])}. Correct it, or name your labels for the "
            f"two prospects with {option('choice_labels')}. If it stands for no answer, leave it "
            f"empty, or leave those rows out with {option('where', {'choice!=': odd})}."
        )
    first = np.array([s == meanings[0] for s in said], np.float64)[choice.codes]
    return _note_spellings(_once(replace(table, numbers={**table.numbers, "first": first})))


def _as_pairs(table: Table) -> Table:
    """The gamble is the first prospect, and nothing for sure the second."""
    gain, loss = (table.numbers[role] for role in OFFER)
    table.refuse(gain < 0, "gain", ", and a gain cannot be negative. Check the column.")
    rarer_sign = loss < 0 if (loss < 0).sum() < (loss > 0).sum() else loss > 0
    table.refuse(rarer_sign, "loss", ", and other losses have the other sign. Write all alike.")
    ones = np.ones(len(table))
    pair = {"p1": ones / 2, "m1": gain, "else1": -np.abs(loss), "p2": ones, "m2": 0 * ones}
    return replace(table, numbers={**table.numbers, **pair})


def pairs_of(table: Table) -> Floats:
    """(rows, 4)."""
    return np.column_stack([table.numbers[role] for role in PAIR])


def otherwise_of(table: Table) -> Floats:
    """(rows, 2): what each prospect pays when it does not pay its m."""
    return np.column_stack([table.numbers.get(role, np.zeros(len(table))) for role in OTHERWISE])


def has_gambles(table: Table) -> bool:
    """Whether there are losses or second outcomes. A rare one is refused as a likely slip."""
    unusual = (amounts(pairs_of(table)) < 0).any(axis=1) | otherwise_of(table).any(axis=1)
    if table.has("gain") or unusual.sum() > max(1, _RARE * len(table)):
        return True
    check_gains(table, "and nearly all other prospects pay one gain or nothing. Correct it")
    return False


def check_gains(table: Table, remedy: str) -> None:
    """The paper's task has one gain in each prospect, without which there is no EV-ratio."""
    for role in ("m1", "m2"):
        table.refuse(table.numbers[role] < 0, role, f", which is a loss, {remedy}.")
    for role in filter(table.has, OTHERWISE):
        table.refuse(table.numbers[role] != 0, role, f", which is a second outcome, {remedy}.")


def pair_codes(columns: Sequence[Floats]) -> Codes:
    """One code for each distinct row of these numbers."""
    return combine(*(np.unique(column, return_inverse=True)[1] for column in columns))


def _once(table: Table) -> Table:
    """Rows with one trial number are copies if they always agree. If not, the numbers restart."""
    if not table.has("trial"):
        return table.note_copies(table.copies(), "trial")
    if (unnumbered := table.missing("trial")).any():
        table = table.note_copies(table.copies() & unnumbered, "trial")
    roles = filter(table.has, ("subject", "version", "cohort", "visit", "block", "trial"))
    trial = combine(*(table.labels[role].codes + 1 for role in roles))
    rows = np.arange(len(table))
    original = np.where(table.missing("trial"), rows, first_rows(trial)[trial])
    if not (repeats := original != rows).any():
        return table
    if all(np.array_equal(c, c[original], equal_nan=True) for c in table.numbers.values()):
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
            f"Correct it, or analyse one at a time with {option('where', {role: 'VALUE'})}. To "
            f"compare the same people on two occasions, use {column_option('visit')}."
        )
    return Labels(found, labels.names)


def check_pairs(table: Table) -> Floats:
    """The rows (p1, m1, p2, m2) of a design, which has trade-offs and may have controls."""
    for role in PAIR:
        if (empty := table.missing(role)).any():
            raise InputError(f"{table.place(int(empty.argmax()))}: {role} is empty. Fill it in.")
    check_gains(table, "and this design takes prospects that pay one gain or nothing")
    pairs = pairs_of(table)
    if (same := better(pairs) == 0).any():
        place = table.place(int(same.argmax()))
        raise InputError(f"{place}: the two prospects are the same. Change one, or remove the row.")
    if len(set(ev_ratio(trade_offs(pairs)).tolist())) < 2:
        raise InputError(
            f"{table.source}: a curve needs trade-offs at two or more EV-ratios. In a trade-off, "
            "one prospect is likelier and the other pays more."
        )
    return pairs
