"""The `bolddriver datasets` commands, which upload tables and show how they were read."""

from itertools import islice
from typing import Annotated

import typer

from bolddriver_answers.cleaning import Erasure

from ..client import Client
from .options import AsJson, DataDir, Files, Limit, Read, Types, Url, connect, read_options, table_in
from .output import print_json, print_table, say, tell
from .summaries import describe_dataset, describe_rankings

app = typer.Typer(name="datasets", help="Upload, list, show and delete data sets.", no_args_is_help=True)

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="An id from `bolddriver datasets list`.")]


@app.command()
def upload(
    files: Files,
    name: Annotated[str | None, typer.Option(help="What to call it.", show_default="the file's name")] = None,
    read: Read = None,
    types: Types = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload a table, and show how it was read."""
    options = read_options(read, types)
    options["name"] = name
    with connect(url, data_dir) as client:
        (print_json if as_json else describe_dataset)(client.datasets.upload(table_in(files), **options))


@app.command("list")
def list_datasets(
    limit: Limit = 50, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """List the data sets, newest first."""
    with connect(url, data_dir) as client:
        datasets = list(islice(client.datasets, limit))
        if as_json:
            print_json(datasets)
        else:
            print_table(
                ["id", "name", "rows", "columns", "created"],
                ([each.id, each.name, each.rows, len(each.columns), each.created_at] for each in datasets),
            )


@app.command()
def show(dataset_id: DatasetId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show a data set's columns, and what the reader decided."""
    with connect(url, data_dir) as client:
        (print_json if as_json else describe_dataset)(client.datasets.get(dataset_id))


@app.command()
def preview(
    dataset_id: DatasetId,
    rows: Annotated[int, typer.Option(min=1, help="How many rows to show.")] = 10,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show the first rows, as they were understood."""
    with connect(url, data_dir) as client:
        first = client.datasets.preview(dataset_id, rows)
        if as_json:
            print_json(first)
        else:
            print_table(list(first[0]), ([_in_full(cell) for cell in row.values()] for row in first))


@app.command()
def rank(
    dataset_id: DatasetId,
    limit: Annotated[int, typer.Option(min=1, help="How many of the best to list in each ranking.")] = 10,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Rank a table's jobs and sweeps by target, among those that the same rows judged."""
    with connect(url, data_dir) as client:
        (print_json if as_json else describe_rankings)(client.datasets.rankings(dataset_id, limit))


@app.command()
def rename(dataset_id: DatasetId, name: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Give a data set another name, which its jobs and models then show."""
    with connect(url, data_dir) as client:
        dataset = client.datasets.change(dataset_id, name=name)
        tell(f"{dataset.id} is called {dataset.name}.")


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="DATASET...")],
    erase: Annotated[
        bool, typer.Option("--erase", help="Also erase what their models keep of their rows.")
    ] = False,
    with_copies: Annotated[
        bool, typer.Option("--with-copies", help="With --erase, also delete other uploads of the same bytes.")
    ] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Delete data sets. Models that were trained on them stay."""
    if with_copies and not erase:
        raise typer.BadParameter("It applies only with --erase.", param_hint="--with-copies")
    with connect(url, data_dir) as client:
        if erase:
            _erase(client, ids, with_copies)
            return
        for id in ids:
            client.datasets.delete(id)
            tell(f"Deleted {id}.")


@app.command()
def erasure(
    dataset_id: DatasetId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """Show what `delete --erase` would touch."""
    with connect(url, data_dir) as client:
        (print_json if as_json else _describe_erasure)(client.datasets.erasure(dataset_id))


def _erase(client: Client, ids: list[str], with_copies: bool) -> None:
    gone: set[str] = set()
    for id in ids:
        if id not in gone:  # It may have gone as a copy of an earlier one.
            erased = client.datasets.erase(id, with_copies=with_copies)
            gone.update(each.id for each in erased.datasets)
            _describe_erasure(erased)


def _describe_erasure(erasure: Erasure) -> None:
    deletes, erases = ("deleted", "rows erased") if erasure.erased else ("to delete", "rows to erase")
    rows = [[each.id, each.name, deletes] for each in erasure.datasets]
    print_table(["id", "name", ""], rows + [[each.id, each.name, erases] for each in erasure.models])
    if erasure.aliases:
        say(f"These aliases go on predicting, but give no reasons: {', '.join(erasure.aliases)}.")
    tell(erasure.remains)


def _in_full(cell: object) -> object:
    """Writes a number with all its digits, since a cell is no measurement to round. An array would fill the
    screen, and is left out.
    """
    return "[…]" if isinstance(cell, list) else repr(cell) if type(cell) in (int, float) else cell
