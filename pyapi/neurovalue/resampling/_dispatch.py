"""Hand one job's chunks to a cluster's workers, and take them back from those that are lost.

The inputs are one task, which the scheduler keeps. Each worker fetches and unpacks them once, in a
task of its own, and its chunks are tied to it. Left to Dask, chunks would crowd the worker that has
the inputs, and the others' copies would be dropped as spare and sent again.
"""

import asyncio
import collections
import contextlib
import math
import operator
import pickle
import queue
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import distributed
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue.resampling._job import Job
from neurovalue.resampling._worker import Filled, Parcel

LONGEST_CHUNK_S = 1.0
_SHORTEST_CHUNK_S = 0.05
_MOST_CHUNK_BYTES = 16 << 20
_CHUNKS_A_THREAD = 2  # one waits while one runs, which hides the trip
_MOST_LOSSES = 5


@dataclass
class _Worker:
    address: str
    threads: int
    filler: Any = None
    """The Dask future of its unpacked inputs, from its first chunk on."""
    flying: dict[range, Any] = field(default_factory=dict)
    """Each chunk's Dask future."""


class Dispatch:
    def __init__(
        self, client: Any, job: Job, key: int, out: NDArray[Any], gaps: Sequence[range]
    ) -> None:
        self._client = client
        self._out = out
        self._parcel = Parcel(job, key)
        self._inputs: Any = None
        self._gaps = collections.deque(gaps)
        self._unsent = sum(map(len, gaps))
        self._workers: dict[str, _Worker] = {}
        self._arrivals: queue.SimpleQueue[tuple[_Worker, range, Future[Filled]]]
        self._arrivals = queue.SimpleQueue()
        self._losses: collections.Counter[int] = collections.Counter()
        self._replicate_s = job.cost_us / 1e6
        self._longest_s = LONGEST_CHUNK_S / 4
        self._most_rows = max(_MOST_CHUNK_BYTES // max(out[:1].nbytes, 1), 1)
        self.unfinished = self._unsent

    def update(self, threads: Mapping[str, int]) -> None:
        """Take note of the workers that the cluster has now."""
        for address in self._workers.keys() - threads.keys():
            self._drop(self._workers[address])
        for address in threads.keys() - self._workers.keys():
            self._workers[address] = _Worker(address, threads[address])

    def _drop(self, worker: _Worker) -> None:
        chunks = sorted(worker.flying, key=lambda chunk: -chunk.start)
        self._cancel(self._workers.pop(worker.address))
        self._gaps.extendleft(chunks)
        self._unsent += sum(map(len, chunks))
        self._losses.update(chunk.start for chunk in chunks)
        if any(self._losses[chunk.start] >= _MOST_LOSSES for chunk in chunks):
            raise InputError(
                f"{_MOST_LOSSES} workers in a row were lost over the same chunk, the last at "
                f"{worker.address}. See their logs: they may need more memory."
            )

    def send(self) -> None:
        """Fill every worker's queue, in turns, so that a short job too is spread."""
        slots = _CHUNKS_A_THREAD * sum(worker.threads for worker in self._workers.values())
        free = list(self._workers.values())
        while free := [w for w in free if len(w.flying) < _CHUNKS_A_THREAD * w.threads]:
            for worker in free:
                if not self._gaps:
                    return
                self._submit(worker, self._next_chunk(slots))

    def _next_chunk(self, slots: int) -> range:
        """Chunks shrink toward the end, so that the workers finish together."""
        share_s = self._unsent * self._replicate_s / slots
        seconds = min(max(share_s, _SHORTEST_CHUNK_S), self._longest_s)
        size = min(math.ceil(seconds / self._replicate_s), self._most_rows)
        gap = self._gaps.popleft()
        if gap[size:]:
            self._gaps.appendleft(gap[size:])
        self._unsent -= len(gap[:size])
        return gap[:size]

    def _submit(self, worker: _Worker, chunk: range) -> None:
        if self._inputs is None:
            with warnings.catch_warnings():  # scattered inputs would be lost with their workers
                warnings.filterwarnings("ignore", "Sending large graph")
                self._inputs = self._task("inputs", None, bytes, pickle.dumps(self._parcel))
        if worker.filler is None:
            worker.filler = self._task("unpack", worker.address, pickle.loads, self._inputs)
        call = operator.call, worker.filler, chunk.start, len(chunk)
        worker.flying[chunk] = task = self._task("chunk", worker.address, *call)
        arrival = asyncio.run_coroutine_threadsafe(_outcome(task), self._client.loop.asyncio_loop)
        arrival.add_done_callback(lambda done: self._arrivals.put((worker, chunk, done)))

    def _task(self, kind: str, address: str | None, *call: object) -> Any:
        key = f"neurovalue_{kind}-{uuid.uuid4().hex}"
        return self._client.submit(*call, key=key, workers=address)

    def receive(self, patience_s: float) -> Iterator[tuple[range, int]]:
        """The next chunk to arrive within that time, if any, with its level."""
        try:
            worker, chunk, arrival = self._arrivals.get(timeout=patience_s)
        except queue.Empty:
            return
        if chunk not in worker.flying:  # its worker was dropped
            return
        try:
            rows, level, seconds = arrival.result()
        except distributed.KilledWorker:  # it came back at the same address, time after time
            self._drop(worker)
            return
        except Exception as cause:
            if worker.filler.status == "error":
                raise _unfit(worker.address, cause) from None
            raise
        del worker.flying[chunk]
        self._out[chunk.start : chunk.stop] = rows
        self.unfinished -= len(chunk)
        self._replicate_s = max((self._replicate_s + seconds / len(chunk)) / 2, 1e-9)
        self._longest_s = LONGEST_CHUNK_S
        yield chunk, level

    def _cancel(self, worker: _Worker) -> None:
        tasks = [*worker.flying.values()]
        worker.flying = {}
        worker.filler = None
        if tasks and self._client.status == "running":
            with contextlib.suppress(OSError, distributed.client.ClosedClientError):
                self._client.cancel(tasks)

    def close(self) -> None:
        """Leave nothing on the cluster. Dask forgets a task when its future goes."""
        for worker in self._workers.values():
            self._cancel(worker)
        self._inputs = None


async def _outcome(task: Any) -> Filled:
    """On the client's event loop, where chunks are fetched side by side and block nothing."""
    filled: Filled = await task
    return filled


def _unfit(address: str, cause: Exception) -> InputError:
    problem = str(cause)
    if not isinstance(cause, InputError):
        problem = f"lacks neurovalue, or has another version ({type(cause).__name__}: {cause})"
    return InputError(
        f"The worker at {address} {problem}. Install the same versions everywhere, and restart "
        "the workers."
    )
