"""The tables of format 3."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_catalog()
    _add_what_cleaning_up_needs()
    op.create_table(
        "retired_secrets",
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("owner_id", sa.Integer(), sa.ForeignKey("owners.id"), nullable=False, index=True),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.add_column("webhooks", sa.Column("former_secret", sa.Text()))
    op.add_column("keys", sa.Column("name", sa.Text()))
    op.add_column("keys", sa.Column("scope", sa.Text(), nullable=False, server_default="full"))
    op.add_column("keys", sa.Column("last_used_at", sa.Double()))
    op.add_column("datasets", sa.Column("key_id", sa.Text()))
    op.add_column("work", sa.Column("created_by", sa.Text()))
    op.add_column("alias_moves", sa.Column("created_by", sa.Text()))
    op.create_table(
        "backups",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("lease_ends", sa.Double(), nullable=False),
    )


def _add_what_cleaning_up_needs() -> None:
    op.add_column("datasets", sa.Column("sha256", sa.Text()))
    op.add_column("datasets", sa.Column("compared_at", sa.Double()))
    op.create_index("datasets_by_sha256", "datasets", ["sha256"])
    op.create_index("datasets_by_folder", "datasets", ["folder"])
    op.add_column("readings", sa.Column("table_digest", sa.Text()))
    op.add_column("readings", sa.Column("table_size", sa.BigInteger()))
    op.create_index("readings_by_folder", "readings", ["folder"])
    op.add_column("models", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "sources",
        sa.Column("work_id", sa.Text(), sa.ForeignKey("work.id", ondelete="CASCADE"), index=True),
        sa.Column("model_id", sa.Text(), sa.ForeignKey("models.id", ondelete="CASCADE"), index=True),
        sa.Column("dataset_id", sa.Text(), nullable=False, index=True),
        sa.Column("sha256", sa.Text(), index=True),
        sa.Column("inherited", sa.Boolean(), nullable=False),
    )


def _add_catalog() -> None:
    """Adds what lists are filtered and ranked by. `formats.py` fills it in as it upgrades each row."""
    for table in ("models", "work"):
        op.add_column(table, sa.Column("dataset_name", sa.Text()))
        op.add_column(table, sa.Column("standing", sa.Text()))
    op.create_table(
        "catalog",
        sa.Column("owner_id", sa.Integer(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), primary_key=True),
        sa.Column("status", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("work_id", sa.Text(), sa.ForeignKey("work.id", ondelete="CASCADE"), index=True),
        sa.Column("model_id", sa.Text(), sa.ForeignKey("models.id", ondelete="CASCADE"), index=True),
        sqlite_with_rowid=False,
    )
