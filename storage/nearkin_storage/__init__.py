"""Stacks, hierarchies, signatures and indexes in SQL."""
