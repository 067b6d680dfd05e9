"""Connections to SQLite or PostgreSQL, and the little SQL that differs between them.

The rest of the store uses `Database.read` for single queries and `Database.write` for transactions, and need
not know which database it has. Both turn an outage, a read-only database or a full disk into `Unavailable`,
which callers may try again after.

Times come from the database's clock, as `Database.now`. Leases then work even if machines' clocks disagree.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    exc,
    false,
    func,
    inspect,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.engine import ExceptionContext

from .disk import Reserve
from .errors import SetupError, StorageFull, Unavailable
from .formats import upgrade_rows
from .schema import owners
from .settings import MiB, Settings

SQLITE_WAIT_SECONDS = 15
"""How long a connection to SQLite waits for another to let go of a lock."""

# The SQL for the seconds since 1970. That year began on Julian day 2440587.5.
CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}
# The first statement of every transaction that writes.
OPENINGS = {
    # This takes the write lock at once. A transaction that has read first cannot wait for it, and would fail.
    "sqlite": "BEGIN IMMEDIATE",
    # A process frozen inside a transaction must not hold its rows' locks for ever. Behind PgBouncer,
    # only a transaction can have a setting of its own.
    "postgresql": "SET LOCAL idle_in_transaction_session_timeout = '10s'",
}
POOL: dict[str, Any] = {"pool_size": 8, "max_overflow": 8, "pool_timeout": 15}
# The revisions are numbered from 0001, with one file for each.
MIGRATIONS = Path(__file__).parent / "migrations" / "versions"
# PostgreSQL's advisory locks are named by any 64-bit number.
MIGRATION_LOCK = int.from_bytes(b"bolddrvr")
# This is the first version that has RETURNING.
OLDEST_SQLITE = (3, 35)
# PostgreSQL's error codes.
DISK_FULL = "53100"
READ_ONLY = "25006"


class Database:
    """A pool of connections. `now` is a SQL expression for the current time, to be used inside statements."""

    def __init__(self, settings: Settings) -> None:
        self.engine = _connect(settings)
        self.now = literal_column(CLOCKS[self.engine.name], Double)
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reserve = None
        if self.engine.name == "sqlite":
            self._reserve = Reserve(Path(f"{self.engine.url.database}-reserve"))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Gives the block a connection without a transaction, so each query sees the latest commits."""
        with self._outages(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, frees_room: bool = False) -> Iterator[Connection]:
        """Gives the block a transaction, which commits unless the block raises.

        Set `frees_room` if it deletes something, or must come before a deletion. It then works on a full disk
        too.
        """
        with (
            self.borrowing_room() if frees_room else nullcontext(),
            self._outages(),
            self.engine.connect() as connection,
        ):
            _begin_writing(connection)
            yield connection
            connection.commit()

    @contextmanager
    def borrowing_room(self) -> Iterator[None]:
        """Lends SQLite the room of a reserve file for the block, if the disk is full (see `disk.py`)."""
        if not (self._reserve and self._reserve.is_needed):
            yield
            return
        with self._reserve.lent():
            yield
            # After this checkpoint the next write reuses SQLite's log from its start, and needs no room.
            self._flush_log("RESTART")

    def drop_old_versions(self) -> None:
        """Empties SQLite's log, which still holds rows as they were before a change.

        PostgreSQL frees its old versions of rows when it vacuums, and overwrites them later.
        """
        if self.engine.name == "sqlite":
            self._flush_log("TRUNCATE")

    def fill_reserve(self) -> None:
        """Sets room aside for `borrowing_room`. PostgreSQL has no such reserve."""
        if self._reserve:
            self._reserve.fill()

    def check_writable(self) -> None:
        """Raises `Unavailable` if the database would refuse a write."""
        if self._reserve and self._reserve.is_needed:
            raise StorageFull
        with self._outages(), self.engine.connect() as connection:
            _begin_writing(connection)

    def migrate(self) -> None:
        """Brings the tables, and then the documents in their rows, up to date in one transaction.

        Other processes wait meanwhile, and then find nothing to do.
        """
        # `write` would need a table that may not exist yet, and would refuse a read-only database.
        with self._outages(), self.engine.begin() as connection:
            connection.exec_driver_sql(OPENINGS[self.engine.name])
            if self.engine.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            if not _has_newest_tables(connection):
                _migrate_tables(connection)
            upgrade_rows(connection)

    def _flush_log(self, mode: str) -> None:
        """Copies SQLite's log into its database file, in one of the modes of `PRAGMA wal_checkpoint`.

        It gives up without an error if other connections are in its way for `SQLITE_WAIT_SECONDS`.
        """
        deadline = time.monotonic() + SQLITE_WAIT_SECONDS
        statement = f"PRAGMA wal_checkpoint({mode})"
        with suppress(Unavailable), self.read() as connection:
            # SQLite waits for readers and writers, but answers "busy" at once during another checkpoint.
            while connection.exec_driver_sql(statement).one().busy and time.monotonic() < deadline:
                time.sleep(0.02)

    @contextmanager
    def _outages(self) -> Iterator[None]:
        """Turns the driver's errors that may pass into `Unavailable`. A broken constraint stays as it is."""
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            if _code_of(cause) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", DISK_FULL):
                raise StorageFull from cause
            if _is_read_only(cause):
                raise Unavailable("The database is read-only for now.") from cause
            if isinstance(error, exc.TimeoutError | exc.OperationalError) or error.connection_invalidated:
                raise Unavailable("The database does not answer.") from cause or error
            raise


