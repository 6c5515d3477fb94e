"""Every format that a record can be exported to, by file extension."""

from pathlib import Path

from mwm.core.errors import UserError, unknown
from mwm.core.export import code, log
from mwm.core.export.files import new_file
from mwm.core.export.model import Model
from mwm.core.record.reader import Record, chosen_arm

_LOGS = {".csv": log.write_csv, ".jsonl": log.write_jsonl}
_PROGRAMS = {".py": code.python, ".c": code.c, ".tex": code.latex, ".txt": code.listing}
EXTENSIONS = (*_LOGS, *_PROGRAMS, ".html", ".svg", ".pdf", ".png")


def export(
    record: Record,
    path: Path,
    arm: str | None = None,
    size: int | None = None,
    generation: int | None = None,
    overwrite: bool = False,
) -> None:
    """`arm`, `size` and `generation` choose the program, for the formats that hold one."""
    extension = path.suffix.lower()
    if extension not in EXTENSIONS:
        raise unknown("export format", extension or path.name, EXTENSIONS)
    if path.exists() and path.samefile(record.path):
        raise UserError("An export cannot take the place of its record.")
    with new_file(path, overwrite) as file:
        if extension in _LOGS:
            _LOGS[extension](record, file)
        elif extension in _PROGRAMS:
            model = Model.best_of(record.setup, chosen_arm(record.snapshot(generation), arm), size)
            file.write(_PROGRAMS[extension](model).encode())
        else:
            from mwm.core.analysis.report import history_charts, report  # SciPy is slow to load

            if extension == ".html":
                file.write(report(record).html())
            else:
                statistic = ("median", "mean", "solved").index(record.settings.monitor.statistic)
                charts = history_charts(record, record.snapshot())
                file.write(charts[statistic % len(charts)].render(extension[1:]))
