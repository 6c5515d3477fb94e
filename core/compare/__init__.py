"""Arms are compared here: at equal budgets, by their test errors, and with statistics."""
