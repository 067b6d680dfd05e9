"""The `bolddriver predict` and `bolddriver evaluate` commands, which apply a model to a table."""

import json
from typing import Annotated

import typer

from bolddriver_answers.findings import Finding, Noted

from ..client.resources import PredictOptions, parse
from .findings import FailOnWarning, Reporter, Verbose
from .models import find_model
from .options import AsJson, DataDir, File, ModelId, Read, Types, Url, connect, read_options
from .output import print_json
from .saving import CsvFile, check_csv_file, write_csv
from .summaries import print_metrics


def predict(
    model_id: ModelId,
    file: File,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column beside the predictions.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Choose the second of two classes from this probability on.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="Add bounds that hold this share of the targets, such as 0.9.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each input's contribution. For a few rows.")
    ] = False,
    output: CsvFile = None,
    read: Read = None,
    types: Types = None,
    verbose: Verbose = False,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Predict for each row of a table, as CSV."""
    options = read_options(read, types)
    wanted = PredictOptions(threshold=threshold, interval=interval, explain=explain)
    reporter = Reporter(verbose, fail_on_warning)
    check_csv_file(output, as_json, file)
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        with client.lent_to(model, file, **options) as dataset:
            if as_json:
                predictions = client.models.predict(model, dataset.id, keep or [], **wanted)
                reporter.report([*dataset.findings, *parse(Noted, predictions).findings])
                print_json(predictions)
                return
            with client.models.predict_csv(model, dataset, keep or [], **wanted) as answer:
                findings = json.loads(answer.headers["Bolddriver-Findings"])
                reporter.report([*dataset.findings, *(parse(Finding, each) for each in findings)])
                write_csv(answer.iter_bytes(), output, f"{dataset.rows:,} predictions")


def evaluate(
    model_id: ModelId,
    file: File,
    read: Read = None,
    types: Types = None,
    verbose: Verbose = False,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Measure a model on a table that has its target."""
    options = read_options(read, types)
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        with client.lent_to(model, file, **options) as dataset:
            metrics = client.models.evaluate(model, dataset)
        if as_json:
            print_json(metrics)
        else:
            print_metrics({"model": metrics})
        Reporter(verbose, fail_on_warning).report([*dataset.findings, *metrics.findings])
