"""What the keys do. Each module has one controller, and `tui/keys.py` routes keys to them."""
