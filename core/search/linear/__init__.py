"""Linear GP with soft assignment (McPhee and Poli 2008).

A genome is a list of genes, and each gene stands for one instruction on a few registers. The result
is what the register R1 holds at the end. Assignment is soft: a register becomes γ·new + (1−γ)·old,
so γ = 1 is the ordinary, hard assignment.

`search.py` is the way in. It allocates the arrays of `layout.py`, and hands them to `kernels.py`,
which breeds offspring (`breeding.py`), runs them (`slots.py` or `general_kernels.py`), and counts
the instructions of the fittest (`distribution.py`). An instruction set (`instruction_set.py`) says
what each gene means: `paper_set.py` has the paper's sets, and `general_set.py` the general one.
"""
