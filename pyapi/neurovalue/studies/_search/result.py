"""What `search` returns. Field names are the keys of result.json: see docs/results.md."""

from collections.abc import Mapping

from neurovalue._results import Provenance, Result, result
from neurovalue.search._acceptance import Acceptance
from neurovalue.search._difficulty import Difficulty
from neurovalue.search._equation7 import DecoyModels
from neurovalue.search._returns import Returns
from neurovalue.search._stopping import Geometric, Optimum
from neurovalue.tables import Dropped

FORMAT_VERSION = 1


@result
class SearchVerdict:
    finding: str
    """Of a better worst offer, on choosing the best: helps, hurts, none or untested."""
    headline: str
    explanation: str
    published: str
    behaviour: str


@result
class SearchSettings:
    seed: int
    resamples: int
    distinct_offers: bool
    look_ms: float
    overhead_ms: float
    columns: Mapping[str, str]
    where: Mapping[str, tuple[str, ...]]


@result
class SearchData:
    rows_read: int
    rows_used: int
    dropped: tuple[Dropped, ...]
    value_range: tuple[float, float]
    usual_span: float
    """The range without outliers. It scales the verdict's effect, and close offers."""
    notes: tuple[str, ...]


@result
class SearchSummary:
    """Pooled over trials."""

    trials: int
    mean_looks: float
    mean_offers: float
    """Distinct offers seen."""
    return_rate: float
    """The share of trials with a second look at some offer."""
    chose_best_rate: float
    """The share in which the accepted value is the highest seen."""


@result
class SessionSummary(SearchSummary):
    subject: str | None
    session: str


@result
class Menu(SearchSummary):
    menu_size: int
    saw_all_rate: float


@result
class Searcher(SearchSummary):
    acceptance: Acceptance
    geometric: Geometric


@result
class SearchResult(Searcher, Result):
    """The outcome of `search`. What could not be computed is None or NaN: see `flags`."""

    format_version: int = FORMAT_VERSION
    analysis: str = "search"
    verdict: SearchVerdict
    flags: tuple[str, ...]
    """Ties, separation, thin sessions and all else that qualifies a number."""
    settings: SearchSettings
    data: SearchData
    optimal: Optimum
    returns: Returns
    difficulty: Difficulty | None
    decoy: DecoyModels
    sessions: tuple[SessionSummary, ...]
    subjects: Mapping[str, Searcher]
    menus: tuple[Menu, ...]
    readings: tuple[str, ...]
    """What was done where the paper is silent, or misleads."""
    provenance: Provenance
