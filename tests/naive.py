"""Slow, obvious references for the fast paths, and small simulated tables."""

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.simulate._spikes import SpikeModel
from neurovalue.simulate._untidy import UntidyModel
from neurovalue.tables import Sheet, bind

MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15


def spikes(seed=0, **changes):
    model = {"neurons": 12, "sessions": 4, "looks": 150, "tuning": 0.6, "median_count": 4}
    return SpikeModel(**model | changes).simulate(np.random.default_rng(seed))


def untidy(seed=0, **changes):
    """With the columns neuron, session, trial, value and count, and speed if it has an effect."""
    model = UntidyModel(**{"neurons": 20, "trials": 200} | changes)
    table = model.simulate(np.random.default_rng(seed))
    return table.drop(columns=["expected"] if model.speed_effect else ["expected", "speed"])


def arranged(table, **options):
    return arrange(bind([Sheet.of(table)], ROLES), **options)


def quantile_bins(x, bins):
    edges = np.quantile(x, np.arange(1, bins) / bins + 1e-12, method="lower")
    return np.unique([np.sum(number > edges) for number in x], return_inverse=True)[1]


def information_bits(value, count, bins=3):
    cut = [
        quantile_bins(x, bins) if quantile_bins(x, bins).any() else x == max(x)
        for x in (value, count)
    ]
    if len(set(value)) <= bins:
        cut[0] = np.unique(value, return_inverse=True)[1]
    return mutual_info_score(*cut) / np.log(2)


def decoder(counts, value, ridge=0.0):
    """The shortest weights, and the intercept."""
    counts = np.asarray(counts, float)
    shifted = counts - counts[0]  # so that a constant neuron is centred to exactly zero
    rows = np.vstack([shifted - shifted.mean(0), np.sqrt(ridge) * np.eye(counts.shape[1])])
    target = np.r_[value - value.mean(), np.zeros(counts.shape[1])]
    weights = np.linalg.lstsq(rows, target, rcond=1e-11)[0]
    return weights, value.mean() - counts.mean(0) @ weights


def spectrum(population, zscore=False):
    population = population.astype(float)
    if zscore:
        spread = population.std(axis=(0, 1))
        population = population[..., spread > 0] / spread[spread > 0]
    means = population.mean(1)
    power = np.linalg.svd(means - means.mean(0), compute_uv=False) ** 2
    return power / power.sum()


def decoder_statistics(train, test):
    """The seven statistics of Figure 4, in the order of STATISTICS."""
    bins, trials, neurons = train.shape
    index, low, high = np.arange(bins), np.arange(bins // 2), np.arange(bins // 2, bins)
    fits = [decoder(train[b].reshape(-1, neurons), b.repeat(trials)) for b in (index, low, high)]
    full, from_low, from_high = (test @ weights + intercept for weights, intercept in fits)

    def rmse(decoded, part):
        return np.sqrt(np.mean((decoded[part] - part[:, None]) ** 2))

    def slope(decoded, part):
        return np.polyfit(part.repeat(trials), decoded[part].ravel(), 1)[0]

    x = index / (bins - 1)
    residuals = full.mean(1) / (bins - 1) - x
    line, sine = (
        np.sum((residuals - np.polyval(np.polyfit(term, residuals, 1), term)) ** 2)
        for term in (x, np.sin(np.pi * (x - 0.5)))
    )
    a, b = fits[1][0], fits[2][0]
    return [
        rmse(full, index),
        line - sine,
        np.degrees(np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b))),
        rmse(from_low, high),
        rmse(from_high, low),
        slope(from_low, low) - slope(from_low, high),
        slope(from_high, high) - slope(from_high, low),
    ]


def mix(z):
    z &= MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def flip_sign(key, replicate, stream, unit):
    """The sign of one unit in one flip, in Python's unbounded integers."""
    batch, lane = divmod(replicate, 64)
    origin = mix(mix(key + mix(batch + GOLDEN)) + stream)
    return -1 if mix(origin + (unit + 1) * GOLDEN) >> lane & 1 else 1


def flipped_scores(contrast, signs, null, residuals, noise):
    """Each series' score along a flipped contrast, and the variance that noise gives a score."""
    flipped = signs * contrast
    flipped = flipped - null.T @ np.linalg.lstsq(null.T, flipped)[0]
    flipped /= np.linalg.norm(flipped)
    return residuals @ flipped, flipped**2 @ noise


def gram_schmidt(vectors):
    """Each vector's residual from all before it, at length one, or zeros if nothing is left."""
    found = np.zeros_like(vectors)
    for k, vector in enumerate(vectors):
        earlier = found[:k].T
        left = vector - earlier @ np.linalg.lstsq(earlier, vector)[0]
        if np.linalg.norm(left) > 1e-7 * np.linalg.norm(vector):
            found[k] = left / np.linalg.norm(left)
    return found


def drift_covariance(trials, memory, step):
    """Of white noise plus an AR(1) process that is reflected at both ends of the session.

    A random walk has no level of its own. A ridge gives it one, which a fitted constant removes.
    """
    differences = np.diff(np.eye(trials), axis=0)
    ridge = max((1 - memory) ** 2, 1e-8)
    precision = memory * differences.T @ differences + ridge * np.eye(trials)
    return np.eye(trials) + step * np.linalg.inv(precision)


