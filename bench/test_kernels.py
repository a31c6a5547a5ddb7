"""Each kernel against its baselines on one thread, and two workers against one."""

import time
import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import blas

import baselines
import neurovalue as nv
from neurovalue import choice
from neurovalue.choice._observers import Population
from neurovalue.choice._pairs import ev_ratio
from neurovalue.neural._linearized import linearize
from neurovalue.resampling import single_threaded_blas, usable_cores
from neurovalue.simulate.spikes import SpikeModel
from neurovalue.tasks.pairs import EXPERIMENTAL

TARGETS = {
    "null": 3,
    "poisson": 3,
    "information": 2,
    "decode_one": 2.5,
    "decoy": 2.5,
    "logistic": 4,
    "probit": 3,
}
USUAL_TARGETS = {"probit": 100}
TWO_WORKERS_TARGET = 1.7
ROUNDS = 9

rng = np.random.default_rng(1)
RATES = np.linspace(*rng.uniform(0.6, 9, 121) * rng.uniform(0.85, 1.15, (2, 121)), 25)
POPULATION, HELD_OUT = baselines.poisson_usual(RATES, 28, 2, rng)
VALUE, COUNT = rng.random(1500), rng.poisson(4, 1500)
WORST, SECOND, BEST = np.sort(rng.random((3, 17_000)), axis=0)
TERMS = np.c_[BEST, BEST - SECOND, WORST, BEST * WORST, (BEST - SECOND) * WORST]
CHOSE_BEST = 1.0 * (rng.logistic(size=17_000) < TERMS @ [1, 4, 0.5, 0.2, 0.2] - 0.5)
RATIO = ev_ratio(np.array(EXPERIMENTAL)).repeat(10)
CHANCES = Population().chances(Population().draw(100, 0, 1, rng), RATIO)
PEOPLE = 1.0 * (rng.random(CHANCES.shape) < CHANCES)
ONE = {"rng": 1, "workers": 1}


def repeat(call):
    return lambda n: [call() for _ in range(n)]


def workload(name):
    """A size n, then ours, the expert's and the usual code, each of which does n units of work."""
    if name == "information":
        return (
            100,
            repeat(lambda: nv.neural.mutual_information_test(VALUE, COUNT, **ONE)),
            repeat(lambda: baselines.information_expert(VALUE, COUNT, 1000, rng)),
            repeat(lambda: baselines.information_usual(VALUE, COUNT, 1000, rng)),
        )
    if name == "decode_one":
        counts = POPULATION.reshape(700, 121).astype(float)
        decoder, row = nv.neural.fit_decoder(counts, np.arange(25).repeat(28)), counts[0]
        decode, weights, intercept = decoder.decode_one, decoder.weights.copy(), decoder.intercept
        dot = blas.ddot
        return (
            200_000,
            lambda n: [decode(row) for _ in range(n)],
            lambda n: [dot(weights, row) + intercept for _ in range(n)],
            lambda n: [weights @ row + intercept for _ in range(n)],
        )
    if name == "decoy":
        return (
            20,
            repeat(lambda: nv.neural.decoy_decoding(POPULATION, HELD_OUT, rng=rng)),
            repeat(lambda: baselines.decoy_expert(POPULATION, HELD_OUT, rng)),
            repeat(lambda: baselines.decoy_usual(POPULATION, HELD_OUT, rng)),
        )
    if name == "logistic":
        return (
            300,
            lambda n: nv.stats.logistic_bootstrap(TERMS, CHOSE_BEST, n_resamples=n, **ONE),
            lambda n: baselines.logistic_expert(TERMS, CHOSE_BEST, n, rng),
            lambda n: baselines.logistic_usual(TERMS, CHOSE_BEST, n, rng),
        )
    if name == "probit":
        # A step has no curve to draw from, so the kernel would be spared that person's refits.
        fitted = [row for row in PEOPLE if choice.fit_probit(RATIO, row, **ONE).slope > 0]
        people = [fitted[k % len(fitted)] for k in range(100)]
        return (
            1000,
            lambda n: [choice.fit_probit(RATIO, row, n_resamples=n, **ONE) for row in people],
            lambda n: [baselines.probit_expert(RATIO, row, n, rng) for row in people],
            lambda n: [baselines.probit_usual(RATIO, row, n, rng) for row in people],
        )
    draws = baselines.AliasDraws(RATES, 28)
    if name == "poisson":
        return (
            300,
            lambda n: nv.neural.poisson_resample(RATES, 28, n_resamples=n, **ONE),
            lambda n: baselines.poisson_expert(draws, n),
            lambda n: baselines.poisson_usual(RATES, 28, n, rng),
        )
    return (
        1000,
        lambda n: nv.neural.linearized_null(POPULATION, n_resamples=n, **ONE),
        lambda n: baselines.null_expert(draws, n),
        lambda n: baselines.null_usual(RATES, 28, n, rng),
    )


def seconds(clock, call, *arguments):
    start = clock()
    call(*arguments)
    return clock() - start


