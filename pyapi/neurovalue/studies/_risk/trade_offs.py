"""The analysis of the paper's task, in which each prospect pays one gain or nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurovalue._results import Floats
from neurovalue.choice._gambles import Gambles
from neurovalue.choice._grid import Tallies
from neurovalue.choice._groups import Group, summarise
from neurovalue.choice._pairs import Mask
from neurovalue.choice._perceived import Influence, Perceived, influence, perceived
from neurovalue.choice._probit import Lapse, curve, fit_person, scores
from neurovalue.choice._prospect import ProspectTheory, TheoryOptions, fit_prospects
from neurovalue.choice._published import Frequencies, published
from neurovalue.choice._reliability import reliability
from neurovalue.choice._response_times import CONTROL, difficulty_of
from neurovalue.choice._sessions import Sessions
from neurovalue.choice._study_model import Pooled, StudyModel
from neurovalue.choice._trials import ChoiceTrials, describe, judge_controls
from neurovalue.resampling import Resampler
from neurovalue.stats._means import known_mean
from neurovalue.studies._risk.findings import Findings
from neurovalue.studies._risk.people import People, Summaries, compare_all
from neurovalue.studies._risk.result import Conditions, OwnVisit, RiskSettings, Subject
from neurovalue.studies._risk.subjects import (
    LEAST_TRIALS,
    control_flags,
    describe_subjects,
    is_clearly_reversed,
    rankable,
    unanswered,
    with_peoples_flags,
)
from neurovalue.studies._risk.timing import Timing
from neurovalue.tables import Table
from neurovalue.tables._codes import Codes

_LEAST_FOR_THEORY = 20
_TAILORED = 1.5  # pairs in equal numbers have a misfit of 0, and pairs drawn at random one of 1


class _Theory(NamedTuple):
    fits: ProspectTheory | None = None
    perceived: Perceived | None = None
    influence: tuple[Influence, ...] = ()


class TradeOffAnalysis:
    def __init__(
        self, read: Table, checked: Table, settings: RiskSettings, resampler: Resampler
    ) -> None:
        self._read = read
        self._settings = settings
        self._resampler = resampler
        self._lapse: Lapse = "fit" if settings.lapse is None else settings.lapse
        trials = self._trials = describe(checked)
        allowed = [settings.keep_failed or own.passed is not False for own in trials.controls]
        has_trade_offs = np.bincount(trials.subject, minlength=len(allowed)) > 0
        self._people = People.of(trials.table, np.array(allowed) & has_trade_offs, settings)

    def run(self) -> Findings:
        trials = self._trials
        people = self._people
        included = people.included
        conditions, frequencies = _by_condition(trials)
        ratio, cell = np.unique(trials.ratio, return_inverse=True)
        shown, yes = trials.counts(cell)
        ranked = rankable(scores(ratio, shown, yes, self._lapse), shown.sum(axis=1))
        subjects = describe_subjects(
            trials,
            people,
            frequencies,
            ranked,
            self._lapse,
            self._resampler,
            self._settings.resamples,
        )
        timing = Timing.of(people, self._difficulty(subjects), self._settings.anticipation_ms)

        totals = trials.tallies(Sessions.by_person(trials.table))
        usable = included & np.array([_is_usable(s.trials, s.flags) for s in subjects])
        model = StudyModel(totals, usable)
        subjects = self._completed(subjects, timing, model.pooled(usable, people.cohort.codes))
        of_people = _summariser(ranked, totals)
        summaries = Summaries(of_people, of_people)
        own_visits: tuple[OwnVisit, ...] = ()
        if people.sessions.visits:
            tallies = trials.tallies(people.sessions)
            own_visits = self._own_visits(tallies, timing)
            usable = np.array([own.included for own in own_visits])
            model = StudyModel(tallies, usable)
            own_visits = self._with_pooled(own_visits, model)
            by_session = scores(tallies.ratio, tallies.trials, tallies.yes, self._lapse)
            summaries = Summaries(of_people, _summariser(by_session, tallies))
        sources = [*model.sources(), *timing.sources(usable)]
        compared = compare_all(people, sources, summaries, own_visits)

        theory = self._theory(subjects)
        return Findings(
            people=people,
            usable=usable,
            notes=timing.notes,
            control_trials=len(trials.table) - len(trials.ratio),
            group=of_people(included),
            compared=compared,
            response_times=timing.summary(usable),
            prospect=theory.fits,
            conditions=conditions,
            is_tailored=_is_tailored(frequencies),
            reliability=reliability(
                ratio, shown[included], yes[included], self._lapse, self._resampler
            ),
            published=published(frequencies, included, people.versions, people.cohorts),
            subjects=subjects,
            perceived=theory.perceived,
            influence=theory.influence,
        )

    def _difficulty(self, subjects: Sequence[Subject]) -> Codes:
        """Of each row, by the person's own curve."""
        trials = self._trials
        intercept = np.array([s.intercept for s in subjects])[trials.subject]
        slope = np.array([s.slope for s in subjects])[trials.subject]
        difficulty = np.full(len(trials.table), CONTROL)
        difficulty[trials.is_trade_off] = difficulty_of(curve(trials.ratio, intercept, slope, 0))
        return difficulty

    def _completed(
        self, subjects: Sequence[Subject], timing: Timing, pooled: Mapping[int, Pooled]
    ) -> tuple[Subject, ...]:
        silent = unanswered(self._read)
        completed = []
        for k, subject in enumerate(subjects):
            flags = (*subject.flags, *timing.flags_of_person(k), *silent.get(subject.subject, ()))
            completed.append(replace(subject, flags=flags, pooled=_flagged(pooled.get(k), flags)))
        return tuple(completed)

    def _own_visits(self, tallies: Tallies, timing: Timing) -> tuple[OwnVisit, ...]:
        trials = self._trials
        people = self._people
        sessions = people.sessions
        session = sessions.of_row[trials.is_trade_off]
        found = []
        for k, person in enumerate(self._resampler.each(sessions.person.tolist(), "visits")):
            rows = session == k
            fit = fit_person(
                trials.ratio[rows], trials.likelier[rows], self._lapse, self._resampler, 0
            )
            given = int(tallies.controls[k])
            controls = judge_controls(given, given - int(tallies.errors[k]))
            is_allowed = self._settings.keep_failed or controls.passed is not False
            included = bool(
                people.included[person] and is_allowed and _is_usable(fit.trials, fit.flags)
            )
            flags = (*control_flags(controls, included), *fit.flags, *timing.flags_of_session(k))
            found.append(
                OwnVisit(
                    subject=sessions.people[person],
                    cohort=people.cohort_of(person),
                    visit=sessions.visits[sessions.visit[k]],
                    included=included,
                    flags=flags,
                    controls=controls,
                    probit=replace(fit, flags=flags),
                )
            )
        return tuple(found)

    def _with_pooled(self, own: Sequence[OwnVisit], model: StudyModel) -> tuple[OwnVisit, ...]:
        """Each cohort has a prior for each visit."""
        sessions = self._people.sessions
        cohort = self._people.cohort.codes[sessions.person]
        pooled: dict[int, Pooled] = {}
        for visit in range(len(sessions.visits)):
            pooled |= model.pooled(sessions.visit == visit, cohort)
        return tuple(
            replace(each, pooled=_flagged(pooled.get(k), each.flags)) for k, each in enumerate(own)
        )

    def _theory(self, subjects: Sequence[Subject]) -> _Theory:
        trials = self._trials
        people = self._people
        settings = self._settings
        rows = people.included[trials.subject]
        if rows.sum() < _LEAST_FOR_THEORY or len(np.unique(trials.ratio[rows])) < 2:
            return _Theory()
        subject = trials.subject[rows]
        pairs = trials.pairs[rows]
        nothing = np.zeros((len(pairs), 2))
        gambles = Gambles.of(trials.subjects, subject, pairs, nothing, trials.likelier[rows])
        options = TheoryOptions(weighting=settings.weighting, fixed=settings.fixed, bias=False)
        fits = fit_prospects(gambles, options, people.cohorts_by_name(), self._resampler)
        versions = {name: members[subject] for name, members in people.versions.items()}
        n_conditions = int(trials.condition.max()) + 1
        return _Theory(
            with_peoples_flags(fits, {s.subject: s.flags for s in subjects}),
            perceived(
                gambles, fits, settings.fixed, trials.condition[rows], n_conditions, versions
            ),
            influence(fits, np.unique(pairs, axis=0)),
        )


