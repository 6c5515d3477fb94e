"""A file or a data frame becomes a `Table` of named columns.

`files.py` and `frames.py` are the two ways in, and `table.py` is what both of them make. A file is
split into cells (`cells.py`), its header is found (`header.py`), and the lines below that are
sorted into rows and other lines (`body.py`, or `frame_rows.py` for a frame). A `Column` reads cells
as numbers or as labels.
"""
