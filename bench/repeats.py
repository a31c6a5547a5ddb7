"""What the calibration scripts share: their options, repeated runs, and Markdown rows."""

import argparse
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from neurovalue._results import Floats
from neurovalue.resampling import Resampler, replicate_generator, single_threaded_blas

ALPHA, MOST_FALSE = 0.05, 0.07
Run = Callable[[np.random.Generator], Sequence[float]]


@dataclass(frozen=True)
class _Job:
    run: Run
    width: int
    uses_blas: ClassVar[bool] = True
    cost_us: ClassVar[float] = 1e5

    def allocate(self, n: int) -> Floats:
        return np.empty((n, self.width))

    def fill(self, key: int, first: int, out: Floats) -> None:
        for replicate, row in enumerate(out, first):
            row[:] = self.run(replicate_generator(key, replicate))


@dataclass(frozen=True)
class Study:
    runs: int
    data: Path
    only: str
    resampler: Resampler

    @classmethod
    def from_arguments(cls, description: str | None) -> Self:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--runs", type=int, default=1000)
        parser.add_argument("--seed", type=int, default=1)
        parser.add_argument("--workers", type=int)
        parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
        parser.add_argument("--only", default="", help="run the rows whose names have these words")
        given = parser.parse_args()
        return cls(given.runs, given.data, given.only, Resampler.create(given.seed, given.workers))

    def means(self, run: Run, width: int, name: str) -> Floats:
        """The mean of each number that `run` gives. The draws depend on `name` and the seed."""
        return self.resampler.run(_Job(run, width), self.runs, name).mean(axis=0)

    def in_processes(self, run: Run, name: str) -> Floats:
        """All the numbers (runs, width), from the same draws, for runs that hold the GIL."""
        one = partial(_one_run, run, self.resampler.key(name))
        with ProcessPoolExecutor(self.resampler.workers) as pool:
            return np.array(list(pool.map(one, range(self.runs), chunksize=10)), np.float64)


def _one_run(run: Run, key: int, replicate: int) -> list[float]:
    with single_threaded_blas():
        return list(run(replicate_generator(key, replicate)))


def cell(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.1%}"


def print_row(*cells: str, words: int = 0) -> None:
    """With `words`, it is a header, and that many columns are aligned left."""
    print(f"| {' | '.join(cells)} |", flush=True)
    if words:
        print("|" + "---|" * words + "--:|" * (len(cells) - words))
