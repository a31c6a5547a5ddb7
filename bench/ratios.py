"""Each workload's speed over its expert baseline, measured so that noise matters little."""

import contextlib
import gc
import multiprocessing
import pkgutil
import statistics
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

from neurovalue.resampling import single_threaded_blas
from registry import Calls, Work, Workload
from workloads import WORKLOADS

_LEAST_IN_TURN = 6


def cpu_seconds(work: Work, n: int) -> float:
    start = time.process_time()
    work(n)
    return time.process_time() - start


def _twice(function):
    def repeated(*arguments, **options):
        function(*arguments, **options)
        return function(*arguments, **options)

    return repeated


def _cpu_seconds_doubled(kernel: tuple[str, ...], ours: Work, n: int) -> float:
    """With all of the kernel's work done twice."""
    with contextlib.ExitStack() as patches:
        for name in kernel:
            patches.enter_context(mock.patch(name, _twice(pkgutil.resolve_name(name))))
        return cpu_seconds(ours if kernel else _twice(ours), n)


def _round(workload: Workload, calls: Calls, slowed: bool) -> float:
    """The ratio of two passes of ours, after one that fills the caches, and one of the expert's.

    `slowed` doubles the kernel's work in one of the two, which makes 1.5 times as much.
    """
    n, ours = workload.brief, calls.ours
    ours(n)
    first = cpu_seconds(ours, n)
    second = _cpu_seconds_doubled(workload.kernel, ours, n) if slowed else cpu_seconds(ours, n)
    return 2 * cpu_seconds(calls.expert, n) / (first + second)


def _medians(names: list[str], rounds: int, slowed: bool) -> dict[str, float]:
    # Once a large block has been freed, glibc serves such blocks without page faults.
    # So no workload's speed depends on which others run beside it.
    bytes(31 << 20)
    built = {name: WORKLOADS[name].build(1) for name in names}
    found: dict[str, list[float]] = {name: [] for name in names}
    gc.freeze()
    # A shared host has slow spells of some seconds. Taking turns spreads each workload over many,
    # and a few workloads get more rounds, so that they too outlast one.
    with single_threaded_blas():
        for _ in range(rounds * max(1, _LEAST_IN_TURN // len(names))):
            for name in names:
                found[name].append(_round(WORKLOADS[name], built[name], slowed))
    return {name: statistics.median(ratios) for name, ratios in found.items()}


def measure(names: Iterable[str], rounds: int, slowed: bool = False) -> dict[str, float]:
    """Each median ratio, from a new process: one with an unlucky layout of memory stays slow."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_medians, list(names), rounds, slowed).result()