def _begin_writing(connection: Connection) -> None:
    """Begins a transaction that can write, or raises the driver's error if the database is read-only.

    A connection that was made while the database was read-only stays so, and the pool may hand it out long
    after a failover is over. So the transaction starts with a write that changes nothing. If that is refused,
    `_reconnect_if_read_only` drops the connection, and the transaction starts once more on a new one.
    """

    def begin() -> None:
        connection.exec_driver_sql(OPENINGS[connection.engine.name])
        connection.execute(owners.delete().where(false()))

    try:
        begin()
    except exc.DBAPIError as error:
        if not _is_read_only(error.orig):
            raise
        connection.rollback()
        begin()


def _has_newest_tables(connection: Connection) -> bool:
    """Tells whether every migration has run, without Alembic, whose import would slow down each command."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return revision == f"{len(list(MIGRATIONS.glob('*.py'))):04}"


def _migrate_tables(connection: Connection) -> None:
    from alembic import command, config, util

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "bolddriver_store:migrations")
    try:
        command.upgrade(alembic, "head")
    except util.CommandError as error:
        raise SetupError(f"The database belongs to a newer bolddriver ({error}).") from error


def _connect(settings: Settings) -> Engine:
    """Makes the engine that the settings name. By default it is SQLite, in the data directory."""
    if settings.database_url is None:
        return _sqlite(URL.create("sqlite"), settings.data_dir / "bolddriver.db")
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        raise SetupError("BOLDDRIVER_DATABASE_URL is not a URL.") from None
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return _sqlite(url, Path(url.database).absolute())
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgresql(url)
    raise SetupError("BOLDDRIVER_DATABASE_URL must be postgresql://… or sqlite:///FILE.")


def _sqlite(url: URL, file: Path) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise SetupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and bolddriver needs 3.35 or later: "
            "use a newer Python, or PostgreSQL."
        )
    engine = create_engine(url.set(database=str(file)), connect_args={"timeout": SQLITE_WAIT_SECONDS}, **POOL)
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        # The file then shrinks as rows are deleted. Only a new one can be told so.
        connection.execute("PRAGMA auto_vacuum = FULL")
    # With `secure_delete`, a cell that a finding quoted leaves the file when the finding does.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
    # Without a limit, the log would stay as large as the largest transaction made it.
    connection.execute(f"PRAGMA journal_size_limit = {4 * MiB}")


def _postgresql(url: URL) -> Engine:
    # Without `client_encoding`, a SQL_ASCII database gives bytes for text.
    defaults = {"connect_timeout": "2", "tcp_user_timeout": "10000", "client_encoding": "utf8"}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    try:
        # Behind PgBouncer, the next transaction may run in a session that lacks a prepared statement.
        engine = create_engine(url, pool_pre_ping=True, connect_args={"prepare_threshold": None}, **POOL)
    except ImportError:
        raise SetupError("PostgreSQL needs bolddriver's `postgres` extra. Install it.") from None
    event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """Drops the pool's connections, which would stay read-only after the database takes writes again.

    After a failover they lead to the server that has stepped down. SQLite's have opened the file for reading.
    """
    if _is_read_only(context.original_exception):
        context.is_disconnect = True


def _is_read_only(error: BaseException | None) -> bool:
    return _code_of(error).startswith((READ_ONLY, "SQLITE_READONLY"))


def _code_of(error: BaseException | None) -> str:
    """Gives SQLite's name or PostgreSQL's code for a driver's error, or "" if it has neither."""
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
