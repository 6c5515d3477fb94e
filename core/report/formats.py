"""The one table of export formats. The command, its help, the dialog and the API read it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from mwm.core.errors import UserError, unknown
from mwm.core.files import drafted
from mwm.core.model.leaders import best_arm, by_target
from mwm.core.model.model import Model
from mwm.core.record.reader import Record
from mwm.core.report.exports import code, latex, log, population
from mwm.core.report.findings import recommended
from mwm.core.search.settings import Trait


class Selection(NamedTuple):
    """A record, and for the formats that hold one program, which one."""

    record: Record
    arm: str | None = None
    size: int | None = None
    generation: int | None = None
    run: int | None = None  # from 1
    population: bool = False  # that run's, in place of the log
    stated: int | None = None  # one of the user's models, from 1

    def model(self) -> Model:
        setup, snapshot = self.record.setup, self.record.snapshot(self.generation)
        arm = best_arm(setup, snapshot, self.arm)
        run = None if self.run is None else arm.run_number(self.run)
        if self.size is not None:
            return Model.best_of(setup, arm, self.size, self.stated)
        if run is not None and self.stated is None and not arm.has(Trait.FRONT):
            return Model.of(setup, arm, arm.champion(run))
        return recommended(setup, snapshot, arm, self.stated)

    @property
    def is_fit(self) -> bool:
        snapshot = self.record.snapshot(self.generation)
        arms = snapshot.arms if self.arm is None else [snapshot.arm(self.arm)]
        return len(by_target(self.record.setup, arms)) <= 1 and all(
            a.has(Trait.FRONT) for a in arms
        )

    def surprise(self) -> str:
        """If nothing was chosen, and the formula is then none of the user's own."""
        if self.size is not None or self.stated is not None or not self.is_fit:
            return ""
        arm = best_arm(self.record.setup, self.record.snapshot(self.generation), self.arm)
        if arm.best.stated or not arm.models:
            return ""
        return "This is the formula that the search found. For your own model, add --model 1."


Content = Callable[[Selection], Iterable[bytes]]


class Format(NamedTuple):
    extension: str
    holds: str
    content: Content

    @property
    def has_one_program(self) -> bool:
        return self.holds not in ("the log", "the report")


def _program(write: Callable[[Model], str]) -> Content:
    return lambda selection: [write(selection.model()).encode()]


def _rows(
    of_log: Callable[[Record], Iterable[bytes]],
    of_populations: Callable[[Iterable[population.Columns]], Iterable[bytes]],
) -> Content:
    def content(chosen: Selection) -> Iterable[bytes]:
        if not chosen.population:
            return of_log(chosen.record)
        return of_populations(population.tables(chosen.record, chosen.arm, chosen.run))

    return content


def _chart(kind: str) -> Content:
    def content(selection: Selection) -> Iterator[bytes]:
        from mwm.core.report.pages.fit_figure import fit_chart  # Matplotlib is slow to load

        if selection.is_fit:
            yield fit_chart(selection.model()).render(kind)
        else:
            from mwm.core.report.pages.history import main_chart

            yield main_chart(selection.record).render(kind)

    return content


def _workbook(selection: Selection) -> Iterator[bytes]:
    from mwm.core.report.exports.workbook import workbook

    yield workbook(selection.model())


def _report(selection: Selection) -> Iterator[bytes]:
    from mwm.core.report.pages.report import report

    yield report([selection.record]).html().encode()


FORMATS = (
    Format(".csv", "the log", _rows(log.as_csv, population.as_csv)),
    Format(".jsonl", "the log", _rows(log.as_jsonl, population.as_jsonl)),
    Format(".py", "the program", _program(code.python)),
    Format(".c", "the program", _program(code.c)),
    Format(".tex", "the program", _program(latex.latex)),
    Format(".txt", "the program", _program(code.listing)),
    Format(".dot", "the program", _program(code.dot)),
    Format(".xlsx", "the program", _workbook),
    Format(".svg", "the fit, or else the fitness chart", _chart("svg")),
    Format(".pdf", "the fit, or else the fitness chart", _chart("pdf")),
    Format(".png", "the fit, or else the fitness chart", _chart("png")),
    Format(".html", "the report", _report),
)


def overview() -> str:
    """The extensions, and what they hold, as lines for a help text."""
    groups = groupby(FORMATS, lambda each: each.holds)
    rows = [(" ".join(each.extension for each in group), holds) for holds, group in groups]
    width = max(len(extensions) for extensions, _ in rows)
    return "\n".join(f"{extensions:{width}}  {holds}" for extensions, holds in rows)


def format_of(path: Path) -> Format:
    known = {each.extension: each for each in FORMATS}
    if path.suffix.lower() not in known:
        raise unknown("export format", path.suffix.lower() or path.name, known)
    return known[path.suffix.lower()]


def export(selection: Selection, path: Path, overwrite: bool = False) -> None:
    kind, source = format_of(path), selection.record.path
    if selection.population and kind.holds != "the log":
        raise UserError("Populations are written as .csv or .jsonl.")
    if selection.stated is not None and not kind.has_one_program:
        raise UserError(f"--model chooses a formula, and {kind.extension} holds {kind.holds}.")
    if path.exists() and source.exists() and path.samefile(source):
        raise UserError("An export cannot take the place of its record.")
    with drafted(path, overwrite) as draft, draft.open("wb") as file:
        file.writelines(kind.content(selection))
