"""Machinery that several kinds of data share. It registers no metric."""
