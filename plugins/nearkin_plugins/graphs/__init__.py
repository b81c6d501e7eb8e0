"""Whole graphs."""
