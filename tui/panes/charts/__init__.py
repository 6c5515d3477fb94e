"""Charts are drawn in characters. A pane describes one as a `Plot`, and `draw` makes its lines."""
