"""What `risk` returns. Field names are the keys of result.json: see docs/results.md."""

from collections.abc import Mapping

from neurovalue._results import Floats, Provenance, Result, result
from neurovalue.choice._groups import Group, Split
from neurovalue.choice._perceived import Influence, Perceived
from neurovalue.choice._probit import ProbitFit
from neurovalue.choice._prospect import ProspectTheory
from neurovalue.choice._published import Line, Published
from neurovalue.choice._reliability import Reliability
from neurovalue.choice._trials import Controls
from neurovalue.tables import Dropped

FORMAT_VERSION = 1


@result
class RiskVerdict:
    finding: str
    """Of the typical person, or the only one: averse, seeking, none or untested."""
    headline: str
    explanation: str
    comparisons: tuple[str, ...]
    """Of cohorts, then of versions."""
    published: str
    prospect: str


@result
class RiskSettings:
    seed: int
    resamples: int
    lapse: float | None
    """None if it was fitted."""
    weighting: str
    fixed: Mapping[str, float]
    """The parameters of prospect theory that were given."""
    reference: str | None
    keep_failed: bool
    choice_labels: tuple[str, str]
    columns: Mapping[str, str]
    where: Mapping[str, tuple[str, ...]]


@result
class RiskData:
    rows_read: int
    rows_used: int
    control_trials: int
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]


@result
class Conditions:
    """The pairs in order of EV-ratio, or bins of EV-ratio where the pairs are too many."""

    ev_ratio: Floats
    pairs: Floats
    """(conditions, 4): p1, m1, p2 and m2, the likelier prospect first. A bin has their means."""
    binned: bool


@result
class Standing:
    """A person among the others of a group. A tie counts as half."""

    cohort: str | None
    measure: str
    others: int
    higher: float
    """The share of those others who have a higher estimate."""


@result
class Subject(ProbitFit):
    subject: str
    cohort: str | None
    version: str | None
    finding: str
    """By the interval of the point of equivalence: averse, seeking, none or untested."""
    included: bool
    """In the analyses of the group."""
    controls: Controls
    frequency: Floats
    """(conditions,): of choosing the likelier prospect."""
    published: Line
    standings: tuple[Standing, ...]


@result
class RiskResult(Result):
    """The outcome of `risk`. What could not be computed is None or NaN: see `flags`."""

    format_version: int = FORMAT_VERSION
    analysis: str = "risk"
    verdict: RiskVerdict
    flags: tuple[str, ...]
    """What qualifies the group's numbers. Each of `subjects` has its own."""
    settings: RiskSettings
    data: RiskData
    conditions: Conditions
    group: Group
    cohorts: Split | None
    versions: Split | None
    reliability: Reliability | None
    published: Published
    subjects: tuple[Subject, ...]
    prospect: ProspectTheory | None
    perceived: Perceived | None
    influence: tuple[Influence, ...]
    readings: tuple[str, ...]
    """What was done where the paper is silent, or misleads."""
    provenance: Provenance
