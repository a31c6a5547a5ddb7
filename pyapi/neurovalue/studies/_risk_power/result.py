"""What `risk_power` returns. Field names are the keys of result.json: see docs/results.md."""

from collections.abc import Mapping

from neurovalue._results import Floats, Provenance, Result, result
from neurovalue.choice._observers import ObserverPopulation
from neurovalue.choice._recovery import Recovery
from neurovalue.studies._power.result import PowerVerdict

FORMAT_VERSION = 1


@result
class RiskPowerSettings(ObserverPopulation):
    seed: int
    resamples: int
    shift: float
    factor: float
    target: float
    pairs: Floats
    """(pairs, 4): the design's p1, m1, p2 and m2, with its controls."""
    table_people: tuple[int, ...]
    """The rows of the report's table."""
    adaptive: bool = False


@result
class RiskPowerResult(Result):
    """The outcome of `risk_power`.

    Its mappings have the keys bias, shift and factor.

    Attributes
    ----------
    format_version : int
        Of the stored result.
    analysis : str
        The study's name in result.json.
    verdict : PowerVerdict
        The `headline`, and the findings in words.
    settings : RiskPowerSettings
        The options, with the seed that was used.
    blocks : tuple of int
        The numbers that were simulated. 0 is the adaptive test.
    trials : tuple of int
        The trade-offs in that many blocks, or their mean in the adaptive test.
    people : tuple of int
        In each cohort.
    power : mapping
        (blocks, people).
    people_needed : mapping
        (blocks,): for the target power. NaN if the most `people` are too few.
    point_error : numpy.ndarray
        (blocks,): half of the people have a point of equivalence this near to their true one.
    threshold_error : numpy.ndarray
        (blocks,): the same for the threshold, as a factor.
    recovery : tuple of Recovery
        For each of the `blocks`, how well each parameter is recovered.
    provenance : Provenance
        All that may differ between two runs with the same data and seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> list(nv.studies.risk_power(people=10, blocks=2, n_resamples=20, rng=1).power)
    ['bias', 'shift', 'factor']
    """

    format_version: int = FORMAT_VERSION
    analysis: str = "risk-power"
    verdict: PowerVerdict
    settings: RiskPowerSettings
    blocks: tuple[int, ...]
    trials: tuple[int, ...]
    people: tuple[int, ...]
    power: Mapping[str, Floats]
    people_needed: Mapping[str, Floats]
    point_error: Floats
    threshold_error: Floats
    recovery: tuple[Recovery, ...] = ()
    provenance: Provenance
