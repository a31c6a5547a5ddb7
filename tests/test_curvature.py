import collections
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neurovalue.neural._residuals import ADJUSTED, PLAIN, fit_neurons
from scipy import stats

import naive
import neurovalue as nv
from neurovalue.resampling import Resampler
from neurovalue_core import residuals


def group_draws(recording, key, replicate):
    """Each neuron's signs and permutation, from the reference streams."""
    _, group_start, group_looks, look = recording.layout
    for j, (_, rows) in enumerate(recording):
        group = int(np.searchsorted(group_start, j, "right") - 1)
        order, signs = naive.looks(key, replicate, group, int(group_looks[group]))
        yield signs[look[rows]], naive.restricted(order, look[rows].tolist())


@given(st.integers(1, 3), st.sampled_from([0, 0.3]), st.integers(0, 2**64 - 1), st.integers(0, 99))
def test_the_kernel_agrees_with_refitting_each_neuron(sessions, missing, key, seed):
    table = naive.spikes(seed, neurons=4, sessions=sessions, looks=45, missing=missing)
    recording = naive.arranged(table).recording
    job = fit_neurons(recording)
    out = job.allocate(2)
    job.fill(key, seed, out)
    flipped = permuted = observed = 0
    coefficients, parts = zip(*naive.bend_terms(recording), strict=True)
    draws = list(group_draws(recording, key, seed + 1))
    for (_, rows), (signs, order) in zip(recording, draws, strict=True):
        value = recording.value[rows]
        e = naive.off_line(value, recording.firing[rows])
        observed += naive.nonlinearity_score(value, recording.firing[rows])
        flipped += naive.nonlinearity_score(value, signs * e)
        permuted += naive.nonlinearity_score(value, e[order])
    c = np.transpose(coefficients)
    n = np.transpose([part @ signs for part, (signs, _) in zip(parts, draws, strict=True)])
    moments = job.moments(out, PLAIN)
    assert job.nonlinearity() == pytest.approx(observed[[0, 0, 1]])
    assert out[1, :3] == pytest.approx([flipped[0], *permuted])
    assert moments.signal == pytest.approx(c @ c.T)
    assert moments.noise[1] == pytest.approx(n @ n.T)
    assert moments.cross[1] == pytest.approx(c @ n.T)


def test_the_bend_test_is_the_plain_recipe_when_all_neurons_saw_the_same_values():
    table = naive.spikes(1, sessions=1, looks=60, curvature=0.5)
    recording = naive.arranged(table).recording
    found = nv.neural.curvature_test(table, n_resamples=30, rng=5).bend
    coefficients, parts = zip(*naive.bend_terms(recording), strict=True)
    whiten = np.linalg.inv(np.linalg.cholesky(sum(part @ part.T for part in parts)))
    left, sizes, right = np.linalg.svd(whiten @ np.transpose(coefficients), full_matrices=False)
    straight = sizes[0] * np.outer(left[:, 0], right[0]) * np.sqrt(1 - 1 / sizes[0] ** 2)
    key, null = Resampler(5, 1).key("calibrated tests"), []
    for replicate in range(30):
        noise = whiten @ (np.array(parts) @ naive.looks(key, replicate, 0, 60)[1]).T
        null.append(np.linalg.svd(straight + noise, compute_uv=False)[1] ** 2)
    assert found.statistic == pytest.approx(sizes[1] ** 2)
    assert found.null_distribution == pytest.approx(null)
    assert found.pvalue == (1 + sum(np.array(null) >= sizes[1] ** 2)) / 31


def test_permutations_are_uniform_and_shared_even_when_looks_are_missing():
    rows = [(n, t) for n in "abc" for t in range(4) if (n, t) != ("c", 1)]
    table = pd.DataFrame(rows, columns=["neuron", "trial"]).eval("value = trial\ncount = trial")
    layout = naive.arranged(table.assign(session=1)).recording.layout
    scratch, out = residuals.scratch(layout[2]), np.empty(11, np.uint32)
    whole, gappy = collections.Counter(), collections.Counter()
    for replicate in range(6000):
        residuals.shuffle_rows(*layout, np.uint64(3), replicate, *scratch, out)
        assert out[:4].tolist() == out[4:8].tolist()
        whole[tuple(out[:4])] += 1
        gappy[tuple(out[8:])] += 1
    assert (len(whole), len(gappy)) == (24, 6)
    assert min(stats.chisquare(list(c.values())).pvalue for c in (whole, gappy)) > 1e-3


def rejections(tables):
    found = [nv.neural.curvature_test(t, n_resamples=99, rng=i) for i, t in enumerate(tables)]
    return np.mean([(f.nonlinearity.pvalue <= 0.05, f.bend.pvalue <= 0.05) for f in found], axis=0)


def test_shared_noise_fools_the_tests_only_when_the_session_is_not_given():
    probe = {"neurons": 30, "sessions": 1, "shared_gain": 0.5, "drift": 0.3, "fano": 1}
    tables = [naive.spikes(seed, **probe) for seed in range(150)]
    assert rejections(tables).max() < 0.11
    assert rejections(table.drop(columns="session") for table in tables).max() > 0.15


def test_sparse_counts_at_a_rare_value_do_not_look_nonlinear():
    sparse = {"neurons": 80, "sessions": 80, "looks": 60, "median_count": 0.5, "tuning": 0.22}
    tables = (naive.spikes(seed, distinct_values=3, **sparse) for seed in range(80))
    rare = (t[(t.value != 0.5) | (t.groupby(["neuron", "value"]).cumcount() < 2)] for t in tables)
    assert rejections(rare)[0] < 0.12


