"""The stepper shows the values that the plain reference computes."""

import pytest

from mwm.core import api
from tests.support import reference


@pytest.mark.parametrize("preset", ["degree13", "degree13-mixed", "gamma-evolved", "blend-average"])
def test_the_stepper_follows_the_plain_reference(preset):
    result = api.run(preset, runs=1, generations=6, population=100, seed=1)
    model = result.best(result.settings.arms[0].name)
    steps, variant = model.steps(0.5), {"blend": "average"} if "average" in preset else {}
    assert steps[-1].registers["R1"] == model.predict([0.5])[0]
    for count, step in enumerate(steps, 1):
        plain = reference.run_linear(model.program.listing[:count], 0.5, model.gamma, **variant)
        assert step.registers["R1"] == pytest.approx(plain)
        for write in step.assignments:
            if write.gamma == 1:
                assert write.result == write.new
            else:
                assert write.result == write.gamma * write.new + (1 - write.gamma) * write.old
