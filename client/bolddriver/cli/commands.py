"""Puts the commands together."""

from importlib.metadata import version
from typing import Annotated

import typer

from . import aliases, datasets, drift, held_out, jobs, models, predict, service, sweeps, train, webhooks
from .failures import explained

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

for command in (train.train, predict.predict, predict.evaluate, drift.drift, train.sweep):
    app.command(rich_help_panel="Train and predict")(command)
for report in (held_out.curves, held_out.threshold, held_out.held_out):
    models.app.command()(report)
for group in (jobs, datasets, models, aliases, sweeps, webhooks):
    app.add_typer(group.app, rich_help_panel="Look after what is stored")
for daemon in (service.serve, service.worker):
    app.command(rich_help_panel="Run the service")(daemon)
app.add_typer(service.keys, name="keys", rich_help_panel="Run the service")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"bolddriver {version('bolddriver')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Train feed-forward neural networks on tables."""
    context.with_resource(explained())
