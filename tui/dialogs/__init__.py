"""The monitor's dialogs."""
