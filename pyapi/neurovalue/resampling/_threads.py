"""Run a job's chunks on this machine's threads."""

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any

from numpy.typing import NDArray

from neurovalue.resampling._job import Job

CHUNK_US = 50_000  # short enough for progress and Ctrl-C, long enough to hide the set-up
_LEAST_US_FOR_THREADS = 2_000
_CHUNKS_A_THREAD = 4


def on_threads(
    job: Job, key: int, out: NDArray[Any], gaps: Sequence[range], threads: int
) -> Generator[range, None, None]:
    """Fill the rows of `out` that `gaps` name, and give each chunk as it is finished."""
    n = sum(map(len, gaps))
    cost_us = job.cost_us
    threads = threads if n * cost_us > _LEAST_US_FOR_THREADS else 1
    size = math.ceil(CHUNK_US / cost_us)
    if threads > 1:
        size = min(size, math.ceil(n / (_CHUNKS_A_THREAD * threads)))
    at_once = getattr(job, "replicates_at_once", 1)
    size = math.ceil(size / at_once) * at_once
    chunks = (gap[at : at + size] for gap in gaps for at in range(0, len(gap), size))

    def fill(chunk: range) -> range:
        with blas_limit(job):
            job.fill(key, chunk.start, out[chunk.start : chunk.stop])
        return chunk

    if threads == 1:
        yield from map(fill, chunks)
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="neurovalue")
    try:
        first = itertools.islice(chunks, _CHUNKS_A_THREAD * threads)
        flying = {pool.submit(fill, chunk) for chunk in first}
        while flying:
            landed, flying = wait(flying, return_when=FIRST_COMPLETED)
            flying |= {pool.submit(fill, chunk) for chunk in itertools.islice(chunks, len(landed))}
            yield from (future.result() for future in landed)
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def blas_limit(job: Job) -> contextlib.AbstractContextManager[object]:
    return single_threaded_blas() if job.uses_blas else contextlib.nullcontext()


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
