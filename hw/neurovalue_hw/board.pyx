# cython: binding=False
"""The loop's side of the valve's board: frames, acknowledgements, and the volume limit.

firmware/valve/valve.ino describes the frames. A pulse is never sent twice: if its answer is lost,
nobody knows whether the juice flowed, so the task pauses instead.
"""

from libc.math cimport llround
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memmove

from neurovalue_hw.platform cimport (
    nv_discard_unsent,
    nv_now_ns,
    nv_receive,
    nv_send,
    nv_sleep_until,
)
from neurovalue_hw.record cimport (
    BOARD_SILENT,
    CLOSED,
    OPENED,
    PULSE_FAILED,
    PULSE_SENT,
    PULSES_PILED_UP,
    SESSION_OVER,
    VOLUME_LIMIT,
    WITHHELD,
)
from neurovalue_hw.ring cimport note


cdef enum:
    START = 0xA5
    SAY_HELLO = 72  # H
    SAY_PULSE = 80  # P
    SAY_MARK = 77  # M
    SAY_SHUT = 88  # X
    HEAR_HELLO = 104  # h
    HEAR_OPENED = 111  # o
    HEAR_CLOSED = 99  # c
    HEAR_REFUSED = 114  # r

cdef enum:
    RESTING, SENT, OPEN

cdef enum:
    HELLO_EVERY_US = 100_000
    REST_US = 20_000  # for the plunger to return between two pulses
    SHORTEST_US = 100
    NEVER = -1


cdef uint16_t checksum(const uint8_t* frame) noexcept nogil:
    """CRC-16/CCITT-FALSE of all but the last two bytes."""
    cdef uint16_t crc = 0xFFFF
    cdef int i, _
    for i in range(FRAME_BYTES - 2):
        crc ^= frame[i] << 8
        for _ in range(8):
            crc = (crc << 1) ^ (0x1021 if crc & 0x8000 else 0)
    return crc


