"""The three ways to run: the whole service, one more worker, and a private service for a single command.

The store and the API take over a second to import, and a worker takes longer still to start. So this module
imports them late, and a private service starts its worker first.
"""

import gc
import logging
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bolddriver_store import logs
from bolddriver_store.errors import SetupError, StoreError, Unavailable
from bolddriver_store.ids import new_id
from bolddriver_store.settings import Settings, load

from .stopping import StopRequest, until_stopped
from .supervisor import start_worker, supervising

if TYPE_CHECKING:
    from bolddriver_store.store import Store

__all__ = ["StoreError", "check_worker", "private_service", "serve", "work"]

log = logging.getLogger(__name__)

SILENCED_LOGGERS = ("bolddriver_server", "bolddriver_api", "bolddriver_store", "bolddriver_tables", "uvicorn")
"""A private service runs inside the user's own program, where these would otherwise print their warnings."""


def serve(settings: Settings, *, host: str, port: int, workers: int) -> None:
    """Runs the API and its workers until a signal asks them to stop."""
    # The imports are inside the block, so that a signal that comes during them is not lost.
    with until_stopped() as stop:
        from bolddriver_api.app import create_app
        from bolddriver_api.web.guard import is_loopback

        from .http import Server, listen, url_of

        with _running(settings, stop) as store:
            if not is_loopback(host) and not store.keys.required():
                raise SetupError(
                    f"Without a key, anyone who can reach {host} could use this service. "
                    "Run `bolddriver keys create NAME` first."
                )
            # Uploads are spooled to temporary files, and the system's folder for those may be in memory.
            tempfile.tempdir = str(settings.scratch_dir)
            with listen(host, port) as listener, supervising(store, workers, sys.stderr, stop):
                server = Server(create_app(store, trains=workers > 0), stop)
                # Otherwise each full collection walks all that was imported, and stalls requests for 0.1 s.
                gc.freeze()
                log.info("Serving at %s", url_of(listener), extra={"data_dir": str(settings.data_dir)})
                server.run([listener])


def work(settings: Settings) -> None:
    """Runs one worker until a signal asks it to stop."""
    with until_stopped() as stop, _running(settings, stop) as store, supervising(store, 1, sys.stderr, stop):
        stop.wait()


def check_worker(settings: Settings) -> None:
    """Fails unless a worker on this machine is ready. It serves as a container's health check."""
    from bolddriver_store.store import Store

    with closing(Store(settings)) as store:
        if not any(worker.host == socket.gethostname() for worker in store.workers.alive()):
            raise Unavailable("No worker on this machine is ready.")


@dataclass(frozen=True)
class PrivateService:
    """Where a private service listens, and how to be let in."""

    url: str
    api_key: str
    """This key opens only this service, as the data directory's first owner. Stored keys work too."""


@contextmanager
def private_service(
    data_dir: Path | None, *, trains: bool = True, downloads: bool = False
) -> Iterator[PrivateService]:
    """Runs an API in this process on a free loopback port, with a worker that takes only its jobs.

    It shares the data directory with any other commands, and prints nothing. A job that is unfinished at the
    end is handed back to the queue, for the next `bolddriver serve`. With `downloads`, it loads TensorFlow
    for a SavedModel while the model trains.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        worker_log = stack.enter_context((folder / "worker.log").open("w"))
        worker = None
        if trains:
            worker = stack.enter_context(start_worker(worker_log))
            stack.callback(worker.kill)  # In case no supervisor takes it over.
        else:
            from bolddriver_tables import parser_process

            # No worker needs the other cores, and most such services are asked to read a file.
            parser_process.warm_up()
            stack.callback(parser_process.end_idle_child)

        from bolddriver_store.broker import embedded_url
        from bolddriver_store.keys import new_secret
        from bolddriver_store.reconciler import reconciling
        from bolddriver_store.store import Store

        # A broker of its own, or its worker would swallow the messages meant for others.
        settings = load(data_dir).model_copy(update={"broker_url": embedded_url(folder)})
        store = stack.enter_context(closing(Store(settings)))
        store.set_up()
        for name in SILENCED_LOGGERS:
            logging.getLogger(name).addHandler(logging.NullHandler())
        name, key = new_id("svc"), new_secret()
        stack.enter_context(reconciling(store))
        # At the end, the API is told to stop first and is waited for last, so the worker stops meanwhile.
        api = stack.enter_context(ExitStack())
        stop = StopRequest()
        stack.enter_context(supervising(store, int(trains), worker_log, stop, name, worker))

        from bolddriver_api.app import create_app
        from bolddriver_api.service import Private

        from .http import Server, listen, url_of

        listener = api.enter_context(listen("127.0.0.1", 0))
        app = create_app(store, trains=trains, private=Private(name, key))
        if downloads:
            app.state.service.exporters.warm_up()
        server = Server(app, stop)
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
        thread.start()
        api.callback(thread.join)
        try:
            yield PrivateService(url, key)
        finally:
            stop.is_made = True


@contextmanager
def _running(settings: Settings, stop: StopRequest) -> Iterator["Store"]:
    """Opens and migrates the store, and runs the reconciler while the block lasts."""
    from bolddriver_store.reconciler import reconciling
    from bolddriver_store.store import Store

    logs.configure(settings, sys.stderr)
    with closing(Store(settings)) as store:
        # Someone who has forgotten the backup can still cut a migration short, and it is rolled back.
        with stop.interrupting():
            store.set_up()
        with reconciling(store):
            yield store
