"""Formulas as expressions: their parameters, parser, printer, derivatives and algebra."""
