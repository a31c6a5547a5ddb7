"""Prospect theory: pooled, by person and with shrinkage, and against expected value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats, Result, result
from neurovalue.choice._choice_table import OTHERWISE, PAIR, ROLES, check_choices, normal_labels
from neurovalue.choice._gambles import Gambles
from neurovalue.choice._pairs import amounts
from neurovalue.choice._value import BIAS, PARAMETERS, SENSITIVITY, normal_fixed, normal_weighting
from neurovalue.choice._value_estimates import (
    LEAST_FOR_JACKKNIFE,
    Parameters,
    ProspectFit,
    estimate,
    inverse,
    is_tangled,
    jackknife,
    parameters,
)
from neurovalue.choice._value_fit import (
    Counts,
    Peak,
    Shrunk,
    ValueModel,
    evaluate,
    maximise,
    shrink,
)
from neurovalue.resampling import Resampler, Rng, single_threaded_blas
from neurovalue.stats._means import Estimate, mean_test
from neurovalue.tables import Dropped, Sheet, Where, bind

FOLDS = 5
LEAST_FOR_SHRINKAGE = 5
SUREST = 0.999
"""No held-out prediction is surer, or one slip against a separated fit would decide the score."""
THEORY = "prospect theory"
RIVALS = ("expected value", "expected value with a bias")


@result
class HeldOut:
    """How well a model predicts trials that it was not fitted to."""

    model: str
    level: str
    """pooled, person or shrunk."""
    loglik: float
    """For one trial, averaged over people. Guessing gives -0.693."""
    accuracy: float
    theory_advantage: Estimate | None
    """Prospect theory's `loglik` less this rival's, at the same level, tested across people."""


@result
class ProspectTheory(Result):
    """The fits of `prospect_theory`.

    Attributes
    ----------
    weighting : str
        The form of the probability weights.
    unit : float
        The largest amount, by which all are divided.
    pooled : ProspectFit
        One fit to everyone's choices.
    subjects : mapping
        Each person's own fit.
    shrunk : mapping
        Each person's fit, drawn toward the group as far as their choices leave it open.
    typical : Parameters or None
        The group's centre, toward which they are drawn. Both need five people.
    held_out : tuple of HeldOut
        How well this model and expected value predict trials that were not fitted.
    dropped : tuple of Dropped
        How many rows were left out, by reason.
    notes : tuple of str
        What was assumed about the input.

    Examples
    --------
    >>> import neurovalue as nv
    >>> table = nv.simulate.risky_choice(people=2, observer="prospect", rng=1).trials
    >>> list(nv.choice.prospect_theory(table, rng=1).subjects)
    ['sim1', 'sim2']
    """

    weighting: str
    unit: float
    pooled: ProspectFit
    subjects: Mapping[str, ProspectFit]
    shrunk: Mapping[str, ProspectFit]
    typical: Parameters | None
    held_out: tuple[HeldOut, ...]
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()


def _levels(model: ValueModel, pooled: Counts, own: Counts) -> tuple[Peak, Peak, Shrunk | None]:
    people = len(own.yes) // len(pooled.yes)
    together = maximise(model, pooled)
    if people == 1:
        return together, together, None
    apart = maximise(model, own, together.at.repeat(people, axis=0))
    if people < LEAST_FOR_SHRINKAGE:
        return together, apart, None
    return together, apart, shrink(model, own, together.at)


def _score(model: ValueModel, at: Floats, test: Counts) -> Floats:
    """Each person's held-out log-likelihood and accuracy for one trial, as (2, people)."""
    odds = test.outcomes.log_odds(model.rows(at), model.weighting)[0]
    chance = special.expit(odds).clip(1 - SUREST, SUREST)
    no = test.trials - test.yes
    loglik = test.yes * np.log(chance) + no * np.log1p(-chance)
    right = (test.trials + np.sign(odds) * (test.yes - no)) / 2
    sums = (
        np.array([loglik, right, test.trials]).reshape(3, FOLDS, -1, no.shape[1]).sum(axis=(1, 3))
    )
    return np.asarray(sums[:2] / sums[2])


