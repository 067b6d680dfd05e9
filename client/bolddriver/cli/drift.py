"""The `bolddriver drift` command, which compares a table with the training rows."""

from typing import Annotated

import typer

from .failures import Exit
from .findings import Reporter, Verbose
from .models import find_model
from .options import AsJson, DataDir, Files, ModelId, Read, Types, Url, connect, read_options, table_in
from .output import print_json, print_table, tell


def drift(
    model_id: ModelId,
    files: Files,
    read: Read = None,
    types: Types = None,
    verbose: Verbose = False,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help="Exit with 5 if a column has drifted.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Compare a table with a model's training rows, column by column."""
    options = read_options(read, types)
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        with client.lent_to(model, table_in(files), **options) as dataset:
            answer = client.models.drift(model, dataset)
    if as_json:
        print_json(answer)
    else:
        print_table(
            ["column", "score", "drifted", "detail"],
            (
                [each.name, round(each.score, 2), "yes" if each.drifted else "no", each.detail]
                for each in answer.columns
            ),
        )
        tell(f"Drifted: {len(answer.drifted):,} of {len(answer.columns):,} columns, in {answer.rows:,} rows.")
    Reporter(verbose).report([*dataset.findings, *answer.findings])
    if answer.drifted and fail_on_drift:
        raise typer.Exit(Exit.WARNED)
