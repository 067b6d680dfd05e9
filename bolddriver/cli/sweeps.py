"""`bolddriver sweep` and `bolddriver sweeps`."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ..client import BolddriverError, Client, Sweep
from ..client.client import succeeded
from ..client.progress import Bar
from . import specs
from .following import NoWait, follow
from .options import AsJson, DataDir, File, Limit, Read, Types, Url, connect, read_options, remote_url
from .output import print_json, print_table, say, tell, tell_notes
from .saving import ModelFile, check_model_file, save_model
from .summaries import describe_sweep

app = typer.Typer(name="sweeps", help="List, watch and cancel sweeps.", no_args_is_help=True)

SweepId = Annotated[str, typer.Argument(metavar="SWEEP", help="An id from `bolddriver sweeps list`.")]
TRIALS_IN_A_SUMMARY = 10


def sweep(
    file: File,
    target: specs.Target = None,
    spec_file: Annotated[
        Path | None, typer.Option("--spec", help="A sweep, with `base` and `search`, in YAML or JSON.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=A,B,…", help="Values to try, such as optimizer.learning_rate=0.01,0.1."),
    ] = None,
    changes: specs.Changes = None,
    output: ModelFile = None,
    read: Read = None,
    types: Types = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Try variants of a spec on a table, and save the best model."""
    request = specs.with_grid(specs.load(spec_file, changes), grid)
    base = specs.with_target(request.get("base", {}), target)
    options = read_options(read, types)
    url = remote_url(url, data_dir)
    if no_wait and output:
        raise BolddriverError("--no-wait leaves before there is a model, so leave out --output.")
    if not no_wait:
        check_model_file(output, file)

    with ExitStack() as stack:
        with Bar().shown() as bar:
            bar.show("Starting")
            client = stack.enter_context(connect(url, data_dir, trains=not no_wait))
            with client.dataset_for(file, bar, **options) as dataset:
                work = client.sweeps.submit(request | {"base": base | {"dataset_id": dataset.id}})
            if not no_wait:
                work = follow(client, work, bar, owns_worker=not url, url=url)

        tell_notes(dataset.notes)
        if no_wait and not as_json:
            say(work.id)
        else:
            _report(client, work, as_json, TRIALS_IN_A_SUMMARY)
        if not no_wait:
            path = save_model(client, succeeded(work), output)
            (tell if as_json else say)(f"Saved the model as {path}", "green")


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
                ["id", "status", "best score", "created"],
                ([each.id, each.status, each.best and each.best.score, each.created_at] for each in sweeps),
            )


@app.command()
def show(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show a sweep's trials, best first."""
    with connect(url, data_dir) as client:
        _report(client, client.sweeps.get(sweep_id), as_json)


@app.command()
def watch(sweep_id: SweepId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Follow a sweep until it has ended. Ctrl-C leaves it running."""
    with connect(url, data_dir) as client:
        with Bar().shown() as bar:
            work = client.sweeps.get(sweep_id)
            work = follow(client, work, bar, owns_worker=False, url=remote_url(url, data_dir))
        _report(client, work, as_json, TRIALS_IN_A_SUMMARY)
        succeeded(work)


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


def _report(client: Client, work: Sweep, as_json: bool, most: int | None = None) -> None:
    trials = client.sweeps.trials(work)
    if as_json:
        print_json(work.to_dict() | {"trials": trials})
    else:
        describe_sweep(work, trials, most)
