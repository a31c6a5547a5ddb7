"""A person's regressors, and the models that they make: the paper's five, and the user's own."""

import functools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.fmri._contrasts import OWN_MODEL, Contrast
from neurovalue.fmri._events import Events
from neurovalue.games import design_starts, luck_scores

GAMES = {"skill": "sk", "luck": "lk"}
PAPER_COLUMNS = ("score", "relative_score", "subtracted", "disappointed", "unlucky")
HIGH_WIN_POINTS = 3
WIN_S = 3.0
_WINS = ("high_skill", "low_skill", "high_luck", "low_luck")
TOPS = ("top_skill", "notop_skill", "top_luck", "notop_luck")
SUBTRACTIONS = ("sk_subtract", "lk_subtract")

PAPER_CONTRASTS = {
    "relative_score": Contrast(
        "parametric",
        {"sk_rscore:relative_score": 1, "lk_rscore:relative_score": -1},
        "Relative score, in skill less luck",
    ),
    "top": Contrast(
        "categorical", dict(zip(TOPS, (1, -1, -1, 1), strict=True)), "Being top, in skill less luck"
    ),
    "high_win": Contrast(
        "high_win", dict(zip(_WINS, (0.5, -0.5, 0.5, -0.5), strict=True)), "High less low wins"
    ),
    "high_win_skill": Contrast(
        "high_win", dict(zip(_WINS, (1, -1, -1, 1), strict=True)), "High wins, in skill less luck"
    ),
    "prediction_error": Contrast(
        "prediction_error",
        {"sk_rscore:prediction_error": 0.5, "lk_rscore:prediction_error": 0.5},
        "Prediction error of relative score",
    ),
    "subtraction": Contrast(
        "subtraction",
        dict(zip(SUBTRACTIONS, (1, -1), strict=True)),
        "Subtraction, in skill less luck",
    ),
}


@dataclass(frozen=True)
class Regressor:
    rows: NDArray[np.intp]
    """Of the events."""
    duration: Floats
    height: Floats


@dataclass(frozen=True)
class Models:
    regressors: Mapping[str, Regressor]
    """An empty condition has none, and nor has a modulator that does not vary."""
    terms: Mapping[str, list[str]]
    """Each model's regressors."""
    lacking: Mapping[str, str]
    """The column without which a model would be another."""


def is_the_papers(kinds: Collection[str]) -> bool:
    return "sk_rscore" in kinds and "lk_rscore" in kinds


@functools.cache
def expected_best_other(game: str) -> float:
    """The mean of the higher of two scores, in the experiment's design."""
    chances = design_starts().skill_scores if game == "skill" else luck_scores()
    return sum(max(a, b) * p * q for a, p in chances.items() for b, q in chances.items())


def prediction_errors(score: Floats, relative: Floats, expected: float) -> Floats:
    """Relative score less its forecast, which takes the best other's mean in earlier games."""
    best = score - relative
    earlier = np.cumsum(~np.isnan(best)) - ~np.isnan(best)
    totals = np.nancumsum(best) - np.nan_to_num(best)
    return np.asarray(np.where(earlier, totals / np.maximum(earlier, 1), expected) - best)


def with_prediction_errors(events: Events) -> Events:
    """Of all that a person played, even in runs that are left out."""
    errors = events.column("score").copy()
    for game, prefix in GAMES.items():
        rows = events.kind == f"{prefix}_rscore"
        score, relative = (events.column(name)[rows] for name in ("score", "relative_score"))
        errors[rows] = prediction_errors(score, relative, expected_best_other(game))
    return replace(events, numbers={**events.numbers, "prediction_error": errors})


def models_of(events: Events, own: Iterable[Contrast], paper: bool) -> Models:
    made = dict[str, Regressor]()
    lacking = dict[str, str]()

    def add(name: str, rows: NDArray[np.bool_], seconds: float | None = None) -> str:
        if n := int(rows.sum()):
            duration = events.duration[rows] if seconds is None else np.full(n, seconds)
            made[name] = Regressor(np.flatnonzero(rows), duration, np.ones(n))
        return name

    def modulate(kind: str, column: str) -> str:
        rows = np.flatnonzero(events.kind == kind)
        values = events.column(column)[rows]
        if len(set(values[~np.isnan(values)])) > 1:
            centred = np.nan_to_num(values - np.nanmean(values))
            made[f"{kind}:{column}"] = Regressor(rows, events.duration[rows], centred)
        return f"{kind}:{column}"

    plain = [add(kind, events.kind == kind) for kind in events.kinds]
    slopes = (term.rpartition(":") for each in own for term in each.weights if term not in plain)
    terms = {OWN_MODEL: [*plain, *(modulate(kind, column) for kind, _, column in slopes if kind)]}
    if paper:
        terms |= {each.model: list(plain) for each in PAPER_CONTRASTS.values()}
        score = events.column("score")
        relative = events.column("relative_score")
        for game, prefix in GAMES.items():
            shown = f"{prefix}_rscore"
            won = f"{prefix}_score"
            at_all = events.kind == shown
            at_own = events.kind == won
            if at_all.any() and np.isnan(score[at_all]).all():
                lacking |= dict.fromkeys(("parametric", "prediction_error", "high_win"), "score")
            terms["parametric"] += [modulate(shown, "score"), modulate(shown, "relative_score")]
            terms["prediction_error"] += [
                modulate(shown, "score"),
                modulate(shown, "prediction_error"),
            ]
            terms["categorical"] = [
                *(term for term in terms["categorical"] if term != shown),
                add(f"top_{game}", at_all & (relative > 0)),
                add(f"notop_{game}", at_all & (relative <= 0)),
                add(f"{shown}_unknown", at_all & np.isnan(relative)),
            ]
            terms["high_win"] = [
                *(term for term in terms["high_win"] if term != won),
                add(f"high_{game}", at_own & (score >= HIGH_WIN_POINTS), WIN_S),
                add(f"low_{game}", at_own & (score < HIGH_WIN_POINTS), WIN_S),
                add(f"{won}_unknown", at_own & np.isnan(score), WIN_S),
            ]
    present = {name: [t for t in dict.fromkeys(each) if t in made] for name, each in terms.items()}
    return Models(made, present, lacking)
