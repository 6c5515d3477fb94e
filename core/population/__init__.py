"""These modules look inside a run. No record keeps its population, so it is worked out again."""
