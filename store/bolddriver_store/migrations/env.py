"""Runs the migrations inside the transaction that `Database.migrate` has opened and locked."""

from alembic import context

from bolddriver_store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
