"""The dialog that scores a formula or a listing as it is typed."""

import asyncio
from collections.abc import Callable

from textual import events
from textual.widgets import Input

from mwm.core.errors import UserError
from mwm.core.export.model import Model, thinned
from mwm.core.problems.problem import LOSS_NAMES, Problem
from mwm.core.search.interface import ArmSettings
from mwm.tui.dialogs.form import Form
from mwm.tui.text import number, operations, r_squared


class _Lines(Input):
    """A pasted listing keeps all its lines, with semicolons between them."""

    def _on_paste(self, event: events.Paste) -> None:
        lines = (each.partition("#")[0].strip() for each in event.text.splitlines())
        event.text = "; ".join(filter(None, lines))


class FormulaDialog(Form):
    def __init__(self, arm: ArmSettings, problem: Problem, seed: Callable[[str], None]) -> None:
        self.arm, self.problem = arm, thinned(problem, 50_000)

        def submit(fields: dict[str, str]) -> None:
            Model.typed(fields["Program"], arm, self.problem)
            seed(fields["Program"])

        first = problem.variables[0]
        example = "R2 := X; R1 := R1 * R2" if arm.algorithm == "linear" else f"2*{first}^2 + 1"
        hint = (
            f"For example {example}. Variables: {', '.join(problem.variables[:40])}. Enter seeds "
            f"'{arm.name}' with it."
        )
        super().__init__("Try a formula or a listing", hint, {"Program": ""}, submit)

    def make_input(self, value: str) -> Input:
        return _Lines(value, compact=True)

    def _score(self, text: str) -> str:
        try:
            model = Model.typed(text, self.arm, self.problem)
        except UserError as error:
            return str(error) if text.strip() else ""
        loss = f"{LOSS_NAMES[self.problem.loss]} {number(model.error, 6)}"
        return f"{loss} · R² {r_squared(model.r_squared)} · {operations(model.operations)}"

    async def on_input_changed(self, event: Input.Changed) -> None:
        if event.value == event.input.value:  # otherwise a later key has outdated it
            self.message.update(await asyncio.to_thread(self._score, event.value))
