"""Presets and options, turned into validated settings."""