def alternate(benchmark, ours, other, clock):
    """The best time of each. Taking turns gives both the same share of a noisy machine."""
    others = []
    benchmark.pedantic(
        ours, setup=lambda: others.append(seconds(clock, other)), rounds=ROUNDS, warmup_rounds=1
    )
    return benchmark.stats.stats.min, min(others)


@pytest.mark.benchmark(group="one thread, CPU time", timer=time.process_time)
@pytest.mark.parametrize("name", TARGETS)
def test_speed_over_the_baselines(name, benchmark, report):
    n, ours, expert, usual = workload(name)
    with single_threaded_blas():
        best, experts = alternate(benchmark, lambda: ours(n), lambda: expert(n), time.process_time)
        few = n if name == "decode_one" else max(n // 100, 1)
        usuals = min(seconds(time.process_time, usual, few) for _ in range(2)) * n / few
    benchmark.extra_info.update(over_expert=experts / best, over_usual=usuals / best)
    report(
        f"{name}: {1e6 * best / n:.3g} us each, {experts / best:.1f}x the expert baseline "
        f"(target {TARGETS[name]}), {usuals / best:,.0f}x the usual"
    )
    assert experts / best >= TARGETS[name]
    assert usuals / best >= USUAL_TARGETS.get(name, 1)


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
@pytest.mark.benchmark(group="two workers, wall time")
@pytest.mark.parametrize("name", ["null", "poisson", "information", "curvature", "logistic"])
def test_two_workers_over_one(name, benchmark, report):
    table = SpikeModel().simulate(rng)
    function, arguments, n = {
        "null": (nv.neural.linearized_null, [POPULATION], 5000),
        "poisson": (nv.neural.poisson_resample, [RATES, 28], 3000),
        "information": (nv.neural.mutual_information_test, [VALUE, COUNT], 4_000_000),
        "curvature": (nv.neural.curvature_test, [table], 5000),
        "logistic": (nv.stats.logistic_bootstrap, [TERMS, CHOSE_BEST], 6000),
    }[name]

    def on(workers):
        return lambda: function(*arguments, n_resamples=n, rng=1, workers=workers)

    two, one = alternate(benchmark, on(2), on(1), time.perf_counter)
    benchmark.extra_info.update(over_one_worker=one / two)
    report(f"{name}: two workers are {one / two:.2f}x one (target {TWO_WORKERS_TARGET})")
    assert one / two >= TWO_WORKERS_TARGET


def test_the_baselines_do_the_same_work():
    line = linearize(POPULATION.mean(axis=1))
    null = nv.neural.linearized_null(POPULATION, rng=1)
    ours = np.column_stack(
        [null.variance_explained[:, 0], null.in_sample_rmse_bins, null.angle_deg]
    )
    expert = baselines.null_expert(baselines.AliasDraws(line, 28), 500)
    for theirs in (expert, baselines.null_usual(line, 28, 60, rng)):
        assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4
    nats = nv.neural.mutual_information_test(VALUE, COUNT, rng=1).null_distribution * np.log(2)
    for baseline in (baselines.information_expert, baselines.information_usual):
        assert stats.ks_2samp(nats, baseline(VALUE, COUNT, 1000, rng)).pvalue > 1e-4
    slopes = [nv.neural.decoy_decoding(POPULATION, HELD_OUT, rng=rng).slope for _ in range(60)]
    for baseline, n in ((baselines.decoy_expert, 60), (baselines.decoy_usual, 10)):
        theirs = [baseline(POPULATION, HELD_OUT, rng) for _ in range(n)]
        assert stats.ks_2samp(slopes, theirs).pvalue > 1e-4
    refits = nv.stats.logistic_bootstrap(TERMS, CHOSE_BEST, rng=1).distribution
    for baseline, n in ((baselines.logistic_expert, 500), (baselines.logistic_usual, 60)):
        assert stats.ks_2samp(refits, baseline(TERMS, CHOSE_BEST, n, rng)).pvalue.min() > 1e-4


def test_the_probit_baselines_do_the_same_work():
    chose = 1.0 * (rng.random(len(RATIO)) < stats.norm.cdf(2 * RATIO + 0.5))
    refits = choice.fit_probit(RATIO, chose, n_resamples=4000, rng=1).distribution
    for baseline, n in ((baselines.probit_expert, 4000), (baselines.probit_usual, 300)):
        assert stats.ks_2samp(refits, baseline(RATIO, chose, n, rng)[:, :2]).pvalue.min() > 1e-4


@pytest.mark.parametrize("name", ["null", "logistic"])
def test_memory_grows_only_by_the_statistics_kept(name, report):
    function, arguments, kept = {
        "null": (nv.neural.linearized_null, [POPULATION], 24 + 7),
        "logistic": (nv.stats.logistic_bootstrap, [TERMS, CHOSE_BEST], 6),
    }[name]

    def peak(n):
        tracemalloc.start()
        function(*arguments, n_resamples=n, **ONE)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    growth = (peak(51_000) - peak(1000)) / 50_000
    report(f"{name}: {growth:.0f} bytes for each further resample, which keeps {8 * kept}")
    assert growth <= 1.25 * 8 * kept
