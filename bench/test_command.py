"""Whole commands: start-up, compilation, reading, resampling and plotting."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

import neurovalue as nv
from neurovalue.simulate.spikes import SpikeModel

# A process inherits its parent's peak memory, so a small one in between starts the command.
LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

pytestmark = pytest.mark.benchmark(group="whole command, wall time")


def recording(path, **size):
    table = SpikeModel(curvature=1, **size).simulate(np.random.default_rng(1))
    table.drop(columns="expected").to_csv(path, index=False)
    return path


def geometry(file, **environment):
    return program("geometry", file, "--out", file.with_suffix(""), **environment)


def program(*arguments, **environment):
    """Run a command, and return its peak memory in MB."""
    command = [sys.executable, "-m", "neurovalue", *arguments, "--seed", "1"]
    launcher = [sys.executable, "-c", LAUNCH, *command]
    peak = int(subprocess.check_output(launcher, env=os.environ | environment))
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


@pytest.mark.parametrize("start", ["cold", "warm"])
def test_the_papers_size(start, benchmark, report, tmp_path, tmp_path_factory):
    file = recording(tmp_path / "paper.csv")

    def run():
        cache = tmp_path_factory.mktemp("numba") if start == "cold" else tmp_path / "numba"
        return geometry(file, NUMBA_CACHE_DIR=str(cache))

    peak = benchmark.pedantic(run, rounds=3, warmup_rounds=int(start == "warm"))
    median = benchmark.stats.stats.median
    report(f"paper's size, {start}: {median:.1f} s, {peak:.0f} MB (targets 10 s, 500 MB)")
    assert median < 10
    assert peak < 500


def test_ten_times_the_trials(benchmark, report, tmp_path):
    small, large = recording(tmp_path / "one.csv"), recording(tmp_path / "ten.csv", looks=15_000)
    geometry(small)
    start = time.perf_counter()
    geometry(small)
    base = time.perf_counter() - start
    peak = benchmark.pedantic(geometry, [large], rounds=1)
    took = benchmark.stats.stats.min
    report(f"ten times the trials: {took:.1f} s, {took / base:.1f}x (target 12), {peak:.0f} MB")
    assert took / base <= 12


def test_a_thousand_neurons(benchmark, report, tmp_path):
    file = recording(tmp_path / "thousand.csv", neurons=1000)
    peak = benchmark.pedantic(geometry, [file], rounds=1)
    report(f"1,000 neurons: {benchmark.stats.stats.min:.1f} s, {peak:.0f} MB (target 2,000 MB)")
    assert peak < 2000


@pytest.mark.parametrize("name", ["search", "power", "risk", "power risky-choice", "social"])
def test_the_other_commands(name, benchmark, report, tmp_path):
    tables = {
        "search": lambda: nv.simulate.menu_search(neurons=1, rng=1).looks,
        "risk": lambda: nv.simulate.risky_choice(people=50, patients=50, rng=1).trials,
        "social": lambda: nv.simulate.skill_luck(rng=1).trials,
    }
    arguments = [*name.split(), "--out", tmp_path / "out"]
    if name in tables:
        arguments.append(tmp_path / "table.csv")
        tables[name]().to_csv(arguments[-1], index=False)
    peak = benchmark.pedantic(program, arguments, rounds=3)
    report(f"{name}: {benchmark.stats.stats.median:.1f} s, {peak:.0f} MB (target 500 MB)")
    assert peak < 500
