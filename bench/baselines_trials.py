"""Baselines for the kernels that resample a recording's trials."""

import numpy as np


def split_usual(binned, pseudotrials, rng):
    """Training and test rows (2, bins, pseudotrials, neurons), from one shuffle of the looks."""
    look, (bins, neurons) = binned.recording.look, binned.trials.shape
    place = rng.permutation(look.max() + 1)[look]
    cells = np.split(np.lexsort((place, binned.cell)), np.cumsum(binned.trials)[:-1])
    drawn = [[rng.choice(half, pseudotrials) for half in np.array_split(c, 2)] for c in cells]
    return np.reshape(drawn, (bins, neurons, 2, pseudotrials)).transpose(2, 0, 3, 1)


class SplitExpert:
    """The same, by one vectorised sort of words that pack a cell, a look's lot and a row."""

    def __init__(self, binned, pseudotrials):
        self.look, sizes = binned.recording.look, binned.trials[:, None]
        self.words, self.looks = binned.cell << 48 | np.arange(len(self.look)), self.look.max() + 1
        first, half = np.cumsum(sizes).reshape(sizes.shape) - sizes, (sizes + 1) // 2
        self.first, self.sizes = np.array([first, first + half]), np.array([half, sizes - half])
        self.shape = (2, len(sizes), pseudotrials, sizes.shape[2])

    def __call__(self, rng):
        lots = rng.bit_generator.random_raw(self.looks).view(np.int64) & 0xFFFFFF << 24
        words = lots.take(self.look, mode="wrap")
        words |= self.words
        words.sort()
        bits = rng.bit_generator.random_raw(np.prod(self.shape) // 2).view(np.uint32)
        places = bits.reshape(self.shape) * self.sizes
        places >>= 32
        places += self.first
        return words.take(places, mode="wrap") & 0xFFFFFF


def _groups(job):
    """Each group's looks, and its neurons with their rows. No neuron may lack a look."""
    starts, group_start, looks, _ = job.recording.layout
    for size, first, end in zip(looks, group_start, group_start[1:], strict=False):
        yield size, [(j, slice(starts[j], starts[j + 1])) for j in range(first, end)]


def _with_moments(job, scores, noise):
    """The kernel's columns, from scores (n, 3) and the flipped sums (n, fits, 2, neurons)."""
    own = (noise @ noise.mT).reshape(len(noise), -1, 4)[..., [0, 1, 3]]
    cross = (job.coefficients @ noise.mT).reshape(len(noise), -1, 4)
    return np.column_stack([scores, np.concatenate([own, cross], axis=2).reshape(len(noise), -1)])


def residuals_usual(job, n, rng):
    """Replicates of `ResidualJob`, with a line refitted to each neuron in each."""

    def score(response, linear, square):
        left = response - np.polyval(np.polyfit(linear, response, 1), linear)
        return (square @ left) ** 2 / np.array([np.sum((square * left) ** 2), np.mean(left**2)])

    scores, noise = np.zeros((n, 3)), np.empty((n, *job.coefficients.shape))
    for i in range(n):
        for size, neurons in _groups(job):
            signs, order = rng.choice([-1, 1], size), rng.permutation(size)
            for j, rows in neurons:
                linear, square, residual = job.terms[:, rows]
                noise[i, ..., j] = job.noise[..., rows] @ signs
                scores[i, 0] += score(signs * residual, linear, square)[0]
                scores[i, 1:] += score(residual[order], linear, square)
    return _with_moments(job, scores, noise)


def residuals_expert(job, n, rng):
    """The same for all replicates at once, with every sum of squares expanded into products."""
    scores, noise = np.zeros((n, 3)), np.empty((n, *job.coefficients.shape))
    for size, neurons in _groups(job):
        # One sort of random words that end in their own index is faster than `permuted`.
        words = rng.bit_generator.random_raw((n, size // 2)).view(np.uint32)
        signs, index_bits = (words & 2) - 1.0, np.uint32((1 << int(size).bit_length()) - 1)
        words &= ~index_bits
        words |= np.arange(size, dtype=np.uint32)
        words.sort()
        order = (words & index_bits).astype(np.intp)
        for j, rows in neurons:
            linear, square, residual = job.terms[:, rows]
            weight = square * square
            basis = np.array([np.full(size, 1 / size), linear, square, weight, weight * linear])
            flipped = (
                np.vstack([basis * residual, job.noise[..., rows].reshape(-1, size)]) @ signs.T
            )
            noise[..., j] = flipped[5:].T.reshape(n, -1, 2)
            moved = residual.take(order, mode="wrap")
            mean, slope, product, level, tilt = np.stack([flipped[:5], basis @ moved.T], axis=1)
            spread = mean * (mean * weight.sum() + 2 * slope * basis[4].sum() - 2 * level)
            spread += slope * (slope * (basis[4] @ linear) - 2 * tilt)
            spread[0] += weight @ residual**2
            spread[1] += np.square(moved, out=moved) @ weight
            scores[:, :2] += (product**2 / spread).T
            scores[:, 2] += product[1] ** 2 / (1 - mean[1] ** 2 - slope[1] ** 2 / size)
    return _with_moments(job, scores, noise)
