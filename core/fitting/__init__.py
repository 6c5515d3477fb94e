"""Fit the constants of a given formula, and say how sure they are."""
