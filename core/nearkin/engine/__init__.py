"""Fits a stack to a table, and answers questions about its rows."""
