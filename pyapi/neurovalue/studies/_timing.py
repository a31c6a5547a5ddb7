"""The `rig timing` benchmark."""

import contextlib
import os
from dataclasses import replace

import numpy as np

from neurovalue.checks import real_number
from neurovalue.resampling import Progress
from neurovalue.results import Floats, Provenance, Result, result
from neurovalue.studies._provenance import Run
from neurovalue.wording import counted

FORMAT_VERSION = 1
_EDGES_US = np.logspace(-2, 7, 73)
_SAMPLES = 1_000_000
_HURRIED_SAMPLE_US = 5
_LEAST_RATIO, _MOST_STEP_NS, _MOST_GROWTH_MB = 50, 1000, 2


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
class Verdict:
    headline: str


@result
class TimingResult(Result):
    """From `studies.timing`."""

    analysis: str = "timing"
    format_version: int = FORMAT_VERSION
    verdict: Verdict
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


def timing(
    *,
    rig: str | os.PathLike[str] | None = None,
    seconds: float = 10,
    endure: bool = False,
    progress: Progress | None = None,
) -> TimingResult:
    """Time the rig's loop on this computer, with the [loop] options of a rig file, and no device.

    Each of four runs takes `seconds`. A million samples then pass through the loop and its log:
    200 a millisecond, or with `endure` at the loop's own rate.
    """
    # These need POSIX, which the other studies do not.
    from neurovalue.rig import _timing as measure
    from neurovalue.rig._config import Rig, read_rig

    run, wiring = Run(), replace(Rig(), loop=read_rig(rig).loop)
    rate_hz, show = wiring.loop.rate_hz, progress or (lambda *_: None)
    samples = round(rate_hz * real_number("seconds", seconds, 0.1, 86_400))
    loads = {}
    for name, load in (("idle", contextlib.nullcontext), ("busy", measure.busy_interpreter)):
        show(f"{name} interpreter", 0, 0)
        with load():
            native, notices = measure.native_latencies(wiring, samples)
            python = measure.python_latencies(wiring, samples)
        loads[name] = Loops(native=_summarised(native), python=_summarised(python))
    show("a million samples", 0, 0)
    native_ns, python_ns = measure.step_costs_ns()
    sample_us = 10**6 // rate_hz if endure else _HURRIED_SAMPLE_US
    endured = measure.endure(wiring, _SAMPLES, sample_us)
    step = Step(native_ns=native_ns, python_ns=python_ns)
    endurance = Endurance(
        samples=endured.samples,
        rate_hz=10**6 // sample_us,
        lost=endured.lost,
        memory_growth_mb=endured.growth_bytes / 1e6,
    )
    targets = _targets(loads["busy"], step, endurance)
    missed = sum(not target.met for target in targets)
    outcome = f"missed {counted(missed, 'target')}" if missed else "met every target"
    return TimingResult(
        verdict=Verdict(headline=f"This computer {outcome}."),
        rate_hz=rate_hz,
        seconds=float(seconds),
        idle=loads["idle"],
        busy=loads["busy"],
        edges_us=_EDGES_US,
        step=step,
        endurance=endurance,
        targets=targets,
        notices=tuple(notices),
        provenance=run.provenance({}),
    )


def _summarised(us: Floats) -> Latency:
    low, p50, p99, high = np.percentile(us, [0, 50, 99, 100]).round(3).tolist()
    counts = np.histogram(us.clip(_EDGES_US[0], _EDGES_US[-1]), _EDGES_US)[0]
    return Latency(
        samples=len(us),
        min_us=low,
        p50_us=p50,
        p99_us=p99,
        max_us=high,
        histogram=(*counts.tolist(),),
    )


def _targets(busy: Loops, step: Step, long: Endurance) -> tuple[Target, ...]:
    ratio = busy.python.p99_us / max(busy.native.p99_us, 1e-3)
    return (
        Target(
            aim=f"a busy p99 at least {_LEAST_RATIO} times lower than Python's",
            found=f"It is {ratio:,.0f} times lower.",
            met=ratio >= _LEAST_RATIO,
        ),
        Target(
            aim="one step under 1 µs",
            found=f"It takes {step.native_ns:.0f} ns, or {step.python_ns:.0f} ns from Python.",
            met=max(step.native_ns, step.python_ns) < _MOST_STEP_NS,
        ),
        Target(
            aim=f"no sample lost, and under {_MOST_GROWTH_MB} MB of growth, over a million samples",
            found=f"At {long.rate_hz:,} Hz, {long.lost:,} were lost, and memory grew by "
            f"{long.memory_growth_mb:z.2f} MB.",
            met=long.lost == 0 and long.memory_growth_mb < _MOST_GROWTH_MB,
        ),
    )
