"""The compiled parts of the formula search."""
