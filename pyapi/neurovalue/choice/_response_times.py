"""How long choices take: by difficulty, by cohort and visit, and how many came too soon."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue._wording import counted, percent
from neurovalue.choice._comparisons import Source, robust_source
from neurovalue.choice._groups import Median, median_of
from neurovalue.choice._pairs import Mask
from neurovalue.choice._sessions import Sessions
from neurovalue.tables import Labels, Role, Table
from neurovalue.tables._codes import Codes
from neurovalue.tables._further import further_column
from neurovalue.tables._sheet import normal_name, quoted

TIME_ROLES = (Role("response_ms", "number", False), Role("response_time", "number", False))
"""The second is in seconds or in milliseconds. They are bound only if the user names a column."""
DIFFICULTIES = ("hard", "middling", "easy", "control")
CONTROL = DIFFICULTIES.index("control")
_USUAL_NAMES = ("response_ms", "rt_ms", "response_time", "reaction_time", "rt")
_SURENESS = (0.75, 0.95)  # between the difficulties
_MOST_SECONDS = 30
_LEAST_MS = 100
_LEAST_TRIALS = 3
_MOST_ANTICIPATED = 0.05


@result
class TimeSummary:
    """The medians over people of each one's median, in milliseconds, without anticipations."""

    cohort: str | None
    visit: str | None
    overall_ms: Median
    by_difficulty_ms: Mapping[str, Median]
    hard_over_easy: Median
    """Of people's own ratios, tested against 1."""
    anticipations: float
    """Their share of the trials."""


@result
class OwnTimes:
    subject: str
    visit: str | None
    median_ms: float
    by_difficulty_ms: Mapping[str, float]
    anticipations: int
    trials: int
    """Those that have a time."""


@result
class ResponseTimes:
    """The tests between cohorts and visits are with those of the other measures."""

    groups: tuple[TimeSummary, ...]
    people: tuple[OwnTimes, ...]


class ReadTimes(NamedTuple):
    ms: Floats | None
    notes: tuple[str, ...] = ()


def read_times(table: Table) -> ReadTimes:
    """A column that only has a usual name, and cannot be read, costs a note and not the run."""
    for role in TIME_ROLES:
        if table.has(role.name):
            return _in_milliseconds(role.name, table.numbers[role.name], table.sheet)
    anywhere = {normal_name(name) for sheet in table.sheets for name in sheet.frame.columns}
    notes = []
    for name in filter(anywhere.__contains__, _USUAL_NAMES):
        if any(sheet.find(name) is None for sheet in table.sheets):
            notes.append(f"Only some files have the column {quoted(name)}, so it was ignored.")
            continue
        try:
            column = further_column(table, name)
        except InputError as cause:
            notes.append(f"Response times were not analysed: {str(cause).split(', ', 1)[-1]}")
            break
        if not isinstance(column, Labels) and (column > 0).any():
            return _in_milliseconds(name, column, table.sheet)
        notes.append(f"The column {quoted(name)} holds no times, and was ignored.")
    return ReadTimes(None, tuple(notes))


def _in_milliseconds(name: str, given: Floats, file: Codes) -> ReadTimes:
    """Each file has a unit of its own. A time of 0 or less is a code for none."""
    times = np.where(given > 0, given, np.nan)
    notes = []
    if codes := int((given <= 0).sum()):
        notes.append(f"{counted(codes, 'response time')} of 0 or less counted as missing.")
    if name.endswith("_ms"):
        return ReadTimes(times, tuple(notes))
    units = set()
    for each in np.unique(file[given > 0]):
        usual = float(np.nanmedian(times[file == each]))
        if _MOST_SECONDS < usual < _LEAST_MS:
            note = (
                f"Response times were not analysed: their median of {usual:g} could be in seconds "
                "or in milliseconds. Give them in milliseconds, as the role response_ms."
            )
            return ReadTimes(None, (note,))
        units.add("seconds" if usual <= _MOST_SECONDS else "milliseconds")
        if usual <= _MOST_SECONDS:
            times[file == each] *= 1000
    unit = (
        "seconds in some files, and in milliseconds in others" if len(units) > 1 else "".join(units)
    )
    if units:
        notes.append(f"The response times in {quoted(name)} were taken to be in {unit}.")
    return ReadTimes(times, tuple(notes))


