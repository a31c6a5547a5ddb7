"""Three-way choices by people who weigh probability and amount in their own way."""

import numpy as np
import pandas as pd

SAFE, RISKY = (0.75, 10), (0.65, 14.5)
THIRDS = {
    "attraction": [(0.71, 8.8), (0.61, 13)],
    "compromise": [(0.85, 7.3), (0.56, 20)],
    "similarity": [(0.635, 15.3), (0.765, 9.5)],
}
"""The third offer, where the safe one is the target and where the risky one is."""


def long_table(person, utility, rng, noise="gumbel", **columns):
    chosen = (utility + getattr(rng, noise)(size=utility.shape)).argmax(axis=1)
    rows = {"subject": person.repeat(3), "trial": np.arange(len(person)).repeat(3)}
    rows |= {"offer": np.tile(["A", "B", "C"], len(person))}
    rows |= {"accepted": 1 * (chosen[:, None] == np.arange(3)).ravel()}
    return pd.DataFrame(rows | {name: column.ravel() for name, column in columns.items()})


def classic(seed=1, people=9, trials=200, **effects):
    rng = np.random.default_rng(seed)
    person = np.arange(people).repeat(trials)
    kind, target = rng.integers([3, 2], size=(len(person), 2)).T
    offers = np.empty((len(person), 3, 2))
    offers[:, :2] = SAFE, RISKY
    offers[:, 2] = np.array(list(THIRDS.values()))[kind, target]
    p, m = np.moveaxis((offers * rng.lognormal(0, (0.003, 0.008), offers.shape)).round(4), 2, 0)
    on_p, on_m = rng.lognormal(np.log([8, 3]), 0.2, (people, 2))[person].T[..., None]
    utility = on_p * np.log(p) + on_m * np.log(m)
    utility[np.arange(len(person)), target] += np.array([effects.get(k, 0) for k in THIRDS])[kind]
    return long_table(person, utility, rng, p=p, m=m, value=(p * m).round(4))


def confounded(seed=1, people=12, third_shown=True):
    """All meet the same 150 sets. The third offer is high where the best by value is the likelier,
    and people care more for probability than value has it."""
    rng = np.random.default_rng(seed)
    p, m = rng.integers(1, 8, (4000, 3)) / 8, 2.0 * rng.integers(1, 7, (4000, 3))
    best, second, third = (p * m).T
    goes_with = (p[:, 0] > p[:, 1]) == (third > second / 2)
    rows = np.flatnonzero((best > second) & (second > third) & goes_with)[:150]
    p, m = np.tile(p[rows], (people, 1)), np.tile(m[rows], (people, 1))
    person = np.arange(people).repeat(150)
    utility = rng.lognormal(2, 0.2, people)[person, None] * p + 0.15 * m
    utility[:, 2] -= 0 if third_shown else np.inf
    return long_table(person, utility, rng, p=p, m=m, value=p * m)


def uniform(felt=lambda value: value, seed=1, trials=6000, noise="gumbel"):
    rng = np.random.default_rng(seed)
    value = rng.random((trials, 3))
    return long_table(np.arange(trials) * 8 // trials, 6 * felt(value), rng, noise, value=value)
