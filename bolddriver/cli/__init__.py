"""The `bolddriver` command."""

import typer

from . import service

app = typer.Typer(help="Train feed-forward neural networks on tables.", no_args_is_help=True)
app.command()(service.serve)
app.command()(service.worker)
app.add_typer(service.keys, name="keys")


def main() -> None:
    app(prog_name="bolddriver")
