"""What `power` returns. Field names are the keys of result.json: see docs/results.md."""

from collections.abc import Mapping

from neurovalue._results import Floats, Provenance, Result, result
from neurovalue.neural._pilot import Pilot
from neurovalue.tables import Dropped

FORMAT_VERSION = 2
"""Format 1 planned for tests that saw quadratic departures only, and did not whiten the noise."""


@result
class PowerVerdict:
    headline: str
    explanation: str
    cautions: tuple[str, ...]


@result
class PowerSettings:
    seed: int
    resamples: int
    bend: float
    explained: float
    together: int
    correlation: float
    from_pilot: tuple[str, ...]
    """Which of the four above were taken from the pilot."""
    efficiency: float
    """What a trial is worth beside an ideal one: the pilot's where it clearly differs, or 1."""
    target: float
    table_trials: tuple[int, ...]
    """The columns of the printed table."""
    tracked: bool
    columns: Mapping[str, str]
    where: Mapping[str, tuple[str, ...]]
    covariates: tuple[str, ...] = ()
    within: str | None = None
    paths: int = 1
    """The pilot's levels of `within`."""


@result
class PilotData(Pilot):
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]


@result
class PowerResult(Result):
    """The outcome of `power`.

    Attributes
    ----------
    format_version : int
        Of the stored result.
    analysis : str
        The study's name in result.json.
    verdict : PowerVerdict
        The `headline`, and the findings in words.
    settings : PowerSettings
        The options, with the seed that was used.
    pilot : PilotData or None
        Its estimates.
    neurons : tuple of int
        The numbers that were simulated.
    trials : tuple of int
        Offers that each neuron sees.
    power : numpy.ndarray
        (neurons, trials): the chance that both tests have p <= 0.05, and the verdict is curved.
    nonlinearity_power : numpy.ndarray
        (neurons, trials): for that test alone.
    bend_power : numpy.ndarray
        (neurons, trials): for that test alone.
    trials_needed : numpy.ndarray
        (neurons,): for the target power. NaN if the most `trials` are too few.
    provenance : Provenance
        All that may differ between two runs with the same data and seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> nv.studies.power(neurons=[20, 50], n_resamples=20, rng=1).trials_needed.shape
    (2,)
    """

    format_version: int = FORMAT_VERSION
    analysis: str = "power"
    verdict: PowerVerdict
    settings: PowerSettings
    pilot: PilotData | None
    neurons: tuple[int, ...]
    trials: tuple[int, ...]
    power: Floats
    nonlinearity_power: Floats
    bend_power: Floats
    trials_needed: Floats
    provenance: Provenance
