"""Assembles the `bolddriver` command from its subcommands."""

from typing import Annotated

import typer

from ..client.installed import VERSION, require_server, why_no_server
from . import (
    aliases,
    datasets,
    drift,
    held_out,
    jobs,
    models,
    predict,
    prune,
    review,
    sweeps,
    train,
    webhooks,
    whoami,
)
from .failures import explained

SERVER_PANEL = "Run the service"


def _needs_server() -> None:
    """Needs the server to be installed."""
    require_server("This command")


def _add_server_commands(app: typer.Typer) -> None:
    """Adds `serve`, `worker`, `backup` and `keys`. Without a server, each only says what to install."""
    if why_no_server():
        any_arguments = {"allow_extra_args": True, "ignore_unknown_options": True}
        for name in ("serve", "worker", "backup", "keys"):
            app.command(name, rich_help_panel=SERVER_PANEL, context_settings=any_arguments)(_needs_server)
        return
    from bolddriver_server.commands import backup, keys, serve, worker

    for command in (serve, worker, backup):
        app.command(rich_help_panel=SERVER_PANEL)(command)
    app.add_typer(keys, name="keys", rich_help_panel=SERVER_PANEL)


app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

for command in (train.train, predict.predict, predict.evaluate, drift.drift, train.sweep):
    app.command(rich_help_panel="Train and predict")(command)
for report in (held_out.curves, held_out.threshold, held_out.held_out, review.effects, review.segments):
    models.app.command()(report)
for group in (jobs, datasets, models, aliases, sweeps, webhooks):
    app.add_typer(group.app, rich_help_panel="Look after what is stored")
app.command(rich_help_panel="Look after what is stored")(whoami.whoami)
app.command(rich_help_panel="Look after what is stored")(prune.prune)
_add_server_commands(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"bolddriver {VERSION}")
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
