"""`neurovalue rig`."""

import typer

app = typer.Typer(no_args_is_help=True, help="Run gaze tasks, and look after the rig.")
