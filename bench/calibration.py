"""How often do the curvature tests cry wolf, and how often do they find a real bend?

Simulates recordings with a known truth, and prints their table in docs/calibration.md. Exits with 1
if a false-positive rate is above 7%, or if power at moderate curvature is below 90%. The
"thin" design is not held to that: it shows what the tests' caution about few trials means.

    python bench/calibration.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

import neurovalue as nv
from neurovalue.neural._pseudopopulation import bin_population
from neurovalue.neural._published import drawn_controls, first_two_pvalues
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.simulate._spikes import SpikeModel
from neurovalue.tables import Sheet, bind
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

RESAMPLES, LEAST_POWER = 199, 0.9
Truth = Literal["untuned", "linear", "thin", "straight", "moderate", "curved"]
FIXED_SHARES = {
    "untuned": (np.nan, np.nan),
    "linear": (0, 0),
    "thin": (0, 0),
    "straight": (np.nan, 0),
}
COLUMNS = ("Nonlinearity", "Bend", "Both", "Published", "Coverage", "True bend", "Estimated")

APART = SpikeModel(neurons=121, sessions=121, looks=1000, distinct_values=25)
PROBE = SpikeModel(neurons=121, sessions=1, looks=1000, fano=1.5, shared_gain=0.3, drift=0.3)


@dataclass(frozen=True)
class RealDesign:
    """Simulated counts on a real recording's trials, with each neuron's own mean and slope."""

    table: pd.DataFrame
    spacing: Literal["even", "saturating", "shuffled", "curved"]

    def simulate(self, rng: np.random.Generator) -> pd.DataFrame:
        table = self.table
        if self.spacing == "shuffled":
            trials = table.drop_duplicates(["session", "trial"])[["session", "trial", "value"]]
            value = trials.groupby("session").value.transform(rng.permutation)
            return table.drop(columns="value").merge(trials.assign(value=value))
        x = table.value / (table.value + 2) if self.spacing == "saturating" else table.value
        by = table.neuron.factorize()[0]
        x = x - x.groupby(by).transform("mean")
        slope = (np.bincount(by, x * table["count"]) / np.bincount(by, x * x))[by]
        mean = table["count"].groupby(by).transform("mean") + slope * x
        if self.spacing == "curved":  # a quadratic term of half the spread of the linear one
            z = (table.value - table.value.mean()) / table.value.std()
            square = z**2 - np.polyval(np.polyfit(z, z**2, 1), z)
            size = 0.5 * np.abs(slope) * table.value.std() / square.std()
            mean += size * rng.standard_normal(by.max() + 1)[by] * square
        mean -= mean.groupby(by).transform("min").clip(upper=0)
        return table.assign(expected=mean, count=rng.poisson(rng.gamma(mean / 0.7, 0.7)))


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: Truth
    simulate: Callable[[np.random.Generator], pd.DataFrame]

    def run(self, rng: np.random.Generator) -> list[float]:
        """The COLUMNS for one recording, with a coverage for each test."""
        table = self.simulate(rng)
        result = nv.neural.curvature_test(table, n_resamples=RESAMPLES, rng=rng, workers=1)
        tests = (result.nonlinearity, result.bend)
        shares = FIXED_SHARES.get(self.truth) or true_shares(table)
        found = [test.pvalue <= ALPHA for test in tests]
        covered = [
            test.interval[0] <= share <= test.interval[1] if share >= 0 else np.nan
            for test, share in zip(tests, shares, strict=True)
        ]
        estimate = result.bend.effect if shares[1] > 0 else np.nan
        published = published_pvalue(table, rng) <= ALPHA
        return [*found, all(found), published, *covered, shares[1], estimate]


def rare_middle(median_count: float, rng: np.random.Generator) -> pd.DataFrame:
    table = replace(APART, looks=60, distinct_values=3, median_count=median_count).simulate(rng)
    return table[(table.value != 0.5) | (table.groupby(["neuron", "value"]).cumcount() < 2)]


def published_pvalue(table: pd.DataFrame, rng: np.random.Generator) -> float:
    binned, _ = bin_population(arrange(bind([Sheet.of(table)], ROLES)).recording, 25)
    if binned is None:
        return np.nan
    population = binned.recording.firing[binned.draw_rows(28, rng)]
    controls = drawn_controls(population, False, int(rng.integers(2**63)), RESAMPLES)
    return first_two_pvalues(population, False, controls)[0]


def true_shares(table: pd.DataFrame) -> tuple[float, float]:
    """Both effect sizes of the noise-free counts, with each neuron in its standard errors."""
    basis = np.linalg.qr(np.vander(table.value, 3, increasing=True)).Q
    expected, count = table.expected.to_numpy(), table["count"].to_numpy()
    columns = []
    for rows in table.groupby("neuron").indices.values():
        weights = np.linalg.solve(basis[rows].T @ basis[rows], basis[rows].T)[1:]
        if spread := count[rows].std():
            columns.append(weights @ expected[rows] / (spread * np.linalg.norm(weights)))
    variance = np.transpose(columns) @ np.array(columns)
    return variance[1, 1] / variance.trace(), np.linalg.eigvalsh(variance)[0] / variance.trace()


def scenarios(data: Path) -> list[Scenario]:
    def simulated(name: str, truth: Truth, model: SpikeModel, **changes: object) -> Scenario:
        return Scenario(name, truth, replace(model, **changes).simulate)  # type: ignore[arg-type]

    found = [
        simulated("Recorded apart", "linear", APART),
        simulated("One probe session, shared noise and drift", "linear", PROBE),
        simulated("The same, with 20% of rows missing", "linear", PROBE, missing=0.2),
        simulated("Recorded apart, 300 trials", "untuned", APART, tuning=0, looks=300),
        simulated("Apart, 0.2 spikes a trial", "linear", APART, median_count=0.2, looks=300),
        simulated(
            "Apart, 3 trials at each of 7 values", "linear", APART, looks=21, distinct_values=7
        ),
        simulated(
            "Sparse, 3 trials at each of 3 values",
            "linear",
            APART,
            looks=9,
            distinct_values=3,
            median_count=0.5,
        ),
        Scenario("Sparse, 2 trials at the middle of 3 values", "linear", partial(rare_middle, 0.5)),
        Scenario("2 trials at the middle of 3 values", "thin", partial(rare_middle, 2)),
        simulated("Apart, 5 neurons", "linear", APART, neurons=5, sessions=5),
        simulated("Recorded apart", "straight", APART, uneven=True),
        simulated("One probe session, shared noise and drift", "straight", PROBE, uneven=True),
        simulated("Recorded apart, curvature 1", "moderate", APART, curvature=1),
        simulated("One probe session, curvature 1", "moderate", PROBE, curvature=1),
        simulated("Recorded apart, curvature 0.5", "curved", APART, curvature=0.5),
        simulated("One probe session, curvature 0.5", "curved", PROBE, curvature=0.5),
    ]
    for name, file in (("OFC", "ofc.csv.gz"), ("Dopamine", "dopamine.csv.gz")):
        if not (path := data / "spikes" / file).exists():
            print(f"Skipping the {name} designs: {path} is absent.", file=sys.stderr)
            continue
        table = pd.read_csv(path, usecols=["neuron", "session", "trial", "value", "count"])
        found += [
            Scenario(
                f"{name} counts, labels shuffled", "untuned", RealDesign(table, "shuffled").simulate
            ),
            Scenario(f"{name} design", "linear", RealDesign(table, "even").simulate),
            Scenario(f"{name} design", "straight", RealDesign(table, "saturating").simulate),
            Scenario(f"{name} design", "curved", RealDesign(table, "curved").simulate),
        ]
    order = ["untuned", "linear", "thin", "straight", "moderate", "curved"]
    return sorted(found, key=lambda scenario: order.index(scenario.truth))


def misses(truth: Truth, nonlinearity: float, bend: float) -> bool:
    if truth == "moderate":
        return min(nonlinearity, bend) < LEAST_POWER
    return {"straight": bend, "curved": 0, "thin": 0}.get(
        truth, max(nonlinearity, bend)
    ) > MOST_FALSE


def main() -> int:
    study, missed = Study.from_arguments(__doc__), False
    print_row("Truth", "Recording", *COLUMNS, words=2)
    for scenario in scenarios(study.data):
        if study.only in scenario.name:
            rates = study.means(scenario.run, 8, f"{scenario.truth}: {scenario.name}")
            cells = list(map(cell, rates))
            cells[4:6] = [" / ".join(cells[4:6])]
            truth = {"moderate": "curved", "thin": "linear"}.get(scenario.truth, scenario.truth)
            print_row(truth, scenario.name, *cells)
            missed |= misses(scenario.truth, *rates[:2])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
