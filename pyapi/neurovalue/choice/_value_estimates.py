"""From a peak of the likelihood to parameters with intervals, and what is wrong with them."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy import special

from neurovalue.choice._value import EXPONENT, GAMMA, PARAMETERS, natural
from neurovalue.choice._value_fit import Model, Peak
from neurovalue.results import Floats, result
from neurovalue.wording import fixed, number

LEAST_FOR_JACKKNIFE = 8
_MOST_CORRELATION = 0.98
_MOST_TRADE_OFF = 0.95  # of the exponent and gamma, which readers are likeliest to interpret
_MOST_ERROR = 1.0  # of a logarithm: the interval then spans a factor of 50
_AT_THE_END = 0.02  # along a flat ridge the search can stop just short
_JITTER = 1e-9


@result
class Parameters:
    """A gain x is worth x ** exponent, and a loss -loss_aversion × |x| ** exponent.

    A parameter that the gambles do not involve is NaN.
    """

    sensitivity: float
    """The log odds for a difference in value of 1, with amounts divided by the `unit`."""
    exponent: float
    gamma: float
    """The weights of the probabilities of gains. Below 1, small ones count for more."""
    loss_aversion: float
    loss_gamma: float
    bias: float
    """Log odds toward the first gamble."""


@result
class ProspectFit(Parameters):
    trials: int
    loglik: float
    intervals: Mapping[str, tuple[float, float]]
    """At 95%, for the parameters that were estimated. NaN where they would not hold."""
    correlation: float
    """Between the estimates of the exponent and of gamma."""
    flags: tuple[str, ...]


def words(name: str) -> str:
    return name.replace("_", " ")


def parameters(model: Model, at: Floats, involved: Floats) -> Parameters:
    """`involved` is 1 for a parameter that matters, and NaN for the others."""
    values = natural(model.rows(at)) * involved
    return Parameters(**dict(zip(PARAMETERS, values.tolist(), strict=True)))


def inverse(information: Floats) -> Floats:
    """What the choices say nothing of gets a huge variance."""
    eye = np.eye(information.shape[-1])
    return np.asarray(np.linalg.inv(information * (1 + 1e-12 * eye) + _JITTER * eye), np.float64)


def jackknife(people: Peak) -> Floats:
    """The covariance of a pooled fit, from one scoring step without each person in turn."""
    others = inverse(people.information.sum(axis=0) - people.information)
    steps = np.einsum("nij,nj->ni", others, people.gradient)
    return np.asarray(steps.T @ steps * (1 - 1 / len(steps)))


def estimate(
    model: Model,
    involved: Floats,
    at: Floats,
    loglik: float,
    trials: int,
    covariance: Floats,
    *,
    across: tuple[Floats, int] | None = None,
    shrunk: bool = False,
) -> ProspectFit:
    """`across` people, the intervals have another covariance, and degrees of freedom."""
    names, errors = [PARAMETERS[k] for k in model.free], np.sqrt(np.abs(covariance.diagonal()))
    correlations = covariance / np.outer(errors, errors)
    margin = 1.96 * errors
    if across:
        margin = special.stdtrit(across[1], 0.975) * np.sqrt(across[0].diagonal())
    endless = list(_endless(model, at, -math.inf if shrunk else loglik))
    vague = np.where(np.array(names) == "bias", errors > 10, errors > _MOST_ERROR)
    flags = endless or ([] if shrunk else list(_unidentified(names, vague, correlations)))
    # Along a ridge, intervals from one fit's curvature cover only about 80%.
    margin = np.where(vague | bool(endless if across else flags), np.nan, margin.clip(0, 50))
    ends = natural(model.rows(np.array([at - margin, at + margin])))[:, model.free]
    free = model.free.tolist()
    both = EXPONENT in free and GAMMA in free
    return ProspectFit(
        **vars(parameters(model, at, involved)),
        trials=trials,
        loglik=loglik,
        intervals={
            name: (low, high) for name, low, high in zip(names, *ends.tolist(), strict=True)
        },
        correlation=float(correlations[free.index(EXPONENT), free.index(GAMMA)])
        if both
        else math.nan,
        flags=tuple(flags),
    )


def _endless(model: Model, at: Floats, loglik: float) -> Iterator[str]:
    low, high = model.bounds
    if loglik > -1e-3:
        yield (
            "No maximum: the model can predict every choice, and does better the higher its "
            "sensitivity. The numbers are where the search stopped, and are not estimates."
        )
        return
    ends = [
        f"the {words(PARAMETERS[k])} {'falls to' if fell else 'rises to'} {number(value)}"
        for k, value, fell, rose in zip(
            model.free,
            natural(model.rows(at))[model.free],
            at < low + _AT_THE_END,
            at > high - _AT_THE_END,
            strict=True,
        )
        if fell or rose
    ]
    if ends:
        yield (
            f"No maximum: the fit is still improving as {' and '.join(ends)}, the end of the range "
            "searched. The numbers are where the search stopped, and are not estimates."
        )


def _unidentified(names: list[str], vague: Floats, correlations: Floats) -> Iterator[str]:
    if vague.any():
        listed = ", ".join(words(name) for name, bad in zip(names, vague, strict=True) if bad)
        yield f"Unidentified: these choices say next to nothing of the {listed}."
    sizes = np.abs(np.triu(correlations, 1))
    if len(names) > 2 and names[1:3] == ["exponent", "gamma"] and sizes[1, 2] > _MOST_TRADE_OFF:
        sizes[1, 2] = np.inf
    a, b = np.unravel_index(sizes.argmax(), sizes.shape)
    if sizes[a, b] > _MOST_CORRELATION:
        yield (
            f"Unidentified: the estimates of the {words(names[a])} and the {words(names[b])} "
            f"correlate at {fixed(correlations[a, b], 3)}. These pairs can hardly "
            "tell a change in one from a change in the other, so do not interpret either alone."
        )
