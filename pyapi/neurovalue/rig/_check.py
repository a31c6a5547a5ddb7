"""Try each part of a rig, one at a time, so that one fault hides no other."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from neurovalue._errors import InputError
from neurovalue.rig._calibration import history
from neurovalue.rig._config import Rig, Valve
from neurovalue.rig._devices import calibration_of, running
from neurovalue.rig._dispenser import dispenser
from neurovalue.rig._script import check_pulse, rehearse
from neurovalue.tasks import Task
from neurovalue_hw.errors import DeviceError, need
from neurovalue_hw.records import WHY, Kind, Reason, unpack

_LISTEN_S = 0.5
_Told = tuple[str, list[str]]
"""What was found, and any notices."""


@dataclass(frozen=True)
class Finding:
    part: str
    failed: bool
    text: str
    notices: list[str]


def check(rig: Rig, task: Task | None) -> Iterator[Finding]:
    keys: set[str] = set()
    parts: dict[str, Callable[[], _Told]] = {}
    if task:
        parts["task"] = partial(_task, rig, task, keys)
    parts |= {"screen": partial(_screen, rig, keys), "loop": partial(_loop, rig)}
    parts |= {"tracker": partial(_tracker, rig), "valve": partial(_board, rig)}
    if rig.valve:
        parts["calibration"] = partial(_calibration, rig, rig.valve)
    for part, attempt in parts.items():
        try:
            yield Finding(part, False, *attempt())
        except (InputError, DeviceError) as cause:
            yield Finding(part, True, str(cause), [])


def _task(rig: Rig, task: Task, keys: set[str]) -> _Told:
    rehearsal = rehearse(task, rig, calibration_of(rig), 0)
    keys |= rehearsal.keys
    return f"{task.name} passed a rehearsal of {rehearsal.trials:,} trials.", []


def _screen(rig: Rig, keys: set[str]) -> _Told:
    need("pygame", "rig")
    from neurovalue.rig._console import check_keys, open_display

    with open_display(rig.screen) as display:
        check_keys(keys)
    size = "{:.1f}° by {:.1f}°".format(*rig.screen.size_deg)
    return f"{size}, at a measured {display.measured_hz:.1f} flips a second.", display.notices


def _loop(rig: Rig) -> _Told:
    with running(replace(rig, tracker=None, valve=None)) as devices:
        time.sleep(_LISTEN_S)
    n = devices.counts()
    worst = f"The latest began {n['worst_lateness_us']:,} µs after its deadline."
    return f"{n['ticks']:,} ticks, {n['late_ticks']:,} late. {worst}", devices.notices


def _tracker(rig: Rig) -> _Told:
    with running(replace(rig, valve=None)) as devices:
        if not (devices.tracker and rig.tracker):
            return "None in the rig file, so gaze is the mouse.", []
        options = rig.tracker
        devices.tracker.configure(
            file=None, calibration=options.calibration, link_filter=options.filter
        )
        devices.tracker.record()
        devices.loop.set_paused(False)
        time.sleep(_LISTEN_S)
        paused = Reason(devices.loop.paused)
        records = unpack(devices.loop.drain())
    gaze = records["a"][records["kind"] == Kind.SAMPLE]
    if paused or not len(gaze):
        raise DeviceError(f"It began to record, but then {WHY[paused or Reason.TRACKER_SILENT]}.")
    lost = devices.counts()["lost_samples"]
    seen = np.isfinite(gaze).mean()
    text = f"{len(gaze):,} samples at {options.rate_hz:,} Hz, with an eye in {seen:.0%} of them."
    warnings = [f"{lost:,} samples were lost. Check the cable."] if lost else []
    return text, warnings


def _board(rig: Rig) -> _Told:
    if rig.valve is None:
        return "None in the rig file, so juice is simulated.", []
    with dispenser(rig) as pulse:
        pulse(0.1)
    return "The board confirmed a pulse of 0.1 ms, which is too short to give a drop.", []


def _calibration(rig: Rig, valve: Valve) -> _Told:
    if not (known := history(Path(valve.calibration))):
        return "None yet.", [
            "Tasks that give juice are refused until `rig calibrate-valve` has run."
        ]
    latest = known[-1]
    check_pulse("A manual reward", valve.manual_ul, rig, latest)
    return f"{latest.ul_per_ms:.3g} µL a ms after {latest.dead_ms:.3g} ms, from {latest.made}.", []
