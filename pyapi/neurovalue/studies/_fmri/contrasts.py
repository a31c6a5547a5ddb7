"""Which contrasts a study makes, and whether its events allow them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.fmri._contrasts import OWN_MODEL, Contrast, parse
from neurovalue.fmri._design import DesignMatrix, Inestimable
from neurovalue.fmri._events import joined
from neurovalue.fmri._models import GAMES, PAPER_COLUMNS, PAPER_CONTRASTS, is_the_papers
from neurovalue.studies._fmri.sample import ScannedSubject
from neurovalue.tables._sheet import quoted

Contrasts = Mapping[str, str] | Sequence[str] | str
MOST_CONTRASTS = 30


def named_expressions(contrasts: Contrasts | None) -> dict[str, str]:
    """Each under a name that can be part of a file's."""
    if isinstance(contrasts, Mapping):
        pairs = list(contrasts.items())
    else:
        texts = [contrasts] if isinstance(contrasts, str) else contrasts or ()
        pairs = [text.rpartition("=")[::2] for text in map(str, texts)]
    named: dict[str, str] = {}
    for given, text in pairs:
        name = file_word(given) if str(given).strip() else _word_for(str(text))
        if name in named:
            raise InputError(f"Two contrasts are called {name}. Name them, as in NAME='a - b'.")
        named[name] = str(text)
    return named


def _word_for(expression: str) -> str:
    return file_word(re.sub(r"\s[-−]\s", " minus ", expression))


def file_word(text: object) -> str:
    return re.sub(r"\W+", "_", str(text).casefold()).strip("_")[:48] or "unnamed"


def choose_contrasts(
    subjects: Sequence[ScannedSubject], expressions: Mapping[str, str]
) -> tuple[dict[str, Contrast], bool]:
    """The paper's if the events are its own, then the user's. Failing both, each condition."""
    events = joined([subject.events for subject in subjects])
    paper = is_the_papers(events.kinds)
    kinds = events.kinds
    spelt: dict[str, str] = {}
    for kind in kinds:
        if spelt.setdefault(kind.casefold(), kind) != kind:
            raise InputError(
                f"The events have both {quoted(kind)} and {quoted(spelt[kind.casefold()])}. Spell "
                "one condition alike everywhere, and give two conditions different names."
            )
    own = {name: parse(text, kinds, events.numbers) for name, text in expressions.items()}
    for name in (name for name in own if name != _word_for(expressions[name])):
        own[name] = replace(own[name], title=name)
    if paper and (taken := own.keys() & PAPER_CONTRASTS.keys()):
        raise InputError(f"{min(taken)} is one of the paper's contrasts. Give yours another name.")
    if not (paper or own):
        words = Counter(map(file_word, kinds))
        for k, kind in enumerate(kinds, 1):
            name = file_word(kind)
            if words[name] > 1:
                name += f"_{k}"
            own[name] = Contrast(OWN_MODEL, {kind: 1})
    if len(own) > MOST_CONTRASTS:
        raise InputError(
            f"That makes {len(own):,} contrasts. Name up to {MOST_CONTRASTS} with "
            f"{option('contrasts')}."
        )
    return {**(PAPER_CONTRASTS if paper else {}), **own}, paper


def check_own(
    subject: ScannedSubject, design: DesignMatrix, contrasts: Mapping[str, Contrast]
) -> None:
    """By chance a person may lack one of the paper's conditions, but not one of the user's."""
    for contrast in (each for each in contrasts.values() if each.model == OWN_MODEL):
        try:
            design.vector(contrast)
        except Inestimable as why:
            raise InputError(
                f"The contrast {quoted(contrast.expression)} cannot be estimated for subject "
                f"{quoted(subject.label)}: {why}. Check the events and {option('columns')}, choose "
                f"with {option('contrasts')}, or leave the person out with {option('without')}."
            ) from None


def gaps(
    subjects: Sequence[ScannedSubject], contrasts: Mapping[str, Contrast], paper: bool
) -> Iterator[str]:
    """Notes on empty cells that the models and tests meet, and on runs without a condition."""
    events = joined([subject.all_events for subject in subjects])
    shown = np.isin(events.kind, [f"{prefix}_rscore" for prefix in GAMES.values()])
    for column in PAPER_COLUMNS if paper else ():
        if n := int(np.isnan(events.column(column)[shown]).sum()):
            yield (
                f"Of {shown.sum():,} events sk_rscore and lk_rscore, {n:,} have no {column}. They "
                "stay out of its means and slopes. An empty cell does not count as 0."
            )
    for term in {t: 1 for c in contrasts.values() if c.model == OWN_MODEL for t in c.weights}:
        kind, _, column = (term, "", "") if term in events.kinds else term.rpartition(":")
        if column and (n := int(np.isnan(events.column(column)[events.kind == kind]).sum())):
            yield f"{counted(n, 'event')} of {kind} without a {column} stayed out of that slope."
        if n := sum(kind not in run.events.kinds for each in subjects for run in each.runs):
            yield f"The condition {kind} is absent from {counted(n, 'run')}."
