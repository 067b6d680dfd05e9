"""The `bolddriver datasets` commands, which upload tables and show how they were read."""

from itertools import islice
from typing import Annotated

import typer

from .options import AsJson, DataDir, Files, Limit, Read, Types, Url, connect, read_options, table_in
from .output import print_json, print_table, tell
from .summaries import describe_dataset, describe_rankings

app = typer.Typer(name="datasets", help="Upload, list, show and delete data sets.", no_args_is_help=True)

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="An id from `bolddriver datasets list`.")]


@app.command()
def upload(
    files: Files,
    name: Annotated[str | None, typer.Option(show_default="the file's")] = None,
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
    rows: Annotated[int, typer.Option(min=1)] = 10,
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
    ids: Annotated[list[str], typer.Argument(metavar="DATASET...")], url: Url = None, data_dir: DataDir = None
) -> None:
    """Delete data sets. Models that were trained on them stay."""
    with connect(url, data_dir) as client:
        for id in ids:
            client.datasets.delete(id)
            tell(f"Deleted {id}.")


def _in_full(cell: object) -> object:
    """Writes a number with all its digits, since a cell is no measurement to round. An array would fill the
    screen, and is left out.
    """
    return "[…]" if isinstance(cell, list) else repr(cell) if type(cell) in (int, float) else cell
