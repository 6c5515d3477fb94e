"""The two papers' studies: their figures, their claims and our verdicts."""
