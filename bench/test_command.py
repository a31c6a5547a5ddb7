"""Whole commands: start-up, compilation, reading, resampling and plotting."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
from typing import NamedTuple

import pytest

import inputs
import neurovalue as nv
from commands import COMMANDS, table

MOST_GROWTH = 12

# A process inherits its parent's peak memory, so a small one in between starts the command.
LAUNCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# The least that any script does with a table: it reads it and draws a figure.
BARE_SCRIPT = """
import sys, pandas, scipy.stats
from matplotlib.figure import Figure
figure = Figure()
figure.subplots().hist(pandas.read_csv(sys.argv[1]).select_dtypes("number").iloc[:, -1])
figure.savefig(sys.argv[1] + ".svg")
"""

pytestmark = pytest.mark.benchmark(group="whole command, wall time")


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def python(*arguments, caches):
    """Run it with Matplotlib's cache in a folder."""
    env = os.environ | {"MPLCONFIGDIR": f"{caches}/mpl"}
    command = [sys.executable, "-c", LAUNCH, sys.executable, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command, env=env).split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


@pytest.mark.parametrize("name", COMMANDS)
def test_command(name, benchmark, keep, tmp_path):
    command, warm = COMMANDS[name], []
    start = ["-m", "neurovalue", *name.split(), "--out", tmp_path / "out"]
    start += ["--seed", 1] * command.seeded

    def run(*arguments):
        return python(*start, *arguments, caches=tmp_path)

    def note(**figures):
        keep("commands", name, **figures)

    given = command.arguments(tmp_path, 1)
    cold = run(*given)
    benchmark.pedantic(lambda: warm.append(run(*given)), rounds=3 if command.target_s else 1)
    seconds = statistics.median(cost.seconds for cost in warm)
    peak_mb = max(cost.peak_mb for cost in (cold, *warm))
    note(size=command.size, cold=cold.seconds, warm=seconds, peak_mb=peak_mb, work=command.work)
    note(target_s=command.target_s, target_mb=command.target_mb)
    if command.threaded:
        note(one_worker=run(*given, "--workers", 1).seconds)
    if (file := tmp_path / "table.csv") in given:
        note(bare=python("-c", BARE_SCRIPT, file, caches=tmp_path).seconds)
    large = run(*command.arguments(tmp_path, 10))
    note(grows=command.grows, large=large.seconds, large_peak_mb=large.peak_mb)
    assert large.seconds / seconds <= MOST_GROWTH
    assert peak_mb < command.target_mb
    assert large.peak_mb < command.large_target_mb
    assert not command.target_s or max(cold.seconds, seconds) < command.target_s


def test_a_thousand_neurons(benchmark, report, tmp_path):
    [file] = table(lambda _: inputs.spike_table(neurons=1000))(tmp_path, 1)
    arguments = ["-m", "neurovalue", "geometry", file, "--out", tmp_path / "out", "--seed", 1]
    seconds, peak_mb = benchmark.pedantic(python, arguments, {"caches": tmp_path})
    report(f"geometry of 1,000 neurons, cold: {seconds:.1f} s, {peak_mb:.0f} MB (target 2,000 MB)")
    assert peak_mb < 2000


def test_36_people_take_little_more_memory_than_one(report, tmp_path):
    """One person's scans of 3 mm serve for all, with other events, and another date in the gzip."""
    made = nv.simulate.skill_luck(triads=1, rng=1)
    nv.simulate.skill_luck_images(made, tmp_path / "one", voxel_mm=3, rng=1)
    for k, file in itertools.product(range(36), (tmp_path / "one/sub-001/func").iterdir()):
        (folder := tmp_path / f"all/sub-{k}/func").mkdir(parents=True, exist_ok=True)
        data, copy = file.read_bytes(), folder / file.name.replace("001", str(k), 1)
        copy.write_bytes(data[:4] + bytes([k]) + data[5:] if file.suffix == ".gz" else data)
        if file.name.endswith("events.tsv"):
            made.events.assign(onset=made.events.onset - k).to_csv(copy, sep="\t", index=False)
    one, many = (
        python(
            "-m", "neurovalue", "fmri", tmp_path / name, "--out", tmp_path / "out", caches=tmp_path
        )
        for name in ("one", "all")
    )
    shutil.rmtree(tmp_path / "all")
    for n, cost in ((1, one), (36, many)):
        report(f"fmri at 3 mm, people {n}: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")
    assert many.peak_mb <= 1.5 * one.peak_mb
