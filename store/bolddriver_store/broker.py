"""The Celery message that wakes a worker. It names no work, so losing or repeating it does no harm."""

import logging
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import get_args

from celery import Celery
from kombu.transport.sqlalchemy import Transport as SqlTransport

from .errors import SetupError
from .records import Device
from .settings import Settings

log = logging.getLogger(__name__)

WAKE = "bolddriver.wake"
EMBEDDED = "sqla+sqlite:///"

# This transport hands its options to SQLAlchemy, which knows no such one.
SqlTransport.polling_interval = 0.1


def queue_for(device: Device) -> str:
    return f"bolddriver.{device}"


class Broker:
    def __init__(self, settings: Settings) -> None:
        url = settings.broker_url or f"{EMBEDDED}{settings.data_dir / 'broker.db'}"
        self._file = url.removeprefix(EMBEDDED) if url.startswith(EMBEDDED) else None
        if self._file is None and not url.startswith(("redis://", "rediss://")):
            raise SetupError("BOLDDRIVER_BROKER_URL must be redis://… or rediss://….")
        timeouts = {"socket_timeout": 5, "socket_connect_timeout": 1, "max_retries": 0}
        self.app = Celery("bolddriver", set_as_current=False, fixups=[])
        self.app.conf.update(
            # Unlike `broker_url`, these do not give way to another program's CELERY_BROKER_URL.
            broker_read_url=url,
            broker_write_url=url,
            broker_transport_options={} if self._file else timeouts,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            task_default_queue=queue_for("auto"),
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            # With a limit, one acknowledgement lost to an outage would stop a worker's messages for good.
            worker_prefetch_multiplier=0,
        )
        self._sender = ThreadPoolExecutor(1, thread_name_prefix="broker")

    def create(self) -> None:
        """Makes the embedded broker's tables and queues, which kombu would race to make on first use."""
        if self._file is None:
            return
        with closing(sqlite3.connect(self._file)) as file:
            file.execute("PRAGMA journal_mode = WAL")
        with self.app.connection_for_write() as connection:
            for device in get_args(Device):
                connection.default_channel.queue_declare(queue_for(device))

    def wake(self, device: Device) -> None:
        """Returns at once. If the broker is down, an idle worker finds the work a little later by itself."""
        self._sender.submit(self._send, device)

    def prune(self) -> None:
        """The embedded broker only hides the messages that it has delivered."""
        if self._file is not None:
            with closing(sqlite3.connect(self._file)) as file, file:
                file.execute("DELETE FROM kombu_message WHERE NOT visible")

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
        self.app.close()

    def _send(self, device: Device) -> None:
        try:
            # A connection of its own, so that none is left broken by an outage.
            with self.app.connection_for_write() as connection:
                self.app.send_task(WAKE, queue=queue_for(device), connection=connection, ignore_result=True)
        except Exception as error:
            log.warning("The broker took no message: %s", error)