def difficulty_of(chances: Floats) -> Codes:
    """By how surely a person's own fit predicts each choice. -1 where there is no fit."""
    sureness = np.maximum(chances, 1 - chances)
    return np.where(np.isnan(chances), -1, np.searchsorted(_SURENESS, sureness))


@dataclass(frozen=True)
class SessionTimes:
    sessions: Sessions
    own: tuple[OwnTimes, ...]
    anticipation_ms: float

    def source(self, usable: Mask) -> Source:
        medians = np.array([each.median_ms for each in self.own])
        return robust_source("response_time_ratio", np.log(medians), usable)

    def flags(self, sessions: Codes) -> tuple[str, ...]:
        early = sum(self.own[k].anticipations for k in sessions)
        trials = sum(self.own[k].trials for k in sessions)
        if early <= _MOST_ANTICIPATED * trials:
            return ()
        return (
            f"Anticipations: {counted(early, 'answer')} ({percent(early / trials)}) came in under "
            f"{self.anticipation_ms:g} ms, which may be too soon to be a choice. They still count.",
        )

    def summarise(self, cohorts: Mapping[str, Mask], usable: Mask) -> ResponseTimes:
        """`cohorts` has each one's people."""
        sessions = self.sessions
        members: dict[str | None, Mask] = {name: m[sessions.person] for name, m in cohorts.items()}
        visits: Sequence[str | None] = sessions.visits or [None]
        groups = []
        for cohort, inside in (members or {None: usable}).items():
            for k, visit in enumerate(visits):
                chosen = np.flatnonzero(usable & inside & (sessions.visit == k))
                if len(chosen):
                    groups.append(_summary(cohort, visit, [self.own[i] for i in chosen]))
        return ResponseTimes(groups=tuple(groups), people=self.own)


def session_times(
    ms: Floats, difficulty: Codes, sessions: Sessions, anticipation_ms: float
) -> SessionTimes:
    """`ms` and `difficulty` have an entry for each row."""
    own = []
    for k, rows in enumerate(sessions.rows()):
        timed = rows[~np.isnan(ms[rows])]
        kept = timed[ms[timed] >= anticipation_ms]
        by_difficulty = {
            name: _median(ms[kept[difficulty[kept] == level]])
            for level, name in enumerate(DIFFICULTIES)
        }
        own.append(
            OwnTimes(
                subject=sessions.people[sessions.person[k]],
                visit=sessions.visits[sessions.visit[k]] if sessions.visits else None,
                median_ms=_median(ms[kept[difficulty[kept] != CONTROL]]),
                by_difficulty_ms=by_difficulty,
                anticipations=len(timed) - len(kept),
                trials=len(timed),
            )
        )
    return SessionTimes(sessions, tuple(own), anticipation_ms)


def _median(times: Floats) -> float:
    return float(np.median(times)) if len(times) >= _LEAST_TRIALS else math.nan


def _summary(cohort: str | None, visit: str | None, people: Sequence[OwnTimes]) -> TimeSummary:
    times = {name: np.array([p.by_difficulty_ms[name] for p in people]) for name in DIFFICULTIES}
    trials = sum(person.trials for person in people)
    return TimeSummary(
        cohort=cohort,
        visit=visit,
        overall_ms=median_of(np.array([person.median_ms for person in people]), against=None),
        by_difficulty_ms={name: median_of(each, against=None) for name, each in times.items()},
        hard_over_easy=median_of(times["hard"] / times["easy"], against=1),
        anticipations=sum(p.anticipations for p in people) / trials if trials else math.nan,
    )
