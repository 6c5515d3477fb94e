"""This package has the one loop that advances an experiment, and the ways to start it."""
