"""The results table in LaTeX, in the style of booktabs, ready to be included in a paper."""

import re
from collections.abc import Sequence
from itertools import groupby

from mwm.core.report.exports.latex import plain_text
from mwm.core.report.pages.results_columns import Column

# A table with more rows would not fit on a page, so it is a longtable and not a float.
_MOST_ROWS_IN_A_FLOAT = 40

_END_OF_ROW = r" \\"
_HEADINGS_IN_MATHS = {"A12": "$A_{12}$", "p": "$p$"}
_SIGNS_IN_NUMBERS = {"inf": r"$\infty$", "<": "$<$", "*": r"\rlap{*}"}
# In a number such as 1.2e-05, this finds the mantissa, the exponent's minus and its digits.
_SCIENTIFIC = re.compile(r"([\d.]+)e\+?(-?)0*(\d+)")


def as_latex(columns: Sequence[Column], caption: str) -> str:
    layout = "{@{}" + "".join(map(_alignment, columns)) + "}"
    title = rf"\caption{{{_typeset_caption(caption)}}}\label{{tab:results}}"
    head = _head(columns)
    body = _body(columns)
    if len(columns[0].cells) > _MOST_ROWS_IN_A_FLOAT:
        lines = [
            "% It needs the packages booktabs and longtable.",
            r"{\scriptsize\setlength{\tabcolsep}{2pt}",
            r"\begin{longtable}" + layout,
            title + _END_OF_ROW,
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\end{longtable}}",
        ]
    else:
        lines = [
            "% It needs the packages booktabs and graphicx.",
            r"\begin{table*}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            title + r"\medskip",
            # This shrinks a table that is wider than the text, and leaves any other as it is.
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\begin{tabular}" + layout,
            *head,
            *body,
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _alignment(column: Column) -> str:
    if column.has_names:
        return "l"
    return "c" if column.heading == "Interval" else "r"


def _head(columns: Sequence[Column]) -> list[str]:
    """Return two rows of headings. In the upper one, "Training" and "Test" span their columns."""
    upper_headings = ["" for column in columns if column.has_names]
    rules = []
    first = 1  # LaTeX counts columns from 1
    for points, spanned in groupby(column.points for column in columns):
        width = len(list(spanned))
        if points:
            upper_headings.append(rf"\multicolumn{{{width}}}{{c}}{{{points}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    headings = [_HEADINGS_IN_MATHS.get(column.heading, column.heading) for column in columns]
    return [r"\toprule", _row(upper_headings), " ".join(rules), _row(headings), r"\midrule"]


def _body(columns: Sequence[Column]) -> list[str]:
    """Return the rows, with some space between one target and the next."""
    targets = columns[0].cells
    lines = []
    for index, target in enumerate(targets):
        if target and index > 0:
            lines.append(r"\addlinespace")
        lines.append(_row([_typeset_cell(column, index) for column in columns]))
    lines.append(r"\bottomrule")
    return lines


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + _END_OF_ROW


def _typeset_cell(column: Column, index: int) -> str:
    cell = column.cells[index]
    if column.has_names:
        return plain_text(cell)
    text = _SCIENTIFIC.sub(r"$\1{\\cdot}10^{\2\3}$", cell)
    for plain, typeset in _SIGNS_IN_NUMBERS.items():
        text = text.replace(plain, typeset)
    return text.replace("$$", "")  # this joins two pieces of mathematics that touch


def _typeset_caption(caption: str) -> str:
    text = plain_text(caption).replace("A12", "$A_{12}$")
    return text.replace(" p $<$ ", " $p<$~").replace(" p ", " $p$ ")
