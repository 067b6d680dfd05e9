"""The Celery message that wakes an idle worker when there is new work.

The queue of work is a table in the database (`lifecycle.py`), not the broker. The message names no work: it
only tells a worker to look at that table now, which an idle one also does every few seconds. So a message
that is lost costs a short delay, and one that is repeated costs a query.

The broker is Redis, or by default a SQLite file in the data directory (`embedded_broker.py`). Celery reaches
both through its messaging library, kombu.
"""

import logging
import sqlite3
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from urllib.parse import parse_qsl, quote, unquote, urlencode

from celery import Celery
from kombu.connection import Connection

from .errors import SetupError
from .records import Device
from .settings import Settings

if TYPE_CHECKING:
    import redis

log = logging.getLogger(__name__)

WAKE = "bolddriver.wake"
"""The name of the only Celery task."""
EMBEDDED = "sqla+sqlite:///"
EMBEDDED_TRANSPORT = "bolddriver_store.embedded_broker:EmbeddedTransport"
KEY_PREFIX = "bolddriver."
REDIS_OPTIONS = {
    "socket_timeout": 5,
    "socket_connect_timeout": 1,
    "max_retries": 0,
    # Otherwise all Celery programs on a database share one list of unacknowledged tasks, and requeue them.
    "global_keyprefix": KEY_PREFIX,
}
# Left to itself, kombu accepts any certificate.
TLS_DEFAULTS = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
NOT_A_REDIS_URL = (
    "BOLDDRIVER_BROKER_URL must be redis://USER:PASSWORD@HOST:PORT/NUMBER, or rediss://… with `ssl_…` "
    "options alone, and with any signs in the password percent-encoded."
)


def embedded_url(folder: Path) -> str:
    """Returns the URL of the broker that is a SQLite file in this folder."""
    return EMBEDDED + quote(str(folder / "broker.db"))


class Broker:
    """The Celery application, with one queue for each `Device`, which has that device's name."""

    def __init__(self, settings: Settings) -> None:
        url = settings.broker_url or embedded_url(settings.data_dir)
        self._file = unquote(url.removeprefix(EMBEDDED)) if url.startswith(EMBEDDED) else None
        # With "sqla+", kombu would use its own SQL transport, and ignore ours.
        url = url.removeprefix("sqla+") if self._file else _redis_url(url)
        self._url = url
        self.app = Celery("bolddriver", set_as_current=False, fixups=[])
        # Given a configuration, Celery ignores a CELERY_CONFIG_MODULE that is meant for another program.
        self.app.config_from_object({"broker_url": url})
        self.app.conf.update(
            broker_transport=EMBEDDED_TRANSPORT if self._file else None,
            broker_transport_options={} if self._file else REDIS_OPTIONS,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            task_default_queue="auto",
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            # With a limit, one acknowledgement lost to an outage would stop a worker's messages for good.
            worker_prefetch_multiplier=0,
        )
        self._sender = ThreadPoolExecutor(1, thread_name_prefix="broker")

    def create(self) -> None:
        """Gets the broker ready at the start, and raises `SetupError` if it can never work.

        The embedded broker's tables and queues are made here, since processes would race to make them on
        first use.
        """
        if self._file is None:
            self._check_redis()
            return
        with closing(sqlite3.connect(self._file)) as file:
            file.execute("PRAGMA journal_mode = WAL")
        with self._connect() as connection:
            for device in get_args(Device):
                connection.default_channel.queue_declare(device)

    def wake(self, device: Device) -> None:
        """Tells a worker that there is work for this device.

        It returns at once, and a thread sends the message. If the broker is down, that is only logged.
        """
        self._sender.submit(self._send, device)

    def prune(self) -> None:
        """Deletes the embedded broker's delivered messages, which kombu only hides."""
        if self._file is not None:
            with closing(sqlite3.connect(self._file)) as file, file:
                file.execute("DELETE FROM kombu_message WHERE NOT visible")

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
        self.app.close()

    def _connect(self) -> Connection:
        # The URL is given again, or another program's CELERY_BROKER_URL would overrule it.
        return self.app.connection_for_write(self._url)

    def _check_redis(self) -> None:
        """Refuses a Redis URL that can never work. A server that is only down gets a warning."""
        import redis  # Late, so that a command with the embedded broker starts sooner.

        try:
            with self._connect() as connection:
                transport = connection.transport.establish_connection()
                _refuse_cluster(transport.create_channel(transport).client)
        except SetupError:
            raise
        except (redis.AuthenticationError, redis.ResponseError) as error:
            raise SetupError(f"Redis refuses BOLDDRIVER_BROKER_URL: {error}") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            if isinstance(error.__context__, ssl.SSLCertVerificationError | FileNotFoundError):
                raise SetupError(
                    f"The certificate of Redis cannot be verified ({error.__context__}): name its "
                    "authority's file with ?ssl_ca_certs=FILE in BOLDDRIVER_BROKER_URL, and use its own name."
                ) from None
            log.warning("The broker does not answer: %s", error)
        except Exception:
            # What kombu says may quote a part of the password.
            raise SetupError(NOT_A_REDIS_URL) from None

    def _send(self, device: Device) -> None:
        try:
            # A connection of its own, so that none is left broken by an outage.
            with self._connect() as connection:
                self.app.send_task(WAKE, queue=device, connection=connection, ignore_result=True)
        except Exception as error:
            log.warning("The broker took no message: %s", error)


def _refuse_cluster(client: "redis.Redis") -> None:
    """Raises `SetupError` for a Redis Cluster, where kombu's commands on several keys at once would fail.

    It tries a harmless command of that kind. INFO would tell too, but Redis users are often denied it.
    """
    from redis.exceptions import ClusterCrossSlotError, ClusterDownError, NoPermissionError

    try:
        with suppress(NoPermissionError):
            client.exists(*(KEY_PREFIX + queue for queue in get_args(Device)))
    except (ClusterCrossSlotError, ClusterDownError):
        raise SetupError(
            "BOLDDRIVER_BROKER_URL names a Redis Cluster, which Celery cannot use. "
            "Name a Redis that has cluster mode turned off."
        ) from None


def _redis_url(url: str) -> str:
    """Returns a Redis URL with our defaults for TLS added, and refuses a URL of any other kind."""
    if url.startswith("redis://"):
        return url
    if url.startswith("rediss://"):
        address, _, query = url.partition("?")
        return f"{address}?{urlencode(TLS_DEFAULTS | dict(parse_qsl(query)))}"
    raise SetupError(NOT_A_REDIS_URL)
