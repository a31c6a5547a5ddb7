"""The response times of a `risk` study, if its table has any."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurovalue.choice._comparisons import Source
from neurovalue.choice._pairs import Mask
from neurovalue.choice._response_times import (
    ResponseTimes,
    SessionTimes,
    read_times,
    session_times,
)
from neurovalue.studies._risk.people import People
from neurovalue.tables._codes import Codes


@dataclass(frozen=True)
class Timing:
    """Without times, each method gives nothing."""

    people: People
    times: SessionTimes | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, people: People, difficulty: Codes, anticipation_ms: float) -> Self:
        ms, notes = read_times(people.table)
        if ms is None:
            return cls(people, None, notes)
        return cls(people, session_times(ms, difficulty, people.sessions, anticipation_ms), notes)

    def sources(self, usable: Mask) -> list[Source]:
        return [self.times.source(usable)] if self.times else []

    def flags_of_person(self, person: int) -> tuple[str, ...]:
        sessions = np.flatnonzero(self.people.sessions.person == person)
        return self.times.flags(sessions) if self.times else ()

    def flags_of_session(self, session: int) -> tuple[str, ...]:
        return self.times.flags(np.array([session])) if self.times else ()

    def summary(self, usable: Mask) -> ResponseTimes | None:
        return self.times.summarise(self.people.cohorts, usable) if self.times else None
