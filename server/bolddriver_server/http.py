"""Serves the API with Uvicorn."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bolddriver_store.errors import SetupError

from .stopping import StopRequest


def listen(host: str, port: int) -> socket.socket:
    """Opens the listening socket before anything else starts, so that a port in use is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use. Stop what is using it, or choose another --port."
            ) from None
        raise SetupError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    """Gives the address that a socket listens at, with the port that the system chose."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Uvicorn's server, which runs until the request to stop is made.

    When it shuts down, it also ends the API's long-lived requests and child processes.
    """

    def __init__(self, app: FastAPI, stop: StopRequest) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            # Longer than clients and proxies keep an idle connection, so that they are the ones to close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._app = app
        self._stop = stop

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn would take the signals over while it runs, and `StopRequest` would hear of them late.
        yield

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_made

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn waits for open requests, and event streams and long polls would keep it waiting.
        self._app.state.service.watcher.close()
        await super().shutdown(sockets)
        self._app.state.service.exporters.close()
        self._app.state.service.importers.close()
