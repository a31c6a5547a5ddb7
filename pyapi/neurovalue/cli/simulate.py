"""`neurovalue simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import neurovalue as nv
from neurovalue.cli import options
from neurovalue.cli.terminal import say, say_path
from neurovalue.io.folder import check_writable, publish
from neurovalue.wording import counted, percent

TRUTH_FORMAT_VERSION = 1

app = typer.Typer(no_args_is_help=True, help="Simulate an experiment with a known truth.")


def _option(panel: str, text: str, metavar: str = "X") -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


@app.command()
def menu_search(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for looks.csv, counts.csv and truth.json.")
    ] = Path("results/menu-search"),
    sessions: Annotated[int, _option("Size", "Sessions.", "N")] = 86,
    trials: Annotated[int, _option("Size", "Trials in each session.", "N")] = 500,
    neurons: Annotated[int, _option("Size", "Neurons, shared out among the sessions.", "N")] = 122,
    threshold: Annotated[float, _option("Forager", "Offers above it are taken at once.")] = 0.55,
    noise: Annotated[float, _option("Forager", "In judging values, which run 0 to 1.")] = 0.07,
    compare: Annotated[float, _option("Forager", "The chance of stopping to compare.")] = 0.15,
    decoy: Annotated[float, _option("Forager", "How a better worst offer helps. Try 5.")] = 0.0,
    curvature: Annotated[float, _option("Neurons", "From 0 (linear) to 2.")] = 1.0,
    tuning: Annotated[float, _option("Neurons", "The spread of the slopes on value.")] = 0.22,
    fano: Annotated[float, _option("Neurons", "Over-dispersion. 1 is Poisson.")] = 1.5,
    shared_gain: Annotated[float, _option("Neurons", "Noise that a session shares.")] = 0.1,
    drift: Annotated[float, _option("Neurons", "The same, but slow.")] = 0.1,
    seed: options.Seed = None,
) -> None:
    """Simulate a forager in the menu-search task, and neurons that see its offers."""
    from neurovalue.results import to_json

    check_writable(out)
    made = nv.simulate.menu_search(
        sessions=sessions,
        trials=trials,
        threshold=threshold,
        noise=noise,
        compare=compare,
        decoy=decoy,
        neurons=neurons,
        curvature=curvature,
        tuning=tuning,
        fano=fano,
        shared_gain=shared_gain,
        drift=drift,
        rng=seed,
    )
    truth = {"format_version": TRUTH_FORMAT_VERSION, "task": "menu-search", **to_json(made.truth)}
    files = {
        "looks.csv": made.looks.to_csv(index=False, lineterminator="\n"),
        "counts.csv": made.counts.to_csv(index=False, lineterminator="\n"),
        "truth.json": json.dumps(truth, indent=1) + "\n",
    }
    publish(out, files, ())
    say(
        f"Simulated {counted(sessions, 'session')} of {counted(trials, 'trial')} "
        f"({counted(len(made.looks), 'look')}), {'with a' if decoy else 'without any'} decoy "
        f"effect, and {counted(neurons, 'neuron')} with a true bend of "
        f"{percent(round(made.truth['bend'], 4))}. Seed {made.truth['seed']}."
    )
    say("Give looks.csv to `neurovalue search`, and counts.csv to `neurovalue geometry`.")
    say_path("Folder", out)
