"""How long a description of the rows is."""

# Formulas whose descriptions differ by fewer nats cannot be told apart.
RIVALRY = 3.0
# A formula is exact if its relative error is under this.
EXACT_ERROR = 1e-11
