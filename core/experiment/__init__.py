"""Arms advanced a generation at a time, and what they report."""
