"""Measure the real loop and step function, beside a plain Python loop."""

import contextlib
import gc
import math
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neurovalue._results import Floats
from neurovalue.rig import _log
from neurovalue.rig._config import Rig
from neurovalue.rig._devices import Devices, running
from neurovalue.rig._machine import Machine, stepper
from neurovalue.rig._script import Script
from neurovalue.statemachine._builder import Trial
from neurovalue.statemachine._compiled import compile_trial
from neurovalue.tasks import menu_search
from neurovalue_hw.loop import resident_bytes
from neurovalue_hw.records import RECORD, Kind, Records, unpack

_PLACES = ((-5.0, 0.0), (5.0, 0.0))
_DRAIN_EVERY_S = 0.02


def _seesaw() -> Trial:
    """Gaze jumps between two windows at every sample, so that every sample triggers an action."""
    trial = Trial()
    for k, (x, y) in enumerate(_PLACES):
        trial.window(f"window {k}", x_deg=x, y_deg=y, radius_deg=2)
        state = trial.state(f"state {k}", mark=k + 1)
        state.enter(f"window {1 - k}", to=f"state {1 - k}").key("never", to="end")
    trial.end("end")
    return trial


def _batches(devices: Devices, trial: Trial) -> Iterator[Records]:
    devices.pointer.alternate(*_PLACES)
    devices.loop.queue(stepper(compile_trial(trial)), 1)
    devices.loop.set_paused(False)
    while True:
        time.sleep(_DRAIN_EVERY_S)
        yield unpack(devices.loop.drain())


def native_latencies(rig: Rig, samples: int) -> tuple[Floats, list[str]]:
    """In microseconds, from each sample's due time to its action; and the loop's notices."""
    found = []
    n = 0
    with running(rig) as devices:
        for records in _batches(devices, _seesaw()):
            found.append(records["a"][records["kind"] == Kind.MARK_SENT])
            if (n := n + len(found[-1])) > samples:
                break
    return np.concatenate(found)[1 : samples + 1].astype(np.float64), devices.notices


def python_latencies(rig: Rig, samples: int) -> Floats:
    """The same deadlines, spin and compiled step function, but called from Python."""
    machine = stepper(compile_trial(_seesaw()))
    clock = time.monotonic_ns
    period = 10**9 // rig.loop.rate_hz
    spin = 1000 * rig.loop.spin_us
    found = []
    due = clock() + period
    machine.start(due / 1e6)
    for i in range(1, samples + 1):
        due += period
        if (asleep := due - spin - clock()) > 0:
            time.sleep(asleep / 1e9)
        while clock() < due:
            pass
        if machine.step(due / 1e6, *_PLACES[i % 2]):
            found.append(clock() - due)
    return np.array(found, np.float64) / 1000


@contextlib.contextmanager
def busy_interpreter() -> Iterator[None]:
    """Another Python thread computes and collects garbage, as an online analysis does."""
    over = threading.Event()

    def work() -> None:
        while not over.is_set():
            rows = [{"trial": i, "rates": [math.sqrt(i)] * 4} for i in range(50_000)]
            gc.collect()
            del rows

    thread = threading.Thread(target=work, name="busy")
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def step_costs_ns(steps: int = 100_000, repeats: int = 5) -> tuple[float, float]:
    """One step without the GIL and one from Python, in a menu of seven: the medians of the runs."""
    ready = Script(menu_search(menu_sizes=[7]), Rig(), None, 0, rehearsal=True).next(None)
    assert ready is not None
    offers = np.array([window[:2] for window in ready.tables.windows[1:]])
    samples = np.zeros(steps, RECORD)
    samples["kind"] = Kind.SAMPLE
    samples["time_us"] = 1000 * (100 + np.arange(steps))
    samples["a"], samples["b"] = offers[np.arange(steps) // 300 % 7].T  # too briefly to reveal
    packed = samples.tobytes()
    rows = [(t / 1000, x, y) for t, _, _, x, y in samples.tolist()]
    native = []
    python = []
    machine = Machine(ready.trial)
    step = machine.step
    for _ in range(repeats):
        _reach_the_menu(machine)
        began = time.perf_counter_ns()
        machine._replay(packed)
        native.append(time.perf_counter_ns() - began)
        _reach_the_menu(machine)
        began = time.perf_counter_ns()
        for time_ms, x, y in rows:
            step(time_ms, x, y)
        python.append(time.perf_counter_ns() - began)
    return float(np.median(native)) / steps, float(np.median(python)) / steps


def _reach_the_menu(machine: Machine) -> None:
    machine.start(0)
    machine.shown(0)
    for time_ms in range(100):
        machine.step(time_ms, 0, 0)
    machine.shown(99)


@dataclass(frozen=True)
class Endured:
    samples: int
    lost: int
    growth_bytes: float


def endure(rig: Rig, samples: int, sample_us: int) -> Endured:
    """Stream samples through the real thread into a real log. Memory counts from a tenth in."""
    trial = Trial()
    trial.window("elsewhere", radius_deg=1)
    trial.state("waiting").dwell("elsewhere", 400, to="end")
    trial.end("end")
    taken = 0
    first_us = 0
    last_us = 0
    settled = None
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(_log.Writer(Path(folder), "none.csv", {})) as log,
        running(rig, sample_us=sample_us) as devices,
    ):
        for records in _batches(devices, trial):
            log.add(_log.RECORDS, records.tobytes())
            log.send()
            log.check()
            if len(times := records["time_us"][records["kind"] == Kind.SAMPLE]):
                first_us = first_us if taken else int(times[0])
                last_us = int(times[-1])
                taken += len(times)
            if settled is None and taken >= samples / 10:
                settled = resident_bytes()
            if taken >= samples:
                break
        growth = resident_bytes() - settled if settled and settled > 0 else math.nan
    return Endured(taken, (last_us - first_us) // sample_us + 1 - taken, growth)
