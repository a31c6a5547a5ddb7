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
    """From `studies.timing`."""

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
        return {
            f"{load}, {name}": latency
            for load, loops in (("Idle", self.idle), ("Busy", self.busy))
            for name, latency in (("native loop", loops.native), ("Python loop", loops.python))
        }
