"""The `bolddriver train` and `bolddriver sweep` commands. They build a request, and `launching.py` does the
rest.
"""

from pathlib import Path
from typing import Annotated

import typer

from . import labels, specs
from .findings import FailOnWarning, Reporter, Verbose
from .launching import NoWait, launch
from .options import AsJson, DataDir, Files, Read, Types, Url, read_options
from .saving import ModelFile


def train(
    files: Files,
    target: specs.Target = None,
    spec_file: Annotated[Path | None, typer.Option("--spec", help="A job spec, in YAML or JSON.")] = None,
    changes: specs.Changes = None,
    name: labels.Name = None,
    tags: labels.Tags = None,
    increasing: specs.Increasing = None,
    decreasing: specs.Decreasing = None,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Spend this long on the best model.")
    ] = None,
    output: ModelFile = None,
    read: Read = None,
    types: Types = None,
    no_wait: NoWait = False,
    verbose: Verbose = False,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Train a model on a table, print its metrics, and save it."""
    spec = specs.with_target(specs.load(spec_file, changes), target)
    spec = specs.with_monotone(spec, increasing, decreasing)
    spec = labels.with_labels(spec, name, tags)
    if time_budget is not None:
        spec["time_budget"] = time_budget
    launch(
        lambda client, dataset_id: client.jobs.submit(spec | {"dataset_id": dataset_id}),
        files,
        read_options(read, types),
        output=output,
        no_wait=no_wait,
        reporter=Reporter(verbose, fail_on_warning),
        as_json=as_json,
        url=url,
        data_dir=data_dir,
    )


def sweep(
    files: Files,
    target: specs.Target = None,
    spec_file: Annotated[
        Path | None, typer.Option("--spec", help="A sweep, with `base` and `search`, in YAML or JSON.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=A,B,…", help="Values to try, such as optimizer.learning_rate=0.01,0.1."),
    ] = None,
    changes: specs.Changes = None,
    name: labels.Name = None,
    tags: labels.Tags = None,
    increasing: specs.Increasing = None,
    decreasing: specs.Decreasing = None,
    output: ModelFile = None,
    read: Read = None,
    types: Types = None,
    no_wait: NoWait = False,
    verbose: Verbose = False,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Try variants of a spec on a table, and save the best model."""
    request = specs.with_grid(specs.load(spec_file, changes), grid)
    request = labels.with_labels(request, name, tags)
    base = specs.with_target(request.get("base", {}), target)
    base = specs.with_monotone(base, increasing, decreasing)
    launch(
        lambda client, dataset_id: client.sweeps.submit(
            request | {"base": base | {"dataset_id": dataset_id}}
        ),
        files,
        read_options(read, types),
        output=output,
        no_wait=no_wait,
        reporter=Reporter(verbose, fail_on_warning),
        as_json=as_json,
        url=url,
        data_dir=data_dir,
    )
