"""Rows say which format their documents are in."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("readings", "models", "work"):
        op.add_column(table, sa.Column("format", sa.Integer(), nullable=False, server_default="1"))
        op.create_index(f"ix_{table}_format", table, ["format"])
