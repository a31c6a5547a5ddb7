"""What the kernels are measured against: the usual code, and the fastest in NumPy and SciPy.

scikit-learn and statsmodels are imported where they are used, so that check.py starts quickly.
"""

import warnings

import numpy as np
from scipy import special, stats
from scipy.linalg import blas, lapack

from neurovalue._results import Floats

_CONSTANT = 1000.0  # so large that the shortest solution leaves its intercept free


class AliasDraws:
    """Poisson counts (bins, trials, neurons) below 64, by Walker's method on 32 random bits."""

    def __init__(self, rates: Floats, trials: int) -> None:
        mass = 64 * stats.poisson.pmf(np.arange(64), rates.reshape(-1, 1))
        cells, entries = np.arange(len(mass)), np.empty(mass.shape, np.uint32)
        open_ = np.ones(mass.shape, bool)
        for _ in range(64):  # in every table at once, the fullest column tops up the emptiest
            poor = np.where(open_, mass, np.inf).argmin(axis=1)
            rich = np.where(open_, mass, -np.inf).argmax(axis=1)
            threshold = (mass[cells, poor].clip(0, 1) * (2**26 - 1)).astype(np.uint32)
            entries[cells, poor] = threshold << 6 | rich
            mass[cells, rich] -= 1 - mass[cells, poor]
            open_[cells, poor] = False
        self.entries, self.stream = entries.ravel(), np.random.SFC64(1)
        self.shape = (len(rates), trials, rates.shape[1])
        self.origin = np.broadcast_to(64 * cells.reshape(len(rates), 1, -1), self.shape).ravel()

    def __call__(self) -> np.ndarray:
        bits = self.stream.random_raw(len(self.origin) // 2).view(np.uint32)
        own = bits.astype(np.uint8)
        own &= 63
        entry = self.entries.take(self.origin + own, mode="wrap")
        other = entry.astype(np.uint8)
        other &= 63
        bits |= 63
        own -= other
        own *= (bits < entry).view(np.uint8)
        own += other
        return own.reshape(self.shape)


def poisson_usual(rates: Floats, trials: int, n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(rates[:, None], (n, len(rates), trials, rates.shape[1]))


def poisson_expert(draws: AliasDraws, n: int) -> np.ndarray:
    counts = np.empty((n, *draws.shape), np.int32)
    for i in range(n):
        counts[i] = draws()
    return counts


def _angle_deg(a: Floats, b: Floats) -> float:
    return np.degrees(np.arccos(a @ b / np.sqrt(a @ a * (b @ b))))


def null_usual(rates: Floats, trials: int, n: int, rng: np.random.Generator) -> Floats:
    """PC1's share, the in-sample error and the angle, (n, 3)."""
    index, split, rows = np.arange(len(rates)).repeat(trials), len(rates) // 2 * trials, []
    for _ in range(n):
        population = poisson_usual(rates, trials, 1, rng)[0]
        sizes = np.linalg.svd(population.mean(1) - population.mean((0, 1)), compute_uv=False)
        x = np.column_stack([np.ones(len(index)), population.reshape(len(index), -1)])
        error = np.linalg.lstsq(x, index)[1]
        low = np.linalg.lstsq(x[:split], index[:split])[0]
        high = np.linalg.lstsq(x[split:], index[split:])[0]
        share = sizes[0] ** 2 / (sizes @ sizes)
        rows.append((share, np.sqrt(error[0] / len(index)), _angle_deg(low[1:], high[1:])))
    return np.array(rows)


def null_expert(draws: AliasDraws, n: int) -> Floats:
    """The same, from single-precision Gram matrices of the halves, which hold the target too."""
    bins, trials, neurons = draws.shape
    x = np.ones((bins, trials, neurons + 2), np.float32)
    x[..., -1] = np.arange(bins)[:, None]
    halves = [part.reshape(-1, neurons + 2).T for part in np.split(x, [bins // 2])]
    adder, totals, rows = (
        np.ones(trials, np.float32),
        np.empty((n, bins, neurons)),
        np.empty((n, 3)),
    )

    def solve(gram: Floats) -> Floats:
        return lapack.dposv(gram[:-1, :-1], gram[-1, :-1], lower=True)[1]

    for i in range(n):
        x[..., :neurons] = draws()
        totals[i] = np.matmul(adder, x)[:, :neurons]
        low, high = [blas.ssyrk(1, half, lower=True).astype(np.float64) for half in halves]
        rows[i, 2] = _angle_deg(solve(low)[:-1], solve(high)[:-1])
        low += high
        rows[i, 1] = low[-1, -1] - low[-1, :-1] @ solve(low)
    totals -= totals.mean(axis=1, keepdims=True)
    spectra = np.linalg.eigvalsh(totals @ totals.transpose(0, 2, 1))
    rows[:, 0], rows[:, 1] = spectra[:, -1] / spectra.sum(1), np.sqrt(rows[:, 1] / (bins * trials))
    return rows


def information_usual(value: Floats, count: Floats, n: int, rng: np.random.Generator) -> Floats:
    """The null distribution (n,), in nats."""
    from sklearn.metrics import mutual_info_score

    a, b = (np.digitize(x, np.quantile(x, [1 / 3, 2 / 3]), right=True) for x in (value, count))
    return np.array([mutual_info_score(rng.permutation(a), b) for _ in range(n)])


def information_expert(value: Floats, count: Floats, n: int, rng: np.random.Generator) -> Floats:
    """The same, from the margins alone."""
    total, margins = len(value), []
    for ordered in map(np.sort, (value, count)):
        cuts = ordered.searchsorted(ordered[[(total - 1) // 3, 2 * (total - 1) // 3]], "right")
        margins.append(np.array([cuts[0], cuts[1] - cuts[0], total - cuts[1]]))
    k = np.arange(total + 1.0)
    k_log_k = special.xlogy(k, k)
    cells = stats.random_table.rvs(*margins, size=n, method="patefield", random_state=rng)
    constant = k_log_k[total] - k_log_k[np.concatenate(margins)].sum()
    return (k_log_k[cells.reshape(n, 9)].sum(axis=1) + constant) / total


def decoder_usual(counts: Floats, value: Floats) -> Floats:
    """The weights (neurons,)."""
    return np.linalg.lstsq(np.column_stack([counts, np.ones(len(counts))]), value)[0][:-1]


def decoder_expert(counts: Floats, value: Floats) -> Floats:
    """The same by Cholesky, with no fallback for a singular matrix."""
    mean = np.ones(len(counts)) @ counts / len(counts)
    gram = blas.dsyr(-len(counts), mean, a=blas.dsyrk(1, counts.T, lower=1), lower=1, overwrite_a=1)
    return lapack.dposv(gram, (value - value.mean()) @ counts, lower=1, overwrite_a=1)[1]


def _decoy_slope(weights_for, test, rng):
    """200 sets of the top two bins and one to five others."""
    top = len(test) - 1
    others = rng.permuted(np.broadcast_to(np.arange(top - 1), (200, top - 1)), axis=1).tolist()
    sizes = rng.integers(1, 6, 200).tolist()
    sets = [[*sorted(row[:size]), top - 1, top] for row, size in zip(others, sizes, strict=True)]
    decoded = np.array([weights_for(members)[:-1] for members in sets]) @ test[-2:].mT
    accuracy = (decoded[1, :, :, None] > decoded[0, :, None, :]).mean(axis=(1, 2))
    return np.polyfit([members[0] / top for members in sets], accuracy, 1)[0]


def decoy_usual(train, test, rng):
    def weights_for(members):
        rows = train[members].reshape(-1, train.shape[2])
        design = np.column_stack([rows, np.full(len(rows), _CONSTANT)])
        return np.linalg.lstsq(design, np.repeat(members, train.shape[1]))[0]

    return _decoy_slope(weights_for, test, rng)


def decoy_expert(train, test, rng):
    """Sums of the bins' Gram matrices, or the dual form when rows are few."""
    bins, trials, neurons = train.shape
    design = np.full((bins, trials, neurons + 1), _CONSTANT)
    design[..., :-1] = train
    grams, moments = design.mT @ design, np.arange(bins)[:, None] * design.sum(axis=1)
    shared, total = grams[-1] + grams[-2], np.empty_like(grams[0])

    def solve(matrix, target):
        return lapack.dposv(matrix.T, target, lower=1, overwrite_a=1)[1]

    def weights_for(members):
        if len(members) * trials <= neurons:
            rows = design[members].reshape(-1, neurons + 1)
            return solve(rows @ rows.T, np.repeat(members, trials)) @ rows
        np.add(shared, grams[members[0]], out=total)
        for member in members[1:-2]:
            np.add(total, grams[member], out=total)
        return solve(total, moments[members].sum(axis=0))

    return _decoy_slope(weights_for, test, rng)


def logistic_usual(X, y, n, rng):
    from sklearn.linear_model import LogisticRegression

    fits = []
    for _ in range(n):
        rows = rng.integers(len(y), size=len(y))
        fits.append(LogisticRegression(tol=1e-6).fit(X[rows], y[rows]))
    return np.array([[*fit.intercept_, *fit.coef_[0]] for fit in fits])


def logistic_expert(X, y, n, rng):
    """Frequency weights, a warm start, and the full fit's Hessian for every step."""
    signed = np.ascontiguousarray(np.column_stack([np.ones(len(y)), X]).T * (2 * y - 1))
    penalty, scratch = np.sign(np.arange(len(signed))), np.empty(len(y))

    def misses(b, counts):
        np.exp(np.dot(b, signed, out=scratch), out=scratch)
        return np.divide(counts, np.add(scratch, 1, out=scratch), out=scratch)

    start = np.zeros(len(signed))
    for _ in range(8):
        p = misses(start, 1.0).copy()
        inverse = np.linalg.inv(signed * (p - p * p) @ signed.T + np.diag(penalty))
        start += inverse @ (signed @ p - penalty * start)
    at_start, out = signed * misses(start, 1.0), np.tile(start, (n, 1))
    for b in out:
        counts = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y)).astype(float)
        gradient = at_start @ counts - penalty * b
        while True:
            b += (step := inverse @ gradient)
            if step @ gradient < 1e-8:
                break
            gradient = signed @ misses(b, counts) - penalty * b
    return out


def probit_usual(ratio, chose, n, rng):
    """One person's refits (n, 2): the point of equivalence and the threshold."""
    import statsmodels.api as sm

    design = sm.add_constant(ratio)
    fit = sm.Probit(chose, design).fit(disp=0)
    chances = fit.predict()
    with warnings.catch_warnings(action="ignore"):  # of separated resamples
        a, b = np.transpose(
            [
                sm.Probit(1.0 * (rng.random(len(chose)) < chances), design)
                .fit(fit.params, disp=0)
                .params
                for _ in range(n)
            ]
        )
    return np.column_stack([-a / b, special.ndtri(0.75) / b])


def _probit_steps(eta, trials, yes, powers):
    """Newton's step (2, fits) from the linear predictors (fits, cells), and its gain."""
    p, density = special.ndtr(eta.clip(-7, 7, out=eta)), np.exp(-0.5 * eta * eta - 0.9189385332)
    up, down = density / p, density / (1 - p)
    for_yes, for_no = yes * up, (trials - yes) * down
    ga, gb = powers[:2] @ (for_yes - for_no).T
    aa, ab, bb = powers @ (for_yes * (up + eta) + for_no * (down - eta)).T
    step = np.array([bb * ga - ab * gb, aa * gb - ab * ga]) / (aa * bb - ab * ab)
    return step, step[0] * ga + step[1] * gb


def probit_expert(ratio, chose, n, rng):
    """The same, with the deviance: counts by cell, a warm start, and only unfinished fits go on.

    It stops where the kernel does. A batch of one person stays in the cache, and beats one of all.
    """
    x, cell = np.unique(ratio, return_inverse=True)
    trials, yes, powers = np.bincount(cell), np.bincount(cell, chose), x ** np.arange(3)[:, None]
    start = np.zeros((2, 1))
    for _ in range(30):
        step, gain = _probit_steps(start.T @ powers[:2], trials, yes[None], powers)
        start += step
        if gain[0] < 1e-8:
            break
    eta = start.T @ powers[:2]
    counts = np.arange(trials.max())[:, None, None]
    below = special.bdtr(np.minimum(counts, trials), trials, special.ndtr(eta))
    drawn = (rng.random((n, len(x))) > below).sum(axis=0, dtype=np.int8)
    yes = drawn.astype(float)
    fits, active = start + _probit_steps(eta, trials, yes, powers)[0], np.arange(n)
    for _ in range(12):
        step, gain = _probit_steps(fits[:, active].T @ powers[:2], trials, yes[active], powers)
        fits[:, active] += step
        if not len(active := active[gain > 1e-5]):
            break
    p = special.ndtr((fits.T @ powers[:2]).clip(-7, 7))
    share = np.minimum(np.arange(trials.max() + 1)[:, None] / trials, 1)
    best = -trials * (special.entr(share) + special.entr(1 - share))
    loglik = yes * np.log(p) + (trials - yes) * np.log(1 - p)
    deviance = 2 * (best[drawn, np.arange(len(x))] - loglik).sum(axis=1)
    return np.column_stack([-fits[0] / fits[1], special.ndtri(0.75) / fits[1], deviance])
