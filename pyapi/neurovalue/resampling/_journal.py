"""A file of chunks that only grows. A chunk counts only if it is whole, so each save is atomic.

A record is a header, the header's CRC-32, and the rows. A write that was cut short, or any other
damage, costs the records that it touches: reading goes on at the next sound header.
"""

import collections
import io
import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MARK = b"\x89NVCHNK\n"
_HEADER = struct.Struct("<8sQQQQBI")  # the mark, the job's label, and a Record from `first` on
_HEADER_BYTES = _HEADER.size + 4
_SEARCH_BYTES = 1 << 20


class Record(NamedTuple):
    offset: int
    """Of the rows, in the file."""
    first: int
    rows: int
    size: int
    level: int
    """Of the vector instructions that computed the rows."""
    crc: int


class Journal:
    """Over an unbuffered file, opened for reading and appending, that nobody else writes."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._records: dict[int, list[Record]] = collections.defaultdict(list)
        for label, record in self._scan():
            self._records[label].append(record)

    def add(self, label: int, first: int, level: int, rows: NDArray[Any]) -> None:
        data = _bytes(rows)
        header = _HEADER.pack(_MARK, label, first, len(rows), len(data), level, zlib.crc32(data))
        for part in (memoryview(header + _crc(header)), data):
            while part:
                part = part[self._file.write(part) :]

    def restore(self, label: int, out: NDArray[Any]) -> Iterator[tuple[range, int]]:
        """Copy a job's sound chunks into `out`, as far as it goes. Gives their rows and level."""
        for record in self._records.pop(label, ()):
            if record.first < len(out) and record.size == record.rows * out[:1].nbytes:
                data = self._read(record.offset, record.size)
                if len(data) == record.size and zlib.crc32(data) == record.crc:
                    rows = range(record.first, min(record.first + record.rows, len(out)))
                    saved = np.frombuffer(data, out.dtype).reshape(record.rows, *out.shape[1:])
                    out[rows.start : rows.stop] = saved[: len(rows)]
                    yield rows, record.level

    def _scan(self) -> Iterator[tuple[int, Record]]:
        """Every record with a sound header. Its rows are checked when they are wanted."""
        at = 0
        end = os.fstat(self._file.fileno()).st_size
        while at < end:
            if found := self._header(at):
                yield found
                at = found[1].offset
                after = at + found[1].size
                if after == end or self._header(after):
                    at = after
                    continue
                at -= 1  # the rows may have been cut short, with later records in their place
            at = self._next_mark(at + 1, end)

    def _header(self, at: int) -> tuple[int, Record] | None:
        data = self._read(at, _HEADER_BYTES)
        if len(data) < _HEADER_BYTES or data[-4:] != _crc(data[:-4]):
            return None
        mark, label, *fields = _HEADER.unpack(data[:-4])
        return (label, Record(at + _HEADER_BYTES, *fields)) if mark == _MARK else None

    def _next_mark(self, start: int, end: int) -> int:
        for at in range(start, end, _SEARCH_BYTES):
            if (found := self._read(at, _SEARCH_BYTES + len(_MARK)).find(_MARK)) >= 0:
                return at + found
        return end

    def _read(self, at: int, size: int) -> bytes:
        self._file.seek(at)
        return self._file.read(size)


def _bytes(rows: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data


def _crc(header: bytes) -> bytes:
    return zlib.crc32(header).to_bytes(4, "little")
