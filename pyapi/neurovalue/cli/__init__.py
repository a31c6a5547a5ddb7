"""Private. The command line. Heavy imports wait for a command, so that --help answers at once."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

import neurovalue
from neurovalue.cli import power, rig, simulate
from neurovalue.cli.counts import counts
from neurovalue.cli.demo import demo
from neurovalue.cli.fmri import fmri
from neurovalue.cli.geometry import geometry
from neurovalue.cli.risk import risk
from neurovalue.cli.search import search
from neurovalue.cli.serve import serve
from neurovalue.cli.social import social
from neurovalue.errors import InputError
from neurovalue.wording import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(geometry)
app.command()(search)
app.command()(risk)
app.command()(social)
app.command()(fmri)
app.command()(counts)
app.command()(serve)
app.command()(demo)
app.add_typer(power.app, name="power")
app.add_typer(simulate.app, name="simulate")
app.add_typer(rig.app, name="rig")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"neurovalue {neurovalue.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Fast, calibrated analyses for labs that study value-based choice."""


def main() -> None:
    # Start-up and plotting make many long-lived objects, and BLAS's own threads would only spin.
    gc.set_threshold(700_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="neurovalue")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: out of memory. Use fewer --resamples or --workers.", file=sys.stderr)
        sys.exit(1)
