"""Batch play against plain Python, and the random-effects logit's bootstrap."""

import random
import timeit

import pytest

import neurovalue as nv

DESIGN = nv.games.design_starts()
TARGET = 100


def plain_game(left, down, subject_moves, accuracy):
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


def plain(n):
    games = list(zip(DESIGN.starts, DESIGN.subject_first, strict=True))
    return [[plain_game(*start, first, 0.8) for start, first in games] for _ in range(n)]


def ours(n):
    first = DESIGN.subject_first
    return nv.games.play_skill(
        DESIGN.starts, subject_first=first, accuracy=0.8, n_resamples=n, rng=1, workers=1
    )


@pytest.mark.benchmark(group="nim")
def test_batch_play_beats_plain_python(benchmark):
    n = 200_000
    assert sum(map(sum, plain(20_000))) / 240_000 == pytest.approx(ours(n).mean(), abs=0.03)
    benchmark(ours, n)
    usual = 20 * min(timeit.repeat(lambda: plain(n // 20), number=1, repeat=9))
    ratio = benchmark.extra_info["ratio"] = usual / benchmark.stats["min"]
    print(f"{1e9 * benchmark.stats['min'] / n / 12:.1f} ns a game: {ratio:.0f} times plain Python")
    assert ratio >= TARGET


@pytest.mark.benchmark(group="random-effects logit, 1,000 resamples of 36 people")
def test_logit_bootstrap(benchmark):
    table = nv.simulate.skill_luck(rng=1).trials.query("scanned == 1")
    formula = "I(subtracted > 0) ~ (score + np.maximum(other1, other2)) * skill"
    fit = nv.stats.random_effects_logit(formula, table, group="subject")
    assert benchmark(fit.bootstrap, rng=1, workers=1).interval.notna().all(axis=None)
