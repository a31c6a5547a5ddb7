"""What either analysis of `risk` finds, before it is put into words."""

from dataclasses import dataclass

from neurovalue.choice._groups import Group
from neurovalue.choice._pairs import Mask
from neurovalue.choice._perceived import Influence, Perceived
from neurovalue.choice._prospect import ProspectTheory
from neurovalue.choice._published import Published
from neurovalue.choice._reliability import Reliability
from neurovalue.choice._response_times import ResponseTimes
from neurovalue.studies._risk.people import Compared, People
from neurovalue.studies._risk.result import Conditions, Losses, LossSubject, Subject


@dataclass(frozen=True, kw_only=True)
class Findings:
    people: People
    usable: Mask
    """The sessions that could enter a comparison."""
    notes: tuple[str, ...]
    group: Group
    compared: Compared
    response_times: ResponseTimes | None
    prospect: ProspectTheory | None
    losses: Losses | None = None
    """For gambles. The rest are for the paper's task."""
    control_trials: int = 0
    conditions: Conditions | None = None
    is_tailored: bool = False
    """Whether each person saw their own pairs, as in an adaptive test."""
    reliability: Reliability | None = None
    published: Published | None = None
    subjects: tuple[Subject, ...] = ()
    perceived: Perceived | None = None
    influence: tuple[Influence, ...] = ()

    @property
    def everyone(self) -> tuple[Subject | LossSubject, ...]:
        return self.losses.subjects if self.losses else self.subjects
