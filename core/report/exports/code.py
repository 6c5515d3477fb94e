"""Export a model as source text: a NumPy function, a C function, a listing or a Graphviz graph.

The Python and the C file stand alone. Each has remarks at the top, then a helper function for every
operator that the language lacks, and then the function `predict`, which takes the model's inputs.

If the model's constants differ between groups of rows, one input says which group is meant, and
`predict` looks the constants up by it. Python takes the group's label there, and C its number.

An operator that a preset defines has a *body*, which is its formula as a graph. A built-in one has
source text in `python` or `c` if that language lacks it, and otherwise those fields are empty.
"""

import re
from collections.abc import Iterable, Sequence

from mwm.core.formula.definitions import OPERAND_NAMES, body_of, with_dependencies
from mwm.core.formula.printer import Notation, Text, write_graph
from mwm.core.inspect.graph import Vertex, graph
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import Operator
from mwm.core.model.model import Model
from mwm.core.report.exports.preamble import definitions_in, quote, remarks_on, signature_of

# This matches the names that math.h may define, such as M_PI_2, FP_ZERO and math_errhandling.
_C_MACRO = re.compile(
    r"[A-Z]+_\w+|[A-Z]{4,}\d*X?|math_errhandling|is[a-z]+|signbit|fpclassify|i386"
)

# Exported Python finds a group's number with this. It compares the label as it is, then without
# regard to case and outer spaces, and then as a number or a date.
_PYTHON_GROUP_FINDER = """\
def _number(label):
    try:
        return f"{float(label):.7g}" if float(label) % 1 else float(label)
    except (TypeError, ValueError):
        return str(label).removesuffix(" 00:00:00")


def _group(label):
    labels = LABELS
    for plain in (str, lambda each: str(each).strip().casefold(), _number):
        if plain(label) in (known := [plain(each) for each in labels]):
            return known.index(plain(label))
    raise ValueError(f"{label!r} is none of the groups {labels}")"""


def _as_comments(sign: str, remarks: Iterable[str]) -> list[str]:
    return [f"{sign} {remark}" for remark in remarks]


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"


def _looked_up_constants(model: Model) -> dict[str, list[float]]:
    """Return by name each looked-up constant's value in each group, or one value if all agree."""
    lookup = model.program.lookup
    if not lookup:
        return {}
    first_register = FIRST_INPUT + len(model.variables)
    constants = {}
    for register, values in enumerate(lookup.table.tolist(), first_register):
        is_shared = len(set(values)) == 1
        constants[model.program.name(register)] = values[:1] if is_shared else values
    return constants


class _NumPyNotation(Notation):
    def number(self, value: float) -> str:
        return repr(value)

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        call = super().call(operator, parts)
        has_helper = operator.python or body_of(operator)
        return call if has_helper else Text(f"np.{call.text}")

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        if operator.sign == "/" and b.text == "0.0":  # two plain numbers would raise an error
            return Text(f"np.divide({a.text}, 0.0)")
        return super().infix(operator, a, b)


def python(model: Model) -> str:
    """Write a Python module whose function `predict` takes numbers or arrays."""
    formula = model.text.exact(_NumPyNotation())
    operators = with_dependencies(formula.operators)

    lines = [*_as_comments("#", remarks_on(model)), ""]
    if any("math." in operator.python for operator in operators):
        lines += ["import math", ""]
    lines += ["import numpy as np", "", ""]
    for operator in operators:
        lines += _python_helper(operator)
    if model.program.lookup:
        labels = ascii(list(model.problem.groups.labels))
        lines += [_PYTHON_GROUP_FINDER.replace("LABELS", labels), "", ""]

    parameters = ", ".join(model.variables)
    first_variable = model.variables[0]
    lines += [
        f"def predict({parameters}):",
        *_python_lookup(model),
        f"    {parameters}, = np.broadcast_arrays(",
        *(f"        np.asarray({name}, np.float64)," for name in model.variables),
        "    )",
        '    with np.errstate(all="ignore"):',
        *(f"        {name} = {expression}" for name, expression in formula.steps),
        # The zeros give the result the shape of the inputs, even if the formula is a constant.
        f"        return np.zeros({first_variable}.shape) + ({formula.result})",
    ]
    return _join_lines(lines)


def _python_helper(operator: Operator) -> list[str]:
    """Return the lines that define an operator as a function, or none if NumPy has it."""
    if body := body_of(operator):
        # Plain numbers become arrays first, since Python's own arithmetic may raise an error.
        parameters = OPERAND_NAMES[: operator.arity]
        conversions = [f"    {name} = np.asarray({name})" for name in parameters]
        result = write_graph(body, OPERAND_NAMES, _NumPyNotation()).result
    elif operator.python:
        conversions = []
        result = operator.python
    else:
        return []
    return [f"def {signature_of(operator)}:", *conversions, f"    return {result}", "", ""]


def _python_lookup(model: Model) -> list[str]:
    """Return the lines of `predict` that turn a label into a number, and look the constants up."""
    lookup = model.program.lookup
    if not lookup:
        group_variables = [model.variables[index] for index in model.problem.groups.inputs]
        return [f"    {name} = 0  # the groups do not differ" for name in group_variables]

    group = model.variables[lookup.group_input]
    lines = [f"    {group} = np.vectorize(_group, otypes=[int])({group})"]
    for name, values in _looked_up_constants(model).items():
        index = group if len(values) > 1 else "0"
        lines.append(f"    {name} = np.array({values})[{index}]")
    return lines


