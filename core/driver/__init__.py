"""The one loop that advances an experiment, and the ways to start it."""
