"""The general instruction set, in which a gene applies any function to any two operands.

The paper's sets read one input. This set reads any number, and has the arm's own `functions`,
`registers` and `constants`. An operand is a register, an input or a constant, but only a second
operand may be a constant. The first registers start as the inputs.

A gene packs its register, its function and its two operands into fields of one integer. If γ
evolves it also has a level, which is the number of its own γ. `general_kernels.py` runs these
programs from templates, which this file builds. A template is the code of one function at one
level, with placeholders for the registers that a gene chooses.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, aligned
from mwm.core.errors import UserError, unknown
from mwm.core.formula.printer import Notation
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION, ZERO
from mwm.core.machine.operators import operator_of
from mwm.core.machine.program import Line, Write, assemble, describe, register_names
from mwm.core.search.interface import Gene
from mwm.core.search.linear.fields import (
    FIELD_BITS,
    FIRST_OPERAND,
    FUNCTION,
    LEVEL,
    REGISTER,
    SECOND_OPERAND,
    unpack_gene,
)
from mwm.core.search.linear.general_kernels import Expansion, Templates
from mwm.core.search.linear.instruction_set import InstructionSet
from mwm.core.search.linear.registers import FIRST_HISTORY, SOFT_GAMMA, Registers
from mwm.core.search.linear.settings import PAPER_REGISTERS, LinearSettings

# Without spaces, a typed instruction is a call such as `R1:=sin(x)` or has a sign: `R1:=R2*0.5`.
_OPERAND = r"-?[\d.]+(?:e[-+]?\d+)?|\w+"
_CALL_FORM = re.compile(
    rf"(?P<register>\w+):=(?P<function>\w+)\((?P<first>{_OPERAND})(?:,(?P<second>{_OPERAND}))?\)"
)
_SIGN_FORM = re.compile(
    rf"(?P<register>\w+):=(?P<first>{_OPERAND})(?P<function>\*\*|[-+*/%])(?P<second>{_OPERAND})"
)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
# A message quotes no more characters of a typed instruction than this.
_LONGEST_QUOTE = 60
_CACHED_TEMPLATES = 256
# A template has a placeholder for each operand, whose numbers follow those of the real registers.
_OPERAND_PLACEHOLDERS = 2


class _TemplatesAtGamma(NamedTuple):
    """These are the templates of all functions at one γ."""

    code: Array  # [level * functions + function, instruction], with room for the code at any γ
    size: int  # how many instructions each of them has at this γ


class GeneralSet(InstructionSet):
    """This is the general set of one arm, on a problem with certain variables.

    In the register file the inputs are followed by the constants, and then by R1 and the others.
    """

    size = 1 << (FIELD_BITS * LEVEL)  # The four fields below the level make the instruction.
    gene_type = np.dtype("<i8")

    def __init__(self, settings: LinearSettings, variables: tuple[str, ...]) -> None:
        super().__init__(settings)
        self.inputs = len(variables)
        self.ops = settings.opcodes
        own_count = settings.registers or PAPER_REGISTERS
        inputs = range(FIRST_INPUT, FIRST_INPUT + self.inputs)
        constants = range(inputs.stop, inputs.stop + len(settings.constants))
        own_registers = range(constants.stop, constants.stop + own_count)
        self.registers = Registers(settings, own_registers.start, own_count)
        self.operand_registers = [*own_registers, *inputs, *constants]

        # A listing spells a constant as its value, but the constant's register has no name.
        names = register_names(variables, "R", own_count)
        fixed_names = names[: inputs.stop]
        own_names = names[inputs.stop :]
        constant_texts = [Notation().number(value) for value in settings.constants]
        self._spellings = [*fixed_names, *constant_texts, *own_names]
        self.names = (*fixed_names, *("" for _ in constants), *own_names)
        self.fields = self._describe_fields()

        constant_writes = [
            Write.constant(register, value)
            for register, value in zip(constants, settings.constants, strict=True)
        ]
        self._register_start_writes = self.registers.start_writes(inputs)
        self.start = Line("", (*constant_writes, *self._register_start_writes))
        self._templates_at = lru_cache(_CACHED_TEMPLATES)(self._build_templates_at)

    def _describe_fields(self) -> list[Gene]:
        """Return the name and the choices of each field of a gene."""
        own_count = self.registers.own_count
        operands = tuple(self._spellings[register] for register in self.operand_registers)
        operators = [operator_of(op) for op in self.ops]
        return [
            Gene("register", operands[:own_count]),
            Gene("function", tuple(operator.sign or operator.name for operator in operators)),
            Gene("input 1", operands[: own_count + self.inputs]),
            Gene("input 2", operands),
        ]

    def _function_write(self, function: int, register: int, first: int, second: int) -> Write:
        """Return the write that applies one of the arm's functions, before any blending."""
        op = self.ops[function]
        is_binary = operator_of(op).arity == 2
        return Write(op, register, first, second if is_binary else ZERO)

    def _build_line(self, gene: int, arm_gamma: float) -> Line:
        registers = self.registers
        written, function, first_operand, second_operand, level = unpack_gene(gene)
        if written >= registers.own_count or level >= self.levels:
            raise ValueError("a gene is outside its set")
        first = self.operand_registers[first_operand]
        second = self.operand_registers[second_operand]
        write = self._function_write(function, registers.r1 + written, first, second)
        gamma = registers.gamma_at(level, arm_gamma)
        text = describe(write, self._spellings).text
        return registers.line(text, registers.assign(write, gamma), gamma)

    def parse_instruction(self, text: str) -> int:
        """Return the gene of an instruction such as `R1 := R2 * 0.5`, at level 0."""
        quote = text[:_LONGEST_QUOTE]
        compact = "".join(text.split())
        words = _CALL_FORM.fullmatch(compact) or _SIGN_FORM.fullmatch(compact)
        if not words:
            example = self.line(0, 1.0).text
            raise UserError(f"'{quote}' is no instruction such as {example}.")

        choices = {
            REGISTER: self._parse_choice(REGISTER, words["register"], quote),
            FUNCTION: self._parse_choice(FUNCTION, words["function"], quote),
            FIRST_OPERAND: self._parse_choice(FIRST_OPERAND, words["first"], quote),
        }
        operands = 1
        if words["second"]:
            choices[SECOND_OPERAND] = self._parse_choice(SECOND_OPERAND, words["second"], quote)
            operands = 2
        arity = operator_of(self.ops[choices[FUNCTION]]).arity
        if operands != arity:
            raise UserError(f"In '{quote}', {words['function']} takes {arity} argument(s).")
        return sum(choice << (FIELD_BITS * field) for field, choice in choices.items())

    def _parse_choice(self, field: int, word: str, quote: str) -> int:
        """Return which of a field's choices a word is. `quote` is the instruction, for messages."""
        choices = self.fields[field].choices
        if _NUMBER.fullmatch(word):
            word = Notation().number(float(word))
            if word not in choices:
                raise UserError(
                    f"In '{quote}', a number must be the second operand, and one of the "
                    "arm's constants."
                )
        elif word not in choices:
            raise unknown(f"{self.fields[field].name} in '{quote}':", word, choices)
        return choices.index(word)

    def _template_writes(self, arm_gamma: float) -> list[list[Write]]:
        """Return the code of each function at each level, with placeholders for its registers."""
        registers = self.registers
        first_placeholder = registers.total
        second_placeholder = registers.total + 1
        templates = []
        for level in range(self.levels):
            gamma = registers.gamma_at(level, arm_gamma)
            for function in range(len(self.ops)):
                write = self._function_write(
                    function, registers.r1, first_placeholder, second_placeholder
                )
                templates.append(registers.assign(write, gamma))
        return templates

    def _build_templates_at(self, gamma: float) -> _TemplatesAtGamma:
        templates = self._template_writes(gamma)
        size = max(map(len, templates))
        largest_size = max(map(len, self._template_writes(SOFT_GAMMA)))
        code = np.zeros((len(templates), largest_size), INSTRUCTION)
        for row, writes in zip(code, templates, strict=True):
            row[:size] = assemble(writes)
        return _TemplatesAtGamma(code, size)

    def templates(self, gammas: list[float]) -> Templates:
        """Return the templates for the values of γ that an arm's runs have."""
        at_gammas = [self._templates_at(gamma) for gamma in gammas]
        return Templates(
            code=np.array([templates.code for templates in at_gammas]),
            sizes=np.array([templates.size for templates in at_gammas]),
            # No program writes to a constant, so the constants are not set up for each one.
            start=assemble(self._register_start_writes),
            operand_registers=np.array(self.operand_registers),
            functions=len(self.ops),
            r1=self.registers.r1,
            first_history=self.registers.helper(FIRST_HISTORY),
            history_depth=self.registers.history_depth,
        )

    def allocate_expansion(self) -> Expansion:
        """Return the working memory in which one thread can expand the longest program."""
        registers = self.registers.total
        instructions = self.settings.max_length * self._templates_at(SOFT_GAMMA).size
        return Expansion(
            code=aligned((instructions,), INSTRUCTION),
            kept=aligned((instructions + len(self.start.writes),), np.int64),
            live=aligned((registers,), np.uint8),
            holders=np.arange(registers),
            substitutes=np.arange(registers + _OPERAND_PLACEHOLDERS),
        )

    def fill_constants(self, file: Array) -> None:
        """Put the constants into their rows of a register file."""
        first_constant = FIRST_INPUT + self.inputs
        for register, value in enumerate(self.settings.constants, first_constant):
            file[register] = value
