"""A pane is one box on the monitor's screen. `pane.py` defines it, and `catalogue.py` lists all."""
