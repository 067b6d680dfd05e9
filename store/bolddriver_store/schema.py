"""The database's tables, as they are today. The scripts in `migrations/` create and alter them.

`records.py` has the classes that rows are read into, and explains their columns. A `folder` is the key of a
folder of stored files (`blobs.py`). An `id` is what users see, and a `seq` numbers rows for paging. Times are
seconds since 1970 on the database's clock, which every machine shares.
"""

from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

FORMAT = 3
"""The version of the documents and files that this release writes. `formats.py` upgrades older ones."""

metadata = MetaData()

# Lists page by `seq`. SQLite numbers rows by itself only in a column declared as INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class Json(TypeDecorator[Any]):
    """A JSON document, stored as text, because PostgreSQL's JSON types refuse a metric that is not finite."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: object) -> str | None:
        return None if value is None else to_json(value).decode()

    def process_result_value(self, value: str | None, dialect: object) -> Any:
        return None if value is None else from_json(value)


def format_column() -> Column[int]:
    """Makes the column that says in which `FORMAT` a row's documents are. Rows that predate it have 1."""
    return Column("format", Integer, nullable=False, default=FORMAT, server_default="1", index=True)


# Those who own things. `served_at` is when a worker last took work of theirs, so that they can take turns.
owners = Table(
    "owners",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, unique=True),
    Column("served_at", Double, nullable=False),
    Column("webhook_secret", Text),
)

# API keys. `digest` is a key's SHA-256, and `hint` its last characters, by which people recognize it.
keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("hint", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("name", Text),
    Column("scope", Text, nullable=False, server_default="full"),
    Column("last_used_at", Double),
)

