"""The whitening of noise that neurons share."""

import numpy as np
import pytest

from neurovalue.neural._calibrated.shared_noise import fit_shared_noise


def noise(series, trials, components, seed=1):
    """(series, trials), each with a scale of its own."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(series, components)) @ rng.normal(size=(components, trials))
    return rng.lognormal(0, 1, (series, 1)) * (shared + rng.normal(size=(series, trials)))


def test_whitening_is_the_inverse_root_of_the_correlation_with_its_small_eigenvalues_averaged():
    residuals = noise(8, 300, components=2)
    scale = np.sqrt(np.sum(residuals**2, axis=1) / 298)
    standard = residuals / scale[:, None]
    sizes, axes = np.linalg.eigh(standard @ standard.T / 298)
    sizes[:-2] = sizes[:-2].mean()
    expected = axes / np.sqrt(sizes) @ axes.T @ standard
    assert fit_shared_noise(residuals, 298).whitened(residuals) == pytest.approx(expected)


def test_shared_gain_is_whitened_away():
    rng = np.random.default_rng(2)
    residuals = rng.normal(size=(30, 2000)) + rng.normal(size=2000)
    found = fit_shared_noise(residuals, 2000)
    whitened = found.whitened(residuals)
    assert found.sizes == pytest.approx([15.5], rel=0.05)  # 1 + 29 correlations of a half
    assert np.cov(whitened) == pytest.approx(np.eye(30), abs=0.15)


@pytest.mark.parametrize(("series", "trials"), [(1, 50), (5, 200), (40, 200), (100, 30)])
def test_independent_neurons_are_only_scaled(series, trials):
    residuals = noise(series, trials, components=0)
    found = fit_shared_noise(residuals, trials)
    scale = np.sqrt(np.mean(residuals**2, axis=1, keepdims=True))
    assert found.whitened(residuals) == pytest.approx(residuals / scale)


def test_a_few_noisy_trials_are_not_taken_for_shared_components():
    residuals = noise(60, 200, components=0)
    residuals[:, :5] *= 5
    assert len(fit_shared_noise(residuals, 200).sizes) == 0


def test_the_difference_between_twins_is_not_blown_up():
    twins = np.repeat(noise(1, 100, components=0), 4, axis=0)
    found = fit_shared_noise(twins, 100)
    mixing = found.whitened(np.diag(found.scale))
    assert np.linalg.norm(mixing, 2) < 5
