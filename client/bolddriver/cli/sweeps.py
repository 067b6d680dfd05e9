"""The `bolddriver sweeps` commands, which list, follow and control sweeps."""

from itertools import islice
from typing import Annotated

import typer

from bolddriver_answers.metric_names import METRICS

from . import labels
from .findings import report_all
from .launching import watch_stored
from .options import AsJson, DataDir, Limit, Url, connect, remote_url
from .output import print_json, say, tell
from .summaries import describe_sweep, print_trials

app = typer.Typer(name="sweeps", help="List, watch, stop and cancel sweeps.", no_args_is_help=True)

SweepId = Annotated[str, typer.Argument(metavar="SWEEP", help="An id from `bolddriver sweeps list`.")]


@app.command("list")
def list_sweeps(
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
    """List the sweeps, newest first."""
    filters = labels.filters_of(dataset, target, search, tags, after, before)
    with connect(url, data_dir) as client:
        sweeps = list(islice(client.sweeps.find(**filters | {"status": status}), limit))
        if as_json:
            print_json(sweeps)
        else:
            labels.print_list(
                sweeps,
                {
                    "status": lambda each: each.status,
                    "best score": lambda each: each.best and each.best.score,
                    "metric": lambda each: each.best and each.best.metric and METRICS[each.best.metric],
                },
            )


@app.command()
def show(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show a sweep's state, and its best trials."""
    with connect(url, data_dir) as client:
        sweep = client.sweeps.get(sweep_id)
        if as_json:
            print_json(sweep)
        else:
            describe_sweep(sweep, client.sweeps.trials(sweep))
            report_all(sweep.findings)


@app.command()
def trials(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """List a sweep's trials, best first."""
    with connect(url, data_dir) as client:
        (print_json if as_json else print_trials)(client.sweeps.trials(sweep_id))


@app.command()
def watch(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Follow a sweep until it has ended. Ctrl-C leaves it running."""
    with connect(url, data_dir) as client:
        watch_stored(client, client.sweeps.get(sweep_id), as_json, remote_url(url, data_dir))


@app.command()
def stop(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """End a sweep now, with the best trial so far as its model."""
    with connect(url, data_dir) as client:
        work = client.sweeps.stop(sweep_id)
        if as_json:
            print_json(work)
        else:
            say(f"{work.id} is stopping.")


@app.command()
def cancel(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """End a sweep without a model."""
    with connect(url, data_dir) as client:
        work = client.sweeps.cancel(sweep_id)
        if as_json:
            print_json(work)
        else:
            say(f"{work.id} is {work.status}.")


labels.add_labelling(app, "sweep", lambda client: client.sweeps)


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="SWEEP...")], url: Url = None, data_dir: DataDir = None
) -> None:
    """Delete sweeps that have ended. Their models stay."""
    with connect(url, data_dir) as client:
        for id in ids:
            client.sweeps.delete(id)
            tell(f"Deleted {id}.")
