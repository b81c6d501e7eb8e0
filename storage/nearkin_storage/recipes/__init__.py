"""Recipes: all that it takes to get the same neighbours, and to keep them current."""
