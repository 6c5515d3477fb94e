"""The monitor and the command line. `app.py` shows how the monitor's parts fit together."""
