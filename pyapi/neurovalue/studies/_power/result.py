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
    """The outcome of `power`."""

    format_version: int = FORMAT_VERSION
    analysis: str = "power"
    verdict: PowerVerdict
    settings: PowerSettings
    pilot: PilotData | None
    neurons: tuple[int, ...]
    trials: tuple[int, ...]
    """Offers that each neuron sees."""
    power: Floats
    """(neurons, trials): the chance that both tests have p <= 0.05, and the verdict is curved."""
    nonlinearity_power: Floats
    bend_power: Floats
    trials_needed: Floats
    """(neurons,): for the target power. NaN if the most `trials` are too few."""
    provenance: Provenance
