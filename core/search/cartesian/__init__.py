"""Real-valued Cartesian GP with crossover and a UMDA (Clegg 2008).

A program is one row of nodes. Each node applies a function to inputs or to earlier nodes, and an
output gene names the result. Nodes that the output does not depend on are inactive. Every gene is a
real number in [0, 1), so that crossover can average two genomes, and is decoded to a choice.

`search.py` is the way in. It allocates the arrays of `layout.py`, and hands them to `kernels.py`,
which selects and breeds (`breeding.py`), decodes the offspring (`decoding.py`), and runs their
active nodes (`active_nodes.py`). `wiring.py` says what each choice of a gene means, and
`programs.py` turns genomes into programs that can be shown and exported.
"""
