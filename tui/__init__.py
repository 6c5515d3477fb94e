"""The monitor and the command line."""
