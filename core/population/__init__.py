"""The inside of a run, which no record keeps: it is worked out again, with an observer on."""
