"""The one table of export formats. The command, its help, the dialog and the API read it.

A format turns a `Selection`, which is a record and a choice within it, into the bytes of a file.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from mwm.core.errors import UserError, unknown
from mwm.core.files import drafted
from mwm.core.model.leaders import best_arm, by_target
from mwm.core.model.lookup import best_model, model_of, validated_model
from mwm.core.model.model import Model
from mwm.core.record.reader import Record
from mwm.core.report.exports import code, latex, log, population

# These say what a format holds, in the words of the help text.
_LOG = "the log"
_PROGRAM = "the program"
_PICTURE = "the fit, or else the fitness chart"
_REPORT = "the report"


class Selection(NamedTuple):
    """This is a record, and which of its programs is wanted. None stands for the best or last."""

    record: Record
    arm: str | None = None
    size: int | None = None  # the most operations of a formula from the front
    generation: int | None = None
    run: int | None = None  # from 1
    population: bool = False  # whether that run's population takes the place of the log
    stated: int | None = None  # one of the user's models, from 1

    def model(self) -> Model:
        """Return the chosen program. A fit ignores `run`, since all its runs share one front."""
        setup = self.record.setup
        snapshot = self.record.snapshot(self.generation)
        arm = best_arm(setup, snapshot, self.arm)
        run = None if self.run is None else arm.run_index(self.run)
        if self.size is not None:
            return best_model(setup, arm, self.size, self.stated)
        if run is not None and self.stated is None and not arm.front:
            return model_of(setup, arm, arm.champion(run))
        return validated_model(setup, snapshot, arm, self.stated)

    @property
    def is_fit(self) -> bool:
        """Tell whether the chosen arms all have a front of formulas, and for one target."""
        snapshot = self.record.snapshot(self.generation)
        arms = snapshot.arms if self.arm is None else [snapshot.arm(self.arm)]
        has_one_target = len(by_target(self.record.setup, arms)) <= 1
        return has_one_target and all(arm.front for arm in arms)

    def notice_of_found_formula(self) -> str:
        """Give a notice if the user has stated models, chose none, and gets a found formula."""
        if self.size is not None or self.stated is not None or not self.is_fit:
            return ""
        arm = best_arm(self.record.setup, self.record.snapshot(self.generation), self.arm)
        if arm.best.stated or not arm.models:
            return ""
        return "This is the formula that the search found. For your own model, add --model 1."


# This gives a file's content in pieces, so that a long log is never in memory at once.
Content = Callable[[Selection], Iterable[bytes]]


class Format(NamedTuple):
    extension: str
    holds: str
    content: Content

    @property
    def has_one_program(self) -> bool:
        return self.holds not in (_LOG, _REPORT)


def _program(write: Callable[[Model], str]) -> Content:
    return lambda selection: [write(selection.model()).encode()]


def _rows(
    write_log: Callable[[Record], Iterable[bytes]],
    write_populations: Callable[[Iterable[population.Columns]], Iterable[bytes]],
) -> Content:
    def content(selection: Selection) -> Iterable[bytes]:
        if not selection.population:
            return write_log(selection.record)
        return write_populations(population.tables(selection.record, selection.arm, selection.run))

    return content


# The next three functions import late, since Matplotlib and XlsxWriter are slow to load.


def _chart(kind: str) -> Content:
    def content(selection: Selection) -> Iterator[bytes]:
        if selection.is_fit:
            from mwm.core.report.pages.fit_figure import fit_chart

            yield fit_chart(selection.model()).render(kind)
        else:
            from mwm.core.report.pages.history_charts import main_chart

            yield main_chart(selection.record).render(kind)

    return content


def _workbook(selection: Selection) -> Iterator[bytes]:
    from mwm.core.report.exports.workbook import workbook

    yield workbook(selection.model())


def _report(selection: Selection) -> Iterator[bytes]:
    from mwm.core.report.pages.report import report

    yield report([selection.record]).html().encode()


FORMATS = (
    Format(".csv", _LOG, _rows(log.as_csv, population.as_csv)),
    Format(".jsonl", _LOG, _rows(log.as_jsonl, population.as_jsonl)),
    Format(".py", _PROGRAM, _program(code.python)),
    Format(".c", _PROGRAM, _program(code.c)),
    Format(".tex", _PROGRAM, _program(latex.latex)),
    Format(".txt", _PROGRAM, _program(code.listing)),
    Format(".dot", _PROGRAM, _program(code.dot)),
    Format(".xlsx", _PROGRAM, _workbook),
    Format(".svg", _PICTURE, _chart("svg")),
    Format(".pdf", _PICTURE, _chart("pdf")),
    Format(".png", _PICTURE, _chart("png")),
    Format(".html", _REPORT, _report),
)


def overview() -> str:
    """List the extensions and what they hold, as lines for a help text."""
    extensions_of = {
        holds: " ".join(kind.extension for kind in kinds)
        for holds, kinds in groupby(FORMATS, lambda kind: kind.holds)
    }
    width = max(map(len, extensions_of.values()))
    return "\n".join(f"{names:{width}}  {holds}" for holds, names in extensions_of.items())


def format_of(path: Path) -> Format:
    known = {kind.extension: kind for kind in FORMATS}
    extension = path.suffix.lower()
    if extension not in known:
        raise unknown("export format", extension or path.name, known)
    return known[extension]


def export(selection: Selection, path: Path, overwrite: bool = False) -> None:
    """Write the selection in the format that the path's extension names."""
    kind = format_of(path)
    record_path = selection.record.path
    if selection.population and kind.holds != _LOG:
        raise UserError("Populations are written as .csv or .jsonl.")
    if selection.stated is not None and not kind.has_one_program:
        raise UserError(f"--model chooses a formula, and {kind.extension} holds {kind.holds}.")
    if path.exists() and record_path.exists() and path.samefile(record_path):
        raise UserError("An export cannot take the place of its record.")
    with drafted(path, overwrite) as draft, draft.open("wb") as file:
        file.writelines(kind.content(selection))
