"""What is to be fitted: named targets, formulas and tables."""
