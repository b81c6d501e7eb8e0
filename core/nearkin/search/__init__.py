"""Finds a query's matches. Every search goes one way, and `engine.py` is where to start reading:

query -> planner -> sources -> refiner -> collector
"""
