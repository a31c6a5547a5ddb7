"""The fit of drift and its filter, against dense matrices, and the pace of the values."""

import numpy as np
import pytest
from scipy import linalg, signal

import naive
from neurovalue.neural._calibrated import drift
from neurovalue.simulate._untidy import values_in_order

TRIALS = 120
CANDIDATES = list(zip(drift._MEMORY, drift._STEP, strict=True))


def line_in(value):
    """An orthonormal basis (2, trials)."""
    return np.linalg.qr(np.vander(value, 2, increasing=True)).Q.T


def drifting(memory, step, model, rng, series=8):
    """Residuals from the model, of white noise plus an AR(1) process."""
    white, steps = rng.normal(size=(2, series, model.shape[1]))
    noise = white + signal.lfilter([step**0.5], [1, -memory], steps)
    return noise - noise @ model.T @ model


def covariance_of(found, trials):
    """Of the noise that the filter makes white."""
    colouring = found.unfiltered(np.eye(trials))
    return colouring @ colouring.T


def candidate_of(found):
    """The memory and step whose dense covariance the filter undoes, but for a constant."""
    free = linalg.null_space(np.ones((1, TRIALS)))
    own = free.T @ covariance_of(found, TRIALS) @ free
    dense = [free.T @ naive.drift_covariance(TRIALS, *each) @ free for each in CANDIDATES]
    (index,) = [k for k, each in enumerate(dense) if np.allclose(own, each, atol=1e-3)]
    return CANDIDATES[index]


@pytest.mark.parametrize(("memory", "step"), [(1, 0.02), (0.9, 0.3), (0.5, 3)])
def test_the_filter_is_that_of_the_best_dense_restricted_likelihood(memory, step):
    rng = np.random.default_rng(1)
    model = line_in(values_in_order("ascending", TRIALS, None, rng))
    residuals = drifting(memory, step, model, rng)
    found = drift.fit_drift(residuals, model)
    deviance = {
        each: naive.restricted_deviance(residuals, model, naive.drift_covariance(TRIALS, *each))
        for each in CANDIDATES
    }
    assert found.is_clear
    assert deviance[candidate_of(found)] < min(deviance.values()) + 0.02


def test_filtered_drift_is_white():
    rng = np.random.default_rng(2)
    model = line_in(rng.random(600))
    residuals = drifting(0.9, 0.5, model, rng, series=30)
    filtered = drift.fit_drift(residuals, model).filtered(residuals)

    def autocorrelation(x, lag):
        return np.sum(x[:, lag:] * x[:, :-lag]) / np.sum(x * x)

    for lag in (1, 2, 5):
        assert autocorrelation(residuals, lag) > 0.35
        assert autocorrelation(filtered, lag) == pytest.approx(0, abs=0.04)


def test_the_course_is_the_best_linear_estimate_of_the_drift():
    rng = np.random.default_rng(3)
    model = line_in(rng.random(TRIALS))
    residuals = drifting(0.9, 0.3, model, rng)
    found = drift.fit_drift(residuals, model)
    covariance = naive.drift_covariance(TRIALS, *candidate_of(found))
    expected = residuals @ np.linalg.solve(covariance, covariance - np.eye(TRIALS))
    assert found.course(found.filtered(residuals)) == pytest.approx(expected, abs=1e-6)
    assert found.unfiltered(found.filtered(residuals)) == pytest.approx(residuals)


def test_white_noise_is_not_called_drift():
    rng = np.random.default_rng(4)
    model = line_in(rng.random(TRIALS))
    found = [drift.fit_drift(drifting(0, 0, model, rng, series=1), model) for _ in range(100)]
    assert sum(each.is_clear for each in found) <= 2


def test_no_drift_filters_nothing():
    vectors = np.arange(6.0).reshape(2, 3)
    assert np.array_equal(drift.Drift().filtered(vectors), vectors)
    assert not drift.Drift().course(vectors).any()


def polynomials_in(value):
    return np.linalg.qr(np.vander(value, 5, increasing=True)).Q.T[1:]


def autocorrelation_time(polynomial):
    time = 1
    for lag in range(1, len(polynomial) // 2 + 1):
        correlation = polynomial[lag:] @ polynomial[:-lag]
        if correlation <= 0:
            break
        time += 2 * correlation
    return time


@pytest.mark.parametrize(
    ("order", "is_slow"),
    [("random", False), ("blocks", True), ("narrow and wide", True), ("ascending", True)],
)
def test_a_block_is_twice_the_longest_autocorrelation_time_and_at_most_a_tenth(order, is_slow):
    polynomials = polynomials_in(values_in_order(order, 1000, None, np.random.default_rng(5)))
    time = max(map(autocorrelation_time, polynomials))
    assert drift.pace_of(polynomials) == (min(round(2 * time - 1), 100), is_slow)


def test_values_that_alternate_need_no_blocks():
    alternating = np.resize([0.1, -0.1], (1, 100))
    assert drift.pace_of(alternating) == (1, False)
