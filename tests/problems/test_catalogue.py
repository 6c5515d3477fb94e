"""The named targets have the points and values of their sources."""

import numpy as np

from mwm.core.experiment.setup import Setup
from mwm.core.problems.catalogue import POLYNOMIALS, TARGETS
from mwm.core.settings.load import load
from tests.support import reference


def test_named_targets():
    problems = Setup.prepare(load("fit", {"sweep.target": list(TARGETS)})).problems
    x = np.array(reference.POINTS)
    assert len(POLYNOMIALS) == 16
    binary = x + x**2 + x**3 + x**4 + x**6 + x**7 + x**8 + x**9 + x**12 + x**15
    signed = 1 - x + x**2 + x**3 - x**5 + x**8 - x**9 + x**10 + x**11 - x**12 + x**15
    np.testing.assert_allclose(problems["binary15"].targets, binary, atol=1e-14)
    np.testing.assert_allclose(problems["signed15"].targets, signed, atol=1e-14)
    x = np.linspace(-1, 1, 50)
    np.testing.assert_allclose(problems["septic"].targets, x**7 - 2 * x**5 + x**3, atol=1e-15)
    np.testing.assert_allclose(problems["keijzer-6"].targets, np.cumsum(1 / np.arange(1, 51)))
    assert problems["pagie-1"].inputs.shape == (2, 26 * 26)
