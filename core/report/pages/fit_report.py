"""A report's sections on a fit: the user's models, the recommended formula, the front, the data."""

from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.fitting.constants import ASSUMPTION, Constant, long_table
from mwm.core.model.model import Model
from mwm.core.report.exports.latex import tabular
from mwm.core.report.exports.log import csv_cell
from mwm.core.report.findings import recommended, remarks, rivals, verdict
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart
from mwm.core.report.pages.fit_figure import fit_chart
from mwm.core.report.pages.page import Section


def _as_csv(constants: list[Constant]) -> str:
    rows = [",".join([c.name, *map(repr, c[1:-1]), csv_cell(c.group or "")]) for c in constants]
    return "\n".join([",".join(Constant._fields), *rows, ""])


def _formula(setup: Setup, model: Model, title: str, suffix: str) -> Section:
    loss, r2 = model.problem.measure.title, model.r_squared
    score = f"Operations: {model.operations}. On all rows: {loss} {model.error:.5g}, R² "
    score += "undefined." if r2 is None else f"{r2:.6g}."
    said = remarks(setup, model)
    if model.held_out_error is not None:
        said.append(f"On rows that the search never saw, the error is {model.held_out_error:.4g}.")
    section = Section(
        title, [model.readable, score, *said], charts=[fit_chart(model, f"fit{suffix}")]
    )
    if not model.program.lookup:
        section.code["With every digit"] = model.formula
    if model.constants:
        form = "" if model.has_names else f"The constants are those of {model.named}. "
        section.text.append(form + ASSUMPTION)
        section.table = long_table(model.constants, model.problem.groups.title)
        section.files = {
            f"constants{suffix}.csv": _as_csv(model.constants),
            f"constants{suffix}.tex": tabular(section.table),
            f"formula{suffix}.txt": f"{model.problem.target} = {model.named}\n",
        }
    return section


def _front(setup: Setup, arm: ArmSnapshot, loss: str, suffix: str) -> Section:
    shortest, others = arm.best.length, rivals(setup, arm)
    columns = ["Training", "Held out"] if shortest is None else ["Error", "Longer by (nats)"]
    table = [["Operations", *columns, "Formula"]]
    for each in arm.pareto:
        marks = [f"your model {each.stated}"] * bool(each.stated) + ["recommended"] * (
            each == arm.best
        )
        size = f"{each.size} ({', '.join(marks)})" if marks else str(each.size)
        second = (
            f"{each.held_out:.4g}" if shortest is None else f"{(each.length or 0) - shortest:.1f}"
        )
        table += [[size, f"{each.error:.4g}", second, Model.of(setup, arm, each).readable]]
    alike = "; ".join(each.readable for each in others)
    text = [f"The rows cannot tell the recommended formula from: {alike}."] * bool(others)
    chart = Chart(
        f"front{suffix}", "Error against size.", figures.front(arm.pareto, arm.best, loss)
    )
    return Section("Other formulas", text, table, [chart])


def fit_sections(setup: Setup, snapshot: Snapshot, arm: ArmSnapshot, suffix: str) -> list[Section]:
    """The recommended formula's files have no number in their names."""
    best, sections = recommended(setup, snapshot, arm), []
    for number in range(1, len(arm.models) + 1):
        title = f"Your model {number}" if arm.models[1:] else "Your model"
        own = suffix if number == best.stated else f"{suffix}-model-{number}"
        model = best if number == best.stated else recommended(setup, snapshot, arm, number)
        sections.append(_formula(setup, model, f"{title} of {best.problem.name}", own))
    if not best.stated:
        sections.append(_formula(setup, best, f"Formula for {best.problem.name}", suffix))
    sections[0].text[1:1] = verdict(setup, arm)
    sections.append(_front(setup, arm, best.problem.measure.title, suffix))
    return sections + [Section("Data", list(best.problem.notes))] * bool(best.problem.notes)
