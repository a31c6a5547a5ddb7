from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from neurovalue_hw.ring cimport Ring


cdef enum:
    FRAME_BYTES = 9
    MOST_WAITING = 16


cdef struct Pulse:
    int32_t open_us
    float volume_ul


cdef class Board:
    cdef readonly int firmware
    cdef readonly int64_t pulses, garbled, unsent
    cdef readonly double given_ul
    cdef readonly bint silent, busy
    cdef int fault  # a reason, until the loop has taken it
    cdef Ring* log
    cdef int64_t stamp_us  # the time that records get
    cdef int port, phase, n_waiting, n_heard
    cdef int64_t cap_us, patience_us, clock_us, due_us, asked_us, greeted_us
    cdef int64_t ignored_here, ignored_before
    cdef double dead_us, us_per_ul, limit_ul
    cdef uint8_t number
    cdef uint8_t heard[FRAME_BYTES]
    cdef Pulse waiting[MOST_WAITING]
    cdef Pulse pulse
    cdef void give(self, float volume_ul, int32_t open_us) noexcept nogil
    cdef bint mark(self, int32_t code) noexcept nogil
    cdef void attend(self, int64_t elapsed_us) noexcept nogil
    cdef void shut(self) noexcept nogil
    cdef bint send(self, uint8_t kind, uint32_t value) noexcept nogil
    cdef void listen(self) noexcept nogil
    cdef void hear(self, uint8_t kind, uint8_t number, uint32_t value) noexcept nogil
    cdef void send_next(self) noexcept nogil
    cdef void withhold(self, int reason) noexcept nogil
