"""The kernel that flips signs, and the statistic built on it, against slow references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, stats

import naive
from neurovalue.neural._calibrated.flips import MOST_UNITS, block_lengths, fill_by_batch
from neurovalue.neural._calibrated.prepare import prepare
from neurovalue.neural._calibrated.question import Question
from neurovalue.neural._calibrated.statistic import HANDICAP, outcome, ratio_job
from neurovalue_core import flips

SEEDS = st.integers(0, 999)
KEYS = st.integers(0, 2**64 - 1)
TRIALS = 40


@given(st.integers(1, 8), st.integers(1, 30), st.integers(0, 8), SEEDS)
def test_orthonormalise_agrees_with_least_squares(count, length, first, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(count, length)) * 10.0 ** rng.integers(-9, 9, (count, 1))
    vectors[rng.random(count) < 0.2] = 0
    expected = naive.gram_schmidt(vectors)
    first = min(first, count)
    vectors[:first] = expected[:first]
    flips.orthonormalise(vectors, first)
    assert vectors == pytest.approx(expected, abs=1e-9)


def test_a_vector_that_adds_nothing_becomes_exactly_zero():
    a, b, c = np.random.default_rng(1).normal(size=(3, 20))
    vectors = np.array([a, b, 3 * a - 0.1 * b, c])
    flips.orthonormalise(vectors, 0)
    assert vectors.any(axis=1).tolist() == [True, True, False, True]


def test_nearly_parallel_vectors_come_out_orthogonal_to_rounding():
    powers = np.linspace(10, 11, 50) ** np.arange(5)[:, None]
    flips.orthonormalise(powers, 0)
    assert powers @ powers.T == pytest.approx(np.eye(5), abs=1e-14)


@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 30), st.integers(1, 6), SEEDS)
def test_sum_by_unit_adds_each_units_products(n_contrasts, n_columns, trials, units, seed):
    rng = np.random.default_rng(seed)
    contrasts = rng.normal(size=(n_contrasts, trials))
    columns = rng.normal(size=(trials, n_columns))
    unit = rng.integers(units, size=trials)
    out = np.ones((units, n_contrasts, n_columns))
    flips.sum_by_unit(contrasts, columns, unit, out)
    expected = [1 + contrasts[:, unit == k] @ columns[unit == k] for k in range(units)]
    assert out == pytest.approx(np.array(expected))


class RandomPanel:
    """A null model, contrasts and residuals, with the sums that the kernel reads."""

    def __init__(self, n_contrasts, rng):
        series, nulls = rng.integers(1, 5, 2)
        units = rng.integers(1, 20)
        basis = np.linalg.qr(rng.normal(size=(TRIALS, nulls + n_contrasts))).Q.T
        self.null = basis[:nulls]
        self.contrasts = basis[nulls:]
        firing = rng.normal(size=(series, TRIALS))
        self.residuals = firing - firing @ self.null.T @ self.null
        self.noise = rng.uniform(0.2, 3, TRIALS)
        self.stream = int(rng.integers(2**60))
        first_unit = int(rng.integers(1000))
        self.unit = first_unit + rng.integers(units, size=TRIALS)
        self.layout = self.stream, first_unit, units, series, nulls
        columns = np.concatenate([self.residuals, self.null, self.null * self.noise])
        members = self.unit == first_unit + np.arange(units)[:, None]
        self.sums = np.einsum("ut,ct,kt->uck", members, self.contrasts, columns)
        self.spread = self.contrasts**2 @ self.noise
        self.null_spread = (self.null * self.noise) @ self.null.T

    def reference(self, contrast, signs):
        given = self.null, self.residuals, self.noise
        return naive.flipped_scores(self.contrasts[contrast], signs, *given)


def kernel_scores(panels, key, batch):
    """Each panel's scores (contrasts, series, BATCH) and variances (contrasts, BATCH)."""
    n_contrasts = len(panels[0].contrasts)
    ends = np.cumsum([len(panel.residuals) for panel in panels])
    scores = np.full((n_contrasts, ends[-1], flips.BATCH), np.nan, np.float32)
    variances = np.full((n_contrasts, len(panels), flips.BATCH), np.nan, np.float32)
    flips.score(
        np.array([panel.layout for panel in panels], flips.PANEL),
        np.concatenate([panel.sums.ravel() for panel in panels], dtype=np.float32),
        np.array([panel.spread for panel in panels], np.float32),
        np.concatenate([panel.null_spread.ravel() for panel in panels], dtype=np.float32),
        key,
        batch,
        scores,
        variances,
    )
    return list(zip(np.split(scores, ends[:-1], axis=1), variances.swapaxes(0, 1), strict=True))


