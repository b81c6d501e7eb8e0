"""The built-in metrics and combiners. Each folder is a plugin for one kind of data."""
