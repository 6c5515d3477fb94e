"""The dialog that scores a formula or a listing while it is typed.

On Enter, the text seeds the arm if the arm can take it: the search then goes on with it among its
own programs. An arm that fits models also fits the text's unknown names as constants.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from textual import events
from textual.widgets import Input

from mwm.core.errors import UserError
from mwm.core.fitting.statement import stated
from mwm.core.model.lookup import typed_model
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.dialogs.form import Form
from mwm.tui.text import number, operations, r_squared

# A formula is scored at each key, so on a sample of a table that is larger than this.
SCORED_ROWS = 50_000
# Fitting a model takes a moment, so it waits for a pause in the typing of this many seconds.
TYPING_PAUSE_SECONDS = 0.15
# The hint lists at most this many variables, so that it leaves room for the field.
MOST_LISTED_VARIABLES = 40
# The error has more digits than elsewhere, so that a small edit shows its effect.
ERROR_DIGITS = 6


class _ListingInput(Input):
    """A field that takes a pasted listing whole, where a plain one keeps only its first line."""

    def _on_paste(self, event: events.Paste) -> None:
        """Join the lines with semicolons, without their comments. `Input` then gets the event."""
        statements = []
        for line in event.text.splitlines():
            code, _hash, _comment = line.partition("#")
            if code.strip():
                statements.append(code.strip())
        event.text = "; ".join(statements)


class FormulaDialog(Form):
    """`seed` gets the text if the user confirms one that the arm can take."""

    def __init__(self, arm: ArmSettings, problem: Problem, seed: Callable[[str], None]) -> None:
        self._arm = arm
        self._problem = problem
        self._sample = problem.thinned(SCORED_ROWS)
        self._seed = seed
        self._fits_models = arm.has(Trait.MODELS)
        self._label = "Model" if self._fits_models else "Program"
        heading = "Try a model" if self._fits_models else "Try a formula or a listing"
        super().__init__(heading, _hint(arm, problem), {self._label: ""}, self._confirm)

    def make_input(self, text: str) -> Input:
        return _ListingInput(text, compact=True)

    def _confirm(self, fields: dict[str, str]) -> None:
        text = fields[self._label]
        # Both calls refuse a text that cannot be read. A model is not fitted here, as that is slow.
        if self._fits_models:
            stated(text, self._problem)
        else:
            typed_model(text, self._arm, self._sample)
        if self._is_seed(text):
            self._seed(text)

    def _is_seed(self, text: str) -> bool:
        return self._arm.has(Trait.SEEDS) and search_of(self._arm).takes_as_seed(text)

    def on_input_changed(self, event: Input.Changed) -> None:
        # An exclusive worker cancels the worker that is still scoring the previous text.
        show_score = partial(self._show_score, event.value)
        self.run_worker(show_score, exclusive=True)  # type: ignore[arg-type]

    async def _show_score(self, text: str) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS if self._fits_models else 0)
        self.message.update(await asyncio.to_thread(self._score, text))

    def _score(self, text: str) -> str:
        """Return a message that says how good the text is, or what is wrong with it."""
        try:
            model = typed_model(text, self._arm, self._sample)
        except UserError as error:
            return str(error) if text.strip() else ""
        loss = f"{self._sample.measure.title} {number(model.error, ERROR_DIGITS)}"
        score = f"{loss} · R² {r_squared(model.r_squared)} · {operations(model.operations)}"
        # With groups, the program has a `lookup` table of each group's constants, so no one formula
        # can show the fitted values.
        if self._fits_models and not model.program.lookup:
            return f"{model.readable}\n{score}"
        if self._is_seed(text):
            return score
        return f"{score}\nScored only: it is no seed for this arm."


def _hint(arm: ArmSettings, problem: Problem) -> str:
    """Give an example, list the variables, and say what Enter does."""
    variables = [
        name for index, name in enumerate(problem.variables) if index not in problem.groups.inputs
    ]
    listed = ", ".join(variables[:MOST_LISTED_VARIABLES])
    example = arm.example.replace("VARIABLE", problem.variables[0])
    hint = f"For example {example}. Variables: {listed}."
    if arm.has(Trait.MODELS):
        hint += " Other names are constants to fit. Enter pins it, and seeds the search."
    elif arm.has(Trait.SEEDS):
        hint += f" If it is a {arm.notation}, Enter seeds '{arm.name}' with it."
    return hint
