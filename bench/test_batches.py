"""What a cluster and a checkpoint cost. Run it on an idle machine with two cores or more."""

import contextlib
import itertools
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest

import neurovalue as nv
from neurovalue.resampling import usable_cores

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.benchmark(group="batches, wall time")

_RATES = np.random.default_rng(1).lognormal(0.7, 0.8, 121)
POPULATION = np.random.default_rng(2).poisson(_RATES, (25, 28, 121))
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")

MILLION = """
import resource, sys
import numpy as np, neurovalue as nv
population = np.random.default_rng(1).poisson(5, (6, 8, 3))
for n in (1000, 1_000_000):
    nv.neural.linearized_null(population, n_resamples=n, rng=1, checkpoint=sys.argv[1])
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def null(n, **options):
    """Seconds of wall time, and of this process's CPU time, for the paper's linearized null."""
    began = time.perf_counter(), time.process_time()
    nv.neural.linearized_null(POPULATION, n_resamples=n, rng=1, **options)
    return time.perf_counter() - began[0], time.process_time() - began[1]


@pytest.fixture(scope="module")
def a_second():
    """The replicates that two threads do in a second."""
    null(200, workers=2)
    return round(2000 / null(2000, workers=2)[0])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of a scheduler and two workers, each a process of its own, so that CPU times are apart."""
    file = str(tmp_path_factory.mktemp("dask") / "scheduler.json")
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    with contextlib.ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *LOOPBACK, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        connected = stack.enter_context(distributed.Client(scheduler_file=file, timeout=60))
        connected.wait_for_workers(2, timeout=60)
        null(2000, scheduler=connected)
        yield connected


def test_a_checkpoint(a_second, benchmark, report, tmp_path):
    folders, ratios = (tmp_path / str(k) for k in itertools.count()), []

    def pair():
        ways = [None, next(folders)][:: -1 if len(ratios) % 2 else 1]
        took = {bool(way): null(a_second // 2, workers=2, checkpoint=way)[0] for way in ways}
        ratios.append(took[True] / took[False])

    benchmark.pedantic(pair, rounds=40)  # many short ones, since the machine's speed drifts
    low, cost, high = np.quantile(ratios, [0.25, 0.5, 0.75]) - 1
    spread = f"{low:.1%} to {high:.1%}"
    report(f"a checkpoint adds {cost:.1%} to the time (target under 3%; quartiles {spread})")
    assert cost < 0.03


@pytest.mark.skipif(usable_cores() < 2, reason="it needs two cores")
def test_two_workers_beside_two_threads(a_second, client, benchmark, report):
    ratios = []

    def pair():
        n = 7 * a_second
        ratios.append(null(n, workers=2)[0] / null(n, scheduler=client)[0])

    benchmark.pedantic(pair, rounds=3)
    share = statistics.median(ratios)
    report(f"two Dask workers reach {share:.0%} of two threads' throughput (target 85%)")
    assert share >= 0.85


def test_the_drivers_cost_for_each_chunk(a_second, client, benchmark, report, tmp_path):
    """With chunks of the usual size in bytes, from a small population, so that many are timed."""
    from neurovalue.resampling import _dispatch

    rows, chunks = a_second // 2, 100

    def clocks():
        return np.array([time.process_time(), client.run_on_scheduler(time.process_time)])

    def run():
        before = clocks()
        nv.neural.poisson_resample(  # 62 int32 are the null's 31 doubles
            [[1.0]], 62, n_resamples=rows * chunks, rng=1, scheduler=client, checkpoint=tmp_path
        )
        return (clocks() - before) / chunks

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_dispatch, "_SHORTEST_CHUNK_S", 1e3)
        patch.setattr(_dispatch, "LONGEST_CHUNK_S", 1e3)
        patch.setattr(_dispatch, "_MOST_CHUNK_BYTES", rows * 248)
        driver_s, scheduler_s = benchmark.pedantic(run, rounds=1)
    fed = _dispatch.LONGEST_CHUNK_S / max(driver_s, scheduler_s)
    report(
        f"a chunk of {rows * 248 / 1e3:,.0f} kB takes {1e3 * driver_s:.1f} ms of the driver and "
        f"{1e3 * scheduler_s:.1f} ms of the scheduler: enough for {fed:.0f} worker threads"
    )
    assert fed > 2


def test_the_memory_of_a_million_replicates(benchmark, report, tmp_path):
    """Of a small population, to be quick. Each keeps 3 shares of variance and 7 statistics."""
    command = [sys.executable, "-c", MILLION, tmp_path]
    # A process inherits its parent's peak memory, so a small one in between starts it.
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    printed = benchmark.pedantic(subprocess.check_output, [launcher + command], rounds=1)
    few, million = (
        int(peak) / (1e6 if sys.platform == "darwin" else 1e6 / 1024) for peak in printed.split()
    )
    kept = 10 * 8
    report(f"a million replicates: {million - few:.0f} MB more than 1,000, for {kept} MB kept")
    assert million - few < 1.25 * kept
