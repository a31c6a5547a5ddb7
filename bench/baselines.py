"""What the kernels are measured against: the usual code, and the fastest in NumPy and SciPy."""

import numpy as np
from scipy import special, stats
from scipy.linalg import blas, lapack
from sklearn.metrics import mutual_info_score

from neurovalue.results import Floats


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
