"""What the rows of a table of skill and luck trials mean, and the variables derived from them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._wording import counted
from neurovalue.games._protocol import MOST_RATING
from neurovalue.social._slips import REASON, find_slips, in_words
from neurovalue.tables import Role, Table
from neurovalue.tables._codes import Codes, combine, distinct, first_rows
from neurovalue.tables._sheet import quoted

RATINGS = ("disappointed", "unlucky")
ROLES = (
    Role("subject", "label"),
    Role("trial", "number"),
    Role("skill", "flag"),
    *(Role(name, "number") for name in ("score", "other1", "other2", "subtracted")),
    Role("session", "label", required=False),
    Role("scanned", "flag", required=False),
    *(Role(name, "number", required=False) for name in (*RATINGS, "likely", "bots")),
)
_MOST_POINTS = 1e9


@dataclass(frozen=True)
class SocialTrials:
    """Each variable (rows,) by the name that the models use, with NaN for a missing answer."""

    variables: Mapping[str, Floats]
    person: Codes
    names: tuple[tuple[str, str | None], ...]
    """Each person's subject and session."""

    def __getitem__(self, term: str) -> Floats:
        """A variable, or a product such as score:skill."""
        return functools.reduce(np.multiply, [self.variables[name] for name in term.split(":")])

    def without(self, rows: Codes) -> "SocialTrials":
        variables = {name: np.delete(column, rows) for name, column in self.variables.items()}
        return SocialTrials(variables, np.delete(self.person, rows), self.names)

    def lacking(self, *terms: str) -> list[str]:
        return sorted({name for term in terms for name in term.split(":")} - set(self.variables))

    def known(self, *terms: str) -> NDArray[np.bool_]:
        return ~np.isnan(functools.reduce(np.add, [self[term] for term in terms]))


def _person(table: Table) -> Codes:
    """A subject's label holds within its session."""
    subject = table.labels["subject"].codes
    return combine(table.labels["session"].codes if table.has("session") else 0 * subject, subject)


class Checked(NamedTuple):
    table: Table
    """The rows to analyse, with each one's number of skill games so far."""
    flags: list[str]


def check_trials(table: Table, *, everyone: bool) -> Checked:
    table = table.drop_missing("subject", "session", "trial", "skill")
    table = table.drop(table.copies(), "duplicates an earlier row")
    n = table.numbers
    person = _person(table)
    for role in ("score", "other1", "other2", "subtracted"):
        bad = (n[role] < 0) | (n[role] > _MOST_POINTS)
        table.refuse(bad, role, ". Points cannot be negative. Leave a missing value empty.")
    too_much = n["subtracted"] > np.maximum(n["other1"], n["other2"])
    table.refuse(too_much, "subtracted", ". That is more than either other player scored.")
    for role in filter(table.has, (*RATINGS, "likely")):
        bad = (n[role] < 0) | (n[role] > MOST_RATING)
        table.refuse(bad, role, f". Ratings run from 0 to {MOST_RATING}. Rescale other scales.")
    key = combine(person, np.unique(n["trial"], return_inverse=True)[1])
    if (again := first_rows(key)[key] != np.arange(len(key))).any():
        row = int(again.argmax())
        labels = table.labels["subject"]
        raise InputError(
            f"{table.place(row)}: subject {quoted(labels.names[labels.codes[row]])} has trial "
            f"{n['trial'][row]:g} twice, with other entries. If these are two people, tell them "
            "apart by subject or session."
        )
    order = np.argsort(key)
    so_far = np.cumsum(n["skill"][order])
    experience = np.empty(len(table))
    experience[order] = (
        so_far - (so_far - n["skill"][order])[first_rows(person[order])[person[order]]]
    )
    table = replace(table, numbers={**n, "skill_games": experience})
    if distinct(person) > distinct(table.labels["subject"].codes):
        table = table.noted("A subject's label in another session is taken for another person.")
    slips = find_slips(table)
    analysed = np.ones(len(table), np.bool_)
    if table.has("scanned") and not everyone and (n["scanned"] == 1).any():
        analysed = n["scanned"] == 1
    flags = in_words(table, slips, analysed)
    has_slip = np.any([cells.any(axis=1) for cells in slips.values()], axis=0)
    table = table.drop(has_slip & analysed, REASON)
    if table.has("scanned") and not everyone:
        table = _scanned_only(table.drop_missing("scanned"))
    table = table.drop_missing("score", "other1", "other2")
    if with_bots := int((table.numbers.get("bots", np.zeros(1)) > 0).sum()):
        table = table.noted(
            f"In {counted(with_bots, 'trial')}, the person knew that another player was a bot. "
            "To leave those out, use --where bots=0."
        )
    if len(np.unique(table.numbers["skill"])) < 2:
        raise InputError(f"{table.source}: every trial is of one game. The analysis compares both.")
    return Checked(table, flags)


def _scanned_only(table: Table) -> Table:
    scanned = table.numbers["scanned"]
    person = _person(table)
    changes = scanned != scanned[first_rows(person)[person]]
    table.refuse(changes, "scanned", ". The same person's earlier rows say otherwise.")
    if not scanned.any():
        return table.noted("Nobody was scanned, so everybody is analysed.")
    return table.drop(scanned == 0, "the person was not scanned (--everyone keeps them)")


def variables_of(n: Mapping[str, Floats], likely_above: float) -> dict[str, Floats]:
    """The table's numbers, with those that follow from them."""
    best = np.maximum(n["other1"], n["other2"])
    worst = np.minimum(n["other1"], n["other2"])
    variables = {**n, "maxother": best, "minother": worst, "rscore": n["score"] - best}
    variables |= {"top": 1.0 * (n["score"] > best), "subtracts": np.sign(n["subtracted"])}
    if "likely" in n:
        variables["expects"] = np.where(np.isnan(n["likely"]), np.nan, n["likely"] > likely_above)
        variables["belief"] = n["likely"] / MOST_RATING
    return variables


def derive(table: Table, likely_above: float) -> SocialTrials:
    person = _person(table)
    subject = table.labels["subject"]
    session = table.labels.get("session")
    names = tuple(
        (subject.names[subject.codes[row]], session.names[session.codes[row]] if session else None)
        for row in first_rows(person)
    )
    return SocialTrials(variables_of(table.numbers, likely_above), person, names)
