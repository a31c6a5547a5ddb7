"""The penalised logistic fit and its bootstrap, against scikit-learn on the same resamples."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import neurovalue as nv
from neurovalue.resampling import Resampler


def choices(seed, rows, columns, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, rng.logistic(size=rows) < strength * X.sum(axis=1) + 0.4


def check_refits(X, y, ridge, n=4):
    fit = nv.stats.logistic_bootstrap(X, y, ridge=ridge, n_resamples=n, rng=1)
    assert fit.coef == pytest.approx(naive.logistic(X, y, ridge), abs=1e-7)
    key = Resampler.create(1, 1).key("logistic bootstrap")
    for replicate, found in enumerate(fit.distribution):
        rows = naive.resampled_rows(key, replicate, len(y))
        if y[rows].all() or not y[rows].any():
            assert np.isnan(found).all()
        else:
            assert found == pytest.approx(naive.logistic(X[rows], y[rows], ridge), abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "columns", "ridge"), [(3001, 5, 1), (3001, 2, 0), (64, 1, 1), (45, 7, 0.1), (9, 20, 1)]
)
def test_each_resample_gets_its_optimum(rows, columns, ridge, level):
    check_refits(*choices(1, rows, columns), ridge)


@given(
    seed=st.integers(0, 1000),
    rows=st.integers(4, 400),
    columns=st.integers(1, 6),
    strength=st.sampled_from([0, 1, 50]),
    ridge=st.sampled_from([0.01, 1, 100]),
)
def test_small_and_separated_data(seed, rows, columns, strength, ridge):
    X, y = choices(seed, rows, columns, strength)
    y[:2] = True, False
    check_refits(np.c_[X, X[:, 0], np.full(rows, 0.1)], y, ridge, n=2)


def test_units_and_offsets_cost_no_precision():
    X, y = choices(2, 500, 3)
    units, plain = np.array([1e-8, 1, 1e9]), naive.logistic(X, y, 0)
    fit = nv.stats.logistic_bootstrap((X + 1e5) * units, y, ridge=0, n_resamples=20, rng=1)
    assert fit.coef[1:] * units == pytest.approx(plain[1:], rel=1e-7)
    assert np.isfinite(fit.distribution).all()


def test_intervals_are_percentiles_unless_failures_could_move_them():
    X, y = choices(3, 300, 2)
    fit = nv.stats.logistic_bootstrap(X, y, n_resamples=999, rng=1)
    assert pytest.approx(np.sort(fit.distribution, axis=0)[[24, 974]]) == fit.interval.T
    rare = nv.stats.logistic_bootstrap(X, np.arange(300) < 2, n_resamples=999, rng=1)
    assert np.isnan(rare.distribution[:, 0]).mean() == pytest.approx(np.exp(-2), abs=0.04)
    assert np.isnan(rare.interval).all()


@pytest.mark.parametrize("rows", [100, 4000])
def test_workers_and_length_do_not_change_a_replicate(rows):
    X, y = choices(4, rows, 3)
    one, three = (
        nv.stats.logistic_bootstrap(X, y, n_resamples=n, rng=5, workers=workers).distribution
        for n, workers in ((301, 1), (700, 3))
    )
    assert (one == three[:301]).all()


def test_memory_grows_only_by_the_coefficients_kept():
    X, y = choices(5, 1000, 2)

    def peak(n):
        tracemalloc.start()
        nv.stats.logistic_bootstrap(X, y, n_resamples=n, rng=1, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(21_000) - peak(1000) < 2 * 20_000 * 3 * 8


@pytest.mark.parametrize(
    ("X", "y", "ridge", "cause"),
    [
        ([[1], [2], [3], [4]], [0, 0, 1, 1], 0, "separates"),
        ([[1], [2], [2], [4]], [0, 0, 1, 1], 0, "separates"),
        ([[1, 2], [2, 4], [3, 6], [4, 8]], [0, 1, 0, 1], 0, "follows from the others"),
        ([[1], [2]], [1, 1], 1, "Every y is 1"),
        ([[1], [2]], [1, 2], 1, r"y\[1\] is 2"),
        ([[1], [np.nan]], [0, 1], 1, r"X\[1, 0\] is nan"),
        ([[1], [2]], [0, 1, 1], 1, "X has 2 and y has 3"),
        ([1, 2], [0, 1], 1, "rows, columns"),
        ([[1], [2]], [0, 1], -1, "ridge must be"),
    ],
)
def test_bad_input_is_named(X, y, ridge, cause, level):
    with pytest.raises(nv.InputError, match=cause):
        nv.stats.logistic_bootstrap(X, y, ridge=ridge)
