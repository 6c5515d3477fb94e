"""The reproductions of the two papers: their figures, their claims, and our verdicts on those.

`mwm-tui reproduce PAPER` runs a paper's study into a record, and passes the record to `reproduce`
in the module that is named after the paper: `soft_assignment.py` or `cgp_umda.py`. Beside each of
those, a `_study` module groups our runs as the paper does, and a `_claims` module judges them.
"""
