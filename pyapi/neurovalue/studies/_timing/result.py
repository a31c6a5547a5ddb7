"""What `timing` returns. Field names are the keys of result.json: see docs/rig.md."""

from neurovalue._results import Floats, Provenance, Result, result

FORMAT_VERSION = 1


@result
class Latency:
    """From a sample's due time, which falls on a tick, to the action that it triggers."""

    samples: int
    min_us: float
    p50_us: float
    p99_us: float
    max_us: float
    histogram: tuple[int, ...]
    """Samples between the result's `edges_us`. The outer bins take all beyond them."""


@result
class Loops:
    native: Latency
    python: Latency


@result
class Step:
    native_ns: float
    python_ns: float


@result
class Endurance:
    samples: int
    rate_hz: int
    lost: int
    memory_growth_mb: float


@result
class Target:
    aim: str
    found: str
    met: bool


@result
class TimingVerdict:
    headline: str


@result
class TimingResult(Result):
    """The outcome of `timing`.

    Attributes
    ----------
    analysis : str
        The study's name in result.json.
    format_version : int
        Of the stored result.
    verdict : TimingVerdict
        The `headline`, and the findings in words.
    rate_hz : int
        The loop's ticks in a second.
    seconds : float
        The length of each run.
    idle : Loops
        The latencies of the native loop and of a Python one, with nothing else to do.
    busy : Loops
        The same, while Python is kept busy.
    edges_us : numpy.ndarray
        Of the latencies' histograms.
    step : Step
        The cost of one step of a task.
    endurance : Endurance
        What became of a million samples.
    targets : tuple of Target
        Each target, and whether it was met.
    notices : tuple of str
        What the system refused, such as real-time priority.
    provenance : Provenance
        All that may differ between two runs with the same data and seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> list(nv.studies.timing(seconds=0.2).runs())[0]
    'Idle, native loop'
    """

    analysis: str = "timing"
    format_version: int = FORMAT_VERSION
    verdict: TimingVerdict
    rate_hz: int
    seconds: float
    idle: Loops
    busy: Loops
    edges_us: Floats
    step: Step
    endurance: Endurance
    targets: tuple[Target, ...]
    notices: tuple[str, ...]
    provenance: Provenance

    def runs(self) -> dict[str, Latency]:
        """Give the four runs by name.

        Returns
        -------
        dict
            Each one's latencies.
        """
        return {
            f"{load}, {name}": latency
            for load, loops in (("Idle", self.idle), ("Busy", self.busy))
            for name, latency in (("native loop", loops.native), ("Python loop", loops.python))
        }
