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
    """The outcome of `search`.

    What could not be computed is None or NaN.

    Attributes
    ----------
    trials : int
        How many were analysed. This and the next four are pooled over trials.
    mean_looks : float
        In a trial.
    mean_offers : float
        The distinct offers seen in a trial.
    return_rate : float
        The share of trials with a second look at an offer.
    chose_best_rate : float
        The share in which the best offer seen was taken.
    acceptance : Acceptance
        The curve of acceptance by value.
    geometric : Geometric
        The threshold that the lengths of searches imply.
    format_version : int
        Of the stored result.
    analysis : str
        The study's name in result.json.
    verdict : SearchVerdict
        The `headline`, and the findings in words.
    flags : tuple of str
        Ties, separation, thin sessions and all else that qualifies a number.
    settings : SearchSettings
        The options, with the seed that was used.
    data : SearchData
        How many rows were read and used, and why others were not.
    optimal : Optimum
        The threshold that would earn most.
    returns : Returns
        When the subject looks back, and at what.
    difficulty : Difficulty or None
        Accuracy and returns by the best offer and by its lead.
    decoy : DecoyModels
        The paper's Equation 7, and the calibrated test.
    sessions : tuple of SessionSummary
        A summary of each.
    subjects : mapping
        A summary of each.
    menus : tuple of Menu
        A summary for each size of menu.
    readings : tuple of str
        What was done where the paper is silent, or misleads.
    provenance : Provenance
        All that may differ between two runs with the same data and seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> looks = nv.simulate.menu_search(sessions=3, trials=60, neurons=3, rng=1).looks
    >>> nv.studies.search(looks, n_resamples=19, rng=1).trials
    180
    """

    format_version: int = FORMAT_VERSION
    analysis: str = "search"
    verdict: SearchVerdict
    flags: tuple[str, ...]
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
    provenance: Provenance
