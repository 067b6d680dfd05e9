"""The commands that run the service and manage its keys. They import it late, so that others start fast."""

import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bolddriver_answers.keys import KeyScope

if TYPE_CHECKING:
    from bolddriver_store.keys import Keys
    from bolddriver_store.settings import Settings

ServiceDir = Annotated[
    Path | None,
    typer.Option(
        help="Where data sets, jobs and models are kept.",
        envvar="BOLDDRIVER_DATA_DIR",
        show_default="your user's data folder",
    ),
]

keys = typer.Typer(
    help="Create, list and revoke API keys, and adopt what has no owner.", no_args_is_help=True
)


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")] = 8000,
    data_dir: ServiceDir = None,
    workers: Annotated[int, typer.Option(min=0, max=256, help="0 runs the API alone.")] = 1,
) -> None:
    """Run the API and its workers."""
    with _settings(data_dir) as settings:
        from . import run

        run.serve(settings, host=host, port=port, workers=workers)


def worker(
    data_dir: ServiceDir = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Start nothing, and fail unless a worker on this machine is ready."),
    ] = False,
) -> None:
    """Run one more worker for the same database, broker and storage."""
    with _settings(data_dir) as settings:
        from . import run

        if check:
            run.check_worker(settings)
        else:
            run.work(settings)


def backup(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="-- COMMAND...", help="Your own command, which copies the database and then the blobs."
        ),
    ],
    data_dir: ServiceDir = None,
) -> None:
    """Run a command while the service deletes no stored file, so that the copy that it makes is whole."""
    with _settings(data_dir) as settings:
        from bolddriver_store.backups import keeping_files
        from bolddriver_store.database import Database
        from bolddriver_store.errors import SetupError

        with keeping_files(Database(settings), settings.lease_seconds):
            try:
                status = subprocess.run(command).returncode
            except OSError as error:
                raise SetupError(f"Cannot run {command[0]}: {error.strerror}.") from None
    if status:
        typer.echo(f"Error: {command[0]} failed with the status {status}, so there is no backup.", err=True)
        raise typer.Exit(1)


@keys.command()
def create(
    owner: Annotated[str, typer.Argument(help="Whose key it is. An owner may hold several.")],
    scope: Annotated[
        KeyScope,
        typer.Option(help="`read` changes nothing. `predict` gets predictions, and sees no stored row."),
    ] = "full",
    name: Annotated[
        str | None, typer.Option(help="Who or what holds it. Its jobs and promotions show this name.")
    ] = None,
    data_dir: ServiceDir = None,
) -> None:
    """Print a new key. From the first key on, every request needs one."""
    owner = _checked_name(owner, "OWNER")
    name = None if name is None else _checked_name(name, "--name")
    with _keys(data_dir) as stored:
        typer.echo(stored.create(owner, scope=scope, name=name))
        if stored.has_adoptable():
            typer.echo(
                "This key does not open what was stored without one. "
                "`bolddriver keys adopt OWNER` gives all of that to an owner.",
                err=True,
            )


@keys.command()
def adopt(
    owner: Annotated[str, typer.Argument(help="An owner from `bolddriver keys list`.")],
    data_dir: ServiceDir = None,
) -> None:
    """Give an owner the data sets, jobs and models that were stored without a key."""
    with _keys(data_dir) as stored:
        stored.adopt(owner.strip())


@keys.command("list")
def list_keys(data_dir: ServiceDir = None) -> None:
    """Print each key's id, last characters, creation time, state, scope, last use, name and owner."""
    with _keys(data_dir) as stored:
        listed = stored.all()
    width = max((len(key.name or "-") for key in listed), default=0)
    for key in listed:
        state = "revoked" if key.revoked_at else "active"
        used = f"used {_time(key.last_used_at)}" if key.last_used_at else "no use recorded"
        typer.echo(
            f"{key.id}  ...{key.hint}  {_time(key.created_at)}  {state:7}  {key.scope:7}  {used:25}  "
            f"{key.name or '-':{width}}  {key.owner}"
        )


@keys.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="An id from `bolddriver keys list`.")],
    data_dir: ServiceDir = None,
) -> None:
    """Make a key useless from the next request on. Its owner's things stay."""
    with _keys(data_dir) as stored:
        stored.revoke(key_id)


def _checked_name(name: str, parameter: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= 200):
        raise typer.BadParameter("Give a name of 1 to 200 printable characters.", param_hint=parameter)
    return name.strip()


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


@contextmanager
def _settings(data_dir: Path | None) -> Iterator["Settings"]:
    """Reads the settings, and ends the command with one sentence if they or the store refuse."""
    from bolddriver_store.errors import StoreError
    from bolddriver_store.settings import load

    try:
        yield load(data_dir)
    except StoreError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


@contextmanager
def _keys(data_dir: Path | None) -> Iterator["Keys"]:
    with _settings(data_dir) as settings:
        from bolddriver_store.store import Store

        with closing(Store(settings)) as store:
            store.set_up()
            yield store.keys
