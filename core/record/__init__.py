"""The one file that holds an experiment, and the runners that fill it."""
