"""Sets and bags."""
