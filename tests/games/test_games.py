"""The games' kernels against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import naive_social as naive
import neurovalue as nv
from neurovalue.games._protocol import rounds

CELLS = list(itertools.product(range(5), repeat=2))[1:]


def test_the_solver_agrees_with_a_search_of_the_whole_tree():
    positions = list(itertools.product(range(6), range(5), range(4), range(3)))
    solved = nv.games.solve_nim(positions)
    for piles, wins, after in zip(positions, solved.wins, map(tuple, solved.after), strict=True):
        assert wins == naive.nim_wins(piles)
        assert after in naive.nim_moves(piles) if wins else after == piles
        assert not naive.nim_wins(after)


@given(st.lists(st.integers(0, 2**53 - 1), min_size=1, max_size=9))
def test_any_winning_move_takes_from_one_pile_and_leaves_a_loss(piles):
    solved = nv.games.solve_nim(piles)
    assert ((solved.after != piles).sum(), (solved.after <= piles).all()) == (solved.wins, True)
    assert not nv.games.solve_nim(solved.after).wins


def test_the_computers_policy():
    assert nv.games.computer_moves((2, 4)) == pytest.approx(
        {(2, 2): 0.85, (1, 4): 0.075, (2, 3): 0.075}
    )
    for cell in CELLS:
        assert nv.games.computer_moves(cell) == pytest.approx(dict(naive.choices(cell, True, 0)))


@pytest.mark.parametrize("accuracy", [0, 0.63, 1])
def test_exact_scores_agree_with_every_game_played_out(accuracy):
    for cell, first in itertools.product(CELLS, (True, False)):
        exact = nv.games.skill_scores(cell, subject_first=first, accuracy=accuracy)
        assert exact == pytest.approx(naive.skill_scores(cell, first, accuracy))


def test_a_cap_lowers_the_higher_scores():
    assert nv.games.skill_scores((2, 3), subject_first=True, cap=6) == {5: 0.5, 6: 0.5}


def test_batch_play_follows_the_exact_scores_on_any_number_of_workers():
    starts, first = CELLS * 2, [True] * 24 + [False] * 24
    options = {"subject_first": first, "accuracy": 0.6, "n_resamples": 20_000, "rng": 1}
    played = nv.games.play_skill(starts, workers=1, **options)
    assert (played == nv.games.play_skill(starts, workers=3, **options)).all()
    for scores, start, own in zip(played.T, starts, first, strict=True):
        exact = nv.games.skill_scores(start, subject_first=own, accuracy=0.6)
        counts = [(scores == score).sum() for score in exact]
        assert sum(counts) == 20_000
        assert (
            len(exact) == 1
            or stats.chisquare(counts, 20_000 * np.array([*exact.values()]))[1] > 1e-4
        )


def test_the_dial_pays_6_less_the_shorter_way_round():
    numbers = np.arange(1, 13)
    plain = [[6 - min((a - b) % 12, (b - a) % 12) for b in numbers] for a in numbers]
    assert nv.games.dial_score(numbers[:, None], numbers).tolist() == plain
    assert sum(score * p for score, p in nv.games.luck_scores().items()) == pytest.approx(3)


@pytest.mark.parametrize(
    ("options", "matched"),
    [({}, True), ({"accuracy": 0.6}, True), ({"cap": 6}, True), ({"accuracy": 1}, False)],
)
def test_the_design_aid_makes_the_games_pay_alike_or_says_that_it_cannot(options, matched):
    design = nv.games.design_starts(**options)
    means = [
        sum(
            s * p
            for s, p in nv.games.skill_scores(
                c, subject_first=f, **{"accuracy": 0.8} | options
            ).items()
        )
        for c, f in zip(design.starts, design.subject_first, strict=True)
    ]
    assert design.skill_mean == pytest.approx(np.mean(means))
    assert design.matched == matched == (abs(np.mean(means) - 3) <= 0.05)
    assert design.subject_first == (True, False) * 6
    assert all(0 != left != down != 0 for left, down in design.starts)


def test_the_order_of_trials_is_the_papers():
    plan = rounds(24, 3, skill_first=True, accuracy=0.8, cap=None)
    assert [each.skill for each in plan] == ([True] * 3 + [False] * 3) * 4
    for skill, watched in ((True, [1, 7, 10]), (False, [1, 4, 10])):
        games = [each for each in plan if each.skill == skill]
        assert [k for k, each in enumerate(games, 1) if each.visual] == watched
    assert [k for k, each in enumerate(plan, 1) if each.ends_block] == list(range(3, 25, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.skill_scores((0, 0), subject_first=True), "the goal"),
        (lambda g: g.skill_scores((5, 1), subject_first=True), "from 0 to 4, not 5"),
        (lambda g: g.skill_scores((1, 2), subject_first=True, accuracy=85), "accuracy"),
        (lambda g: g.computer_moves((1, 2, 3)), "must be a cell"),
        (lambda g: g.solve_nim([1.5, 2]), "not 1.5"),
        (lambda g: g.solve_nim([]), "at least one pile"),
        (lambda g: g.dial_score(0, 1), "from 1 to 12"),
        (lambda g: g.dial_score([1, 2], [1, 2, 3]), "shape"),
        (lambda g: g.play_skill([(1, 2)], subject_first=[1, 0]), "one flag"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(nv.InputError, match=message):
        call(nv.games)
