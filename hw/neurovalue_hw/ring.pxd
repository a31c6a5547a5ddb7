# A queue of records from one thread to one other, without locks.

from libc.stdint cimport int32_t, int64_t

from neurovalue_hw.platform cimport nv_load, nv_store
from neurovalue_hw.record cimport Record


cdef struct Ring:
    Record* cells
    int64_t size
    int64_t written
    int64_t refused
    char apart[64]  # so that the two threads write to different cache lines
    int64_t taken


cdef inline int64_t room(Ring* ring) noexcept nogil:
    return ring.size - (ring.written - nv_load(&ring.taken))


cdef inline bint push(Ring* ring, Record record) noexcept nogil:
    if room(ring) == 0:
        ring.refused += 1
        return False
    ring.cells[ring.written % ring.size] = record
    nv_store(&ring.written, ring.written + 1)
    return True


cdef inline bint note(
    Ring* ring, int64_t time_us, int32_t kind, int32_t code, float a, float b
) noexcept nogil:
    cdef Record record
    record.time_us = time_us
    record.kind = kind
    record.code = code
    record.a = a
    record.b = b
    return push(ring, record)


cdef inline Record* peek(Ring* ring) noexcept nogil:
    return &ring.cells[ring.taken % ring.size] if ring.taken < nv_load(&ring.written) else NULL


cdef inline void drop(Ring* ring, int64_t count) noexcept nogil:
    nv_store(&ring.taken, ring.taken + count)
