"""The `bolddriver sweeps` commands, which list, follow and control sweeps."""

from itertools import islice
from typing import Annotated

import typer

from .findings import report_all
from .launching import watch_stored
from .options import AsJson, DataDir, Limit, Url, connect, remote_url
from .output import print_json, print_table, say, tell
from .summaries import describe_sweep, print_trials, sweep_name

app = typer.Typer(name="sweeps", help="List, watch, stop and cancel sweeps.", no_args_is_help=True)

SweepId = Annotated[str, typer.Argument(metavar="SWEEP", help="An id from `bolddriver sweeps list`.")]


@app.command("list")
def list_sweeps(
    limit: Limit = 50, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """List the sweeps, newest first."""
    with connect(url, data_dir) as client:
        sweeps = list(islice(client.sweeps, limit))
        if as_json:
            print_json(sweeps)
        else:
            print_table(
                ["id", "name", "status", "best score", "created"],
                (
                    [each.id, sweep_name(each), each.status, each.best and each.best.score, each.created_at]
                    for each in sweeps
                ),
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


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="SWEEP...")], url: Url = None, data_dir: DataDir = None
) -> None:
    """Delete sweeps that have ended. Their models stay."""
    with connect(url, data_dir) as client:
        for id in ids:
            client.sweeps.delete(id)
            tell(f"Deleted {id}.")
