"""`neurovalue geometry`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import neurovalue as nv
from neurovalue.cli import options
from neurovalue.cli.terminal import progress_bars, save_report, say, say_how_read, say_report
from neurovalue.io._folder import check_writable
from neurovalue.wording import counted

if TYPE_CHECKING:
    from neurovalue.studies import GeometryResult


def geometry(
    files: options.Files,
    out: options.Out = Path("results/geometry"),
    column: options.Column = None,
    where: options.Where = None,
    tracked: options.Tracked = False,
    window_ms: Annotated[
        float | None,
        typer.Option(metavar="MS", help="The counting window, to turn rates in Hz into counts."),
    ] = None,
    bins: Annotated[int, typer.Option(metavar="N", help="The most value bins to use.")] = 25,
    pseudotrials: Annotated[int, typer.Option(metavar="N", help="Drawn in each bin.")] = 28,
    zscore: Annotated[
        bool, typer.Option("--zscore", help="Z-score each neuron before the PCA.")
    ] = False,
    decoy_ridge: Annotated[
        float, typer.Option(metavar="X", help="A ridge penalty for the held-out decoy decoders.")
    ] = 0.0,
    seed: options.Seed = None,
    resamples: options.Resamples = 1000,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
) -> None:
    """Test whether a neural population's code for value is curved.

    Give a row for each neuron and offer, with the columns neuron, value, and count or rate. Add session, trial and look if neurons were recorded together, and accepted to analyse accepted and rejected offers apart.
    """  # noqa: E501 (the help keeps line breaks)
    columns, wanted = options.column_names(column), options.conditions(where)
    check_writable(out, "geometry")
    with progress_bars("reading") as progress:
        result = nv.studies.geometry(
            files,
            columns=columns,
            where=wanted,
            tracked=tracked,
            window_ms=window_ms,
            bins=bins,
            pseudotrials=pseudotrials,
            zscore=zscore,
            decoy_ridge=decoy_ridge,
            n_resamples=resamples,
            rng=seed,
            workers=workers,
            scheduler=scheduler,
            checkpoint=checkpoint,
            progress=progress,
        )
    report = save_report(result, out, workers)
    _summarise(result)
    say_report(report, result.provenance)


def _summarise(result: "GeometryResult") -> None:
    say(result.verdict.headline, bold=True)
    say(result.verdict.explanation)
    for caution in result.verdict.cautions:
        say(f"Caution: {caution}")
    print()
    for paragraph in filter(None, (result.verdict.published, result.verdict.decoy)):
        say(paragraph)
        print()
    excluded = len({entry.neuron for entry in result.neurons.excluded})
    say(
        f"{counted(result.neurons.read, 'neuron')} read, {result.tuning.tuned} tuned for value, "
        f"{result.curvature.neurons} in the verdict, {excluded} left out of some analysis. "
        f"Seed {result.settings.seed}."
    )
    say_how_read(result.data.dropped, result.data.notes)
