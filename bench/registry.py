"""What a workload is. Each registered one is in both `make bench` and `make bench-check`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

Work = Callable[[int], object]


class Calls(NamedTuple):
    """The first three each do n units of work on one thread."""

    ours: Work
    expert: Work
    usual: Work
    on_workers: Work | None = None
    """Half a second of our work on that many threads, if it can use them."""


@dataclass(frozen=True)
class Workload:
    build: Callable[[int], Calls]
    """Given 1 or 10, the calls on data of so many times the size."""
    unit: str
    grows: str
    """What there is ten times as much of."""
    n: int
    """Units in a round of `make bench`."""
    brief: int
    """Units in a round of the check: about 5 ms of ours, and mostly in the kernel."""
    kernel: tuple[str, ...] = ()
    """The functions that `check.py --slowed` repeats. Without any, it repeats all of `ours`."""
    package: str = "neural"
    """What a user imports from neurovalue to call it."""
    target: float | None = None
    usual_target: float = 1


WORKLOADS: dict[str, Workload] = {}


def workload(unit: str, grows: str, **fields):
    """Register the decorated `build` under its own name."""

    def register(build):
        WORKLOADS[build.__name__] = Workload(build, unit, grows, **fields)
        return build

    return register


def repeat(call: Callable[[], object]) -> Work:
    """n calls. Only the last one's result is kept, and returned."""

    def work(n):
        for _ in range(n - 1):
            call()
        return call()

    return work
