"""This package is the command line. Its commands are in main.py."""
