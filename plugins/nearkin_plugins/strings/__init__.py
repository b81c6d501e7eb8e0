"""Strings and discrete sequences."""
