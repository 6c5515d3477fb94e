"""The monitor's panes, a file each."""
