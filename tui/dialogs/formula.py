"""The dialog that scores a formula or a listing as it is typed."""

import asyncio
from collections.abc import Callable
from functools import partial

from textual import events
from textual.widgets import Input

from mwm.core.errors import UserError
from mwm.core.fitting.statement import stated
from mwm.core.model.model import Model
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.dialogs.form import Form
from mwm.tui.text import number, operations, r_squared

# A formula is scored at each key, so on a sample of a table that is larger than this.
SCORED_ROWS = 50_000


class _Lines(Input):
    """A pasted listing keeps all its lines, with semicolons between them."""

    def _on_paste(self, event: events.Paste) -> None:
        lines = (each.partition("#")[0].strip() for each in event.text.splitlines())
        event.text = "; ".join(filter(None, lines))


class FormulaDialog(Form):
    def __init__(self, arm: ArmSettings, problem: Problem, seed: Callable[[str], None]) -> None:
        self.arm, self.problem = arm, problem.thinned(SCORED_ROWS)

        label = "Model" if arm.has(Trait.FRONT) else "Program"

        def submit(fields: dict[str, str]) -> None:
            if arm.has(Trait.FRONT):  # only read, since fitting it takes a moment
                stated(fields[label], problem)
            else:
                Model.typed(fields[label], arm, self.problem)
            if self._seeds(fields[label]):
                seed(fields[label])

        names = [name for i, name in enumerate(problem.variables) if i != problem.by]
        example = arm.example.replace("VARIABLE", problem.variables[0])
        hint = f"For example {example}. Variables: {', '.join(names[:40])}."
        if arm.has(Trait.FRONT):
            hint += " Other names are constants to fit. Enter pins it, and seeds the search."
        elif arm.has(Trait.SEEDS):
            hint += f" If it is a {arm.notation}, Enter seeds '{arm.name}' with it."
        title = "Try a model" if arm.has(Trait.FRONT) else "Try a formula or a listing"
        super().__init__(title, hint, {label: ""}, submit)

    def make_input(self, value: str) -> Input:
        return _Lines(value, compact=True)

    def _seeds(self, text: str) -> bool:
        return self.arm.has(Trait.SEEDS) and search_of(self.arm).takes_as_seed(text)

    def _score(self, text: str) -> str:
        try:
            model = Model.typed(text, self.arm, self.problem)
        except UserError as error:
            return str(error) if text.strip() else ""
        loss = f"{self.problem.measure.title} {number(model.error, 6)}"
        score = f"{loss} · R² {r_squared(model.r_squared)} · {operations(model.operations)}"
        if self.arm.has(Trait.FRONT) and not model.program.lookup:
            return f"{model.readable}\n{score}"
        return score if self._seeds(text) else f"{score}\nScored only: it is no seed for this arm."

    def on_input_changed(self, event: Input.Changed) -> None:
        self.run_worker(partial(self._show_score, event.value), exclusive=True)  # type: ignore[arg-type]

    async def _show_score(self, text: str) -> None:
        await asyncio.sleep(0.15 * self.arm.has(Trait.FRONT))  # the next key cancels it
        self.message.update(await asyncio.to_thread(self._score, text))
