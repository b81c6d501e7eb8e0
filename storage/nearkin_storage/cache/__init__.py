"""The cache of costly signatures and statistics."""
