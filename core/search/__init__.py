"""Each algorithm has a folder here. The files beside the folders hold what the algorithms share.

`interface.py` says what an algorithm must provide, and `algorithms.py` lists the algorithms.
"""
