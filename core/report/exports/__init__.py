"""Logs and programs, written for use elsewhere."""
