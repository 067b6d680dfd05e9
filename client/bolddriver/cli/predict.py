"""The `bolddriver predict` and `bolddriver evaluate` commands, which apply a model to a table."""

import json
from typing import Annotated

import typer

from bolddriver_answers.findings import Noted
from bolddriver_answers.predictions import MediaType

from ..client import BolddriverError
from ..client.client import is_dataset_id
from ..client.files import findings_in
from ..client.resources import PredictOptions, parse
from .findings import FailOnWarning, Reporter, Verbose
from .models import find_model
from .options import AsJson, DataDir, Files, ModelId, Read, Types, Url, connect, read_options, table_in
from .output import print_json
from .review import SegmentThreshold, print_segments
from .saving import TableFile, table_format, write_table
from .summaries import print_metrics
from .thresholds import threshold_of


def predict(
    model_id: ModelId,
    files: Files,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column beside the predictions.")
    ] = None,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Copy every column of the file.")] = False,
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]P",
            help="Choose the second of two classes, or a label, from this probability on. Repeat it to give "
            "labels their own.",
        ),
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="Add bounds that hold this share of the targets, such as 0.9.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each input's contribution. For a few rows.")
    ] = False,
    output: TableFile = None,
    like_upload: Annotated[
        bool, typer.Option("--like-upload", help="Write CSV with the file's own separator and decimal mark.")
    ] = False,
    read: Read = None,
    types: Types = None,
    verbose: Verbose = False,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Predict for each row of a table, as CSV or as the file that -o names."""
    options = read_options(read, types)
    wanted = PredictOptions(threshold=threshold_of(threshold), interval=interval, explain=explain)
    reporter = Reporter(verbose, fail_on_warning)
    media_type = table_format(output, as_json, files)
    if like_upload and as_json:
        raise BolddriverError("--like-upload does not apply to JSON, so leave out --json.")
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        table = table_in(files)
        # The answer has the reader's findings on a file. A data set holds its own.
        findings = client.datasets.get(str(table)).findings if is_dataset_id(table) else []
        with client.open_predictions(
            model,
            table,
            MediaType.JSON if as_json else media_type,
            keep or [],
            keep_all=keep_all,
            like_upload=like_upload,
            reading=options,
            **wanted,
        ) as answer:
            if as_json:
                predictions = json.loads(answer.read())
                reporter.report([*findings, *parse(Noted, predictions).findings])
                print_json(predictions)
            else:
                reporter.report([*findings, *findings_in(answer)])
                write_table(answer, output, f"{int(answer.headers['Bolddriver-Rows']):,} predictions")


def evaluate(
    model_id: ModelId,
    files: Files,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also score each category or range of this column.")
    ] = None,
    threshold: SegmentThreshold = None,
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
        with client.lent_to(model, table_in(files), **options) as dataset:
            metrics = client.models.evaluate(model, dataset, by=by, threshold=threshold_of(threshold))
        if as_json:
            print_json(metrics)
        else:
            print_metrics({"model": metrics})
            if metrics.segments:
                print_segments(metrics)
        Reporter(verbose, fail_on_warning).report([*dataset.findings, *metrics.findings])