def test_a_bend_is_found_and_measured():
    x = np.linspace(-1, 1, 400)
    rng, square = np.random.default_rng(2), x**2 - np.mean(x**2)
    means = [10 + 1.5 * x / x.std()] * 15 + [10 + 0.75 * square / square.std()] * 15
    rates = np.array(means) + rng.normal(0, 3, (30, 400))
    table = pd.DataFrame({"neuron": np.arange(30).repeat(400), "value": np.tile(x, 30)})
    found = nv.neural.curvature_test(table.assign(rate=rates.ravel()), rng=1)
    for test in (found.nonlinearity, found.bend):
        assert test.pvalue < 0.01
        assert 0.14 < test.interval[0] < 0.2 < test.interval[1] < 0.28  # 0.75² / (1.5² + 0.75²)
        assert test.interval[0] < test.effect < test.interval[1]


def uneven_line_seen_in_parts(seed):
    rng = np.random.default_rng(seed)
    value = rng.random((40, 120)) * rng.uniform(4, 20, (40, 1))
    rate = rng.normal(0, 4, (40, 1)) * value / (value + 1) + rng.normal(size=value.shape)
    neuron = np.arange(40).repeat(120)
    return pd.DataFrame({"neuron": neuron, "value": value.ravel(), "rate": rate.ravel()})


def test_an_uneven_line_does_not_look_bent_when_neurons_saw_different_values():
    nonlinearity, bend = rejections(map(uneven_line_seen_in_parts, range(60)))
    assert nonlinearity == 1
    assert bend < 0.12
    job = fit_neurons(naive.arranged(uneven_line_seen_in_parts(0)).recording)
    plain, adjusted = (np.linalg.svd(job.coefficients[k])[1] for k in (PLAIN, ADJUSTED))
    assert adjusted[1] / adjusted[0] < 0.6 * plain[1] / plain[0]


def test_row_order_and_units_do_not_matter():
    table = naive.spikes(3, curvature=0.4, missing=0.1)
    other = table.sample(frac=1, random_state=1).eval("value = 1000 + 50 * value\nrate = 2 * count")
    a, b = (nv.neural.curvature_test(t, rng=1) for t in (table, other.drop(columns="count")))
    for one, two in ((a.nonlinearity, b.nonlinearity), (a.bend, b.bend)):
        assert (one.pvalue, *one.interval) == pytest.approx((two.pvalue, *two.interval))


def test_unusable_neurons_are_listed():
    table = naive.spikes(4, sessions=12)
    table.loc[table.neuron == 1, "count"] = 0
    table.loc[table.neuron == 2, "count"] = 3
    table.loc[table.neuron == 3, "value"] = np.resize([0.1 + 0.2, 0.3, 0.9], 150)
    table.loc[table.neuron == 5, "value"] = np.nan
    table = table.drop(table[table.neuron == 4].index[5:])
    found = nv.neural.curvature_test(table, n_resamples=20)
    assert (found.neurons, found.dropped[0].rows) == (7, 150)
    assert [entry.reason for entry in found.excluded] == [
        "never fires",
        "fires the same in every trial",
        "saw fewer than 3 distinct values",
        "has fewer than 6 trials",
        "has no usable trials",
    ]


def test_what_cannot_be_tested_says_why():
    one = nv.neural.curvature_test(naive.spikes(neurons=1, sessions=1))
    assert one.nonlinearity.pvalue > 0
    assert math.isnan(one.bend.pvalue)
    assert "one neuron" in one.bend.reason
    exact = naive.spikes().eval("rate = neuron * value").drop(columns="count")
    noiseless = nv.neural.curvature_test(exact)
    assert noiseless.nonlinearity.pvalue == 1
    assert "noise" in noiseless.bend.reason
    with pytest.raises(nv.InputError, match="3 distinct values"):
        nv.neural.curvature_test(naive.spikes(distinct_values=2))


def with_value(table, row, value):
    return table.assign(value=table.value.mask(table.index == row, value))


def in_blocks(table):
    ordered = table.sort_values(["neuron", "value"])
    return ordered.assign(trial=ordered.groupby("neuron").cumcount())


PLAIN_TABLE = naive.spikes(5)
CAUTIONS = {
    "as far out as 2 occur in 1 row": with_value(PLAIN_TABLE, 7, 2),
    "as far out as -999 occur in 1 row": with_value(PLAIN_TABLE, 7, -999),
    "blocked design": in_blocks(PLAIN_TABLE),
    "rests on about 6 trials": naive.spikes(looks=9, distinct_values=3),
    "exact twin": pd.concat([PLAIN_TABLE] * 2).drop(columns=["trial", "look"]),
}


@pytest.mark.parametrize("words", CAUTIONS)
def test_data_that_break_the_assumptions_get_a_caution(words):
    (caution,) = nv.neural.curvature_test(CAUTIONS[words], n_resamples=9).cautions
    assert words in caution


def test_ordinary_data_get_no_caution():
    unordered = in_blocks(PLAIN_TABLE).drop(columns=["trial", "look"])
    tables = [unordered, naive.spikes(looks=21, distinct_values=7, sessions=1)]
    tables += [naive.spikes(seed, sessions=1, looks=40) for seed in range(30)]
    assert not any(nv.neural.curvature_test(table, n_resamples=9).cautions for table in tables)
