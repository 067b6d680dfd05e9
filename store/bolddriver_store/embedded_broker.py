"""kombu's SQL transport on a SQLite file, made cheap enough to ask a hundred times a second."""

import sqlite3
from contextlib import suppress
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport.sqlalchemy import Channel, Transport
from sqlalchemy import make_url

POLL_SECONDS = 0.01


class WatchingChannel(Channel):
    """It looks into an empty queue again only once someone has written to the file."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._empty_at: dict[str, int] = {}

    def close(self) -> None:
        super().close()
        if "_watcher" in vars(self):
            self._watcher.close()

    def _get(self, queue: str) -> Any:
        (version,) = self._watcher.execute("PRAGMA data_version").fetchone()
        if self._empty_at.get(queue) != version:
            with suppress(Empty):
                return super()._get(queue)
            self._empty_at[queue] = version
        raise Empty

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        """Of its own, since each connection counts the others' writes."""
        return sqlite3.connect(
            str(make_url(self.connection.client.hostname).database), check_same_thread=False
        )


class EmbeddedTransport(Transport):
    Channel = WatchingChannel
    # Not an option, since this transport hands those to SQLAlchemy.
    polling_interval = POLL_SECONDS
    connection_errors = (*Transport.connection_errors, sqlite3.OperationalError)