# Uploaded files. `reading_id` is the way in which each is currently parsed.
datasets = Table(
    "datasets",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("filename", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("folder", Text, nullable=False),
    Column("reading_id", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    # The `read` or `predict` key that uploaded it for its own use. The team's data sets have none.
    Column("key_id", Text),
    # The upload's checksum. Data sets with the same bytes share a folder. Formats 1 and 2 did not record it.
    Column("sha256", Text),
    # When a promotion last compared models on it.
    Column("compared_at", Double),
    Index("datasets_by_owner", "owner_id", "seq"),
    Index("datasets_by_sha256", "sha256"),
    Index("datasets_by_folder", "folder"),
)

# Each is one way of parsing an upload into a typed table. `fingerprint` is a digest of the `request`.
readings = Table(
    "readings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("request", Json, nullable=False),
    Column("description", Json, nullable=False),
    Column("folder", Text, nullable=False),
    Column("superseded", Boolean, nullable=False, server_default=false(), index=True),
    # A digest of all that shaped the table, other than the upload's bytes. Formats 1 and 2 lack these two.
    Column("table_digest", Text),
    Column("table_size", BigInteger),
    format_column(),
    Index("readings_by_dataset", "dataset_id", "fingerprint"),
    Index("readings_by_folder", "folder"),
)

# `job_id` has no foreign key, because a model outlives its job.
models = Table(
    "models",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("job_id", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("sizes", Json, nullable=False),
    Column("later_folders", Json, nullable=False, server_default="{}"),
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("created_at", Double, nullable=False),
    Column("findings", Json, nullable=False),
    Column("card", Json, nullable=False),
    Column("description", Json, nullable=False),
    Column("summary", Json),
    Column("dataset_name", Text),
    Column("standing", Json),
    format_column(),
    Index("models_by_owner", "owner_id", "seq"),
)

# Names for models. The foreign key forbids deleting the model that an alias points at, whatever the race.
aliases = Table(
    "aliases",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("model_id", ForeignKey("models.id"), nullable=False, index=True),
    Column("last_move", BigInteger),
    Column("created_at", Double, nullable=False),
    Index("aliases_by_name", "owner_id", "name", unique=True),
)

# Each promotion and rollback. `returns_to` is the move that a rollback from this one restores.
alias_moves = Table(
    "alias_moves",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("alias_seq", ForeignKey("aliases.seq", ondelete="CASCADE"), nullable=False),
    Column("model_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("returns_to", BigInteger),
    Column("created_by", Json),
    Index("moves_by_alias", "alias_seq", "seq"),
)

# The queue: jobs, sweeps, their parts, and error surfaces. Only `lifecycle.py` changes their status.
work = Table(
    "work",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("parent_id", Text),
    Column("device", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("posted_by", Text),
    Column("created_by", Json),
    Column("idempotency_key", Text),
    Column("fingerprint", Text),
    Column("status", Text, nullable=False),
    Column("phase", Text),
    Column("stop_epoch", Integer),
    Column("attempt", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),
    Column("worker_id", Text),
    Column("ran_on", Text),
    Column("lease_ends", Double),
    Column("seconds_held", Double, nullable=False, server_default="0"),
    Column("epoch", Integer, nullable=False),
    Column("checkpoint", Text),
    Column("checkpoint_epoch", Integer, nullable=False),
    Column("output", Text),
    Column("model_id", ForeignKey("models.id", ondelete="SET NULL")),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("timings", Json, nullable=False),
    Column("findings", Json, nullable=False),
    Column("request", Json, nullable=False),
    Column("result", Json),
    Column("error", Json),
    Column("summary", Json),
    Column("dataset_name", Text),
    Column("standing", Json),
    format_column(),
    Index("work_by_owner", "owner_id", "kind", "seq"),
    Index("work_by_status", "status", "owner_id", "kind", "seq"),
    Index("work_by_parent", "parent_id", "seq"),
    Index("work_by_model", "model_id"),
    Index("work_by_idempotency_key", "owner_id", "idempotency_key", unique=True),
)

# A short row for each job, sweep and model, which filters read in their place (`catalog.py`).
# `name` is in folded case, and `terms` has a hash of each target and tag.
catalog = Table(
    "catalog",
    metadata,
    Column("owner_id", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("status", Text),
    Column("created_at", Double, nullable=False),
    Column("dataset_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("terms", Text, nullable=False),
    Column("work_id", ForeignKey("work.id", ondelete="CASCADE"), index=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), index=True),
    # SQLite then keeps the rows in the order of the key, in which a page reads them.
    sqlite_with_rowid=False,
)

# What unfinished work will read. The foreign keys forbid deleting it, whatever the race.
needs = Table(
    "needs",
    metadata,
    Column("work_id", ForeignKey("work.id"), nullable=False, index=True),
    Column("dataset_id", ForeignKey("datasets.id"), index=True),
    Column("reading_id", ForeignKey("readings.id"), index=True),
    Column("model_id", ForeignKey("models.id"), index=True),
)

# The data sets that a unit of work or a model has read (`sources.py`). A row outlives its data set.
sources = Table(
    "sources",
    metadata,
    Column("work_id", ForeignKey("work.id", ondelete="CASCADE"), index=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), index=True),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("sha256", Text, index=True),
    Column("inherited", Boolean, nullable=False),
)

# One row holds a run of epochs as JSON Lines, because an epoch can be over sooner than an INSERT.
history = Table(
    "history",
    metadata,
    Column("work_id", ForeignKey("work.id", ondelete="CASCADE"), primary_key=True),
    Column("last_epoch", Integer, primary_key=True),
    Column("first_epoch", Integer, nullable=False),
    Column("entries", Text, nullable=False),
)

# A webhook has no foreign key to its work, because it must still be sent if that is deleted.
webhooks = Table(
    "webhooks",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("owner_id", ForeignKey("owners.id"), nullable=False),
    Column("work_id", Text, nullable=False, index=True),
    Column("host", Text, nullable=False),
    Column("url", Text),
    Column("status", Text, nullable=False),
    Column("payload", Json),
    Column("attempts", Integer, nullable=False),
    Column("last_result", Text),
    Column("next_attempt_at", Double, index=True),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double, index=True),
    # The local user's secret, if `keys adopt` handed this webhook over before it was sent.
    Column("former_secret", Text),
    Index("webhooks_by_owner", "owner_id", "seq"),
)

# Webhook secrets that have been replaced. Each still signs beside the new one, until it expires.
retired_secrets = Table(
    "retired_secrets",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("owner_id", ForeignKey("owners.id"), nullable=False, index=True),
    Column("secret", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# The workers that are ready for work. Each keeps renewing its `alive_until`.
workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("device", Text, nullable=False),
    Column("device_name", Text, nullable=False),
    Column("advice", Text),
    Column("only_posted_by", Text),
    Column("memory_bytes", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("alive_until", Double, nullable=False),
)

# Folders in the storage that no row points to: those being written, and those waiting to be deleted.
loose_folders = Table(
    "loose_folders",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
)

# Backups that are being made. While one has a lease, no loose folder is deleted.
backups = Table(
    "backups",
    metadata,
    Column("id", Text, primary_key=True),
    Column("lease_ends", Double, nullable=False),
)
