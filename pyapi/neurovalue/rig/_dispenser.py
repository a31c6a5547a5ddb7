"""Pulses outside a task: for flushing, calibrating and checking the valve."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from neurovalue._errors import InputError
from neurovalue.rig._config import Rig, Valve
from neurovalue.rig._devices import Devices, running
from neurovalue_hw.errors import DeviceError
from neurovalue_hw.records import WHY, Kind, Reason, unpack


def valve_of(rig: Rig) -> Valve:
    if rig.valve is None:
        raise InputError("The rig file has no [valve] section.")
    return rig.valve


def check_open_time(valve: Valve, open_ms: float) -> None:
    if not 0.1 <= open_ms <= valve.longest_ms:
        raise InputError(
            f"An open time runs from 0.1 ms to longest_ms in [valve], {valve.longest_ms:g} ms, "
            f"so it cannot be {open_ms:g} ms."
        )


@contextlib.contextmanager
def dispenser(rig: Rig) -> Iterator[Callable[[float], None]]:
    """A function that opens the valve for so many milliseconds, and returns once it has closed.

    It goes through the session's loop and board, but knows no volume, and so no volume limit.
    """
    valve = valve_of(rig)
    with running(replace(rig, tracker=None), sample_us=100_000) as devices:

        def pulse(open_ms: float) -> None:
            check_open_time(valve, open_ms)
            _pulse(devices, open_ms)

        yield pulse


def _pulse(devices: Devices, open_ms: float) -> None:
    devices.loop.drain()
    devices.loop.open_valve(round(1000 * open_ms))
    while True:
        time.sleep(0.002)
        for _, kind, code, _, _ in unpack(devices.loop.drain()).tolist():
            if kind in (Kind.PAUSED, Kind.WITHHELD):
                raise DeviceError(f"Stopped, because {WHY[Reason(code)]}. Check its cable.")
            if kind == Kind.CLOSED:
                return
