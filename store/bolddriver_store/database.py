"""Connections to SQLite or PostgreSQL, and the little SQL that differs between them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    exc,
    func,
    literal_column,
    make_url,
    select,
)

from .errors import SetupError, StorageFull, Unavailable
from .formats import upgrade_rows
from .settings import Settings

CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}
MIGRATION_LOCK = int.from_bytes(b"bolddrvr")


class Database:
    def __init__(self, settings: Settings) -> None:
        self.engine = _connect(settings.database_url or f"sqlite:///{settings.data_dir / 'bolddriver.db'}")
        self.now = literal_column(CLOCKS[self.engine.name], Double)
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction."""
        with _outages(), self.engine.begin() as connection:
            if self.engine.name == "sqlite":
                # A transaction that begins by reading fails, and does not wait, when another one writes.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        from alembic import command, config, util

        with self.write() as connection:
            if self.engine.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "bolddriver_store:migrations")
            try:
                command.upgrade(alembic, "head")
            except util.CommandError as error:
                raise SetupError(f"The database belongs to a newer bolddriver ({error}).") from error
            upgrade_rows(connection)


def _connect(address: str) -> Engine:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise SetupError("BOLDDRIVER_DATABASE_URL is not a URL.") from None
    shared: dict[str, Any] = {
        "pool_size": 8,
        "max_overflow": 8,
        "pool_timeout": 15,
    }

    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        url = url.set(database=str(Path(url.database or "").absolute()))
        engine = create_engine(url, connect_args={"timeout": 15}, **shared)
        event.listen(engine, "connect", _configure_sqlite)
        return engine

    if url.get_backend_name() in ("postgres", "postgresql"):
        defaults = {
            "connect_timeout": "2",
            "tcp_user_timeout": "10000",
            # A process frozen inside a transaction must not hold its rows' locks for ever.
            "options": "-c idle_in_transaction_session_timeout=10s",
        }
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        try:
            return create_engine(url, pool_pre_ping=True, **shared)
        except ImportError:
            raise SetupError("PostgreSQL needs bolddriver's `postgres` extra. Install it.") from None

    raise SetupError("BOLDDRIVER_DATABASE_URL must be postgresql://… or sqlite:///FILE.")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        if (
            getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL"
            or getattr(cause, "sqlstate", "") == "53100"
        ):
            raise StorageFull from cause
        if isinstance(error, exc.TimeoutError | exc.OperationalError) or error.connection_invalidated:
            raise Unavailable("The database does not answer.") from cause or error
        raise