def _is_usable(trials: int, flags: Sequence[str]) -> bool:
    """Whether the model of the study can describe these choices."""
    return trials >= LEAST_TRIALS and not is_clearly_reversed(flags)


def _flagged(pooled: Pooled | None, flags: tuple[str, ...]) -> Pooled | None:
    return replace(pooled, flags=flags) if pooled else None


def _summariser(ranked: Floats, tallies: Tallies) -> Callable[[Mask], Group]:
    lapses = 2 * tallies.errors / np.where(tallies.controls, tallies.controls, np.nan)

    def summary(chosen: Mask) -> Group:
        return replace(summarise(ranked[chosen]), lapse=float(known_mean(lapses[chosen])))

    return summary


def _by_condition(trials: ChoiceTrials) -> tuple[Conditions, Frequencies]:
    conditions = Conditions(
        ev_ratio=trials.by_condition(trials.ratio),
        pairs=np.column_stack([trials.by_condition(c) for c in trials.pairs.T]).round(9),
        binned=trials.binned,
    )
    shown, chosen = trials.counts(trials.condition)
    return conditions, Frequencies(
        conditions.ev_ratio, shown, chosen / np.where(shown, shown, np.nan)
    )


def _is_tailored(frequencies: Frequencies) -> bool:
    """Whether people saw some pairs far more often than others, each in their own way."""
    shown = frequencies.trials[frequencies.trials.sum(axis=1) >= LEAST_TRIALS]
    if not len(shown):
        return False
    if len(shown) == 1:
        seen = shown[shown > 0]
        return bool(seen.max() >= 3 * seen.min() + 2)
    usual = shown.sum(axis=0) / shown.sum()
    expected = shown.sum(axis=1, keepdims=True) * usual
    misfit = ((shown - expected) ** 2 / expected.clip(1e-9)).mean(axis=1)
    return bool(np.median(misfit) > _TAILORED)
