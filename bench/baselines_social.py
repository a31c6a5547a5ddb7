"""Baselines for batches of Nim, and for the random-effects logit's bootstrap."""

import random

import numpy as np
from scipy import optimize, special


def _game(left, down, subject_moves, accuracy):
    moves = 0
    while left and down:
        if left != down and random.random() < (accuracy if subject_moves else 0.85):
            left = down = min(left, down)
        elif subject_moves or left == down:
            k = random.randrange(left + down)
            left, down = (k, down) if k < left else (left, k - left)
        elif left - 1 == down or (down - 1 != left and random.random() < 0.5):
            down -= 1
        else:
            left -= 1
        moves, subject_moves = moves + 1, not subject_moves
    return 9 - moves if subject_moves else 0  # from an edge, the next move takes the goal


def nim_usual(starts, subject_first, accuracy, n):
    """Scores (n, games), in plain Python."""
    games = list(zip(starts, subject_first, strict=True))
    return [[_game(*start, first, accuracy) for start, first in games] for _ in range(n)]


class NimExpert:
    """The same, with a table look-up on 12 random bits for each move of the unfinished games."""

    def __init__(self, starts, subject_first, policies):
        draws = (np.arange(4096) + 0.5) / 4096
        to = (policies.cumsum(axis=2)[..., None] < draws).sum(axis=2).clip(max=24)
        # A state is 25 * mover + cell. So 25 follows the subject's win, and 0 the computer's.
        self.after = (to + np.array([25, 0])[:, None, None]).astype(np.uint8).ravel()
        self.first = (np.dot(starts, [5, 1]) + 25 * ~np.array(subject_first)).astype(np.uint8)
        self.stream = np.random.SFC64(1)

    def __call__(self, n):
        scores = np.zeros((n, len(self.first)), np.int8)
        for batch in np.array_split(scores, 1 + scores.size // 30_000):
            state, place, points = np.tile(self.first, len(batch)), np.arange(batch.size), 9
            while len(state):
                bits = self.stream.random_raw(len(state) // 4 + 1).view(np.uint16)[: len(state)]
                state = self.after.take(state * np.int32(4096) | bits >> 4, mode="wrap")
                won = state == 25
                batch.ravel()[place.take(won.nonzero()[0])] = points
                going = (~won & (state != 0)).nonzero()[0]
                state, place, points = state.take(going), place.take(going), points - 1
        return scores


def quadrature_usual(x, y, start, n, rng):
    """Coefficients and sigma (n, columns + 1), from x (groups, rows, columns) and y (groups, rows).

    BFGS with numerical gradients, on a fixed rule that needs 60 nodes to be accurate.
    """
    z, weights = special.roots_hermitenorm(60)

    def loss(theta, x, signs):
        rows = special.log_expit(signs[..., None] * ((x @ theta[:-1])[..., None] + theta[-1] * z))
        return -special.logsumexp(rows.sum(axis=1), b=weights, axis=1).sum()

    draws = rng.integers(len(y), size=(n, len(y)))
    return np.array([optimize.minimize(loss, start, (x[i], 2 * y[i] - 1)).x for i in draws])


def quadrature_expert(x, y, start, nodes, n, rng):
    """The same by Newton's method on group weights, and adaptive nodes that follow the posterior.

    It has the kernel's number of nodes, and stops where the kernel does.
    """
    z, weights = special.roots_hermitenorm(nodes)
    log_weights, m = np.log(weights) + z * z / 2, len(start)

    def newton(theta, counts, x, y, centre, width):
        """The step, and the posterior's mean and spread in each group."""
        u, eta = centre + width * z, x @ theta[:-1]
        total = np.exp(eta)[..., None] * np.exp(theta[-1] * u)[:, None] + 1
        mass = log_weights + u * (theta[-1] * y.sum(1, keepdims=True) - u / 2)
        mass -= np.log(total.prod(axis=1))
        mass = np.exp(mass - mass.max(axis=1, keepdims=True))
        mass /= mass.sum(axis=1, keepdims=True)
        no = np.reciprocal(total, out=total)
        residual = no + (y - 1)[..., None]
        by_node = np.concatenate([x.mT @ residual, (residual.sum(1) * u)[:, None]], axis=1)
        score, heavy = by_node @ mass[..., None], mass * counts[:, None]
        by_node -= score
        curve = ((no - no * no) @ np.stack([heavy, heavy * u, heavy * u * u], 2)).reshape(-1, 3)
        information = -((by_node * heavy[:, None]) @ by_node.mT).sum(axis=0)
        flat = x.reshape(-1, m - 1)
        information[:-1, :-1] += flat.T * curve[:, 0] @ flat
        information[-1] += np.append(curve[:, 1] @ flat, curve[:, 2].sum())
        information[:-1, -1] = information[-1, :-1]
        mean = (mass * u).sum(axis=1, keepdims=True)
        spread = np.sqrt((mass * (u - mean) ** 2).sum(axis=1, keepdims=True))
        return np.linalg.solve(information, counts @ score[..., 0]), mean, spread

    full = np.zeros((len(y), 1)), np.ones((len(y), 1))
    for _ in range(4):
        _, *full = newton(start, np.ones(len(y)), x, y, *full)
    out = np.tile(start, (n, 1))
    for theta in out:
        counts = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
        drawn = counts.nonzero()[0]
        data, posterior = (counts[drawn], x[drawn], y[drawn]), [part[drawn] for part in full]
        for _ in range(40):
            step, *posterior = newton(theta, *data, *posterior)
            theta += step * min(1, 0.5 / (longest := abs(step).max()))
            if longest < 1e-3:
                break
    return out
