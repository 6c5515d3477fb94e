"""Read the hints of a stated model: a start like `K ~ 0.1`, or bounds like `0 < K < 1`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from mwm.core.errors import UserError
from mwm.core.formula.expression import to_program
from mwm.core.formula.form import Parameter
from mwm.core.formula.parser import parse

_SIGN = re.compile(r"([~<>≤≥])=?")
_LESS = "<≤"
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def is_hint(clause: str) -> bool:
    return bool(_SIGN.search(clause))


def _number(text: str, hint: str) -> float:
    """Work out a number, which may be a formula such as 2*pi."""
    try:
        no_inputs = np.empty((0, 1))
        value = to_program(parse(text, ()), ()).predict(no_inputs).item()
    except UserError:
        value = _INFINITIES.get(text, math.nan)
    if math.isnan(value):
        raise UserError(
            f"Cannot read '{hint}'. A start is like K ~ 0.1, and bounds like 0 < K < 1."
        )
    return float(value)


def _with_relation(parameter: Parameter, sign: str, number: float, name_is_left: bool) -> Parameter:
    """Apply one relation. The name is on the left in K < 1, and on the right in 0 < K."""
    if sign == "~":
        return parameter._replace(start=number)
    if (sign in _LESS) == name_is_left:
        return parameter._replace(high=number)
    return parameter._replace(low=number)


def _with_hint(hint: str, parameters: dict[str, Parameter]) -> Parameter:
    """Give the parameter that the hint names, with the hint's start or bounds."""
    # The hint 0 < K < 1 has the terms 0, K and 1, with the signs < and < between them.
    parts = [part.strip() for part in _SIGN.split(hint)]
    terms = parts[::2]
    signs = parts[1::2]
    positions = [position for position, term in enumerate(terms) if term in parameters]
    # The name stands on one side of one sign, or between two signs.
    is_single = len(positions) == 1 and len(terms) == 2
    is_double = positions == [1] and len(terms) == 3
    if not (is_single or is_double):
        raise UserError(
            f"'{hint}' must name one of the constants {', '.join(parameters)}, "
            "as in K ~ 0.1 or 0 < K < 1."
        )
    (position,) = positions
    parameter = parameters[terms[position]]
    if position > 0:
        number = _number(terms[position - 1], hint)
        parameter = _with_relation(parameter, signs[position - 1], number, name_is_left=False)
    if position < len(signs):
        number = _number(terms[position + 1], hint)
        parameter = _with_relation(parameter, signs[position], number, name_is_left=True)
    name, start, low, high = parameter
    if not low < high or start < low or start > high or math.isinf(start):
        raise UserError(f"The bounds of {name} leave no room for it, or for its start.")
    return parameter


def hinted_parameters(names: Sequence[str], hints: Sequence[str]) -> dict[str, Parameter]:
    """Give those of the parameters that a hint names, with all their hints applied."""
    parameters = {name: Parameter(name) for name in names}
    hinted = {}
    for hint in hints:
        parameter = _with_hint(hint, parameters)
        parameters[parameter.name] = parameter
        hinted[parameter.name] = parameter
    return hinted
