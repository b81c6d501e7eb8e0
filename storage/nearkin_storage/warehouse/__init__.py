"""The user's own tables, which are only ever read."""
