"""Measures shaped by the data."""
