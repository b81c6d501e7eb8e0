"""Scores given pairs of rows, field by field."""
