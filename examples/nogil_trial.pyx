# cython: language_level=3, boundscheck=False
"""The step function and the decoder without the GIL. nogil_loop.py compiles and runs this."""

from neurovalue_core.readout cimport Readout
from neurovalue_hw.machine cimport Stepper
from neurovalue_hw.record cimport FINISH, SHOW


def run(
    Stepper machine, Readout decoder, int high, float[:, ::1] gaze, double[:, ::1] counts
):
    """Gaze (ms, 2) and counts (ms, neurons). Returns the end's number and its time, or None."""
    cdef int n, end = -1
    cdef Py_ssize_t ms = 0
    if counts.shape[0] != gaze.shape[0] or counts.shape[1] != decoder.size or gaze.shape[1] != 2:
        raise ValueError("gaze and counts do not fit")
    with nogil:
        n = machine.begin(0)
        for ms in range(gaze.shape[0]):
            if has(machine, n, SHOW):
                machine.flip(1000 * ms)
            n = machine.sample(1000 * ms, gaze[ms, 0], gaze[ms, 1])
            if n == 0 and decoder.decode(&counts[ms, 0]) > 0.75:
                n = machine.key(1000 * ms, high)
            if has(machine, n, FINISH):
                end = machine.out[0].code
                break
    return (end, ms) if end >= 0 else None


cdef bint has(Stepper machine, int n, int kind) noexcept nogil:
    """Each call leaves its `n` records in `out`, until the next call."""
    cdef int i
    for i in range(n):
        if machine.out[i].kind == kind:
            return True
    return False