class _CNotation(Notation):
    def number(self, value: float) -> str:
        return repr(value)

    def power(self, base: Text, exponent: Text) -> Text:
        if exponent.text == "2":
            return Text(f"square({base.text})")
        return Text(f"pow({base.text}, {exponent.text})")

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        call = super().call(operator, parts)
        if operator.name == "abs":  # C's `abs` is for integers, and its `fabs` for doubles
            return Text("f" + call.text)
        return call


def c(model: Model) -> str:
    """Write a C file whose function `predict` takes a double for each input."""
    formula = model.text.exact(_CNotation())
    remarks = [*remarks_on(model), "With -ffp-contract=off it rounds as mwm-tui does."]

    lines = [*_as_comments("//", remarks), "", "#include <math.h>", ""]
    lines += _c_undefine_macros([*model.variables, *_looked_up_constants(model)])
    for operator in with_dependencies(formula.operators):
        lines += _c_helper(operator)

    parameters = ", ".join(f"double {name}" for name in model.variables)
    lines += [
        *_as_comments("//", _describe_group_numbers(model)),
        f"double predict({parameters})",
        "{",
        *_c_lookup(model),
        *(f"    const double {name} = {expression};" for name, expression in formula.steps),
        f"    return {formula.result};",
        "}",
    ]
    return _join_lines(lines)


def _c_undefine_macros(names: Iterable[str]) -> list[str]:
    """Return the lines that free these names for variables, if math.h may have taken any."""
    lines = [f"#undef {name}" for name in names if _C_MACRO.fullmatch(name)]
    return [*lines, ""] if lines else []


def _c_helper(operator: Operator) -> list[str]:
    """Return the lines that define an operator as a function, or none if C has it."""
    if body := body_of(operator):
        # The user chose the name, and math.h may have a function or a macro that is called so.
        renaming = [f"#undef {operator.name}", f"#define {operator.name} mwm_{operator.name}"]
        result = write_graph(body, OPERAND_NAMES, _CNotation()).result
    elif operator.c:
        renaming = []
        result = operator.c
    else:
        return []
    signature = signature_of(operator, type_prefix="double ")
    return [*renaming, f"static double {signature} {{ return {result}; }}", ""]


def _describe_group_numbers(model: Model) -> list[str]:
    """Say which number stands for each group, if the constants depend on the group."""
    lookup = model.program.lookup
    if not lookup:
        return []
    group = model.variables[lookup.group_input]
    labels = model.problem.groups.labels
    return [f"{group} is {number} for {quote(label)}." for number, label in enumerate(labels)]


def _c_lookup(model: Model) -> list[str]:
    """Return the lines of `predict` that check the group's number, and look the constants up."""
    lookup = model.program.lookup
    if not lookup:
        return []
    group = model.variables[lookup.group_input]
    lines = [f"    if (!({group} >= 0 && {group} < {model.problem.groups.count})) return NAN;"]
    for name, values in _looked_up_constants(model).items():
        expression = ", ".join(map(repr, values))
        if len(values) > 1:
            expression = f"(const double[]){{{expression}}}[(int){group}]"
        lines.append(f"    const double {name} = {expression};")
    return lines


def listing(model: Model) -> str:
    """Write the program's own lines, as the monitor shows them."""
    remarks = [*remarks_on(model), *definitions_in(model), f"gamma = {model.gamma!r}"]
    for name, values in _looked_up_constants(model).items():
        remarks.append(f"{name} by group: {values}")
    return _join_lines([*_as_comments("#", remarks), *model.program.listing])


def dot(model: Model) -> str:
    """Write the graph of the program's live instructions in Graphviz's language."""
    lines = _as_comments("//", [*remarks_on(model), *definitions_in(model)])
    lines += ["digraph program {", "    rankdir=LR;", '    node [shape=box, style="rounded"];']
    for index, vertex in enumerate(graph(model.program)):
        lines.append(_dot_node(index, vertex))
        lines += _dot_edges(index, vertex)
    lines.append("}")
    return _join_lines(lines)


def _dot_node(index: int, vertex: Vertex) -> str:
    """Draw an instruction as a box, and an input or a number, which has no sign, as an ellipse."""
    # A copy's sign is "=", and is left out. Names and signs hold nothing that needs escaping.
    label = f"{vertex.name} {vertex.sign}".strip().removesuffix(" =")
    shape = "" if vertex.sign else ", shape=ellipse"
    return f'    v{index} [label="{label}"{shape}];'


def _dot_edges(index: int, vertex: Vertex) -> list[str]:
    """Draw an edge from each operand, and a dashed one from the old value of a soft instruction."""
    order_matters = len(vertex.operands) > 1 and vertex.sign not in ("+", "*")
    edges = []
    for position, operand in enumerate(vertex.operands, start=1):
        label = f" [label={position}]" if order_matters else ""
        edges.append(f"    v{operand} -> v{index}{label};")
    if vertex.old is not None:
        weight = 1 - vertex.gamma
        edges.append(f'    v{vertex.old} -> v{index} [style=dashed, label="{weight:.3g}"];')
    return edges
