"""The broker for a single machine: kombu's SQL transport on a SQLite file, made cheap enough to poll often.

SQLite cannot notify a worker of a new message, so the worker has to ask. For a job to start at once it asks a
hundred times a second, and kombu's own query is too costly for that. But SQLite's `data_version` is cheap to
read, and changes whenever another connection writes to the file. So a queue that was found empty is queried
again only after that number has changed.
"""

import sqlite3
from contextlib import suppress
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport.sqlalchemy import Channel, Transport
from sqlalchemy import make_url

POLL_SECONDS = 0.01


class WatchingChannel(Channel):
    """A channel that queries an empty queue again only once someone has written to the file."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # For each queue, the file's `data_version` when it was last found empty.
        self._empty_at: dict[str, int] = {}

    def close(self) -> None:
        super().close()
        if "_watcher" in vars(self):
            self._watcher.close()

    def _get(self, queue: str) -> Any:
        """Takes the queue's next message, or raises `Empty`. This is the method that kombu polls."""
        (version,) = self._watcher.execute("PRAGMA data_version").fetchone()
        if self._empty_at.get(queue) != version:
            with suppress(Empty):
                return super()._get(queue)
            self._empty_at[queue] = version
        raise Empty

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        """Opens a connection only to read `data_version`, which counts other connections' writes alone."""
        return sqlite3.connect(
            str(make_url(self.connection.client.hostname).database), check_same_thread=False
        )


class EmbeddedTransport(Transport):
    """The transport that `broker.py` gives to Celery, by its name."""

    Channel = WatchingChannel
    # This cannot be set as a transport option, since kombu hands all of those to SQLAlchemy.
    polling_interval = POLL_SECONDS
    connection_errors = (*Transport.connection_errors, sqlite3.OperationalError)
