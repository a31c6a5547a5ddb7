"""From a rig file to a running loop, with its tracker and its valve's board."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neurovalue.rig._calibration import Calibration, history
from neurovalue.rig._config import Rig
from neurovalue_hw import port
from neurovalue_hw.board import Board
from neurovalue_hw.errors import DeviceError
from neurovalue_hw.eyelink import Tracker
from neurovalue_hw.gaze import Pointer
from neurovalue_hw.loop import Loop

_SIMULATED = Calibration(made="", dead_ms=0, ul_per_ms=1)


@dataclass(frozen=True)
class Devices:
    loop: Loop
    board: Board
    pointer: Pointer
    """The source of gaze, unless there is a tracker."""
    tracker: Tracker | None
    notices: list[str]

    def counts(self) -> dict[str, int]:
        board = self.board
        return self.loop.counts() | {"garbled_bytes": board.garbled, "unsent_frames": board.unsent}


def calibration_of(rig: Rig) -> Calibration | None:
    """None for a real valve that has none yet."""
    if rig.valve is None:
        return _SIMULATED
    return next(reversed(history(Path(rig.valve.calibration))), None)


@contextlib.contextmanager
def running(
    rig: Rig,
    calibration: Calibration | None = None,
    *,
    virtual: bool = False,
    sample_us: int | None = None,
) -> Iterator[Devices]:
    """A paused loop. However the block ends, the valve is closed first, and then the devices."""
    with contextlib.ExitStack() as stack:
        board = _board(rig, calibration or _SIMULATED, stack)
        tracker = _tracker(rig, stack)
        period_us = 10**6 // rig.loop.rate_hz
        pointer = Pointer(sample_us or period_us)
        loop = Loop(
            tracker.link if tracker else pointer,
            board,
            period_us=period_us,
            spin_us=rig.loop.spin_us,
            patience_us=round(1000 * (rig.tracker.silence_ms if rig.tracker else 250)),
        )
        stack.callback(loop.stop)
        options = rig.loop.priority, rig.loop.core, rig.loop.lock_memory
        notices = [] if virtual else loop.start(*options)
        if rig.valve:
            _await_board(board, rig.valve.port)
        yield Devices(loop, board, pointer, tracker, notices)


def _board(rig: Rig, calibration: Calibration, stack: contextlib.ExitStack) -> Board:
    valve = rig.valve
    return Board(
        stack.enter_context(port.opened(valve.port)) if valve else -1,
        cap_us=round(1000 * valve.longest_ms) if valve else 2**31 - 1,
        dead_us=1000 * calibration.dead_ms,
        us_per_ul=1000 / calibration.ul_per_ms,
        limit_ul=1000 * valve.limit_ml if valve else math.inf,
        patience_us=round(1000 * (valve.silence_ms if valve else 500)),
    )


def _await_board(board: Board, name: str) -> None:
    give_up = time.monotonic() + port.BOOT_S
    while (not board.firmware or board.silent) and time.monotonic() < give_up:
        time.sleep(0.005)
    if board.firmware != port.FIRMWARE_VERSION:
        found = f"has firmware {board.firmware}" if board.firmware else "does not answer"
        raise DeviceError(f"The board on {name} {found}. Upload {port.FIRMWARE} to it.")


def _tracker(rig: Rig, stack: contextlib.ExitStack) -> Tracker | None:
    if rig.tracker is None:
        return None
    tracker = Tracker(
        rig.tracker.address,
        rate_hz=rig.tracker.rate_hz,
        eye=rig.tracker.eye,
        size_px=rig.screen.size_px,
        tangent_per_px=rig.screen.tangent_per_px,
    )
    stack.callback(tracker.close)
    return tracker
