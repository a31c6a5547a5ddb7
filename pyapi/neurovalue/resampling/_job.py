"""What a job is, and the streams that it draws from."""

import hashlib
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

DRAWS_VERSION = 1
"""Of the streams that all jobs share. Raising it refuses every earlier checkpoint."""


class Job(Protocol):
    """Picklable work, of which any run of replicates can be done alone.

    When a job's replicates change, give its class a `draws_version` (2, then 3 and so on). An
    earlier checkpoint then gives back every job but that one. A job that computes so many
    replicates at once may say so as `replicates_at_once`, and its chunks are multiples of that.
    """

    uses_blas: ClassVar[bool]

    @property
    def cost_us(self) -> float:
        """The rough time of one replicate. It sizes the chunks, and never changes a result."""

    def allocate(self, n: int) -> NDArray[Any]:
        """A C-ordered array of numbers, with room for n replicates along its first axis."""

    def fill(self, key: int, first: int, out: NDArray[Any]) -> None:
        """Compute replicates first, first + 1, ... into `out`, mostly without the GIL."""


def stream_key(text: str) -> int:
    """64 bits that stand for `text` on every machine."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def replicate_generator(key: int, replicate: int) -> np.random.Generator:
    """A NumPy stream for one replicate, for jobs whose replicates outweigh its 10-50 us set-up."""
    return np.random.Generator(np.random.PCG64([key, replicate]))
