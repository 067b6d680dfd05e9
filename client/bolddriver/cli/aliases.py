"""The `bolddriver aliases` commands, which promote models and roll them back."""

from contextlib import ExitStack
from itertools import islice
from typing import Annotated

import typer

from bolddriver_answers.findings import Noted

from ..client import Alias, BolddriverError, BreaksCallers, NotBetter
from .findings import report_all
from .models import find_model
from .options import AsJson, DataDir, Limit, ModelId, Read, Types, Url, connect, read_options
from .output import print_json, print_table, say, tell

app = typer.Typer(name="aliases", help="Name models, promote them and roll back.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="ALIAS", help="Such as churn.")]
Expected = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL_ID",
        help="Change nothing unless ALIAS points at this model now. To promote, `none` expects a new alias.",
    ),
]


@app.command()
def promote(
    name: Name,
    model_id: ModelId,
    if_better_on: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A table or a data set's id. Unless MODEL is better on it, change nothing and exit with 6.",
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Promote it even if it would break the programs that call ALIAS."),
    ] = False,
    expected: Expected = None,
    read: Read = None,
    types: Types = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Point an alias at a model, and make it if need be."""
    options = read_options(read, types)
    if options and if_better_on is None:
        raise BolddriverError("--read and --type apply to the file in --if-better-on, and there is none.")
    with connect(url, data_dir) as client, ExitStack() as stack:
        model = find_model(client, model_id)
        dataset = None
        if if_better_on is not None:
            dataset = stack.enter_context(client.lent_to(model, if_better_on, **options))
            report_all(dataset.warnings)
        try:
            moved = client.aliases.promote(name, model, if_better_on=dataset, force=force, expected=expected)
            _tell_moved(moved, as_json)
        except NotBetter as refusal:
            report_all(refusal.verdict.findings)
            if as_json:
                print_json(refusal.verdict)
            raise
        except BreaksCallers as refusal:
            if as_json:
                print_json(Noted(findings=refusal.findings))
            raise


@app.command()
def rollback(
    name: Name, expected: Expected = None, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """Point an alias at the model before. Repeat it to go further back."""
    with connect(url, data_dir) as client:
        _tell_moved(client.aliases.rollback(name, expected=expected), as_json)


@app.command("list")
def list_aliases(
    limit: Limit = 50, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """List the aliases, newest first."""
    with connect(url, data_dir) as client:
        aliases = list(islice(client.aliases, limit))
        if as_json:
            print_json(aliases)
        else:
            rows = ([each.name, each.model_id, each.history[0].at] for each in aliases)
            print_table(["alias", "id", "since"], rows)


@app.command()
def show(name: Name, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show where an alias points, and its history."""
    with connect(url, data_dir) as client:
        alias = client.aliases.get(name)
        if as_json:
            print_json(alias)
            return
        say(f"{alias.name} points at {alias.model_id}")
        rows = (
            [
                move.at,
                move.action,
                move.model_id,
                str(move.created_by or ""),
                "deleted" if move.deleted else "",
            ]
            for move in alias.history
        )
        print_table(["when", "action", "id", "by", ""], rows)


@app.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="ALIAS...")],
    expected: Expected = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Delete aliases, with their history. Their models stay."""
    with connect(url, data_dir) as client:
        for name in names:
            client.aliases.delete(name, expected=expected)
            tell(f"Deleted {name}.")


def _tell_moved(alias: Alias, as_json: bool) -> None:
    report_all(alias.findings)
    if as_json:
        print_json(alias)
        return
    say(f"{alias.name} points at {alias.model_id}")
    if alias.comparison:
        say(alias.comparison.detail)