@given(st.integers(1, 3), st.integers(1, 4), KEYS, st.integers(0, 10**8), SEEDS)
def test_score_agrees_with_flipping_each_trial(n_panels, n_contrasts, key, replicate, seed):
    rng = np.random.default_rng(seed)
    panels = [RandomPanel(n_contrasts, rng) for _ in range(n_panels)]
    batch, lane = divmod(replicate, flips.BATCH)
    for panel, (scores, variances) in zip(panels, kernel_scores(panels, key, batch), strict=True):
        signs = [naive.flip_sign(key, replicate, panel.stream, u) for u in panel.unit.tolist()]
        for contrast in range(n_contrasts):
            expected_scores, expected_variance = panel.reference(contrast, np.array(signs))
            assert scores[contrast, :, lane] == pytest.approx(expected_scores, abs=1e-5)
            assert variances[contrast, lane] == pytest.approx(expected_variance, abs=1e-5)


def test_the_batch_before_the_first_flips_nothing():
    panel = RandomPanel(2, np.random.default_rng(2))
    ((scores, variances),) = kernel_scores([panel], 7, -1)
    own = panel.contrasts @ panel.residuals.T
    assert np.allclose(scores, own[..., None], atol=1e-5)
    assert np.allclose(variances, panel.spread[:, None], atol=1e-5)


def kernel_signs(layouts, key, batches):
    """For each (stream, first unit, units), its signs (units, flips): a series reads each unit."""
    panels = np.array([(*layout, layout[2], 1) for layout in layouts], flips.PANEL)
    sums = [np.eye(units, units + 2).ravel() for units in panels["units"]]
    sums = np.concatenate(sums, dtype=np.float32)
    zeros = np.zeros((len(panels), 1), np.float32)
    signs = np.empty((batches, 1, panels["units"].sum(), flips.BATCH), np.float32)
    variances = np.empty((1, len(panels), flips.BATCH), np.float32)
    for batch in range(batches):
        flips.score(panels, sums, zeros, zeros[:, 0], key, batch, signs[batch], variances)
    return np.split(np.hstack(signs[:, 0]), panels["units"].cumsum()[:-1])


def test_panels_of_one_stream_give_a_unit_the_same_signs():
    early, late = kernel_signs([(4, 0, 10), (4, 6, 10)], key=1, batches=2)
    assert np.array_equal(early[6:], late[:4])


def test_signs_are_fair_and_independent_over_units_and_streams():
    signs = np.concatenate(kernel_signs([(0, 0, 3), (1, 0, 3)], key=1, batches=200))
    patterns = np.bincount(2 ** np.arange(6) @ (signs > 0), minlength=64)
    assert np.array_equal(np.unique(signs), [-1, 1])
    assert stats.chisquare(patterns).pvalue > 1e-3


def test_a_flip_that_falls_into_the_null_model_scores_nothing():
    """The contrast (1, -1) becomes the constant (1, 1) whenever one sign of the two is flipped."""
    half = 0.5**0.5
    sums = np.array([[half, 0.5, 0.5], [half, -0.5, -0.5]], np.float32)
    panels = np.array([(0, 0, 2, 1, 1)], flips.PANEL)
    ones = np.ones((1, 1), np.float32)
    scores, variances = np.empty((2, 1, 1, flips.BATCH), np.float32)
    flips.score(panels, sums.ravel(), ones, ones[0], 1, 0, scores, variances)
    is_lost = [naive.flip_sign(1, k, 0, 0) != naive.flip_sign(1, k, 0, 1) for k in range(64)]
    assert np.abs(scores.ravel()) == pytest.approx(np.where(is_lost, 0, 2 * half), abs=1e-4)
    assert variances.ravel() == pytest.approx(np.where(is_lost, 0, 1), abs=1e-2)


@given(st.integers(0, 200), st.integers(1, 200))
def test_any_range_of_flips_is_cut_from_whole_batches(first, n):
    out = np.empty(n, np.intp)
    fill_by_batch(lambda batch: batch * flips.BATCH + np.arange(flips.BATCH), first, out)
    assert out.tolist() == list(range(first, first + n))


