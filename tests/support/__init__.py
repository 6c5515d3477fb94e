"""This package holds the helpers that several test files share."""
