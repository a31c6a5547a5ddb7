"""What happened in each trial of a checked table of looks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.search._look_table import offer_codes, session_codes, trial_codes
from neurovalue.stats._outliers import outlying_values
from neurovalue.tables import Table
from neurovalue.tables._codes import Codes, first_rows

Mask = NDArray[np.bool_]
LEAST_SESSION_TRIALS = 20


class SessionName(NamedTuple):
    subject: str | None
    session: str


@dataclass(frozen=True)
class Looks:
    """A row for each look, in order."""

    trial: Codes
    value: Floats
    accepted: Mask
    is_return: Mask
    revisited: Mask
    """Whether the offer has more than one look in its trial."""
    position: Codes
    """Counted from the accepted look, which is 0."""


@dataclass(frozen=True)
class Ranking:
    """An entry for each trial. The best three are of the offers that could be chosen."""

    best_offer: Codes
    second_offer: Codes
    best: Floats
    second: Floats
    """NaN if there is none, as is `third`."""
    third: Floats
    worst: Floats
    """The decoy: the lowest of the offers beyond the best two, whether or not it was available."""
    untied: Mask
    """At least three offers, of which the best and the second share their value with no rival."""


def ranking(trial: Codes, value: Floats, available: Mask) -> Ranking:
    """From an entry for each offer, with each trial's together."""
    order = np.lexsort((-value, ~available, trial))
    sizes = np.bincount(trial)
    n_available = np.bincount(trial[available], minlength=len(sizes))
    top = np.cumsum(sizes) - sizes
    offers = [order.take(top + place, mode="clip") for place in range(3)]
    best, second, third = (
        np.where(n_available > place, value[offer], np.nan) for place, offer in enumerate(offers)
    )
    place = np.arange(len(trial)) - top[trial]
    may_be_worst = (place >= 2) | (sizes < 3)[trial]
    return Ranking(
        best_offer=offers[0],
        second_offer=offers[1],
        best=best,
        second=second,
        third=third,
        worst=np.minimum.reduceat(np.where(may_be_worst, value[order], np.inf), top),
        untied=(sizes >= 3) & (best > second) & ~(second <= third),
    )


@dataclass(frozen=True)
class SearchTrials:
    """An entry for each trial. Values are of the offers seen, and NaN where there are too few."""

    looks: Looks
    sessions: tuple[SessionName, ...]
    subjects: tuple[str, ...]
    """Empty without a subject column."""
    usual_span: float
    """The range of the values, without any that lie far out."""
    outliers: str | None
    session: Codes
    subject: Codes
    n_looks: Codes
    n_offers: Codes
    menu_size: Floats
    chosen: Floats
    best: Floats
    second: Floats
    third: Floats
    worst: Floats
    untied: Mask
    n_available: Codes
    mean_value: Floats
    one_worst: Mask
    worst_order: Codes
    """1 if the worst offer was the first to be seen."""
    worst_recency: Codes
    """Looks between the last one at the worst offer and the trial's end."""

    def __len__(self) -> int:
        return len(self.session)

    @property
    def chose_best(self) -> Mask:
        return np.asarray(self.chosen == self.best)

    @property
    def returned(self) -> Mask:
        return self.n_looks > self.n_offers

    @property
    def gap(self) -> Floats:
        return self.best - self.second

    @property
    def has_decoy(self) -> Mask:
        return (self.n_offers >= 3) & (self.n_available >= 2)

    @property
    def value_range(self) -> tuple[float, float]:
        return float(self.looks.value.min()), float(self.looks.value.max())

    def by_session(self, chosen: Mask) -> list[Codes]:
        """The indices of each session's chosen trials."""
        rows = np.flatnonzero(chosen)
        return np.split(rows, np.searchsorted(self.session[rows], range(1, len(self.sessions))))


def describe(table: Table) -> SearchTrials:
    """For a table from `check_looks`, whose rows are sorted by subject, session and trial."""
    trial = trial_codes(table)
    offer = offer_codes(table)
    index = np.arange(len(table))
    start = first_rows(trial)
    first_look = first_rows(offer)[offer]
    value = table.numbers["value"]
    accepted = table.numbers["accepted"] > 0
    new = first_look == index
    n_looks = np.bincount(trial)
    n_offers = np.bincount(trial[new])
    available = table.numbers.get("available", np.ones(len(table))) > 0
    ranked = ranking(trial[new], value[new], available[new])
    top = np.cumsum(n_offers) - n_offers
    worst = ranked.worst
    at_worst = value == worst[trial]
    first_worst = np.minimum.reduceat(np.where(at_worst, index, len(index)), start)
    last_worst = np.maximum.reduceat(np.where(at_worst, index, -1), start)
    session = session_codes(table)
    usual_span, outliers = outlying_values(value)

    def label(role: str, rows: Codes) -> list[str]:
        return [table.labels[role].names[code] for code in table.labels[role].codes[rows]]

    owners: list[str | None] = [None] * (session.max() + 1)
    subject = np.zeros(len(start), np.intp)
    subjects = []
    if "subject" in table.labels:
        owners[:] = label("subject", first_rows(session))
        subject = np.unique(table.labels["subject"].codes[start], return_inverse=True)[1]
        subjects = label("subject", start[first_rows(subject)])
    return SearchTrials(
        looks=Looks(
            trial=trial,
            value=value,
            accepted=accepted,
            is_return=~new,
            revisited=np.bincount(offer)[offer] > 1,
            position=index - index[accepted][trial],
        ),
        sessions=tuple(map(SessionName, owners, label("session", first_rows(session)))),
        subjects=tuple(subjects),
        usual_span=usual_span,
        outliers=outliers,
        session=session[start],
        subject=subject,
        n_looks=n_looks,
        n_offers=n_offers,
        menu_size=np.fmax.reduceat(table.numbers.get("menu_size", value * np.nan), start),
        chosen=value[accepted],
        best=ranked.best,
        second=ranked.second,
        third=ranked.third,
        worst=worst,
        untied=ranked.untied,
        n_available=np.bincount(trial[new & available]),
        mean_value=np.bincount(trial[new], value[new]) / n_offers,
        one_worst=np.bincount(trial[new & at_worst]) == 1,
        worst_order=np.cumsum(new)[first_worst] - top,
        worst_recency=start + n_looks - 1 - last_worst,
    )
