"""What `social_power` returns. Field names are the keys of result.json: see docs/power.md."""

from collections.abc import Mapping

from neurovalue._results import Floats, Provenance, Result, result
from neurovalue.studies._power.result import PowerVerdict

FORMAT_VERSION = 1
OUTCOMES = {"merit": "Merit", "signalling": "Signalling", "both": "Both"}


@result
class SocialPowerSettings:
    seed: int
    resamples: int
    trials: int
    merit: float
    signalling: float
    person_sd: float
    spread: float
    accuracy: float
    cap: int | None
    target: float


@result
class SocialPowerResult(Result):
    """The outcome of `social_power`.

    Its mappings have the keys merit, signalling and both.

    Attributes
    ----------
    format_version : int
        Of the stored result.
    analysis : str
        The study's name in result.json.
    verdict : PowerVerdict
        The `headline`, and the findings in words.
    settings : SocialPowerSettings
        The options, with the seed that was used.
    people : tuple of int
        The numbers of people analysed that were tried.
    power : mapping
        (people,): the share of studies in which the finding is "supported".
    people_needed : mapping
        For the target power. NaN if the most `people` are too few.
    provenance : Provenance
        All that may differ between two runs with the same data and seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> list(nv.studies.social_power(people=12, n_resamples=3, rng=1).power)
    ['merit', 'signalling', 'both']
    """

    format_version: int = FORMAT_VERSION
    analysis: str = "social-power"
    verdict: PowerVerdict
    settings: SocialPowerSettings
    people: tuple[int, ...]
    power: Mapping[str, Floats]
    people_needed: Mapping[str, float]
    provenance: Provenance
