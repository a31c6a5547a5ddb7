"""The distinct offers of each trial, whatever the order in which they were looked at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from neurovalue._results import Floats
from neurovalue.search._look_table import offer_codes, session_codes, trial_codes
from neurovalue.search._trials import Mask
from neurovalue.tables import Labels, Table
from neurovalue.tables._codes import Codes, first_rows, occurrence

LEAST_UNITS = 8
_OFTEN_SHOWN = 50  # trials, after which it is odd that an offer was never chosen
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Sets:
    """Offers that lie together by trial."""

    trial: Codes
    """(offers,), rising from 0 without gaps."""

    @cached_property
    def starts(self) -> Codes:
        return np.flatnonzero(np.diff(self.trial, prepend=-1))

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.trial)

    def total(self, numbers: Floats) -> Floats:
        """(trials, ...), from (offers, ...)."""
        return self._reduced(np.add.reduceat, numbers)

    def highest(self, numbers: Floats) -> Floats:
        return self._reduced(np.maximum.reduceat, numbers)

    def lowest(self, numbers: Floats) -> Floats:
        return self._reduced(np.minimum.reduceat, numbers)

    def product(self, numbers: Floats) -> Floats:
        return self._reduced(np.multiply.reduceat, numbers)

    def _reduced(self, reduce: Callable[[Floats, Codes], Floats], numbers: Floats) -> Floats:
        return reduce(numbers, self.starts)


@dataclass(frozen=True)
class Rivals(Sets):
    """The offers that could be chosen, of the trials with at least two."""

    offer: Codes
    """(rivals,): each one's place among all offers."""
    chosen: Mask
    person: Codes
    """(rivals,), rising."""


@dataclass(frozen=True)
class Offers(Sets):
    """Each offer once, in the order in which they were first seen."""

    row: Codes
    """(offers,): of its first look."""
    label: Labels
    available: Mask
    chosen: Mask
    session: Codes
    """(trials,)."""
    subject: Codes | None
    """(trials,)."""
    people: tuple[str, ...]
    """The subjects, or without that column the sessions."""

    @classmethod
    def of(cls, table: Table) -> Self:
        """For a table from `check_looks`."""
        offer = offer_codes(table)
        row = np.sort(first_rows(offer))
        trial = trial_codes(table)
        start = first_rows(trial)
        labels = table.labels["offer"]
        owners = table.labels.get("subject", table.labels["session"])
        present, person = np.unique(owners.codes[start], return_inverse=True)
        available = table.numbers.get("available", np.ones(len(table)))
        return cls(
            trial=trial[row],
            row=row,
            label=Labels(labels.codes[row], labels.names),
            available=available[row] > 0,
            chosen=np.bincount(offer, table.numbers["accepted"])[offer[row]] > 0,
            session=session_codes(table)[start],
            subject=person if table.has("subject") else None,
            people=tuple(owners.names[code] for code in present),
        )

    @property
    def person(self) -> Codes:
        """(trials,), rising."""
        return self.session if self.subject is None else self.subject

    @cached_property
    def half(self) -> Codes:
        """(trials,): 0 or 1, evenly mixed within each person, and in step with no short cycle."""
        return (occurrence(self.person) * _GOLDEN % 1 < 0.5).astype(np.intp)

    @cached_property
    def n_available(self) -> Codes:
        return np.bincount(self.trial[self.available], minlength=len(self.sizes))

    def rivals(self, trials: Mask | None = None) -> Rivals:
        wanted = self.n_available >= 2
        if trials is not None:
            wanted &= trials
        offer = np.flatnonzero(self.available & wanted[self.trial])
        trial = self.trial[offer]
        return Rivals(
            trial=(np.cumsum(wanted) - 1)[trial],
            offer=offer,
            chosen=self.chosen[offer],
            person=self.person[trial],
        )

    def units(self, trial: Codes) -> tuple[str, Codes]:
        """What a test of these trials takes as independent, and each trial's code for it."""
        for name, codes in (("subject", self.subject), ("session", self.session)):
            if codes is not None:
                found, unit = np.unique(codes[trial], return_inverse=True)
                if len(found) >= LEAST_UNITS:
                    return name, unit
        return "trial", np.unique(trial, return_inverse=True)[1]

    def never_chosen(self) -> Codes:
        """The labels that were often on offer, and were not chosen once."""
        labels = len(self.label.names)
        on_offer = np.bincount(self.label.codes[self.available], minlength=labels)
        taken = np.bincount(self.label.codes[self.chosen], minlength=labels)
        return np.flatnonzero((on_offer >= _OFTEN_SHOWN) & (taken == 0))

    def with_unavailable(self, labels: Codes) -> Self:
        return replace(self, available=self.available & ~np.isin(self.label.codes, labels))