cdef class Board:
    """`port` is a non-blocking file descriptor, or -1 for a simulated board.

    Its clock is the sum of the ticks that ran, so a stall of the host is not taken for silence.
    `garbled` counts bytes that either side ignored, and `unsent` frames that the port refused.
    """

    def __init__(
        self,
        int port,
        *,
        int64_t cap_us,
        double dead_us,
        double us_per_ul,
        double limit_ul,
        int64_t patience_us,
    ):
        self.port = port
        self.cap_us = cap_us
        self.patience_us = patience_us
        self.dead_us = dead_us
        self.us_per_ul = us_per_ul
        self.limit_ul = limit_ul
        self.asked_us = NEVER
        self.greeted_us = -HELLO_EVERY_US
        self.ignored_before = NEVER

    cdef bint send(self, uint8_t kind, uint32_t value) noexcept nogil:
        cdef uint8_t[FRAME_BYTES] frame
        cdef int i
        if self.port < 0:
            return True
        frame[0] = START
        frame[1] = kind
        frame[2] = self.number
        for i in range(4):
            frame[3 + i] = value >> 8 * i
        cdef uint16_t crc = checksum(frame)
        frame[7] = crc & 0xFF
        frame[8] = crc >> 8
        if nv_send(self.port, frame, FRAME_BYTES) == FRAME_BYTES:
            return True
        self.unsent += 1
        return False

    cdef void listen(self) noexcept nogil:
        cdef uint8_t[256] arrived
        cdef uint8_t* f = self.heard
        cdef Py_ssize_t i
        for i in range(nv_receive(self.port, arrived, sizeof(arrived))):
            f[self.n_heard] = arrived[i]
            self.n_heard += 1
            if self.n_heard < FRAME_BYTES:
                continue
            if f[0] == START and checksum(f) == f[7] | f[8] << 8:
                self.n_heard = 0
                self.hear(f[1], f[2], f[3] | f[4] << 8 | f[5] << 16 | <uint32_t>f[6] << 24)
            else:
                self.n_heard -= 1
                self.ignored_here += self.firmware != 0  # a bootloader may speak first
                memmove(f, f + 1, FRAME_BYTES - 1)

    cdef void hear(self, uint8_t kind, uint8_t number, uint32_t value) noexcept nogil:
        cdef int64_t ignored_there = value & 0xFFFFFF
        if kind == HEAR_HELLO:
            if self.ignored_before == NEVER or ignored_there < self.ignored_before:
                self.ignored_before = ignored_there
            self.firmware = value >> 24
            self.asked_us = NEVER
            self.silent = False
            self.garbled = self.ignored_here + ignored_there - self.ignored_before
        elif number != self.number:
            return
        elif kind == HEAR_OPENED:
            note(self.log, self.stamp_us, OPENED, value, 0, 0)
            if self.phase == SENT:
                self.phase = OPEN
                self.due_us = self.clock_us + value + self.patience_us
            if value != <uint32_t>self.pulse.open_us:
                self.fault = PULSE_FAILED
        elif kind == HEAR_CLOSED:
            note(self.log, self.stamp_us, CLOSED, value, 0, 0)
            self.phase = RESTING
            self.due_us = self.clock_us + REST_US
        elif kind == HEAR_REFUSED and self.phase == SENT:
            note(self.log, self.stamp_us, WITHHELD, PULSE_FAILED, self.pulse.volume_ul, 0)
            self.given_ul = self.given_ul - self.pulse.volume_ul
            self.pulses = self.pulses - 1
            self.phase = RESTING
            self.fault = PULSE_FAILED

    cdef void withhold(self, int reason) noexcept nogil:
        cdef int i
        for i in range(self.n_waiting):
            note(self.log, self.stamp_us, WITHHELD, reason, self.waiting[i].volume_ul, 0)
        self.n_waiting = 0

    cdef void give(self, float volume_ul, int32_t open_us) noexcept nogil:
        """A volume, or else an open time. It waits its turn if the valve is busy."""
        if self.silent or self.n_waiting == MOST_WAITING:
            self.fault = BOARD_SILENT if self.silent else PULSES_PILED_UP
            note(self.log, self.stamp_us, WITHHELD, self.fault, volume_ul, 0)
            return
        if volume_ul > 0:
            open_us = llround(min(self.dead_us + self.us_per_ul * volume_ul, 2e9))
        self.waiting[self.n_waiting].open_us = max(open_us, <int32_t>SHORTEST_US)
        self.waiting[self.n_waiting].volume_ul = volume_ul
        self.n_waiting = self.n_waiting + 1
        self.busy = True
        self.send_next()

    cdef void send_next(self) noexcept nogil:
        if not self.n_waiting or self.phase != RESTING or self.clock_us < self.due_us:
            return
        if self.given_ul + self.waiting[0].volume_ul > self.limit_ul * (1 + 1e-7):
            self.fault = VOLUME_LIMIT
            self.withhold(VOLUME_LIMIT)
            return
        self.pulse = self.waiting[0]
        self.n_waiting = self.n_waiting - 1
        memmove(self.waiting, &self.waiting[1], self.n_waiting * sizeof(Pulse))
        self.number += 1
        self.send(SAY_PULSE, self.pulse.open_us)
        self.phase = SENT
        self.due_us = self.clock_us + self.patience_us
        self.given_ul = self.given_ul + self.pulse.volume_ul
        self.pulses = self.pulses + 1
        note(self.log, self.stamp_us, PULSE_SENT, self.pulse.open_us, self.pulse.volume_ul, 0)

    cdef bint mark(self, int32_t code) noexcept nogil:
        return self.send(SAY_MARK, code)

    cdef void attend(self, int64_t elapsed_us) noexcept nogil:
        self.clock_us += elapsed_us
        if self.port >= 0:
            self.listen()
            if self.clock_us - self.greeted_us >= HELLO_EVERY_US:
                self.send(SAY_HELLO, self.cap_us)
                self.greeted_us = self.clock_us
                if self.asked_us == NEVER:
                    self.asked_us = self.clock_us
            if self.asked_us != NEVER and self.clock_us - self.asked_us > self.patience_us:
                if not self.silent:
                    nv_discard_unsent(self.port)
                self.silent = True
                self.withhold(BOARD_SILENT)
        elif self.phase == SENT:
            self.hear(HEAR_OPENED, self.number, min(self.pulse.open_us, self.cap_us))
        elif self.phase == OPEN and self.clock_us >= self.due_us - self.patience_us:
            self.hear(HEAR_CLOSED, self.number, min(self.pulse.open_us, self.cap_us))
        if self.phase != RESTING and self.clock_us > self.due_us:
            nv_discard_unsent(self.port)
            self.phase = RESTING
            self.fault = PULSE_FAILED
            self.withhold(PULSE_FAILED)
        self.send_next()
        self.busy = self.n_waiting or self.phase != RESTING

    cdef void shut(self) noexcept nogil:
        """Close the valve now, and have the board refuse pulses until it is greeted again."""
        cdef int _
        self.withhold(SESSION_OVER)
        if self.port < 0:
            return
        if self.phase == SENT or self.silent:
            nv_discard_unsent(self.port)
        for _ in range(3):  # one may be garbled
            self.send(SAY_SHUT, 0)
        for _ in range(100):
            if self.phase == RESTING:
                break
            nv_sleep_until(nv_now_ns() + 1_000_000)
            self.listen()
