"""The monitor's dialogs. Each asks or tells the user something, and a controller acts on it."""
