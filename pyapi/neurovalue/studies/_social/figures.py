"""Figures 1B and 1C, the supplement's Figure 4, and the adjusted model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from neurovalue._wording import number
from neurovalue.presentation._canvas import Canvas, Drawings
from neurovalue.presentation._style import HIGH, LOW, blank
from neurovalue.social._curves import GameCurve, Points
from neurovalue.studies._social.result import SocialResult

_GAMES = {"skill": HIGH, "luck": LOW}
_RATINGS = {"disappointed": "#1b1f24", "unlucky": "#009e73"}


def _bars(
    panel: Axes, points: Points, colour: str, label: str, shift: float, scale: int = 1
) -> None:
    mean, error = scale * np.array([(e.mean, e.standard_error) for e in points.means]).T
    x = np.arange(len(mean)) + shift
    panel.vlines(x, mean - error, mean + error, colour, lw=0.8)
    panel.plot(x[~np.isnan(mean)], mean[~np.isnan(mean)], "o-", color=colour, label=label)


def _bins(panel: Axes, curve: GameCurve, label: str) -> None:
    names = [number(a) if a == b else f"{number(a)} to {number(b)}" for a, b in curve.bins]
    panel.set_xticks(range(len(names)), names)
    panel.set(xlabel=label, xlim=(-0.4, len(names) - 0.6))


def ratings(result: SocialResult, canvas: Canvas) -> None:
    panels = canvas.grid(1, 2, 1.7)
    for panel, game in zip(panels, _GAMES, strict=True):
        for k, name in enumerate(result.ratings):
            curve = result.curves[name]
            _bars(panel, getattr(curve, game), _RATINGS[name], name, 0.06 * k - 0.03)
            _bins(panel, curve, "Relative score, by quintile")
        panel.set(title=f"Games of {game}", ylabel="Mean rating", ylim=(0, 10))
    panels[0].legend()


def subtraction(result: SocialResult, canvas: Canvas) -> None:
    (deciding, amounts) = canvas.grid(1, 2, 1.7)
    for k, (game, colour) in enumerate(_GAMES.items()):
        shift = 0.05 * k - 0.025
        _bars(deciding, getattr(result.curves["subtracts"], game), colour, game, shift, 100)
        _bars(amounts, getattr(result.curves["subtracted"], game), colour, game, shift)
    _bins(deciding, result.curves["subtracts"], "Best other score, by third")
    _bins(amounts, result.curves["subtracted"], "Relative score, by quintile")
    deciding.set(title="The decision", ylabel="Subtracted (% of trials)", ylim=(-2, 102))
    amounts.set(title="The amount", ylabel="Mean points, with 0 for none")
    amounts.set_ylim(bottom=0)
    deciding.legend()


def adjusted(result: SocialResult, canvas: Canvas) -> None:
    (fitted, people) = canvas.grid(1, 2, 1.7)
    if effects := result.effects:
        for game, colour in _GAMES.items():
            x = effects.best_other
            y = 100 * effects.fitted[game]
            low, high = getattr(result.data, game).best_other_range
            seen = (x >= low) & (x <= high)
            fitted.plot(x, y, ":", color=colour)
            fitted.plot(x[seen], y[seen], color=colour, label=game)
        fitted.set(title="The adjusted model", xlabel="Best other score", ylim=(0, 100))
        fitted.set(ylabel="Chance of subtracting (%)")
        fitted.legend()
    else:
        blank(fitted, "The adjusted model")
    rates = np.sort([100 * person.subtraction_rate for person in result.people])
    people.plot(np.arange(len(rates)) + 1, rates, "o", color=_RATINGS["disappointed"])
    people.set(title="Each person", xlabel="People, in order", ylim=(-2, 102), xticks=[])
    people.set(ylabel="Subtracted (% of trials)")


def drawings(result: SocialResult) -> Drawings:
    draw: Drawings = {
        "adjusted": partial(adjusted, result),
        "subtraction": partial(subtraction, result),
    }
    if result.ratings:
        draw["ratings"] = partial(ratings, result)
    return draw


EXAMPLE = """
>>> table = nv.simulate.skill_luck(triads=20, rng=1).trials
>>> result = nv.studies.social(table, n_resamples=19, rng=1)
"""
FIGURES = {
    "adjusted": "Draw the adjusted model of subtracting, and each person's rate.",
    "subtraction": "Draw the decision to subtract, and the amount (Figures 1C and S4).",
    "ratings": "Draw the ratings of disappointment and bad luck (Figure 1B).",
}
