"""Whole adaptive tests of many simulated people at once, as `Adaptive` runs one."""

from typing import NamedTuple

import numpy as np

from neurovalue._results import Floats
from neurovalue.choice._adaptive import CONTROL_SHARE, Menu, is_control_due
from neurovalue.choice._pairs import Mask
from neurovalue.choice._staircase import Staircases
from neurovalue.tables._codes import Codes

CONTROL = -1
_AT_ONCE = 50  # people whose posteriors fit in the cache


class Played(NamedTuple):
    """Each has an entry for each trial, person by person and in order."""

    person: Codes
    pair: Codes
    """Among the menu's trade-offs, or CONTROL."""
    took_first: Mask
    """Whether the likelier prospect was chosen, or in a control the better one."""


def play_adaptive(menu: Menu, likelier: Floats, lapses: Floats, rng: np.random.Generator) -> Played:
    """`likelier` (people, trade-offs) has each person's chance of choosing that prospect."""
    parts = []
    for start in range(0, len(likelier), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        played = _play(menu, likelier[some], lapses[some], rng)
        parts.append(played._replace(person=played.person + start))
    return Played(*map(np.concatenate, zip(*parts, strict=True)))


def _play(menu: Menu, likelier: Floats, lapses: Floats, rng: np.random.Generator) -> Played:
    n = len(likelier)
    staircases = Staircases(menu.ratios, n)
    going = np.ones(n, np.bool_)
    steps: list[tuple[Mask, Codes, Mask]] = []
    controls = 0
    while going.any():
        if is_control_due(len(steps) - controls, controls, CONTROL_SHARE):
            pair = np.full(n, CONTROL)
            took_first = rng.random(n) >= lapses / 2
            staircases.update_control(took_first)
            controls += 1
        else:
            ratio = staircases.choose(rng)
            fitting = menu.ratio == ratio[:, None]
            pair = (fitting * (1 + rng.random(fitting.shape))).argmax(axis=1)
            took_first = rng.random(n) < likelier[np.arange(n), pair]
            staircases.update(ratio, took_first)
        steps.append((going, pair, took_first))
        going = going & ~staircases.finished()
    shown, pairs, choices = (np.array(each).T for each in zip(*steps, strict=True))
    return Played(np.nonzero(shown)[0], pairs[shown], choices[shown])
