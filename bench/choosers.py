"""Simulated three-way choices, by people who value things in their own way."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neurovalue._results import Floats

Rng = np.random.Generator
Errors = Literal["logistic", "normal"]
Simulate = Callable[[Rng], pd.DataFrame]


def table_of(person: np.ndarray, chosen: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """A row for each offer, from columns (trials, 3)."""
    trials = np.arange(len(person))
    return pd.DataFrame(
        {
            "subject": person.repeat(3),
            "session": 1,
            "trial": trials.repeat(3),
            "offer": np.tile(["A", "B", "C"], len(person)),
            "accepted": (chosen[:, None] == np.arange(3)).ravel(),
            **{name: column.ravel() for name, column in columns.items()},
        }
    )


def choose(utility: Floats, errors: Errors, rng: Rng, lapse: float = 0) -> np.ndarray:
    noise = rng.gumbel(size=utility.shape)
    if errors == "normal":
        noise = rng.normal(0, 1.25, utility.shape)
    guessing = rng.random((len(utility), 1)) < lapse
    return (np.where(guessing & np.isfinite(utility), 0, utility) + noise).argmax(axis=1)


def gamble_schedule(rng: Rng) -> tuple[Floats, Floats]:
    """150 sets of three gambles (p, m), for all people, with the third's kind tied to the pair's.

    As in real schedules, it goes with whether the better of the pair is the likelier.
    """
    p = rng.integers(1, 8, (6000, 3)) / 8
    m = 2.0 * rng.integers(1, 7, (6000, 3))
    value = p * m
    is_likelier = p[:, 0] > p[:, 1]
    third_is_high = value[:, 2] > 0.6 * value[:, 1]
    wanted = rng.random(6000) < np.where(is_likelier == third_is_high, 0.4, 1)
    rows = np.flatnonzero(wanted & (value[:, 0] > value[:, 1]) & (value[:, 2] < value[:, 0]))[:150]
    return p[rows], m[rows]


def gamblers(
    rng: Rng, *, errors: Errors = "logistic", two_way: bool = False, decoy: float = 0, people=40
) -> pd.DataFrame:
    """Each mixes a sum of probability and amount with their bent product, and some lapse.

    With `two_way`, the third gamble is never shown. The choice is then surer where one gamble is
    better in both ways, and each pair has a quirk that everybody shares and no utility explains.
    """
    p, m = (np.tile(each, (people, 1)) for each in gamble_schedule(rng))
    person = np.arange(people).repeat(150)

    def own(values: Floats) -> Floats:
        return values[person, None]

    on_p = own(rng.beta(6, 3, people))
    summed = on_p * p + (1 - on_p) * m / 12
    bent = np.exp(-((-np.log(p)) ** own(rng.lognormal(-0.1, 0.3, people))))
    product = bent * (m / 12) ** own(rng.lognormal(-0.5, 0.3, people))
    mix = own(rng.beta(3, 2, people))
    utility = own(rng.lognormal(np.log(12), 0.35, people)) * (mix * summed + (1 - mix) * product)
    if decoy:
        worst = utility.min(axis=1, keepdims=True) / own(utility.reshape(people, -1).max(axis=1))
        utility *= np.exp(decoy * (worst - 0.3))
    if two_way:
        is_plain = (p[:, 0] >= p[:, 1]) & (m[:, 0] >= m[:, 1])
        pair = np.unique(np.c_[p[:, :2], m[:, :2]], axis=0, return_inverse=True)[1]
        utility[:, 0] += is_plain + rng.normal(0, 0.3, 150)[pair]
        utility[:, 2] = -np.inf
    return table_of(person, choose(utility, errors, rng, 0.03), p=p, m=m, value=p * m)


def classic(rng: Rng, *, errors: Errors = "logistic", **effects: float) -> pd.DataFrame:
    """40 people meet a safe and a risky gamble, with a worse twin, an extreme or a lookalike."""
    person = np.arange(40).repeat(180)
    n = len(person)
    kind = rng.integers(3, size=n)
    target = rng.integers(2, size=n)
    thirds = [[(0.71, 8.8), (0.61, 13)], [(0.85, 7.3), (0.56, 20)], [(0.635, 15.3), (0.765, 9.5)]]
    offers = np.empty((n, 3, 2))
    offers[:, :2] = [(0.75, 10), (0.65, 14.5)]
    offers[:, 2] = np.array(thirds)[kind, target]
    p, m = np.moveaxis(offers * rng.lognormal(0, (0.004, 0.01), (n, 3, 2)), 2, 0)
    on_p, on_m = rng.lognormal(np.log([8, 3]), 0.25, (40, 2))[person].T[..., None]
    utility = on_p * np.log(p) + on_m * np.log(m)
    sizes = np.array([effects.get(name, 0) for name in ("attraction", "compromise", "similarity")])
    utility[np.arange(n), target] += sizes[kind]
    return table_of(person, choose(utility, errors, rng), p=p, m=m, value=p * m)


def juices(rng: Rng) -> pd.DataFrame:
    """Two monkeys with opposite tastes, in 6 sessions each, among three juices and amounts."""
    person = np.arange(2).repeat(3000)
    juice = rng.integers(3, size=(6000, 3))
    drops = rng.integers(1, 9, (6000, 3))
    taste = np.array([[1, 1.6, 2.2], [2, 1.3, 1]])[person[:, None], juice]
    chosen = choose(3 * np.log(taste * drops + 1), "logistic", rng, 0.02)
    names = np.array(["water", "apple", "grape"])[juice]
    table = table_of(person, chosen, juice=names, drops=drops)
    return table.assign(session=table.trial // 500)


def uniform_values(rng: Rng, errors: Errors, rule: str = "luce", trials=500) -> pd.DataFrame:
    """30 people, who go by the value as it is given."""
    value = rng.random((30 * trials, 3))
    felt = value
    if rule == "normalisation":
        felt = value / (0.3 + 0.7 * value.mean(axis=1, keepdims=True) / 0.5)
    if rule == "curved":
        middle = (value.max(axis=1) + value.min(axis=1))[:, None] / 2
        felt = np.sin(2.8 * (value - middle)) / 2.8
    return table_of(np.arange(30).repeat(trials), choose(6.25 * felt, errors, rng), value=value)


@cache
def _foods(path: Path) -> tuple[np.ndarray, Floats, np.ndarray]:
    """People, values from the best to the worst, and choices, of the trials that saw all three."""
    looks = pd.read_csv(path)
    offers = looks.groupby(["session", "trial", "offer"]).agg({"value": "first", "accepted": "max"})
    sets = offers.unstack().dropna()
    order = np.argsort(-sets["value"].to_numpy(), axis=1, kind="stable")
    value, accepted = (np.take_along_axis(sets[c].to_numpy(), order, 1) for c in offers.columns)
    return pd.factorize(sets.index.get_level_values("session"))[0], value, accepted.argmax(axis=1)


def foods(path: Path, errors: Errors, rng: Rng) -> pd.DataFrame:
    person, value, _ = _foods(path)
    sharpness = rng.lognormal(np.log(0.75), 0.35, person.max() + 1)[person, None]
    return table_of(person, choose(sharpness * value, errors, rng), value=value)


def foods_with_shuffled_decoys(path: Path, rng: Rng) -> pd.DataFrame:
    """The real choices. Each person's worst foods are swapped among trials with the same second."""
    person, value, chosen = _foods(path)
    value = value.copy()
    untied = value[:, 2] < value[:, 1]
    by_cell = (value[:, 1], person, untied)
    value[np.lexsort(by_cell), 2] = value[np.lexsort((rng.random(len(value)), *by_cell)), 2]
    return table_of(person, chosen, value=value)
