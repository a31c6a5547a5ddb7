"""What tells one command's checkpoint from another's.

An identity must outlive the code that made it. So data are given as plain arrays and never as
objects, which gain fields, and an option that a checkpoint lacks counts as left at its default.
"""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from neurovalue._results import to_json
from neurovalue._version import __version__
from neurovalue.resampling._job import DRAWS_VERSION

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Identity:
    """The content of checkpoint.json. The number of resamples is no part of it."""

    format_version: int = FORMAT_VERSION
    neurovalue: str = __version__
    """The release that began it. Any with the same `draws_version` may go on."""
    draws_version: int = DRAWS_VERSION
    command: str
    seed: int
    options: dict[str, Any]
    data_sha256: str

    @classmethod
    def of(
        cls, command: str, seed: int, data: Sequence[object], options: Mapping[str, object]
    ) -> Self:
        return cls(command=command, seed=seed, options=to_json(options), data_sha256=digest(data))

    def unlike(self, wanted: Self, defaults: Mapping[str, object]) -> str | None:
        """The first way in which this one, which was saved, is not the `wanted` one.

        An option that was not saved has its entry in `defaults`, or else is None.
        """
        if self.command != wanted.command:
            return f"it is of {self.command}, not {wanted.command}"
        if self.draws_version != wanted.draws_version:
            return f"neurovalue {self.neurovalue} made it, and {wanted.neurovalue} draws otherwise"
        if self.seed != wanted.seed:
            return f"its seed is {self.seed}, not {wanted.seed}"
        saved = to_json(defaults) | self.options
        for name in self.options | wanted.options:
            was = saved.get(name)
            now = wanted.options.get(name)
            if was != now:
                return f"its option {name} is {was!r:.60}, not {now!r:.60}"
        return "it is of other data" if self.data_sha256 != wanted.data_sha256 else None


def digest(data: Sequence[object]) -> str:
    """The SHA-256 of arrays, numbers and text, or of mappings and sequences of them."""
    sha256 = hashlib.sha256()
    for part in _parts(data):
        sha256.update(part)
    return sha256.hexdigest()


def _parts(item: object) -> Iterator[bytes | memoryview]:
    """Bytes that depend on the item's content alone, which those of a pickle do not."""
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, np.ndarray) and not item.dtype.hasobject:
        array = np.ascontiguousarray(item, item.dtype.newbyteorder("<"))
        yield f"{array.dtype.str}{item.shape}".encode()
        yield array.reshape(-1).view(np.uint8).data
    elif isinstance(item, Mapping):
        yield from _parts(sorted(item.items(), key=lambda pair: pair[0]))
    elif isinstance(item, list | tuple):
        yield f"[{len(item)}]".encode()
        for entry in item:
            yield from _parts(entry)
    elif isinstance(item, str | int | float | None):
        yield f"{item!a},".encode()
    else:
        raise TypeError(f"A checkpoint cannot be identified by a {type(item).__name__}.")
