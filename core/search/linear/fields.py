"""How a gene of the general instruction set is packed into one 64-bit integer.

From the lowest bits up, the gene has four fields: the register that it writes, its function, and
its two operands. Each field holds the number of a choice. Above them lies the gene's level, which
says what its γ is if γ evolves, and is otherwise 0.

A gene of the paper's sets has just one field, which is the number of its instruction.
"""

from mwm.core.machine.jit import inlined

REGISTER, FUNCTION, FIRST_OPERAND, SECOND_OPERAND, LEVEL = range(5)
FIELD_BITS = 14
FIELD_MASK = (1 << FIELD_BITS) - 1


@inlined
def read_field(gene: int, field: int) -> int:
    """Return the choice that one field of a gene holds."""
    return (gene >> (FIELD_BITS * field)) & FIELD_MASK


def unpack_gene(gene: int) -> list[int]:
    """Return a gene's four fields and then its level. This is for Python, and not for kernels."""
    return [read_field.py_func(gene, field) for field in range(LEVEL + 1)]  # type: ignore[attr-defined]
