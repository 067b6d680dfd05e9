"""The `bolddriver jobs` commands, which list, follow and control jobs."""

from itertools import islice
from typing import Annotated

import typer

from ..client import Job
from . import labels
from .findings import report_all
from .launching import watch_stored
from .options import AsJson, DataDir, Limit, Url, connect, remote_url
from .output import print_json, say, tell
from .specs import as_yaml
from .summaries import describe_job, headline, progress_of

app = typer.Typer(name="jobs", help="List, watch, pause, stop and cancel jobs.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB", help="An id from `bolddriver jobs list`.")]


@app.command("list")
def list_jobs(
    status: labels.WithStatus = None,
    dataset: labels.Dataset = None,
    target: labels.Target = None,
    search: labels.Search = None,
    tags: labels.Tagged = None,
    after: labels.After = None,
    before: labels.Before = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the jobs, newest first."""
    filters = labels.filters_of(dataset, target, search, tags, after, before)
    with connect(url, data_dir) as client:
        jobs = list(islice(client.jobs.find(**filters | {"status": status}), limit))
        if as_json:
            print_json(jobs)
        else:
            labels.print_list(jobs, {"status": lambda job: job.status, "result": _outcome})


@app.command()
def show(job_id: JobId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show a job's state, or its metrics."""
    with connect(url, data_dir) as client:
        job = client.jobs.get(job_id)
    if as_json:
        print_json(job)
    else:
        describe_job(job)
        report_all(job.findings)


@app.command()
def spec(job_id: JobId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Print a job's whole spec as YAML, to edit and give to `train --spec`."""
    with connect(url, data_dir) as client:
        resolved = client.jobs.get(job_id).spec
        if as_json:
            print_json(resolved)
        else:
            print(as_yaml(resolved), end="")


@app.command()
def history(job_id: JobId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Print each epoch's losses and rate, as CSV."""
    with connect(url, data_dir) as client:
        epochs = client.jobs.history(job_id)
        if as_json:
            print_json(list(epochs))
            return
        client.jobs.get(job_id)  # An unknown id gets its error before any heading.
        fields = ("epoch", "train_loss", "validation_loss", "validation_accuracy", "learning_rate", "seconds")
        print(*fields, sep=",")
        for epoch in epochs:
            print(*("" if (value := getattr(epoch, field)) is None else value for field in fields), sep=",")


@app.command()
def watch(job_id: JobId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Follow a job until it has ended or is paused. Ctrl-C leaves it running."""
    with connect(url, data_dir) as client:
        watch_stored(client, client.jobs.get(job_id), as_json, remote_url(url, data_dir))


def _add_action(name: str, help: str) -> None:
    """Adds a command that calls the method of this name on `client.jobs`."""

    @app.command(name, help=help)
    def act(job_id: JobId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
        with connect(url, data_dir) as client:
            job = getattr(client.jobs, name)(job_id)
            if as_json:
                print_json(job)
            else:
                say(f"{job.id} is {'stopping' if name == 'stop' else job.status}.")


labels.add_labelling(app, "job", lambda client: client.jobs)
_add_action("pause", "Save a job, and free its worker.")
_add_action("resume", "Queue a paused job again, for `bolddriver serve` to go on with.")
_add_action("stop", "End a job now, with the best model so far.")
_add_action("cancel", "End a job without a model.")


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="JOB...")], url: Url = None, data_dir: DataDir = None
) -> None:
    """Delete jobs that have ended. Their models stay."""
    with connect(url, data_dir) as client:
        for id in ids:
            client.jobs.delete(id)
            tell(f"Deleted {id}.")


def _outcome(job: Job) -> str:
    """Sums a job up for a list: by its score, its error's code, or its progress."""
    if job.result:
        return headline(job.result.metrics)
    return job.error.code if job.error else progress_of(job)