def question(test, table, **options):
    arranged = naive.arranged(table, **options)
    return Question.of(test, prepare(arranged.recording, arranged.design))


def plain_noise(residuals, null):
    """Each trial's variance. Where one has much leverage, a step toward what would give these."""
    squared = np.sum(residuals**2, axis=0)
    residual_maker = np.eye(len(squared)) - null.T @ null
    freedom = np.diag(residual_maker).clip(1e-3)
    noise = squared / freedom
    if freedom.min() > 0.95:
        return noise
    return np.maximum(noise + (squared - residual_maker**2 @ noise) / freedom, 0)


def plain_ratios(hypothesis, is_bend, by_cosine, key, replicate):
    """The statistic up to each degree, from the trials themselves."""
    scores = []
    slopes = []
    noise = np.zeros(3)
    for fit in hypothesis.fits:
        panel = fit.prepared.panel
        vectors = [fit.contrasts, fit.null, fit.prepared.noise.whitened(fit.residuals)]
        unit = panel.time // block_lengths(hypothesis.fits)[panel.clock]
        if by_cosine:
            vectors = [fft.dct(each, norm="ortho") for each in vectors]
            unit = np.arange(len(unit)) % MOST_UNITS
        contrasts, null, residuals = vectors
        stream = 2 * panel.clock + by_cosine
        signs = np.array([naive.flip_sign(key, replicate, stream, u) for u in unit.tolist()])
        variance = plain_noise(residuals, null)
        found = [naive.flipped_scores(q, signs, null, residuals, variance) for q in contrasts]
        scores.append([each[0] for each in found])
        noise += [each[1] for each in found]
        slopes.append(fit.prepared.noise.whitened(fit.slopes)[:, 0])
    scores = np.hstack(scores)
    if is_bend:
        slopes = np.concatenate(slopes)
        scores -= np.outer(scores @ slopes, slopes) / (slopes @ slopes)
    return np.sum(scores**2, axis=1).cumsum() / noise.cumsum()


@pytest.mark.parametrize("trials", [30, 200])
@pytest.mark.parametrize("test", ["nonlinearity", "bend"])
def test_a_replicate_is_the_pooled_ratio_of_the_methods(test, trials):
    table = naive.untidy(1, sessions=2, neurons=6, trials=trials, shared_gain="fast")
    hypothesis = question(test, table).hypothesis
    job = ratio_job(hypothesis, is_bend=test == "bend")
    out = job.allocate(3)
    job.fill(5, 62, out)
    for replicate, found in enumerate(out[:, :, 0], 62):
        expected = [plain_ratios(hypothesis, test == "bend", kind, 5, replicate) for kind in (0, 1)]
        assert found == pytest.approx(np.array(expected), rel=1e-3)


def test_leaving_a_session_out_of_the_sums_is_the_test_of_the_other_sessions():
    table = naive.untidy(2, sessions=3, neurons=4, trials=100, bend=0.2)
    whole = question("nonlinearity", table)
    job = ratio_job(whole.hypothesis, is_bend=False, by_session=True)
    out = job.allocate(10)
    job.fill(5, 0, out)
    rest = Question.of("nonlinearity", whole.population.without(lambda one: one.session == 1))
    other_job = ratio_job(rest.hypothesis, is_bend=False)
    expected = other_job.allocate(10)
    other_job.fill(5, 0, expected)
    assert out[:, :, 2] == pytest.approx(expected[:, :, 0], rel=1e-3)


def test_the_larger_pvalue_of_the_two_kinds_of_flip_is_reported():
    flipped = np.random.default_rng(3).normal(size=(99, 2, 3))
    observed = np.array([[9, 9, 9], [0.5, 1.5, 0]])
    ratios = np.vstack([observed[1], flipped[:, 1]])
    statistics = np.max(stats.zscore(ratios) - HANDICAP, axis=1)
    found = outcome(observed, flipped)
    assert found.pvalue == np.mean(statistics >= statistics[0])
    assert found.null == pytest.approx(statistics[1:])


def test_flips_that_tie_with_the_data_count_against_it():
    observed = np.full((2, 3), 2, np.float32)
    assert outcome(observed, np.full((19, 2, 3), 2 - 2e-7, np.float32)).pvalue == 1
