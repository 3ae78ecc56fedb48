"""Run by `ablatio.store.schema`, which holds the connection and the lock."""

from alembic import context

from ablatio.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
