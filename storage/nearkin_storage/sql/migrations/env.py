"""Runs migrations in the transaction that the caller has opened and locked."""

from alembic import context

from nearkin_storage.sql.schema import revisions

if __name__ == "env_py":  # The name under which Alembic runs this file.
    context.configure(connection=context.config.attributes["connection"], version_table=revisions.name)
    context.run_migrations()
