"""Attraction, compromise and similarity: the offers' roles, from their attributes."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from neurovalue._results import Floats
from neurovalue.search._chooser import Chooser
from neurovalue.search._duels import Duels
from neurovalue.search._trials import Mask
from neurovalue.tables._codes import Codes

EFFECTS = ("attraction", "compromise", "similarity")
_NEAR = 1 / 3  # of the distance to the third offer


class _Pairs(NamedTuple):
    target: Codes
    competitor: Codes


def context_duels(chooser: Chooser) -> Mapping[str, Duels]:
    """For each effect that some trial can show, its targets against their competitors.

    The trials of the other effects, and those with two offers, show what the same offers are worth
    in another context. So they are rows too.
    """
    offers = chooser.offers
    found = _roles(chooser)
    alone = offers.starts[(offers.sizes == 2) & (offers.n_available == 2)]
    parts = [*found.values(), _Pairs(alone, alone + 1)]
    first = np.concatenate([part.target for part in parts])
    other = np.concatenate([part.competitor for part in parts])
    if len(first) == len(alone):
        return {}
    part_of_row = np.repeat(np.arange(len(parts)), [len(part.target) for part in parts])
    is_of = np.eye(len(parts))[part_of_row, : len(EFFECTS)]
    # An effect in log-odds moves an even choice most. Its slope is then the mean change in share.
    chance = chooser.chance(first, other)
    leeway = is_of * (chance * (1 - chance)).clip(1e-9)[:, None]
    contexts = leeway * is_of.sum(axis=0) / leeway.sum(axis=0).clip(1e-300)
    identity = chooser.attributes.identity()
    doubts = chooser.doubts(first, other)
    return {
        name: Duels(
            trial=offers.trial[first],
            first=first,
            other=other,
            context=contexts[:, index],
            confounds=np.column_stack([doubts, np.delete(contexts, index, axis=1)]),
            stratum=None,
            expected=chance,
            identity=identity,
        )
        for index, name in enumerate(EFFECTS)
        if len(found[name].target)
    }


def _roles(chooser: Chooser) -> dict[str, _Pairs]:
    """In the trials that showed three offers, try each as the target, and each as its rival."""
    offers = chooser.offers
    start = offers.starts[offers.sizes == 3]
    targets: dict[str, list[Codes]] = {name: [] for name in EFFECTS}
    competitors: dict[str, list[Codes]] = {name: [] for name in EFFECTS}
    for places in itertools.permutations(range(3)):
        target, competitor, third = (start + place for place in places)
        can_compete = offers.available[target] & offers.available[competitor]
        for name, holds in _arrangements(chooser, target, competitor, third).items():
            targets[name].append(target[holds & can_compete])
            competitors[name].append(competitor[holds & can_compete])
    return {
        name: _Pairs(np.concatenate(targets[name]), np.concatenate(competitors[name]))
        for name in EFFECTS
    }


def _arrangements(
    chooser: Chooser, target: Codes, competitor: Codes, third: Codes
) -> dict[str, Mask]:
    def trade_off(one: Codes, another: Codes) -> Mask:
        return ~chooser.dominates(one, another) & ~chooser.dominates(another, one)

    def distance(one: Codes, another: Codes) -> Floats:
        """Offers of different kinds are further apart than any of one kind."""
        apart = np.linalg.norm(chooser.lead(one, another), axis=1)
        return np.where(chooser.same_kind(one, another), apart, np.inf)

    is_open = trade_off(target, competitor) & trade_off(competitor, third)
    all_open = is_open & trade_off(target, third)
    to_competitor = distance(target, competitor)
    to_third = distance(target, third)
    nearest = np.minimum(to_competitor, to_third)
    is_odd_one = distance(competitor, third) < _NEAR * nearest
    is_even = (nearest >= _NEAR * np.maximum(to_competitor, to_third)) & np.isfinite(nearest)
    sides = chooser.lead(target, competitor) * chooser.lead(target, third)
    is_between = (sides <= 0).all(axis=1) & (sides < 0).any(axis=1)
    return {
        "attraction": is_open & chooser.dominates(target, third),
        "compromise": all_open & is_between & is_even,
        "similarity": all_open & is_odd_one,
    }
