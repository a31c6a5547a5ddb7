"""Ten million rows load, and are counted, in time and memory proportional to their number."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

SIZES = (1_000_000, 10_000_000)
MOST_GROWTH = 1.75  # of the cost of a row, from the small size to the large: caches hold less
MOST_BYTES_A_ROW = 200

# A process inherits its parent's peak memory, so a small one in between starts the work.
LAUNCH = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
MEASURE = """
import resource, sys, time
from neurovalue.cli import app
from neurovalue.io._counts import output
from neurovalue.neural._spike_table import ROLES
from neurovalue.studies._read import read_table

def used():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time(), peak * (1 if sys.platform == "darwin" else 1024)

before = used()
{}
print([now - then for now, then in zip(used(), before)])
"""


def cost(statement):
    """CPU seconds and peak bytes, beyond those of the imports: the better of two runs."""
    command = [sys.executable, "-c", LAUNCH, sys.executable, "-c", MEASURE.format(statement)]
    runs = [json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(2)]
    return np.min(runs, axis=0)


def check(name, costs, report):
    for rows, (seconds, peak) in zip(SIZES, costs, strict=True):
        report(f"{name}, {rows:,} rows: {seconds:.2f} s of CPU time, {peak / 1e6:,.0f} MB")
    small, large = np.array(costs) / np.array(SIZES)[:, None]
    assert (large < MOST_GROWTH * small).all()
    assert large[1] < MOST_BYTES_A_ROW


def spike_table(rows):
    """Sessions of ten neurons, each with 10,000 looks at values that are nearly all different."""
    rng, (neuron, look) = np.random.default_rng(1), np.divmod(np.arange(rows), 10_000)
    value = rng.random(rows // 10).round(6)[neuron // 10 * 10_000 + look]
    labels = {"session": neuron // 10, "neuron": neuron, "trial": look // 2, "look": look % 2 + 1}
    return pd.DataFrame(labels | {"value": value, "count": rng.poisson(4, rows)})


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_loading(kind, report, tmp_path):
    costs, path = [], tmp_path / f"table.{kind}"
    for rows in SIZES:
        getattr(spike_table(rows), f"to_{kind}")(path, index=False)
        costs.append(cost(f"assert len(read_table({str(path)!r}, ROLES, {{}}, {{}})[0]) == {rows}"))
    path.unlink()
    check(f"loading {kind}", costs, report)


def test_counting(report, tmp_path):
    """10,000 events in 10,000 s, and units that fire at 3 Hz."""
    rng, costs, events = np.random.default_rng(1), [], tmp_path / "events.csv"
    pd.DataFrame({"time": np.arange(10_000), "value": rng.random(10_000).round(3)}).to_csv(events)
    (tmp_path / "params.py").write_text("sample_rate = 30000.")
    for rows in SIZES:
        np.save(tmp_path / "spike_times.npy", np.sort(rng.integers(0, 3 * 10**8, 3 * rows)))
        np.save(tmp_path / "spike_clusters.npy", rng.integers(0, rows // 10**4, 3 * rows, np.int32))
        arguments = ["counts", str(tmp_path), "--events", str(events), "--out", str(tmp_path)]
        costs.append(cost(f"app({arguments}, standalone_mode=False)"))
    for file in tmp_path.iterdir():
        file.unlink()
    check("counts from Phy", costs, report)
