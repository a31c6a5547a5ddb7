"""The loop's records as Python sees them. record.pxd says what each field holds."""

import enum

import numpy as np
from numpy.typing import NDArray

RECORD = np.dtype(
    [("time_us", "<i8"), ("kind", "<i4"), ("code", "<i4"), ("a", "<f4"), ("b", "<f4")]
)
Records = NDArray[np.void]


class Kind(enum.IntEnum):
    SAMPLE = 1
    BEGIN = 2
    FLIP = 3
    KEY = 4
    INTERRUPT = 5
    STATE = 16
    SHOW = 17
    ONSET = 18
    PULSE = 19
    MARK = 20
    FINISH = 21
    INTERRUPTED = 22
    IDLE = 23
    PAUSED = 32
    RESUMED = 33
    STOPPED = 34
    LOST = 35
    RECENTRED = 36
    MANUAL = 37
    PULSE_SENT = 38
    OPENED = 39
    CLOSED = 40
    WITHHELD = 41
    MARK_SENT = 42


FIRST_OUTPUT = Kind.STATE
FIRST_OF_THE_LOOP = Kind.PAUSED


class Reason(enum.IntEnum):
    """Why the task is paused, or a pulse was withheld."""

    NO_REASON = 0
    NOT_STARTED = 1
    OPERATOR = 2
    TRACKER_SILENT = 3
    TRACKER_CLOSED = 4
    BOARD_SILENT = 5
    PULSE_FAILED = 6
    VOLUME_LIMIT = 7
    RING_FULL = 8
    PULSES_PILED_UP = 9
    SESSION_OVER = 10


WHY: dict[int, str] = {
    Reason.NOT_STARTED: "the task has not started",
    Reason.OPERATOR: "the operator asked for it",
    Reason.TRACKER_SILENT: "the tracker sends no samples",
    Reason.TRACKER_CLOSED: "the link to the tracker is closed",
    Reason.BOARD_SILENT: "the valve's board does not answer",
    Reason.PULSE_FAILED: "the valve's board did not confirm a pulse",
    Reason.VOLUME_LIMIT: "the session's volume limit is reached",
    Reason.RING_FULL: "the log cannot keep up with the samples",
    Reason.PULSES_PILED_UP: "pulses are asked for faster than the valve can give them",
    Reason.SESSION_OVER: "the session is over",
}


def unpack(data: bytes) -> Records:
    return np.frombuffer(data, RECORD)