def restricted_deviance(residuals, model, covariance):
    """Minus twice the restricted log likelihood, as a mean over series with their own scales."""
    free = linalg.null_space(model).T
    projected = free @ covariance @ free.T
    contrasts = free @ residuals.T
    errors = np.sum(contrasts * np.linalg.solve(projected, contrasts), axis=0)
    return len(free) * np.log(errors).mean() + np.linalg.slogdet(projected).logabsdet


def off_line(value, y):
    return y - np.polyval(np.polyfit(value, y, 1), value)


def decoy_accuracy(train, test, members, ridge=0.0):
    """For one choice set, whose first two members are the best and the second."""
    rows = train[members].reshape(-1, train.shape[2])
    weights, _ = decoder(rows, np.repeat(members, train.shape[1]).astype(float), ridge)
    gaps = np.subtract.outer(test[members[0]] @ weights, test[members[1]] @ weights)
    return weights, np.mean((np.sign(gaps.round(8)) + 1) / 2)


def words(key, replicate):
    """One replicate's stream, from xoshiro256++ in Python's unbounded integers."""

    def rotate(x, k):
        return (x << k | x >> 64 - k) & MASK

    origin = mix(key + mix(replicate + GOLDEN))
    a, b, c, d = (mix(origin + k * GOLDEN) for k in range(1, 5))
    while True:
        yield rotate(a + d & MASK, 23) + a & MASK
        a, b, c, d = a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17 & MASK), rotate(d ^ b, 45)


def uniforms(key, replicate):
    return (((bits >> 12) + 0.5) / 2**52 for bits in words(key, replicate))


def resampled_rows(key, replicate, n):
    rows, stream = [], words(key, replicate)
    while len(rows) < n:
        scaled = (half * n for half in divmod(next(stream), 2**32))
        rows += [x >> 32 for x in scaled if x % 2**32 >= 2**32 % n]
    return rows[:n]


def logistic(X, y, ridge=1.0):
    """The penalised fit, with the intercept first."""
    strength = 1 / ridge if ridge else 1e30
    fit = LogisticRegression(C=strength, solver="newton-cholesky", tol=1e-12, max_iter=500).fit(
        X, y
    )
    return np.r_[fit.intercept_, fit.coef_[0]]


def trial_facts(looks):
    """A row for each trial of a table for `search`."""
    rows = []
    for (session, _), trial in looks.groupby(["session", "trial"]):
        offers = trial.drop_duplicates("offer")
        values, worst = sorted(offers.value, reverse=True), offers.value.min()
        rows.append(
            {
                "session": session,
                "n_looks": len(trial),
                "n_offers": len(offers),
                "chosen": trial.value[trial.accepted == 1].item(),
                **dict(zip(["best", "second", "third"], [*values, np.nan, np.nan], strict=False)),
                "worst": worst,
                "mean_value": offers.value.mean(),
                "worst_order": offers.value.tolist().index(worst) + 1,
                "worst_recency": trial.value.tolist()[::-1].index(worst),
            }
        )
    facts = pd.DataFrame(rows)
    return facts.eval(
        "chose_best = chosen == best\nreturned = n_looks > n_offers\ngap = best - second"
    )


def probit_loglik(x, trials, yes, intercept, slope, floor):
    """The parameters broadcast against each other."""
    a, b, floor = (np.asarray(v, float)[..., None] for v in (intercept, slope, floor))
    up, down = (floor + (1 - 2 * floor) * special.ndtr(side * (a + b * x)) for side in (1, -1))
    return (special.xlogy(yes, up) + special.xlogy(trials - yes, down)).sum(axis=-1)


def probit_best(x, trials, yes, floors, *, point=None, slope=None):
    """The best log-likelihood of a rising curve, by a grid and then SciPy."""
    low, high = np.array([-4, np.log(1e-3), floors[0]]), np.array([4, np.log(300), floors[1]])
    if point is not None:
        low[0] = high[0] = point
    if slope is not None:
        low[:2], high[:2] = (-4 - 4 / slope, np.log(slope)), (4 + 4 / slope, np.log(slope))

    def loglik(point, log_slope, floor):
        return probit_loglik(x, trials, yes, -point * np.exp(log_slope), np.exp(log_slope), floor)

    axes = [np.unique(np.linspace(*ends)) for ends in zip(low, high, (161, 40, 5), strict=True)]
    nodes = np.meshgrid(*axes)
    start = [axis.flat[loglik(*nodes).argmax()] for axis in nodes]
    polished = optimize.minimize(
        lambda at: -max(loglik(*at), -1e9),
        start,
        bounds=list(zip(low, high, strict=True)),
        tol=1e-12,
    )
    return -polished.fun


def prospect_value(gamble, exponent, gamma, loss_aversion, loss_gamma, weighting):
    """Cumulative prospect theory from its definition, for a list of (amount, probability)."""

    def w(p, g):
        if p <= 0 or p >= 1 or weighting == "linear":
            return min(p, 1)
        if weighting == "prelec":
            return np.exp(-((-np.log(p)) ** g))
        return p**g / (p**g + (1 - p) ** g) ** (1 / g)

    total = 0
    for sign, scale, g in ((1, 1, gamma), (-1, -loss_aversion, loss_gamma)):
        further = 0
        for size, p in sorted(((sign * x, p) for x, p in gamble if sign * x > 0), reverse=True):
            total += scale * size**exponent * (w(round(further + p, 12), g) - w(further, g))
            further += p
    return total
