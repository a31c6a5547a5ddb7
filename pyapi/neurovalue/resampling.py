"""The one driver of every bootstrap, shuffle and simulation.

Replicate `i` of a job draws from a stream keyed by (seed, purpose, i). So a result depends on
neither the number of workers nor the chunks, and a longer run begins with the shorter one.
"""

import contextlib
import functools
import hashlib
import math
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from neurovalue.checks import whole_number

Rng = int | np.integer[Any] | np.random.Generator | np.random.SeedSequence | None
Progress = Callable[[str, int, int], None]
"""Called in the caller's thread with a job's purpose, the replicates done, and their total."""

_T = TypeVar("_T")

MOST_RESAMPLES = 100_000_000
MOST_WORKERS = 1024
_CHUNK_US = 50_000  # short enough for progress and Ctrl-C, long enough to hide the set-up
_LEAST_US_FOR_THREADS = 2_000


class Job(Protocol):
    """Picklable work, of which any run of replicates can be done alone."""

    uses_blas: ClassVar[bool]

    @property
    def cost_us(self) -> float:
        """The rough time of one replicate. It sizes the chunks, and never changes a result."""

    def allocate(self, n: int) -> NDArray[Any]:
        """An array with room for n replicates along its first axis."""

    def fill(self, key: int, first: int, out: NDArray[Any]) -> None:
        """Compute replicates first, first + 1, ... into `out`, mostly without the GIL."""


@dataclass(frozen=True)
class Resampler:
    """A seed and the means to run jobs with it."""

    seed: int
    workers: int
    progress: Progress | None = None
    scope: str = ""

    @classmethod
    def create(cls, rng: Rng, workers: int | None, progress: Progress | None = None) -> Self:
        """Check the options that every resampling function shares."""
        if rng is None:
            seed = secrets.randbits(48)
        elif isinstance(rng, np.random.Generator | np.random.SeedSequence):
            seed = int(np.random.default_rng(rng).integers(2**48))
        else:
            seed = whole_number("The seed (rng)", rng, 0)
        if workers is None:
            return cls(seed, usable_cores(), progress)
        return cls(seed, whole_number("workers", workers, 1, MOST_WORKERS), progress)

    def within(self, scope: str) -> Self:
        """The same driver, with streams of its own for a part of a study."""
        return replace(self, scope=f"{self.scope}{scope}: ")

    def key(self, purpose: str) -> int:
        """The 64-bit key of a purpose's streams. Rewording a purpose changes its draws."""
        return stream_key(f"{self.seed:x} {self.scope}{purpose}")

    def generator(self, purpose: str) -> np.random.Generator:
        """A stream for draws that are made once."""
        return replicate_generator(self.key(purpose), 0)

    def each(self, items: Sequence[_T], step: str) -> Iterator[_T]:
        """The items, with one step of progress for all: for many small jobs."""
        for done in range(len(items) + 1):
            if self.progress and items:
                self.progress(self.scope + step, done, len(items))
            yield from items[done : done + 1]

    def run(self, job: Job, n_resamples: int, purpose: str) -> NDArray[Any]:
        """All of the job's replicates, in order along the first axis."""
        n = check_resamples(n_resamples)
        key, out, cost_us = self.key(purpose), job.allocate(n), job.cost_us
        workers = self.workers if n * cost_us > _LEAST_US_FOR_THREADS else 1
        size = math.ceil(_CHUNK_US / cost_us)
        if workers > 1:
            size = min(size, math.ceil(n / (4 * workers)))

        limit = single_threaded_blas if job.uses_blas else contextlib.nullcontext

        def run_chunk(first: int) -> int:
            chunk = out[first : first + size]
            with limit():
                job.fill(key, first, chunk)
            return len(chunk)

        with limit(), contextlib.ExitStack() as stack:
            finished: Iterator[int] = map(run_chunk, range(0, n, size))
            if workers > 1:
                pool = ThreadPoolExecutor(workers, thread_name_prefix="neurovalue")
                stack.callback(pool.shutdown, cancel_futures=True)
                chunks = [pool.submit(run_chunk, first) for first in range(0, n, size)]
                finished = (chunk.result() for chunk in as_completed(chunks))
            done = 0
            while done < n:
                if self.progress:
                    self.progress(self.scope + purpose, done, n)
                done += next(finished)
        if self.progress:
            self.progress(self.scope + purpose, n, n)
        return out


def check_resamples(n_resamples: int) -> int:
    return whole_number("The number of resamples", n_resamples, 1, MOST_RESAMPLES)


def stream_key(text: str) -> int:
    """64 bits that stand for `text` on every machine."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def replicate_generator(key: int, replicate: int) -> np.random.Generator:
    """A NumPy stream for one replicate, for jobs whose replicates outweigh its 10-50 us set-up."""
    return np.random.Generator(np.random.PCG64([key, replicate]))


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def single_threaded_blas() -> contextlib.AbstractContextManager[object]:
    """Hold BLAS to one thread.

    Its limit is the thread's in some builds and the process's in others, so callers and workers
    both ask. One that finds the limit set leaves it alone, or it might later "restore" it to 1.
    """
    if all(library.num_threads == 1 for library in _blas().lib_controllers):
        return contextlib.nullcontext()
    limit: contextlib.AbstractContextManager[object] = _blas().limit(limits=1)
    return limit
