"""What `risk_power` returns. Field names are the keys of result.json: see docs/results.md."""

from collections.abc import Mapping

from neurovalue._results import Floats, Provenance, Result, result
from neurovalue.choice._observers import ObserverPopulation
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


@result
class RiskPowerResult(Result):
    """The outcome of `risk_power`. Its mappings have the keys bias, shift and factor."""

    format_version: int = FORMAT_VERSION
    analysis: str = "risk-power"
    verdict: PowerVerdict
    settings: RiskPowerSettings
    blocks: tuple[int, ...]
    trials: tuple[int, ...]
    """The trade-offs in that many blocks."""
    people: tuple[int, ...]
    """In each cohort."""
    power: Mapping[str, Floats]
    """(blocks, people)."""
    people_needed: Mapping[str, Floats]
    """(blocks,): for the target power. NaN if the most `people` are too few."""
    point_error: Floats
    """(blocks,): half of the people have a point of equivalence this near to their true one."""
    threshold_error: Floats
    """(blocks,): the same for the threshold, as a factor."""
    provenance: Provenance
