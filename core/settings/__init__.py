"""This package turns a preset and the options of the user into validated settings."""
