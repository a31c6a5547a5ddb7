"""Check a MAT file of version 5 to 7 for SciPy, which sets no limit and can crash on damage.

The file is a run of elements, each a type, a length and a body. An array's body is such a run too.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from neurovalue.io import _limits as limits
from neurovalue.io._text import read_bytes

_ARRAY = 14
_COMPRESSED = 15
_DATA = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CELL = 1
_STRUCT = 2
_TEXT = 4
_SPARSE = 5
_NUMERIC = range(6, 16)
_COMPLEX = 0x800
_DEEPEST = 100
_MOST_FIELDLESS = 10**6  # the size of a struct array without fields


def check_version5(path: Path) -> None:
    data = memoryview(read_bytes(path))
    size = 0
    order = "<" if bytes(data[126:128]) == b"IM" else ">"
    variables = list(_elements(data[128:], order))
    for kind, body in variables:  # a compressed variable begins by stating its size
        if kind == _COMPRESSED:
            size += struct.unpack(f"{order}II", zlib.decompressobj().decompress(body[:1024], 8))[1]
    limits.check_bytes(path, size, len(data))
    for kind, body in variables:
        if kind == _COMPRESSED:
            unpacker = zlib.decompressobj()
            stated = struct.unpack(f"{order}II", unpacker.decompress(body, 8))[1]
            body = memoryview(unpacker.decompress(unpacker.unconsumed_tail, stated + 1))
            if len(body) > stated:
                raise ValueError("a variable is longer than it says")
        _check_array(body, order, 0)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, length = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # up to four bytes share the tag's eight
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
            continue
        if at + 8 + length > len(data):
            raise EOFError("it ends within a variable")
        yield kind, data[at + 8 : at + 8 + length]
        at += 8 + length + (0 if kind == _COMPRESSED else -length % 8)


def _check_array(body: memoryview, order: str, depth: int) -> None:
    if not body:
        return
    parts = list(_elements(body, order))
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    kind = flags & 0xFF
    arrays = [part for code, part in parts if code == _ARRAY]
    sound = len(parts[0][1]) == 8 and all(code in _DATA or code == _ARRAY for code, _ in parts)
    if kind in _NUMERIC or kind in (_TEXT, _SPARSE):  # flags, shape and name, and then the data
        needed = (6 if kind == _SPARSE else 4) + bool(flags & _COMPLEX)
        sound &= not arrays and len(parts) == needed and len(parts[1][1]) >= 8
    elif kind in (_CELL, _STRUCT):
        shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}I", parts[1][1])
        sound &= math.prod(shape) <= (len(arrays) or _MOST_FIELDLESS * (kind == _STRUCT))
    if not sound or depth > _DEEPEST:
        raise ValueError("a variable is malformed")
    for array in arrays:
        _check_array(array, order, depth + 1)
