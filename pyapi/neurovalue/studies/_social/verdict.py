"""The `social` study's findings, in plain words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from neurovalue.social.effects import Effect, Effects
from neurovalue.social.models import MAIN, MERIT, PUBLISHED, SIGNALLING, Model
from neurovalue.stats.means import Estimate
from neurovalue.studies._social.result import Data, Person, Principle, Verdict
from neurovalue.wording import counted, fixed, limits, number, p_equals, people, percent

_ALPHA = 0.05
LEAST_PEOPLE = 8
_HEADLINES = {
    "supported": "support the {} principle",
    "reversed": "contradict the {} principle",
    "none": "show no clear evidence for the {} principle",
}


def _direction(estimate: Estimate) -> int:
    return int(math.copysign(1, estimate.mean)) if estimate.pvalue <= _ALPHA else 0


def _told(estimate: Estimate, unit: str) -> str:
    return (
        f"{number(estimate.mean)} {unit}, 95% interval {limits(estimate.interval)}, "
        f"{p_equals(estimate.pvalue)}"
    )


def _points(effect: Effect) -> str:
    low, high = (fixed(100 * end, 1) for end in effect.interval)
    return f"{fixed(100 * effect.size, 1)} percentage points ({low} to {high})"


def _principle(estimate: Estimate, expected: int, sentence: str, words: Sequence[str]) -> Principle:
    """`words` fill the sentence when the principle is reversed, unclear, and supported."""
    agrees = _direction(estimate) * expected
    finding = ("reversed", "none", "supported")[agrees + 1]
    caution = " People who differ more in skill than in luck can also give this." * (agrees < 0)
    return Principle(finding=finding, text=sentence.format(words[agrees + 1]) + caution)


def _why_untested(model: Model | None, skipped: Mapping[str, str]) -> str | None:
    if model is None:
        return f"There is no model, because {skipped[MAIN]}."
    if math.isnan(model.terms[MERIT].robust.pvalue):
        return model.flags[-1]
    if model.people < LEAST_PEOPLE:
        return f"A test needs at least {LEAST_PEOPLE} people, and there are {model.people}."
    return None


def verdict(
    models: Mapping[str, Model], skipped: Mapping[str, str], effects: Effects | None, data: Data
) -> Verdict:
    overall = (
        f"People subtracted in {percent(data.skill.subtraction_rate)} of skill games and "
        f"{percent(data.luck.subtraction_rate)} of luck games."
    )
    if (why := _why_untested(models.get(MAIN), skipped)) or effects is None:
        headline = "The merit and signalling principles could not be tested."
        merit = signalling = Principle(finding="untested", text=why or "")
    else:
        merit, signalling = _principles(models[MAIN], effects, data)
        findings = {"merit": merit.finding, "signalling": signalling.finding}
        headline = (
            f"The data {', and '.join(_HEADLINES[f].format(n) for n, f in findings.items())}."
        )
        if merit.finding == signalling.finding:
            both = (
                "merit or the signalling" if merit.finding == "none" else "merit and the signalling"
            )
            headline = f"The data {_HEADLINES[merit.finding].format(both)}."
        overall += (
            " At the same scores, and where there was something to take, a skill game changes the "
            f"chance of subtracting by {_points(effects.skill)} on average."
        )
    return Verdict(
        headline=headline,
        merit=merit,
        signalling=signalling,
        overall=overall,
        published=_published(models.get(PUBLISHED), data),
        feelings=_feelings(models),
    )


def _principles(model: Model, effects: Effects, data: Data) -> tuple[Principle, Principle]:
    merit, signalling = (model.terms[name].robust for name in (MERIT, SIGNALLING))
    return (
        _principle(
            merit,
            -1,
            "Merit: where scores are low, people were {} likely to subtract after skill than after "
            f"luck ({_told(merit, 'in log-odds')}). As in the paper, that is the model's value at "
            "scores of 0, and the lowest score to take from in a skill game was "
            f"{number(data.skill.best_other_range[0])}.",
            ("more", "not clearly less", "less"),
        ),
        _principle(
            signalling,
            1,
            "Signalling: as the best other score rose, the odds of subtracting rose {} in skill "
            f"than in luck ({_told(signalling, 'in log-odds a point')}). A point adds "
            f"{_points(effects.point_in_skill)} to the chance in skill, and "
            f"{_points(effects.point_in_luck)} in luck.",
            ("more slowly", "not clearly faster", "faster"),
        ),
    )


def _published(model: Model | None, data: Data) -> str:
    if model is None or math.isnan(model.loglik):
        return "The published model (Table 7, model 2) could not be fitted."
    merit, signalling = model.terms[MERIT], model.terms[SIGNALLING]
    text = (
        f"As published (Table 7, model 2), skill is {number(merit.coef)} "
        f"({p_equals(merit.pvalue)}), and its interaction with the best other score "
        f"{number(signalling.coef)} ({p_equals(signalling.pvalue)})."
    )
    if forced := data.skill.nothing_to_take:
        text += (
            f" That model counts {counted(forced, 'skill game')} and "
            f"{counted(data.luck.nothing_to_take, 'luck game')} with nothing to take as decisions "
            "not to subtract, which can favour both principles."
        )
    return text


def _feelings(models: Mapping[str, Model]) -> tuple[str, ...]:
    sentences = []
    for name, term, sentence, words in (
        (
            f"{MAIN}_disappointed",
            SIGNALLING,
            "Another's higher score added {} to disappointment in skill than in luck",
            ("less", "not clearly more", "more"),
        ),
        (
            f"{MAIN}_unlucky",
            SIGNALLING,
            "Another's higher score added {} to feeling unlucky in skill than in luck",
            ("less", "not clearly less", "more"),
        ),
        (
            "table9_m1",
            "skill",
            "People were {} likely to expect a subtraction after skill than after luck",
            ("less", "not clearly less", "more"),
        ),
    ):
        if (model := models.get(name)) and model.people >= LEAST_PEOPLE:
            estimate = model.terms[term].robust
            unit = "in log-odds" if model.kind == "logit" else "a point"
            if not math.isnan(estimate.pvalue):
                said = sentence.format(words[_direction(estimate) + 1])
                sentences.append(f"{said} ({_told(estimate, unit)}).")
    return tuple(sentences)


def flags(
    models: Mapping[str, Model], skipped: Mapping[str, str], everybody: Sequence[Person]
) -> tuple[str, ...]:
    found = []
    if never := sum(person.subtraction_rate == 0 for person in everybody):
        found.append(
            f"Of {people(len(everybody))}, {never:,} never subtracted. They stay in the models."
        )
    by_text = defaultdict(list)
    for name, why in skipped.items():
        by_text[f"Skipped, because {why}."].append(name)
    for name, model in models.items():
        for flag in model.flags:
            if "had only the outcome" not in flag and (name == MAIN or "resamples" not in flag):
                by_text[flag].append(name)
    return (*found, *(f"{', '.join(names)}: {text}" for text, names in by_text.items()))
