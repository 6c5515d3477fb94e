"""A `Problem` is what is to be fitted. It comes from a named target, a formula or a table.

`build.py` makes one from settings. A table, whether a file or a data frame, becomes a problem in
`columns.py`, and `matching.py` finds that problem's inputs again in a table of new rows.
"""
