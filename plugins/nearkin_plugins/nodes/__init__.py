"""Nodes of one graph."""
