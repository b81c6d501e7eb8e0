"""Matches and groups, written as tables that SQL can join."""
