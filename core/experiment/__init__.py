"""This package advances arms a generation at a time, and defines what they report."""
