"""Lay a `FitReport` out as sections of a page: each formula, the front, and the data.

The *recommended* formula is the fit's best, and its *rivals* are the other found formulas that the
rows support about as well. The *verdict* says how the user's own models stand.
"""

from mwm.core.fitting.constants import Constant, long_table
from mwm.core.model.model import Model
from mwm.core.report.exports.latex import tabular
from mwm.core.report.exports.log import csv_cell
from mwm.core.report.fit_report import RIVALS_LEAD, FitReport, FormulaReport
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart
from mwm.core.report.pages.fit_figure import fit_chart
from mwm.core.report.pages.page import Section
from mwm.core.search.results import Candidate


def _as_csv(constants: list[Constant]) -> str:
    lines = [",".join(Constant._fields)]
    for name, *figures_of_constant, group in constants:
        lines.append(",".join([name, *map(repr, figures_of_constant), csv_cell(group or "")]))
    return "".join(f"{line}\n" for line in lines)


def _formula_section(report: FormulaReport, title: str, suffix: str) -> Section:
    model = report.model
    section = Section(
        f"{title} {model.problem.name}",
        text=[model.readable, report.score, *report.sentences],
        charts=[fit_chart(model, f"fit{suffix}")],
    )
    if not model.program.lookup:  # a program with a lookup has other numbers in each group
        section.code["With every digit"] = model.formula
    if model.constants:
        section.text.append(f"{report.constants_lead} {report.assumption}".strip())
        section.table = long_table(model.constants, model.problem.groups.title)
        section.files = {
            f"constants{suffix}.csv": _as_csv(model.constants),
            f"constants{suffix}.tex": tabular(section.table),
            f"formula{suffix}.txt": f"{model.problem.target} = {model.named}\n",
        }
    return section


def _front_row(model: Model, best: Candidate) -> list[str]:
    candidate = model.candidate
    assert candidate
    marks = []
    if candidate.stated:
        marks.append(f"your model {candidate.stated}")
    if candidate == best:
        marks.append("recommended")
    size = f"{candidate.size} ({', '.join(marks)})" if marks else str(candidate.size)
    if candidate.length is None or best.length is None:
        chosen_by = f"{candidate.held_out:.4g}"
    else:
        chosen_by = f"{candidate.length - best.length:.1f}"
    return [size, f"{candidate.error:.4g}", chosen_by, model.readable]


def _front_section(report: FitReport, suffix: str) -> Section:
    arm = report.arm
    # A record of release 0.1 has no description lengths. It chose by the error on held-out rows.
    figure_titles = ["Error", "Longer by (nats)"]
    if arm.best.length is None:
        figure_titles = ["Training", "Held out"]
    rows = [_front_row(model, arm.best) for model in report.front]
    loss_title = report.recommended.model.problem.measure.title
    draw = figures.front(arm.pareto, arm.best, loss_title)
    section = Section(
        "Other formulas",
        table=[["Operations", *figure_titles, "Formula"], *rows],
        charts=[Chart(f"front{suffix}", "Error against size.", draw)],
    )
    if report.rivals:
        rivals = "; ".join(rival.readable for rival in report.rivals)
        section.text.append(f"{RIVALS_LEAD} {rivals}.")
    return section


def fit_sections(report: FitReport, suffix: str) -> list[Section]:
    """Make the sections. `suffix` tells this fit's files from those of others on the page."""
    recommended = report.recommended
    sections = []
    for stated in report.stated:
        # The recommended formula's files have no number in their names.
        own_suffix = suffix if stated is recommended else f"{suffix}-model-{stated.model.stated}"
        sections.append(_formula_section(stated, f"{report.title_of(stated)} of", own_suffix))
    if not recommended.model.stated:
        sections.append(_formula_section(recommended, "Formula for", suffix))
    # The verdict stands right under the first formula on the page.
    formula, *further_text = sections[0].text
    sections[0].text = [formula, *report.verdict, *further_text]
    sections.append(_front_section(report, suffix))
    if notes := recommended.model.problem.notes:
        sections.append(Section("Data", list(notes)))
    return sections
