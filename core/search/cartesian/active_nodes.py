"""The translation of one member's active nodes into register code.

A node is active if the output depends on it. It reads earlier nodes or terminals, which are the
inputs and the constant 1. Its three genes are held as `reals`, and as the choices that those are
`decoded` to. In a large genome decoding is `lazy`: a gene is decoded only when it is needed.

Each node has a register of its own. The translation starts at the output and works backwards, with
a set of the registers that are wanted: those that the output or an active node reads. It always
takes the highest wanted node next, so it never looks at an inactive one.

The set has a bit for each register, in words of 64. The word that is being worked through is kept
in a local variable. Without lazy decoding a genome is so small that this is the only word.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Row
from mwm.core.machine.instructions import FIRST_INPUT, encode, set_address
from mwm.core.machine.jit import highest_bit, inlined
from mwm.core.search.cartesian.decoding import decode_lazily
from mwm.core.search.cartesian.layout import Distributions
from mwm.core.search.cartesian.wiring import (
    FIRST_INPUT_GENE,
    FUNCTION_GENE,
    GENES_PER_NODE,
    SECOND_INPUT_GENE,
    Wiring,
)
from mwm.core.search.integers import widen

# Register r has bit `r & _BIT_MASK` of word `r >> _WORD_SHIFT`.
_WORD_SHIFT = 6
WORD_BITS = 1 << _WORD_SHIFT
_BIT_MASK = WORD_BITS - 1
_LOWEST_BIT = np.uint64(1)


class ActiveCode(NamedTuple):
    """This describes the code that has been written for a member."""

    size: int  # the number of active nodes, each of which is one instruction
    output: int  # the register that will hold the result


@inlined
def _source_register(choice: int, node: int, wiring: Wiring) -> int:
    """Return the register that a choice of a node's input gene stands for."""
    # The choices are the terminals and then the last `levels_back` nodes, so skip earlier nodes.
    skipped = max(node - wiring.levels_back, 0) if choice >= wiring.terminals else 0
    register: int = wiring.sources[choice + skipped]
    return register


@inlined
def _want(register: int, word: np.uint64, word_index: int, wanted: Row, lazy: bool) -> np.uint64:
    """Set a register's bit, in the current word or else in `wanted`. Return the current word."""
    bit = _LOWEST_BIT << np.uint64(register & _BIT_MASK)
    if lazy and register >> _WORD_SHIFT != word_index:
        wanted[register >> _WORD_SHIFT] |= bit
        return word
    return word | bit


@inlined
def encode_active_nodes(
    code: Array,
    wanted: Row,
    reals: Row,
    decoded: Row,
    gamma: float,
    first_node: int,
    wiring: Wiring,
    distributions: Distributions,
    run_index: int,
    lazy: bool,
) -> ActiveCode:
    """Write an instruction to `code` for each active node of a member, from the last node back.

    `first_node` is the register of node 0. Under soft assignment, a node's result is blended with
    that of the node before it, which is then active too.
    """
    nodes = len(code)
    output_gene = GENES_PER_NODE * nodes
    if lazy:
        stop = output_gene + 1
        decode_lazily(reals, decoded, output_gene, stop, wiring, distributions, run_index)
    output = widen(wiring.sources[decoded[output_gene]])

    highest_word = output >> _WORD_SHIFT if lazy else 0
    lowest_word = first_node >> _WORD_SHIFT if lazy else 0
    word = _want(output, np.uint64(0), highest_word, wanted, lazy)
    size = 0
    for word_index in range(highest_word, lowest_word - 1, -1):
        if lazy:
            word |= wanted[word_index]
            wanted[word_index] = 0
        first_register = WORD_BITS * word_index
        # The bits below the first node are those of terminals, which need no instruction.
        terminal_bits = np.uint64(max(first_node - first_register, 0))
        while word >> terminal_bits:
            bit = highest_bit(word)
            word ^= _LOWEST_BIT << np.uint64(bit)
            register = first_register + bit
            node = register - first_node
            start = GENES_PER_NODE * node
            if lazy:
                stop = start + GENES_PER_NODE
                decode_lazily(reals, decoded, start, stop, wiring, distributions, run_index)

            function = decoded[start + FUNCTION_GENE]
            a = _source_register(decoded[start + FIRST_INPUT_GENE], node, wiring)
            second = _source_register(decoded[start + SECOND_INPUT_GENE], node, wiring)
            # A unary function must name the register ZERO, which is 0. A product needs no branch.
            b = second * wiring.is_binary[function]
            old = register - 1 if node > 0 else FIRST_INPUT
            instruction = code[size]
            encode(instruction, wiring.ops[function], register, a, b, old, gamma)
            set_address(instruction, wiring.addresses[function])
            size += 1

            # Encoding has dropped whichever of these registers γ gives no weight.
            word = _want(instruction.a, word, word_index, wanted, lazy)
            word = _want(instruction.b, word, word_index, wanted, lazy)
            word = _want(instruction.old, word, word_index, wanted, lazy)
        word = np.uint64(0)
    return ActiveCode(size, output)
