"""The analysis of gambles that have losses or two outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.choice._choice_table import otherwise_of, pairs_of
from neurovalue.choice._groups import Group, Median
from neurovalue.choice._logits import ANY_LAPSE, COMPARING_RIDGE, NO_RIDGE, lapses_to_try
from neurovalue.choice._losses import (
    Differences,
    OwnGambles,
    fit_gambles,
    gamble_sources,
    summarise_gambles,
)
from neurovalue.choice._pairs import Mask
from neurovalue.choice._prospect import ProspectTheory, TheoryOptions, fit_prospects, gambles_of
from neurovalue.choice._response_times import difficulty_of
from neurovalue.choice._sessions import Sessions
from neurovalue.resampling import Resampler
from neurovalue.studies._risk.findings import Findings
from neurovalue.studies._risk.people import People, Summaries, compare_all
from neurovalue.studies._risk.result import Losses, LossSubject, OwnVisit, RiskSettings
from neurovalue.studies._risk.subjects import unanswered, with_peoples_flags
from neurovalue.studies._risk.timing import Timing
from neurovalue.tables import Table

_LEAST_FOR_THEORY = 20


class GambleAnalysis:
    def __init__(
        self, read: Table, checked: Table, settings: RiskSettings, resampler: Resampler
    ) -> None:
        self._read = read
        self._table = checked
        self._settings = settings
        self._resampler = resampler
        self._differences = Differences.of(pairs_of(checked), otherwise_of(checked))
        if self._differences.is_offer and not self._differences.is_mixed:
            raise InputError(
                f"{checked.source}: the gain or the loss is the same in every trial, so their "
                "weights cannot be told apart. Check the columns."
            )
        if not np.ptp(self._differences.spread) and not self._differences.is_mixed:
            raise InputError(
                f"{checked.source}: the two gambles differ by the same risk in every trial, so "
                "an attitude to risk cannot be told from a liking for one side. It takes at least "
                "two different gambles."
            )

    def run(self) -> Findings:
        table = self._table
        measures = self._differences.measures
        by_person = Sessions.by_person(table)
        lapses = lapses_to_try("fit" if self._settings.lapse is None else self._settings.lapse)
        own = self._fits(by_person, lapses, "people")
        people = People.of(table, np.array([bool(each.ranked) for each in own]), self._settings)
        chances = np.full(len(table), np.nan)
        for rows, each in zip(by_person.rows(), own, strict=True):
            chances[rows] = each.chances
        timing = Timing.of(people, difficulty_of(chances), self._settings.anticipation_ms)
        subjects = self._subjects(people, own, timing)

        sessions = people.sessions
        by_session = self._fits(sessions, lapses, "visits") if sessions.visits else own
        usable = people.included[sessions.person] & np.array([bool(e.ranked) for e in by_session])
        own_visits = _own_visits(people, by_session, usable, timing) if sessions.visits else ()
        summaries = Summaries(_summariser(own, measures), _summariser(by_session, measures))
        sources = timing.sources(usable)
        if people.cohorts or people.versions or people.covariates.terms or sessions.visits:
            to_compare = self._fits(sessions, ANY_LAPSE, "lapses", COMPARING_RIDGE)
            sources += gamble_sources(to_compare, measures, usable)
        group = summaries.of_people(people.included)
        return Findings(
            people=people,
            usable=usable,
            notes=timing.notes,
            group=group,
            compared=compare_all(people, sources, summaries, own_visits),
            response_times=timing.summary(usable),
            prospect=self._theory(people, subjects),
            losses=Losses(
                measures=measures, loss_aversion=group.loss_aversion or Median(), subjects=subjects
            ),
        )

    def _fits(
        self, sessions: Sessions, lapses: Floats, step: str, ridge: float = NO_RIDGE
    ) -> list[OwnGambles]:
        first = self._table.numbers["first"]
        each = self._resampler.each(sessions.rows(), step)
        return [fit_gambles(self._differences, first, rows, lapses, ridge) for rows in each]

    def _subjects(
        self, people: People, own: Sequence[OwnGambles], timing: Timing
    ) -> tuple[LossSubject, ...]:
        silent = unanswered(self._read)
        subjects = []
        for k, name in enumerate(people.sessions.people):
            flags = (*own[k].fit.flags, *timing.flags_of_person(k), *silent.get(name, ()))
            subjects.append(
                LossSubject(
                    **vars(replace(own[k].fit, flags=flags)),
                    subject=name,
                    cohort=people.cohort_of(k),
                    version=people.version_of(k),
                    included=bool(people.included[k]),
                )
            )
        return tuple(subjects)

    def _theory(self, people: People, subjects: Sequence[LossSubject]) -> ProspectTheory | None:
        """Everyone is fitted. With one probability, its weight is a part of the other numbers."""
        if len(self._table) < _LEAST_FOR_THEORY:
            return None
        settings = self._settings
        gambles = gambles_of(self._table)
        has_weights = gambles.has_varied_chances or "gamma" in settings.fixed
        options = TheoryOptions(
            weighting=settings.weighting if has_weights else "linear",
            fixed=settings.fixed,
            bias=self._differences.is_offer,
        )
        fits = fit_prospects(gambles, options, people.cohorts_by_name(), self._resampler)
        return with_peoples_flags(fits, {s.subject: s.flags for s in subjects})


def _summariser(fits: Sequence[OwnGambles], measures: Sequence[str]) -> Callable[[Mask], Group]:
    return lambda chosen: summarise_gambles(
        [fits[k] for k in np.flatnonzero(chosen).tolist()], measures
    )


def _own_visits(
    people: People, fits: Sequence[OwnGambles], usable: Mask, timing: Timing
) -> tuple[OwnVisit, ...]:
    sessions = people.sessions
    found = []
    for k, person in enumerate(sessions.person.tolist()):
        flags = (*fits[k].fit.flags, *timing.flags_of_session(k))
        found.append(
            OwnVisit(
                subject=sessions.people[person],
                cohort=people.cohort_of(person),
                visit=sessions.visits[sessions.visit[k]],
                included=bool(usable[k]),
                flags=flags,
                gambles=replace(fits[k].fit, flags=flags),
            )
        )
    return tuple(found)
