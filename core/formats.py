"""The one table of export formats. The command, its help, the dialog and the API read it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from mwm.core.errors import UserError, unknown
from mwm.core.export import code, latex, log
from mwm.core.files import drafted
from mwm.core.record.reader import Record
from mwm.core.result.findings import recommended
from mwm.core.result.model import Model, best_arm
from mwm.core.search.interface import Trait


class Selection(NamedTuple):
    """A record, and for the formats that hold one program, which one."""

    record: Record
    arm: str | None = None
    size: int | None = None
    generation: int | None = None
    run: int | None = None  # from 1

    def model(self) -> Model:
        setup, snapshot = self.record.setup, self.record.snapshot(self.generation)
        arm = best_arm(setup, snapshot, self.arm)
        if self.run is not None and self.run not in range(1, len(arm.figures) + 1):
            raise UserError(
                f"There is no run {self.run!r}. Each arm has runs 1 to {len(arm.figures):,}."
            )
        if self.run is not None and self.size is None and not arm.has(Trait.FRONT):
            return Model.of(setup, arm, arm.champion(int(self.run) - 1))
        if self.size is None:
            return recommended(setup, snapshot, arm)
        return Model.best_of(setup, arm, self.size)


Content = Callable[[Selection], Iterable[bytes]]


class Format(NamedTuple):
    extension: str
    holds: str
    content: Content


def _program(write: Callable[[Model], str]) -> Content:
    return lambda selection: [write(selection.model()).encode()]


def _chart(kind: str) -> Content:
    def content(selection: Selection) -> Iterator[bytes]:
        from mwm.core.analysis.history import main_chart  # Matplotlib is slow to load

        yield main_chart(selection.record).render(kind)

    return content


def _report(selection: Selection) -> Iterator[bytes]:
    from mwm.core.analysis.report import report

    yield report([selection.record]).html().encode()


FORMATS = (
    Format(".csv", "the log", lambda selection: log.as_csv(selection.record)),
    Format(".jsonl", "the log", lambda selection: log.as_jsonl(selection.record)),
    Format(".py", "the program", _program(code.python)),
    Format(".c", "the program", _program(code.c)),
    Format(".tex", "the program", _program(latex.latex)),
    Format(".txt", "the program", _program(code.listing)),
    Format(".svg", "the fitness chart", _chart("svg")),
    Format(".pdf", "the fitness chart", _chart("pdf")),
    Format(".png", "the fitness chart", _chart("png")),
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
    if path.exists() and source.exists() and path.samefile(source):
        raise UserError("An export cannot take the place of its record.")
    with drafted(path, overwrite) as draft, draft.open("wb") as file:
        file.writelines(kind.content(selection))
