"""Symbolic regression for tables: evolved terms under a least-squares readout."""
