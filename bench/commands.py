"""The whole commands that `make bench` runs. Those that wait for people or devices are absent."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import inputs
import neurovalue as nv

Arguments = Callable[[Path, int], list[object]]
"""Writes any input to a folder, at 1 or 10 times the size, and gives the command's arguments."""


@dataclass(frozen=True)
class Command:
    arguments: Arguments
    size: str
    grows: str
    """What there is ten times as much of."""
    work: Mapping[str, int] = field(default_factory=dict)
    """Units of workloads that it does, to project the baselines' time for that part."""
    seeded: bool = True
    threaded: bool = True
    target_s: float | None = None
    target_mb: float = 500
    large_target_mb: float = math.inf


def table(make) -> Arguments:
    def arguments(folder, scale):
        make(scale).to_csv(folder / "table.csv", index=False)
        return [folder / "table.csv"]

    return arguments


def option(name: str, value: int) -> Arguments:
    return lambda _, scale: [name, value * scale]


# Here the default size is the larger one.
_PLAN = Command(option("--resamples", 100), "100 simulated studies", "studies", large_target_mb=500)

COMMANDS = {
    "geometry": Command(
        table(inputs.spike_table),
        "122 neurons with 1,500 offers each",
        "offers",
        {"null": 1000, "residuals": 1000, "information": 122, "decoy": 700},
        target_s=10,
    ),
    "search": Command(
        table(lambda k: nv.simulate.menu_search(trials=500 * k, neurons=1, rng=1).looks),
        "86 sessions of 500 trials",
        "trials",
        {"logistic": 2000},
    ),
    "risk": Command(
        table(
            lambda k: nv.simulate.risky_choice(people=50, patients=50, blocks=5 * k, rng=1).trials
        ),
        "100 people with 140 trials each",
        "trials",
        {"probit": 100},
    ),
    "social": Command(
        table(lambda k: nv.simulate.skill_luck(triads=36 * k, rng=1).trials),
        "36 triads",
        "triads",
        {"quadrature": 9000},
    ),
    "power": _PLAN,
    "power risky-choice": _PLAN,
    "simulate menu-search": Command(
        option("--trials", 50), "86 sessions of 50 trials", "trials", threaded=False
    ),
    "simulate risky-choice": Command(
        option("--people", 100), "100 people", "people", threaded=False
    ),
    "simulate skill-luck": Command(option("--triads", 36), "36 triads", "triads", threaded=False),
}
