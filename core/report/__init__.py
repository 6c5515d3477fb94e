"""Results are put into words, figures and files here."""
