"""`bolddriver predict` and `bolddriver evaluate`."""

import codecs
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bolddriver_answers.findings import Finding, Noted

from ..client import BolddriverError
from ..client.files import save
from ..client.progress import printable
from ..client.resources import PredictOptions, parse
from .findings import FailOnWarning, Reporter, Verbose
from .models import find_model
from .options import AsJson, DataDir, File, ModelId, Read, Types, Url, connect, read_options
from .output import print_json, tell
from .saving import check_writable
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
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A CSV file to write.", show_default="standard output"),
    ] = None,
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
    wanted = PredictOptions(threshold=threshold)
    reporter = Reporter(verbose, fail_on_warning)
    if output and as_json:
        raise BolddriverError("--json prints on standard output, so leave out --output.")
    if output:
        check_writable(output, file)
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        with client.lent_to(model, file, **options) as dataset:
            if as_json:
                predictions = client.models.predict(model, dataset.id, keep or [], **wanted)
                reporter.report([*dataset.findings, *parse(Noted, predictions).findings])
                print_json(predictions)
                return
            with client.models.predict_csv(model, dataset, keep or [], **wanted) as answer:
                findings = json.loads(answer.headers.get("Bolddriver-Findings", "[]"))
                reporter.report([*dataset.findings, *(parse(Finding, each) for each in findings)])
                if output:
                    save(answer.iter_bytes(), output)
                    tell(f"Saved {dataset.rows:,} predictions as {output}", "green")
                else:
                    _print_csv(answer.iter_bytes())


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


def _print_csv(chunks: Iterator[bytes]) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    for text in codecs.iterdecode(chunks, "utf-8"):
        sys.stdout.write("\n".join(map(printable, text.replace("\r", "").split("\n"))))
