"""Quick calls of the curvature tests and of `geometry`, and tables with a known confound."""

import numpy as np
import pandas as pd

import naive
import neurovalue as nv


def curvature(table, **options):
    return nv.neural.curvature_test(table, **{"n_resamples": 99, "rng": 1} | options)


def geometry(table, **options):
    quick = {"n_resamples": 99, "rng": 1, "bins": 3, "pseudotrials": 4}
    return nv.studies.geometry(table, **quick | options)


def bends_found(tables, **options):
    """In how many of the tables the bend is significant."""
    found = (curvature(table, rng=seed, **options) for seed, table in enumerate(tables))
    return sum(each.bend.pvalue <= 0.05 for each in found)


def numbers_of(found):
    """Of both tests, for comparing two results."""
    tests = found.nonlinearity, found.bend
    return [x for test in tests for x in (test.pvalue, test.statistic, test.effect, *test.interval)]


def two_juices(seed=0, **changes):
    """Each neuron has a straight line for each juice, and juice A tends to be worth more."""
    table = naive.untidy(seed, **changes)
    rng = np.random.default_rng([seed, 1])
    moment = table.groupby(["session", "trial"]).ngroup()
    is_a = table.value > rng.normal(0, 0.3, moment.max() + 1)[moment]
    slopes = rng.normal(0, 3, (table.neuron.max() + 1, 2))
    mean = 12 + slopes[table.neuron, is_a.astype(int)] * table.value
    return table.assign(juice=np.where(is_a, "A", "B"), count=rng.poisson(mean))


def table_of(value, firing, role="rate"):
    """One session, from values (trials,) and firing (neurons, trials)."""
    neuron, trial = np.indices(firing.shape).reshape(2, -1)
    columns = {"neuron": neuron, "session": 0, "trial": trial, "value": value[trial]}
    return pd.DataFrame(columns | {role: firing.ravel()})
