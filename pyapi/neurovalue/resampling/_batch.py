"""One command's cluster and checkpoint: which replicates are reused, and where the rest run."""

import contextlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from neurovalue._errors import InputError, MissingExtra
from neurovalue.resampling._checkpoint import Claim, Folder
from neurovalue.resampling._identity import Identity
from neurovalue.resampling._job import Job
from neurovalue.resampling._threads import CHUNK_US, on_threads
from neurovalue_core import simd

if TYPE_CHECKING:
    from neurovalue.resampling._cluster import DaskCluster


class Batch:
    """Making one changes nothing on the disk, and connects to nothing."""

    def __init__(self, scheduler: object, checkpoint: object) -> None:
        self._folder = None if checkpoint is None else Folder(checkpoint)
        self._cluster = None if scheduler is None else _cluster(scheduler)
        self._saved: Claim | None = None
        self._is_open = False
        held = self._folder.identity() if self._folder else None
        self.saved_seed = held.seed if held else None
        self.reused = 0
        """Replicates taken from the checkpoint, over all jobs."""
        self.levels: set[int] = set()
        """Of vector instructions, wherever and whenever a replicate was computed."""

    @property
    def cluster_threads(self) -> int:
        """The most that the cluster had at once, or 0."""
        return self._cluster.most_threads if self._cluster else 0

    @contextlib.contextmanager
    def opened(
        self,
        command: str,
        seed: int,
        data: Sequence[object],
        options: Mapping[str, object],
        defaults: Mapping[str, object],
    ) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._folder:
                identity = Identity.of(command, seed, data, options)
                self._saved = stack.enter_context(self._folder.claimed(identity, defaults))
            if self._cluster:
                stack.enter_context(self._cluster.connected())
            self._is_open = True
            try:
                yield
            finally:
                self._is_open = False

    def fill(
        self, job: Job, key: int, out: NDArray[Any], threads: int, inputs: str
    ) -> Generator[range, None, None]:
        """Fill `out`, and give each run of rows once it is there and saved."""
        if not self._is_open:
            raise RuntimeError("With a scheduler or a checkpoint, run jobs in Resampler.opened.")
        gaps = [range(len(out))]
        label = 0
        if self._saved:
            label, restored = self._saved.restore(job, key, out, inputs)
            gaps = _gaps([rows for rows, _ in restored], len(out))
            self.levels.update(level for _, level in restored)
            if reused := len(out) - sum(map(len, gaps)):
                self.reused += reused
                yield range(reused)
        if not gaps:
            return
        with contextlib.closing(self._compute(job, key, out, gaps, threads)) as chunks:
            for chunk, level in chunks:
                self.levels.add(level)
                if self._saved:
                    self._saved.add(label, chunk.start, level, out[chunk.start : chunk.stop])
                yield chunk

    def _compute(
        self, job: Job, key: int, out: NDArray[Any], gaps: Sequence[range], threads: int
    ) -> Generator[tuple[range, int], None, None]:
        # A tiny job is done here sooner than it is sent. The first goes anyway, to try the workers.
        is_tiny = sum(map(len, gaps)) * job.cost_us < CHUNK_US
        if self._cluster and not (is_tiny and self._cluster.has_worked):
            yield from self._cluster.fill(job, key, out, gaps)
            return
        level = simd.level()
        with contextlib.closing(on_threads(job, key, out, gaps, threads)) as chunks:
            yield from ((chunk, level) for chunk in chunks)


def _cluster(scheduler: object) -> "DaskCluster":
    if isinstance(scheduler, str) and not scheduler.strip():
        raise InputError("The scheduler's address is empty. Give one such as tcp://host:8786.")
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise MissingExtra("cluster") from None
    from neurovalue.resampling._cluster import DaskCluster

    return DaskCluster(scheduler)


def _gaps(held: Sequence[range], n: int) -> list[range]:
    """The runs of 0 to n that none of `held` covers."""
    gaps = []
    reached = 0
    for rows in (*sorted(held, key=lambda rows: rows.start), range(n, n)):
        if rows.start > reached:
            gaps.append(range(reached, rows.start))
        reached = max(reached, rows.stop)
    return gaps
