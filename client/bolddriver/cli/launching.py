"""Sees a job or a sweep through from the upload to the saved model, and handles Ctrl-C at each step.

What Ctrl-C should do depends on who trains. A running service goes on without this command, so the person is
told how to find the work again. A private service ends with the command, so the work is cancelled.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from ..client import ApiError, BolddriverError, Client, Job, Sweep, Unreachable
from ..client.client import succeeded
from ..client.files import format_of
from ..client.progress import Bar
from ..client.resources import UploadOptions
from .findings import Reporter
from .options import connect, remote_url, table_in
from .output import print_json, say, tell
from .saving import check_model_file, save_model
from .summaries import describe_job, describe_sweep

NoWait = Annotated[bool, typer.Option("--no-wait", help="Queue it, print its id, and leave.")]


def launch(
    submit: Callable[[Client, str], Job | Sweep],
    files: list[str],
    options: UploadOptions,
    *,
    output: Path | None,
    no_wait: bool,
    reporter: Reporter,
    as_json: bool,
    url: str | None,
    data_dir: Path | None,
) -> None:
    """Uploads the table, calls `submit` with the data set's id, follows the work, and saves its model."""
    url = remote_url(url, data_dir)
    if no_wait and output:
        raise BolddriverError("--no-wait leaves before there is a model, so leave out --output.")
    if not no_wait:
        check_model_file(output, files)
    needs_tensorflow = output is not None and format_of(output) == "saved_model"

    with ExitStack() as stack:
        with Bar().shown() as bar:
            with _on_interrupt("Interrupted before anything was trained."):
                bar.show("Starting")
                # A private worker warms up while the table is read.
                client = stack.enter_context(
                    connect(url, data_dir, trains=not no_wait, downloads=needs_tensorflow)
                )
                with client.dataset_for(table_in(files), bar, **options) as dataset:
                    reporter.report(dataset.findings)
                    work = submit(client, dataset.id)
                    if work.rows:
                        tell(work.rows.summary)
            if not no_wait:
                work = _follow(client, work, bar, url) if url else _follow_or_cancel(client, work, bar)

        if no_wait:
            if as_json:
                print_json(work)
            else:
                say(work.id)
            return reporter.report(work.findings)
        _report(client, work, as_json)
        reporter.report(work.findings)
        with _on_interrupt(f"The model is kept: `bolddriver models download {_address(client, work, url)}`."):
            path = save_model(client, work, output)
        return (tell if as_json else say)(f"Saved the model as {path}", "green")


def watch_stored(client: Client, work: Job | Sweep, as_json: bool, url: str | None) -> None:
    """Follows work that was posted earlier until it has ended, and prints its result."""
    with Bar().shown() as bar:
        work = _follow(client, work, bar, url)
    _report(client, work, as_json)
    Reporter().report(work.findings)


def _follow(client: Client, work: Job | Sweep, bar: Bar, url: str | None) -> Job | Sweep:
    """Follows work on a running service's worker, which goes on if this command is interrupted."""
    group, address = "jobs" if isinstance(work, Job) else "sweeps", _address(client, work, url)
    watch, cancel = (f"`bolddriver {group} {verb} {address}`" for verb in ("watch", "cancel"))
    try:
        with _on_interrupt(f"{work.id} goes on: follow it with {watch}, or end it with {cancel}."):
            return client.follow(work, bar)
    except Unreachable:
        raise Unreachable(f"{client.url} no longer answers: when it is back, run {watch}.") from None


def _follow_or_cancel(client: Client, work: Job | Sweep, bar: Bar) -> Job | Sweep:
    """Follows work on a private worker, and cancels it if this command is interrupted."""
    with suppress(KeyboardInterrupt):
        return client.follow(work, bar)
    collection = client.jobs if isinstance(work, Job) else client.sweeps
    with suppress(ApiError):  # It has just ended by itself.
        collection.cancel(work.id)
        raise KeyboardInterrupt(f"{work.id} is cancelled, and no model was saved.")
    return collection.get(work.id)


def _report(client: Client, work: Job | Sweep, as_json: bool) -> None:
    """Prints the result, or ends the command with an error if the work has not succeeded."""
    if as_json:
        print_json(work)
    succeeded(work)
    if as_json:
        return
    if isinstance(work, Job):
        describe_job(work)
    else:
        describe_sweep(work, client.sweeps.trials(work))


def _address(client: Client, work: Job | Sweep, url: str | None) -> str:
    """Gives the arguments with which a later command finds this work."""
    return f"{work.id} --url {client.url}" if url else work.id


@contextmanager
def _on_interrupt(outcome: str) -> Iterator[None]:
    """Gives a Ctrl-C within the block a message that says where things stand."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(outcome) from None
