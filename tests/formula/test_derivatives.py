"""The derivatives of a formula agree with finite differences."""

import numpy as np
import pytest

from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.form import Form, Parameter
from mwm.core.formula.parser import parse
from mwm.core.machine.operators import CONSTANT, COPY, OPERATORS


@pytest.mark.parametrize("op", [op for op in range(len(OPERATORS)) if op not in (COPY, CONSTANT)])
def test_slopes_are_those_of_differences(op, random):
    call = f"{OPERATORS[op].name}({', '.join(['p*x', 'q + x'][: OPERATORS[op].arity])})"
    slopes = Slopes(Form.of(parse(f"q*{call}", "xpq"), 1, [Parameter("p"), Parameter("q")]))
    points = random.uniform([[0.1], [0.5], [-0.08]], [[0.6], [1.5], [0.3]], (3, 50))
    for i, step in enumerate(1e-6 * np.eye(3)[1:, :, None]):
        expected = (slopes(points + step)[-1] - slopes(points - step)[-1]) / 2e-6
        np.testing.assert_allclose(slopes(points)[i], expected, rtol=1e-5, atol=1e-7)
