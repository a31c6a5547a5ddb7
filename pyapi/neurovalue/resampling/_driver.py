"""The options that every resampling function shares, and the running of one job with them."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar, Union

import numpy as np
from numpy.typing import NDArray

from neurovalue._checks import whole_number
from neurovalue._errors import ResamplingMemoryError
from neurovalue.resampling._identity import digest
from neurovalue.resampling._job import Job, replicate_generator, stream_key
from neurovalue.resampling._threads import blas_limit, on_threads, usable_cores

if TYPE_CHECKING:
    from distributed import Client

    from neurovalue.resampling._batch import Batch

Rng = int | np.integer[Any] | np.random.Generator | np.random.SeedSequence | None
Progress = Callable[[str, int, int], None]
"""Called in the caller's thread with a job's purpose, the replicates done, and their total."""
Scheduler = Union[str, "Client", None]
"""A Dask scheduler's address, or a client that is connected to one."""
Checkpoint = str | os.PathLike[str] | None
"""A folder to save progress in, and to resume from."""

_T = TypeVar("_T")

MOST_RESAMPLES = 100_000_000
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Resampler:
    """A seed and the means to run jobs with it."""

    seed: int
    workers: int
    progress: Progress | None = None
    scope: str = ""
    batch: "Batch | None" = None
    """The cluster and the checkpoint, if either was asked for."""
    inputs: str = ""
    """The digests of what `given` was told."""

    @classmethod
    def create(
        cls,
        rng: Rng,
        workers: int | None,
        progress: Progress | None = None,
        *,
        scheduler: Scheduler = None,
        checkpoint: Checkpoint = None,
    ) -> Self:
        """Check the options. With a `scheduler` or a `checkpoint`, jobs run inside `opened`."""
        batch = None
        if scheduler is not None or checkpoint is not None:
            from neurovalue.resampling._batch import Batch

            batch = Batch(scheduler, checkpoint)
            rng = batch.saved_seed if rng is None else rng
        if rng is None:
            seed = secrets.randbits(48)
        elif isinstance(rng, np.random.Generator | np.random.SeedSequence):
            seed = int(np.random.default_rng(rng).integers(2**48))
        else:
            seed = whole_number("The seed (rng)", rng, 0)
        if workers is None:
            return cls(seed, usable_cores(), progress, "", batch)
        return cls(seed, whole_number("workers", workers, 1, MOST_WORKERS), progress, "", batch)

    def opened(
        self,
        command: str,
        /,
        *data: object,
        defaults: Mapping[str, object] | None = None,
        **options: object,
    ) -> contextlib.AbstractContextManager[object]:
        """Hold the checkpoint and the connection, if any, while a command's jobs run.

        The arguments tell this command's checkpoint from any other. `data` are arrays, or mappings
        and sequences of them. Give them as they were read, since what is computed from them can
        differ by rounding on another machine. `options` must have a JSON form.

        Earlier checkpoints must keep their identity. So never add to a released command's `data`:
        use `given`. A new option must be None when it is unused, or have an entry in `defaults`.
        """
        if self.batch is None:
            return contextlib.nullcontext()
        return self.batch.opened(command, self.seed, data, options, defaults or {})

    def given(self, *data: object) -> Self:
        """The same driver and streams, for jobs that depend on more data than `opened` was told.

        A checkpoint gives such a job back only for the same `data`, and keeps its other jobs.
        """
        if self.batch is None:
            return self
        return replace(self, inputs=self.inputs + digest(data))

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
        try:
            return self._run(job, check_resamples(n_resamples), purpose)
        except MemoryError as cause:
            raise ResamplingMemoryError("Use fewer resamples or workers.") from cause

    def _run(self, job: Job, n: int, purpose: str) -> NDArray[Any]:
        key = self.key(purpose)
        out = job.allocate(n)
        done = 0
        if self.batch is None:
            chunks = on_threads(job, key, out, [range(n)], self.workers)
        else:
            chunks = self.batch.fill(job, key, out, self.workers, self.inputs)
        with blas_limit(job), contextlib.closing(chunks):
            if self.progress:
                self.progress(self.scope + purpose, 0, n)
            for chunk in chunks:
                done += len(chunk)
                if self.progress:
                    self.progress(self.scope + purpose, done, n)
        return out


def check_resamples(n_resamples: int) -> int:
    return whole_number("The number of resamples", n_resamples, 1, MOST_RESAMPLES)
