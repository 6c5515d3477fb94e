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
    if sign == "~":
        return parameter._replace(start=number)
    if (sign in _LESS) == name_is_left:
        return parameter._replace(high=number)
    return parameter._replace(low=number)


def _with_hint(hint: str, parameters: dict[str, Parameter]) -> Parameter:
    """Give the parameter that the hint names, with the hint's start or bounds."""
    parts = [part.strip() for part in _SIGN.split(hint)]
    terms = parts[::2]
    signs = parts[1::2]
    places = [place for place, term in enumerate(terms) if term in parameters]
    # The name stands on one side of one sign, or between two signs.
    is_single = len(places) == 1 and len(terms) == 2
    is_double = places == [1] and len(terms) == 3
    if not (is_single or is_double):
        raise UserError(
            f"'{hint}' must name one of the constants {', '.join(parameters)}, "
            "as in K ~ 0.1 or 0 < K < 1."
        )
    (place,) = places
    parameter = parameters[terms[place]]
    if place > 0:
        number = _number(terms[place - 1], hint)
        parameter = _with_relation(parameter, signs[place - 1], number, name_is_left=False)
    if place < len(signs):
        number = _number(terms[place + 1], hint)
        parameter = _with_relation(parameter, signs[place], number, name_is_left=True)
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
