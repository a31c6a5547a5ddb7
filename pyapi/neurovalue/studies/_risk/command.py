"""`neurovalue risk`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from neurovalue import studies
from neurovalue.io._folder import check_writable
from neurovalue.presentation import _options as options
from neurovalue.presentation._terminal import progress_bars, say, say_how_read, say_report
from neurovalue.studies._saving import save_report

_GIVEN = "A value from another study, to hold in prospect theory. Fitted by default."


def command(
    files: options.Files,
    out: options.Out = Path("results/risk"),
    column: options.Column = None,
    where: options.Where = None,
    encoding: options.Encoding = None,
    participants: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A row for each person, for cohorts and covariates."),
    ] = None,
    covariate: options.Covariate = None,
    choice_labels: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="What the choice column says for prospects 1 and 2, or for accepting and "
            "refusing. By default 1,2.",
        ),
    ] = None,
    lapse: Annotated[
        str,
        typer.Option(
            metavar="X|fit",
            help="For people's own fits: the share of trials answered at random, or fit.",
        ),
    ] = "0",
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="COHORT", help="To compare with. By default the controls, or the first."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="VISIT", help="To compare with. By default one like pre, or the first."
        ),
    ] = None,
    anticipation_ms: Annotated[
        float, typer.Option(metavar="MS", help="An answer that comes sooner is an anticipation.")
    ] = 150,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Keep people who fail the control trials.")
    ] = False,
    weighting: Annotated[
        str, typer.Option(metavar="KIND", help="prelec, tversky-kahneman or linear.")
    ] = "prelec",
    exponent: Annotated[float | None, typer.Option(metavar="X", help=_GIVEN)] = None,
    gamma: Annotated[float | None, typer.Option(metavar="X", help=_GIVEN)] = None,
    seed: options.Seed = None,
    resamples: options.Resamples = 1000,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
) -> None:
    """Measure sensitivity and bias in risky choice, for a group or one person.

    Give a row for each trial, with the columns subject, p1, m1, p2, m2 (each prospect's probability and amount) and choice. For 50/50 gambles that are accepted or refused, give gain and loss in place of those four. Add cohort, visit and version to compare them.
    """  # noqa: E501 (the help keeps line breaks)
    columns = options.column_names(column)
    wanted = options.conditions(where)
    check_writable(out, "risk")
    with progress_bars("reading") as progress:
        result = studies.risk(
            files,
            columns=columns,
            where=wanted,
            encoding=encoding,
            participants=participants,
            covariates=covariate,
            choice_labels=choice_labels,
            lapse=_number_or_word(lapse),
            reference=reference,
            baseline=baseline,
            anticipation_ms=anticipation_ms,
            keep_failed=keep_failed,
            weighting=weighting,
            exponent=exponent,
            gamma=gamma,
            n_resamples=resamples,
            rng=seed,
            workers=workers,
            scheduler=scheduler,
            checkpoint=checkpoint,
            progress=progress,
        )
    report = save_report(result, out, workers)
    verdict = result.verdict
    say(verdict.headline, bold=True)
    for paragraph in filter(None, (verdict.explanation, *verdict.comparisons, verdict.published)):
        say(paragraph)
        print()
    say(f"{verdict.prospect} Seed {result.settings.seed}.")
    for flag in result.flags:
        say(f"Flag: {flag}")
    say_how_read(result.data.dropped, result.data.notes)
    say_report(report, result.provenance)


def _number_or_word(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text