def fit_prospects(
    gambles: Gambles, weighting: str, fixed: Mapping[str, float], bias: bool, resampler: Resampler
) -> ProspectTheory:
    people = len(gambles.names)
    held = gambles.folds(FOLDS, resampler.generator("folds"))
    sets = held != np.arange(-1, FOLDS)[:, None]  # all trials, then all but each fold
    pooled = gambles.pooled(sets)
    own = gambles.by_person(sets)
    test = gambles.by_person(~sets[1:])
    place = np.arange(len(PARAMETERS))
    wanted = gambles.outcomes.relevant(weighting)
    wanted[BIAS] = bias
    models = {
        THEORY: ValueModel.of(weighting, fixed, wanted),
        RIVALS[0]: ValueModel.of("linear", {}, place == SENSITIVITY),
        RIVALS[1]: ValueModel.of("linear", {}, (place == SENSITIVITY) | (place == BIAS)),
    }
    fits = {}
    scores = {}
    for name in resampler.each(list(models), "prospect theory"):
        together, apart, shrunk = fits[name] = _levels(models[name], pooled, own)
        levels = {"pooled": together.at.repeat(people, axis=0)}
        levels |= {"person": apart.at} if people > 1 else {}
        levels |= {"shrunk": shrunk.peak.at} if shrunk else {}
        for level, at in levels.items():
            scores[level, name] = _score(models[name], at[people:], test)
    held_out = (
        HeldOut(
            model=name,
            level=level,
            loglik=float(score[0].mean()),
            accuracy=float(score[1].mean()),
            theory_advantage=None
            if name == THEORY
            else mean_test(scores[level, THEORY][0] - score[0]),
        )
        for (level, name), score in sorted(
            scores.items(), key=lambda item: list(levels).index(item[0][0])
        )
    )
    model = models[THEORY]
    together, apart, shrunk = fits[THEORY]
    involved = np.where(wanted, 1, np.nan)
    trials = np.bincount(gambles.person).tolist()
    across = None
    tangled = is_tangled(model, pooled.take(np.arange(1)))
    if people >= LEAST_FOR_JACKKNIFE:
        each = evaluate(model, own.take(np.arange(people)), together.at[:1].repeat(people, axis=0))
        across = jackknife(each), people - 1

    def each_person(peak: Peak, covariance: Floats, shrunk: bool) -> dict[str, ProspectFit]:
        rows = zip(gambles.names, peak.at, peak.loglik.tolist(), trials, covariance, strict=False)
        return {
            name: estimate(model, involved, *row, tangled=tangled, shrunk=shrunk)
            for name, *row in rows
        }

    return ProspectTheory(
        weighting=weighting,
        unit=gambles.unit,
        pooled=estimate(
            model,
            involved,
            together.at[0],
            float(together.loglik[0]),
            sum(trials),
            inverse(together.information[0]),
            tangled=tangled,
            across=across,
        ),
        subjects=each_person(apart, inverse(apart.information[:people]), False),
        shrunk=each_person(shrunk.peak, shrunk.covariance, True) if shrunk else {},
        typical=parameters(model, shrunk.centre[0], involved) if shrunk else None,
        held_out=tuple(held_out),
    )


def prospect_theory(
    table: pd.DataFrame,
    *,
    weighting: str = "prelec",
    exponent: float | None = None,
    gamma: float | None = None,
    loss_aversion: float | None = None,
    loss_gamma: float | None = None,
    bias: bool = False,
    choice_labels: Sequence[object] | None = None,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    rng: Rng = None,
) -> ProspectTheory:
    """Fit cumulative prospect theory to choices between gambles, which may hold losses.

    Every row is fitted, and nobody is excluded. A parameter that is given is held at that value.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each trial, with the columns subject, p1, m1, p2, m2 and choice. The first gamble
        pays m1 with probability p1, and otherwise else1, which is 0 without that column. The second
        is alike. A loss is a negative amount, and a sure amount has probability 1.
    weighting : str, default "prelec"
        "prelec", "tversky-kahneman" or "linear".
    exponent : float, optional
        The power of the utility function.
    gamma : float, optional
        The curvature of the probability weights.
    loss_aversion : float, optional
        How many times as much a loss counts as a gain of the same size.
    loss_gamma : float, optional
        The curvature of the weights for losses.
    bias : bool, default False
        Whether to add a constant leaning toward the first gamble.
    choice_labels : sequence of object, optional
        What the choice column says for the first and the second gamble. By default, 1 and 2.
    columns : mapping, optional
        Your column's name for any role.
    where : mapping, optional
        Keeps the rows that have the given value, or one of the given values, in each column.
    rng : int or numpy.random.Generator, optional
        Deals the trials into folds for the comparison with expected value.

    Returns
    -------
    ProspectTheory
        The pooled fit, each person's, and those drawn toward the group.

    Examples
    --------
    >>> import neurovalue as nv
    >>> table = nv.simulate.risky_choice(people=6, observer="prospect", rng=1).trials
    >>> theory = nv.choice.prospect_theory(table, gamma=0.75, rng=1)
    >>> round(theory.pooled.exponent, 1)
    0.6
    """
    weighting = normal_weighting(weighting)
    resampler = Resampler.create(rng, 1)
    fixed = normal_fixed(
        weighting,
        exponent=exponent,
        gamma=gamma,
        loss_aversion=loss_aversion,
        loss_gamma=loss_gamma,
    )
    labels = normal_labels(choice_labels)
    checked = check_choices(bind([Sheet.of(table)], ROLES, columns, where), labels)
    numbers = checked.numbers
    subjects = checked.labels["subject"]
    pairs = np.column_stack([numbers[role] for role in PAIR])
    otherwise = np.column_stack([numbers.get(role, np.zeros(len(checked))) for role in OTHERWISE])
    if not (amounts(pairs).any() or otherwise.any()):
        raise InputError("Every amount is 0, so there is nothing to choose. Check m1 and m2.")
    gambles = Gambles.of(subjects.names, subjects.codes, pairs, otherwise, numbers["first"])
    with single_threaded_blas():
        fitted = fit_prospects(gambles, weighting, fixed, bool(bias), resampler)
    return replace(fitted, dropped=checked.dropped, notes=checked.notes)
