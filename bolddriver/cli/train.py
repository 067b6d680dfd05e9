"""`bolddriver train`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from ..client import BolddriverError, Job
from ..client.client import succeeded
from ..client.progress import Bar
from . import specs
from .following import NoWait, follow
from .options import AsJson, DataDir, File, Read, Types, Url, connect, read_options, remote_url
from .output import print_json, say, tell, tell_notes
from .saving import ModelFile, check_model_file, save_model
from .summaries import describe_job


def train(
    file: File,
    target: specs.Target = None,
    spec_file: Annotated[Path | None, typer.Option("--spec", help="A job spec, in YAML or JSON.")] = None,
    changes: specs.Changes = None,
    output: ModelFile = None,
    read: Read = None,
    types: Types = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Train a model on a table, print its metrics, and save it."""
    spec = specs.with_target(specs.load(spec_file, changes), target)
    options = read_options(read, types)
    url = remote_url(url, data_dir)
    if no_wait and output:
        raise BolddriverError("--no-wait leaves before there is a model, so leave out --output.")
    if not no_wait:
        check_model_file(output, file)

    with ExitStack() as stack:
        with Bar().shown() as bar:
            bar.show("Starting")
            # A private worker warms up while the table is read.
            client = stack.enter_context(connect(url, data_dir, trains=not no_wait))
            with client.dataset_for(file, bar, **options) as dataset:
                job: Job = client.jobs.submit(spec | {"dataset_id": dataset.id})
            if not no_wait:
                job = follow(client, job, bar, owns_worker=not url, url=url)

        tell_notes(dataset.notes)
        if as_json:
            print_json(job)
        elif no_wait:
            say(job.id)
        elif job.result:
            describe_job(job)
        if not no_wait:
            path = save_model(client, succeeded(job), output)
            (tell if as_json else say)(f"Saved the model as {path}", "green")
