"""Alters the tables from format 1 to format 2. `formats.py` then upgrades the documents in their rows."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("readings", "models", "work"):
        op.add_column(table, sa.Column("format", sa.Integer(), nullable=False, server_default="1"))
        op.create_index(f"ix_{table}_format", table, ["format"])
    op.alter_column("readings", "method", new_column_name="request")
    for table in ("models", "work"):
        op.add_column(table, sa.Column("summary", sa.Text()))
        op.alter_column(table, "notes", new_column_name="findings")

    op.add_column("models", sa.Column("later_folders", sa.Text(), nullable=False, server_default="{}"))

    op.add_column("work", sa.Column("stop_epoch", sa.Integer()))
    op.execute("UPDATE work SET stop_epoch = epoch WHERE stop_requested")
    op.drop_column("work", "stop_requested")
    op.add_column("work", sa.Column("seconds_held", sa.Double(), nullable=False, server_default="0"))

    op.add_column(
        "readings", sa.Column("superseded", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_readings_superseded", "readings", ["superseded"])
    op.execute("UPDATE readings SET superseded = TRUE WHERE id NOT IN (SELECT reading_id FROM datasets)")

    # Alembic cannot add a foreign key in SQLite, which takes one only as part of a new column.
    op.execute("ALTER TABLE needs ADD COLUMN reading_id TEXT REFERENCES readings (id)")
    op.create_index("ix_needs_reading_id", "needs", ["reading_id"])
    op.execute(
        "INSERT INTO needs (work_id, dataset_id, reading_id) "
        "SELECT work_id, dataset_id, readings.id FROM needs JOIN readings USING (dataset_id)"
    )
    op.execute("DELETE FROM needs WHERE dataset_id IS NOT NULL AND reading_id IS NULL")

    _add_aliases()
    _add_webhooks()


def _add_aliases() -> None:
    op.create_table(
        "aliases",
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("owner_id", sa.Integer(), sa.ForeignKey("owners.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), sa.ForeignKey("models.id"), nullable=False, index=True),
        sa.Column("last_move", sa.BigInteger()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Index("aliases_by_name", "owner_id", "name", unique=True),
    )
    op.create_table(
        "alias_moves",
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("alias_seq", Serial, sa.ForeignKey("aliases.seq", ondelete="CASCADE"), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("returns_to", sa.BigInteger()),
        sa.Index("moves_by_alias", "alias_seq", "seq"),
    )


def _add_webhooks() -> None:
    op.add_column("owners", sa.Column("webhook_secret", sa.Text()))
    op.create_table(
        "webhooks",
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Integer(), sa.ForeignKey("owners.id"), nullable=False),
        sa.Column("work_id", sa.Text(), nullable=False, index=True),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("url", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_result", sa.Text()),
        sa.Column("next_attempt_at", sa.Double(), index=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), index=True),
        sa.Index("webhooks_by_owner", "owner_id", "seq"),
    )
